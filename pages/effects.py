"""The answer, the averages, and the individual effects behind them."""

import streamlit as st

from ice_core.report.text import sentences
from ice_core.report.text.groups import main_averages
from pages.views.effects import design_views, truth_view, unit_views
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current
from pages.widgets.waiting import worked_out

result, voice = current("Effects")
fit, roles = result.fit, result.fit.study.roles
summary = worked_out(
    result, ("summary", voice), "Averaging", lambda _: (sentences.headline(fit, voice), main_averages(fit, voice))
)
if summary is None:
    st.stop()

headline, averages = summary
units = unit_views.units_of(result, voice)
display.lead(
    f"{headline} {sentences.individuals(units.answers, voice, units.fit.rho) if fit.first_stage is None else ''}"
)
for (title, value, interval), cell in zip(averages, st.columns(max(len(averages), 3)), strict=False):
    with cell.container(border=True, gap=None):
        st.metric(title, value)
        display.aside(f"95% interval: {interval}")
if fit.outcome_type == "binary" and not roles.is_dose and fit.first_stage is None:
    display.text(sentences.risk_summary(result.memo.get_or("risks", fit.risks), voice))
if warning := sentences.support(units.answers, voice):
    st.warning(display.literal(warning))
display.aside(
    f"{sentences.assumption(fit)} {sentences.who_was_analysed(fit)} {sentences.matching(fit)} {sentences.models(fit)}"
)

views = {
    "Against the truth": None if truth_view.truth_of(result) is None else truth_view.against_truth,
    "Two stages": design_views.two_stages if fit.first_stage else None,
    "Dose and response": design_views.dose_response if roles.is_dose else None,
    "Over time": design_views.over_time if roles.is_panel else None,
    "Distribution": unit_views.distribution,
    "Unit by unit": unit_views.unit_by_unit,
    "By covariate": unit_views.by_covariate,
    "Arms and outcomes": design_views.arms_and_outcomes,
    "New units": None if roles.is_panel else design_views.new_units,
}
offered = {title: show for title, show in views.items() if show}
chosen = view(f"effects view {next(iter(offered))}", list(offered))
if fit.first_stage and chosen != "Two stages":
    st.info(
        display.literal(
            f"This view shows the effect of the instrument, {voice.treatment}, not of the treatment itself."
        )
    )
offered[chosen](units)
