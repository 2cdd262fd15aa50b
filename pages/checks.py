"""Whether to believe the result."""

import streamlit as st

from ice_core.report.text.assessments import assess, summary
from pages.views.checks import check_views, refit_views
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current
from pages.widgets.waiting import worked_out

result, voice = current("Checks")
found = worked_out(result, ("verdicts", voice), "Running the checks", lambda work: assess(result.fit, voice, work))
if found is None:
    st.stop()

display.lead(summary(found))
if result.fit.first_stage is not None:
    display.aside(
        "These checks are of the instrument's effect on the outcome. "
        "Monotonicity and exclusion are on the Effects page."
    )
for verdict in found:
    title = f"{refit_views.badge(verdict.finding)} **{verdict.title}.** {display.literal(verdict.found)}"
    details = st.expander(title, key=f"check {verdict.title}", on_change="rerun")
    if details.open:
        with details:
            st.markdown(
                f"**Tested:** {display.literal(verdict.tested)} **What to do:** {display.literal(verdict.advice)}"
            )
            check_views.VIEWS[verdict.title](result, voice)

st.markdown("#### Checks that run the analysis again", anchors=False)
refit_views.VIEWS[view("refit view", list(refit_views.VIEWS))](result, voice)
