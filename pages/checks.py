"""Whether to believe the result."""

import streamlit as st

from ice_core.report.text.assessments import assess, scope, summary
from pages.views.checks import check_views, refit_views
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current
from pages.widgets.waiting import worked_out

result, voice = current("Checks")
confirmed = result.analysis.confirmed
found = worked_out(
    result,
    ("verdicts", voice, confirmed),
    "Running the checks",
    lambda work: assess(result.fit, voice, work, confirmed),
)
if found is None:
    st.stop()

display.lead(summary(found))
display.aside(scope(found, result.fit))
for assessment in found:
    title = f"{refit_views.badge(assessment.finding)} **{assessment.title}.** {display.literal(assessment.found)}"
    details = st.expander(title, key=f"check {assessment.title}", on_change="rerun")
    if details.open:
        with details:
            st.markdown(
                f"**Tested:** {display.literal(assessment.tested)} **What to do:** {display.literal(assessment.advice)}"
            )
            if show := check_views.VIEWS.get(assessment.title):
                show(result, voice)

st.markdown("#### Checks that run the analysis again", anchors=False)
refit_views.VIEWS[view("refit view", list(refit_views.VIEWS))](result, voice)
