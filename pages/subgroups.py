"""Who benefits: groups that the data suggest, the covariates behind them, and groups that the user builds."""

import streamlit as st

from pages.views.subgroups import discovery_views
from pages.views.subgroups.own_groups import own_groups
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current, warn_of_flaw, why_no_decisions

result, voice = current("Subgroups")
warn_of_flaw(result)
answer = st.container()
views = {
    "Groups found in the data": discovery_views.discovered_groups,
    "What drives the effect": discovery_views.covariates,
    "By expected effect": discovery_views.by_expected,
    "Your own groups": own_groups,
}
if (reason := why_no_decisions(result)) is None:
    views[view("subgroups view", list(views))](result, voice, answer)
else:
    own_groups(result, voice, answer)
    display.aside(reason)
