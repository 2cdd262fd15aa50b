"""The checks that run the analysis again, and so wait to be asked."""

from collections.abc import Callable
from typing import TypeVar

import plotly.graph_objects as go
import streamlit as st

from ice_core import refits
from ice_core.base.work import Work
from ice_core.data.columns import is_number
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.report.figures import check_figures, effect_figures
from ice_core.report.text import refit_assessments, sentences
from ice_core.report.text.assessment import Assessment
from ice_core.report.text.voice import Voice, capital, number, percent
from pages.state.values import KeptResult
from pages.state.visitors import workspace
from pages.widgets import display
from pages.widgets.controls import labelled, one
from pages.widgets.results import KINDS
from pages.widgets.waiting import worked_out

Value = TypeVar("Value")
COLOURS = {FINE: "green", LOOK_CLOSER: "orange", CANNOT_JUDGE: "gray"}


def badge(finding: Finding) -> str:
    return f":{COLOURS[finding]}-badge[{capital(finding)}]"


def _on_request(result: KeptResult, label: str, title: str, task: Callable[[Work], Value]) -> Value | None:
    if label not in result.own and not st.button(label, on_click=result.own.get_or, args=(label, bool)):
        return None
    return worked_out(result, label, title, task)


def _conclude(assessment: Assessment) -> None:
    advice = "" if assessment.finding == FINE else assessment.advice
    st.markdown(f"{badge(assessment.finding)} {display.literal(f'{assessment.found} {advice}')}")


def shuffled(result: KeptResult, voice: Voice) -> None:
    display.text(refit_assessments.SHUFFLED)
    found = _on_request(
        result,
        f"Shuffle {refits.SHUFFLES} times",
        "Shuffling",
        lambda work: refits.shuffled_treatment(result.fit, work),
    )
    if found is not None:
        _conclude(refit_assessments.shuffled(found))
        display.chart(effect_figures.forest(found.estimates, voice, what="each shuffle's average"))


def placebo_outcome(result: KeptResult, voice: Voice) -> None:
    fit, table, roles = result.fit, result.fit.study.table, result.fit.study.roles
    taken = (roles.treatment, roles.outcome, roles.instrument, roles.time, roles.clustered_by, result.id_column)
    offered = [name for name in table if name not in taken and is_number(table[name])]
    name = one(
        "An outcome that the treatment cannot have changed, such as one measured before it",
        "placebo",
        offered,
        format_func=labelled(table),
    )
    if name is None:
        return

    def task(work: Work) -> tuple[Assessment, go.Figure]:
        """Only what is shown, since the fit itself is as large as the main one."""
        other = refits.placebo_outcome(fit, name, work)
        return refit_assessments.placebo(other), effect_figures.posterior(
            other.headline().draws, Voice.of(other), "the average"
        )

    if (found := worked_out(result, ("placebo", name), "Analysing the placebo outcome", task)) is not None:
        _conclude(found[0])
        display.chart(found[1])


def _subject(result: KeptResult) -> tuple[object, ...]:
    return result.data, result.analysis.steps, result.analysis.roles.treatment, result.analysis.roles.outcome


def other_methods(result: KeptResult, voice: Voice) -> None:
    display.text(refit_assessments.ROBUSTNESS)
    found = _on_request(
        result,
        "Try the other methods",
        "Trying other methods",
        lambda work: refits.robustness(result.fit_for_any_rho, work),
    )
    if found is not None:
        _conclude(refit_assessments.robustness(found, result.fit, voice))
        display.chart(effect_figures.forest(found.estimates, voice, what="each method's average"))
        if found.sampled:
            display.aside(f"For speed, every method here ran on the same random {found.sampled:,} rows.")
    runs = dict(found.units) if found else {}
    for place, other in enumerate(workspace().results, 1):
        if _subject(other) == _subject(result):
            name = (
                refits.THIS
                if other.fit.averages is result.fit.averages
                else f"Run {place}. {sentences.matching(other.fit)} Adjustment: {other.fit.method.adjustment}."
            )
            runs[name] = other.memo.get_or("comparable", lambda fit=other.fit_for_any_rho: refits.comparable_units(fit))  # type: ignore[misc]
    if len(runs) > 1:
        _agreement(runs, voice)


def _agreement(runs: dict, voice: Voice) -> None:
    st.markdown("**Do two runs agree unit by unit?**")
    left, middle, right = st.columns(3)
    with left:
        first = one("First run", "first run", list(runs), refits.THIS)
    with middle:
        others = [name for name in runs if name != first]
        second = one("Second run", "second run", others, others[-1])
    with right:
        kind = one("Compare", "agreement kind", list(KINDS), "effect", format_func=KINDS.get)
    both, correlation, signs = refits.agreement(runs[first], runs[second], kind)
    display.text(
        f"Over {len(both):,} units the correlation is {number(correlation, 0.2)}, and the signs agree for "
        f"{percent(signs)}."
    )
    display.chart(check_figures.agreement(both, first, second, voice))


VIEWS: dict[str, Callable[[KeptResult, Voice], None]] = {
    "Other methods": other_methods,
    "Shuffled treatment": shuffled,
    "Placebo outcome": placebo_outcome,
}
