"""The Subgroups page's views of what the data suggest, as against groups that the user names."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ice_core.decisions.discovery import discover
from ice_core.decisions.drivers import drivers
from ice_core.decisions.heterogeneity import Heterogeneity, heterogeneity
from ice_core.effects.estimates import Estimate
from ice_core.report.figures import decision_figures
from ice_core.report.text import heterogeneity_text, sentences
from ice_core.report.text.voice import Voice
from pages.state.values import KeptResult
from pages.widgets import display
from pages.widgets.controls import one
from pages.widgets.groups import show_groups
from pages.widgets.waiting import worked_out


def _say_whose(result: KeptResult, voice: Voice) -> None:
    if note := sentences.whose_effects(result.fit, voice):
        display.aside(note)


def _verdict(result: KeptResult, voice: Voice) -> Heterogeneity | None:
    _say_whose(result, voice)
    return worked_out(
        result, "heterogeneity", "Testing on held-out units", lambda _: heterogeneity(result.fit.averages)
    )


def discovered_groups(result: KeptResult, voice: Voice, answer: DeltaGenerator) -> None:
    fit, verdict = result.fit, _verdict(result, voice)
    if verdict is None:
        return
    discovery = worked_out(result, "discovery", "Finding groups", lambda _: discover(fit.averages))
    if discovery is None:
        return
    with answer:
        display.lead(heterogeneity_text.who_benefits(verdict, discovery, voice))
    if discovery.groups:
        show_groups((*heterogeneity_text.named_groups(discovery, voice), discovery.overall), voice)
    display.aside(heterogeneity_text.discovery_basis(discovery, voice))
    display.aside(heterogeneity_text.verdict_basis(verdict))


def covariates(result: KeptResult, voice: Voice, answer: DeltaGenerator) -> None:
    table, verdict = result.fit.study.table, _verdict(result, voice)
    if verdict is None:
        return
    found = worked_out(result, "drivers", "Ranking the covariates", lambda _: drivers(result.fit.averages))
    if found is None:
        return
    with answer:
        display.lead(heterogeneity_text.what_drives(verdict, found, table, voice))
    if slopes := heterogeneity_text.named_slopes(found, table):
        display.chart(decision_figures.slopes(slopes, voice))
        display.aside(heterogeneity_text.slopes_basis(found))
    left, right = st.columns(2)
    with left:
        display.table(heterogeneity_text.ranking_table(found, table))
        display.aside("Each covariate is judged alone, as a line, a step or a bend. Related ones rank high together.")
    with right:
        display.table(heterogeneity_text.slopes_table(slopes, voice))


def by_expected(result: KeptResult, voice: Voice, answer: DeltaGenerator) -> None:
    fit, parts = result.fit, heterogeneity_text.PARTS
    _say_whose(result, voice)
    count = one("Equal groups", "sorted groups", list(parts), 2, st.radio, horizontal=True)
    if (
        found := worked_out(result, ("sorted", count), "Testing on held-out units", lambda _: fit.by_expected(count))
    ) is None:
        return
    with answer:
        display.lead(heterogeneity_text.sorted_gap(found, voice))
    names, overall = (
        heterogeneity_text.sorted_names(count),
        Estimate.of(*fit.averages.draws(fit.averages.headline_units), 0.95),
    )
    show_groups((dict(zip(names, found.groups, strict=True)), dict.fromkeys(names, found.size), overall), voice)
    display.aside(heterogeneity_text.SORTED_BASIS)
