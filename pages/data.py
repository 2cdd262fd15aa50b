"""Load a study, look at it, and prepare it."""

import streamlit as st

from ice_core.report.text.tables import column_summary
from pages.state.visitors import workspace
from pages.views.data import example_cards, uploading
from pages.views.data.preparing import steps_form
from pages.views.notices import go_back
from pages.widgets import display

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200

draft = workspace().draft
st.title("Data" if draft else "What did the treatment do for each individual?", anchor=False)
with st.container():
    uploading.study_uploader()
if draft is None:
    st.markdown("**Or start from an example.** One click gives a finished analysis.")
    example_cards.cards()
    st.stop()

table = draft.table
display.lead(f"{draft.name}: {len(table):,} rows and {table.shape[1]:,} columns.")
if about := draft.analysis.source.about:
    display.aside(about)
with st.container(horizontal=True):
    if st.button("Next: choose treatment and outcome", type="primary"):
        st.switch_page("pages/design.py")
    if (replaced := workspace().replaced) is not None and replaced.draft.dataset.sheet != draft.dataset.sheet:
        st.button(display.literal(f"Back to your work on {replaced.draft.name}"), on_click=go_back)
uploading.assumptions(draft.dataset)
preview, columns = st.tabs([f"First {min(PREVIEW_ROWS, len(table))} rows", "Types and blanks"])
preview.dataframe(table.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS], hide_index=True, height=290, placeholder="")
with columns:
    display.table(draft.memo.get_or("summary", lambda: column_summary(table)))
with (
    st.expander("Prepare the data: filter, recode, transform", expanded=bool(draft.analysis.steps)),
    display.refusals(),
):
    steps_form(draft)
with st.expander("Examples"):
    example_cards.cards()
