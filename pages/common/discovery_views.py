"""The Subgroups page's views of what the data suggest, as against groups that the user names."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ice_core.effects.decisions.discovery import discover
from ice_core.effects.decisions.drivers import drivers
from ice_core.effects.decisions.heterogeneity import Heterogeneity, heterogeneity
from ice_core.effects.decisions.rehearsal import rehearsal_of
from ice_core.errors import InputError
from ice_core.report import decisions, decisions_figures
from ice_core.report.voice import Voice
from pages.common import display
from pages.common.background import worked_out
from pages.common.group_views import show_groups
from pages.common.workspace import Result


def why_not_offered(result: Result) -> str | None:
    try:
        rehearsal_of(result.fit.averages)
    except InputError as error:
        return display.explain(error)
    return None


def _verdict(result: Result, voice: Voice) -> Heterogeneity | None:
    if result.fit.uptake is not None:
        display.aside(
            f"This view is about the effect of the instrument, {voice.treatment}, not of the treatment itself."
        )
    return worked_out(
        result, "heterogeneity", "Testing on held-out units", lambda _: heterogeneity(result.fit.averages)
    )


def discovered_groups(result: Result, voice: Voice, answer: DeltaGenerator) -> None:
    fit, verdict = result.fit, _verdict(result, voice)
    if verdict is None:
        return
    discovery = worked_out(result, "discovery", "Finding groups", lambda _: discover(fit.averages))
    if discovery is None:
        return
    with answer:
        display.lead(decisions.who_benefits(verdict, discovery, voice))
    if discovery.groups:
        if not verdict.found:
            display.say(
                "These are the most promising groups that a search found. Their differences may well be chance."
            )
        show_groups((*decisions.named_groups(discovery, voice), discovery.overall), voice, held_out=True)
    display.aside(decisions.discovery_basis(discovery, voice))
    display.aside(decisions.verdict_basis(verdict))


def covariates(result: Result, voice: Voice, answer: DeltaGenerator) -> None:
    table, verdict = result.fit.study.table, _verdict(result, voice)
    if verdict is None:
        return
    found = worked_out(result, "drivers", "Ranking the covariates", lambda _: drivers(result.fit.averages))
    if found is None:
        return
    with answer:
        display.lead(decisions.what_drives(verdict, found, table, voice))
    if slopes := decisions.named_slopes(found, table):
        display.chart(decisions_figures.slopes(slopes, voice))
        display.aside(decisions.slopes_basis(found))
    left, right = st.columns(2)
    with left:
        display.table(decisions.ranking_table(found, table))
        display.aside("Each covariate is judged alone, as a line, a step or a bend. Related ones rank high together.")
    with right:
        display.table(decisions.slopes_table(slopes, voice))
