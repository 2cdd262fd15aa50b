"""Whom to treat, when not everyone can be."""

from dataclasses import asdict

import streamlit as st

from ice_core.decisions.targeting import target
from ice_core.report.text import sentences, targeting_text
from pages.views import targeting
from pages.views.subgroups.discovery_views import why_not_offered
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current
from pages.widgets.waiting import worked_out

result, voice = current("Targeting")
fit, answer = result.fit, st.container()
if (reason := why_not_offered(result)) is not None:
    st.info(display.literal(reason))
    st.page_link("pages/design.py", label="Go to Design →")
    st.stop()
if (higher_is_better := targeting.direction(result, voice)) is None:
    st.stop()

stakes = targeting.stakes_form(result, voice, higher_is_better)
found = worked_out(result, stakes, "Testing on held-out units", lambda _: target(fit.averages, **asdict(stakes)))
if found is None:
    st.stop()
result.stakes = stakes
with answer:
    display.lead(targeting_text.whom_to_treat(found, voice))
    if given := targeting_text.what_is_given(voice, dose=fit.study.arms.amount, instrument=fit.first_stage is not None):
        display.text(given)

views = {
    "The gain": targeting.gain,
    "A simple rule": targeting.rule,
    "Ranked list": targeting.study_list,
    "Rank a new table": targeting.new_list,
}
views[view("targeting view", list(views))](result, found, voice)
display.aside(sentences.assumption(fit))
