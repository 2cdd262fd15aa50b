"""The answer, the averages, and the individual effects behind them."""

import streamlit as st

from ice_core.fit import Fit
from ice_core.report.text import sentences
from ice_core.report.text.groups import main_averages
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice
from pages.views.effects import design_views, truth_view, unit_views
from pages.widgets import display
from pages.widgets.controls import view
from pages.widgets.results import current
from pages.widgets.units import Units, units_of
from pages.widgets.waiting import worked_out


def summed_up(fit: Fit, voice: Voice) -> tuple[str, list[tuple[str, str, str]], list[str]]:
    risks = sentences.risk_summary(fit, voice) if sentences.speaks_of_risks(fit) else None
    further = risks, sentences.enrolled(fit, voice), sentences.notes(fit)
    return first_sentence(fit, voice), main_averages(fit, voice), list(filter(None, further))


def answer(units: Units, headline: str, averages: list[tuple[str, str, str]], further: list[str]) -> None:
    fit, voice = units.fit, units.voice
    singled_out = (
        ""
        if fit.design.wording.unit_effects
        else sentences.individuals(units.answers, voice, fit.rho, int(fit.study.cluster.max()) + 1)
    )
    display.lead(f"{headline} {singled_out}")
    for (title, value, interval), cell in zip(averages, st.columns(max(len(averages), 3)), strict=False):
        with cell.container(border=True, gap=None):
            st.metric(title, value)
            display.aside(f"95% interval: {interval}")
    for sentence in further:
        display.text(sentence)
    if warning := sentences.support(units.answers, voice):
        st.warning(display.literal(warning))
    about = (sentences.assumption, sentences.who_was_analysed, sentences.matching, sentences.models)
    display.aside(" ".join(sentence(fit) for sentence in about))


result, voice = current("Effects")
fit, design, units = result.fit, result.fit.design, units_of(result, voice)
with st.container():
    key = "summary", voice
    if summary := worked_out(result, key, "Averaging", lambda _: summed_up(fit, voice)):
        answer(units, *summary)

views = {
    "Against the truth": truth_view.truth_of(result) is not None and truth_view.against_truth,
    "Two stages": design.offers("two stages") and design_views.two_stages,
    "Dose and response": design.offers("dose response") and design_views.dose_response,
    "Over time": design.offers("event study") and design_views.over_time,
    "Distribution": unit_views.distribution,
    "Unit by unit": unit_views.unit_by_unit,
    "By covariate": unit_views.by_covariate,
    "Arms and outcomes": design_views.arms_and_outcomes,
    "New units": design.offers("new units") and design_views.new_units,
}
offered = {title: show for title, show in views.items() if callable(show)}
chosen = view(f"effects view {next(iter(offered))}", list(offered))
if design.wording.unit_effects and chosen not in ("Two stages", "Arms and outcomes"):
    st.info(display.literal(voice.fill(design.wording.unit_effects)))
offered[chosen](units)
