"""Whom to treat, when not everyone can be."""

from dataclasses import asdict

import streamlit as st

from ice_core.effects.decisions.targeting import target
from ice_core.report import decisions_targeting, sentences
from pages.common import display, targeting_views
from pages.common.background import worked_out
from pages.common.choices import view
from pages.common.discovery_views import why_not_offered
from pages.common.results import current

result, voice = current("Targeting")
fit, answer = result.fit, st.container()
if (reason := why_not_offered(result)) is not None:
    st.info(display.literal(reason))
    st.page_link("pages/design.py", label="Go to Design →")
    st.stop()
if (higher_is_better := targeting_views.direction(result, voice)) is None:
    st.stop()

stakes = targeting_views.stakes_form(result, voice, higher_is_better)
found = worked_out(result, stakes, "Testing on held-out units", lambda _: target(fit.averages, **asdict(stakes)))
if found is None:
    st.stop()
result.stakes = stakes
with answer:
    display.lead(decisions_targeting.whom_to_treat(found, voice))
    if given := decisions_targeting.what_is_given(voice, dose=fit.study.arms.amount, instrument=fit.uptake is not None):
        display.say(given)

views = {
    "The gain": targeting_views.gain,
    "A simple rule": targeting_views.rule,
    "Ranked list": targeting_views.study_list,
    "Rank a new table": targeting_views.new_list,
}
views[view("targeting view", list(views))](result, found, voice)
display.aside(sentences.assumption(fit))
