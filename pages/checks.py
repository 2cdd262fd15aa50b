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
if note := result.fit.design.wording.checks:
    display.aside(note)
for assessment in found:
    title = f"{refit_views.badge(assessment.finding)} **{assessment.title}.** {display.literal(assessment.found)}"
    details = st.expander(title, key=f"check {assessment.title}", on_change="rerun")
    if details.open:
        with details:
            st.markdown(
                f"**Tested:** {display.literal(assessment.tested)} **What to do:** {display.literal(assessment.advice)}"
            )
            check_views.VIEWS[assessment.title](result, voice)

st.markdown("#### Checks that run the analysis again", anchors=False)
refit_views.VIEWS[view("refit view", list(refit_views.VIEWS))](result, voice)
