"""Whom to treat, when not everyone can be."""

from dataclasses import asdict

import streamlit as st

from ice_core.report.text import sentences, targeting_text
from pages.views import targeting
from pages.widgets import display
from pages.widgets.controls import kept_upload, view
from pages.widgets.results import current, in_brief, warn_of_flaw, why_no_decisions
from pages.widgets.waiting import worked_out

result, voice = current("Targeting")
warn_of_flaw(result)
fit, stakes, answer = result.fit, result.question.stakes, st.container()
if (reason := why_no_decisions(result)) is not None:
    st.info(display.literal(reason))
    st.page_link("pages/design.py", label="Go to Design →")
    st.stop()
with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
    targeting.direction(result, voice)
    if stakes.higher_is_better is None:
        st.stop()
    in_brief("Put whom to treat in the brief", result, "target")
targeting.stakes_form(result)

views = {"The gain": targeting.gain, "A simple rule": targeting.rule, "Ranked list": targeting.study_list}
chosen, upload = view("targeting view", [*views, "Rank a new table"]), None
if chosen not in views:
    upload = kept_upload("Upload units to rank, with the covariates in use", "units to rank", result.data)
if stakes.budget is not None and stakes.cost_column is None and not stakes.cost:
    st.info("To spend a budget, give the cost of treating one unit, or choose a column of costs.")
    st.stop()
found = worked_out(result, stakes, "Testing on held-out units", lambda _: fit.target(**asdict(stakes)))
if found is None:
    st.stop()
with answer:
    display.lead(targeting_text.whom_to_treat(found, voice))
    if warning := targeting_text.extrapolated(found):
        st.warning(display.literal(warning))
    if given := fit.design.wording.targeting:
        display.text(voice.fill(given))
if chosen in views:
    views[chosen](result, found, voice)
else:
    targeting.new_list(result, found, voice, upload)
display.aside(sentences.assumption(fit))
