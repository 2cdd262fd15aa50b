"""Load a study, look at it, and prepare it."""

import streamlit as st

from ice_core.report.text.tables import column_summary
from pages.state.visitors import workspace
from pages.views.data import example_cards, loading
from pages.views.data.preparing import steps_form
from pages.widgets import display

PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200

data = workspace().data
st.title("Data" if data else "What did the treatment do for each individual?", anchor=False)
loading.study_uploader()
if data is None:
    st.markdown("**Or start from an example.** One click gives a finished analysis.")
    example_cards.cards()
    st.stop()

table = data.table
display.lead(f"{data.name}: {len(table):,} rows and {table.shape[1]:,} columns.")
if data.about:
    display.aside(data.about)
if st.button("Next: choose treatment and outcome", type="primary"):
    st.switch_page("pages/design.py")
loading.assumptions(data)
preview, columns = st.tabs([f"First {min(PREVIEW_ROWS, len(table))} rows", "Types and blanks"])
preview.dataframe(table.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS], hide_index=True, height=290, placeholder="")
with columns:
    display.table(data.memo.get_or("summary", lambda: column_summary(table)))
with st.expander("Prepare the data: filter, recode, transform", expanded=bool(data.steps)), display.refusals():
    steps_form(data)
with st.expander("Examples"):
    example_cards.cards()
