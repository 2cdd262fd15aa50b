"""The SUTVA page's check that the versions of a treatment have one effect."""

import pandas as pd
import streamlit as st

from ice_core.checks.versions import Criteria, Pair, version_columns
from ice_core.report.figures import effect_figures
from ice_core.report.text import sutva
from ice_core.report.text.voice import Voice, number, percent
from pages.state.values import KeptResult
from pages.widgets import display, downloads
from pages.widgets.controls import labelled, one
from pages.widgets.results import MOST_ROWS_SHOWN, names_of
from pages.widgets.waiting import worked_out


def versions(result: KeptResult, voice: Voice) -> str | None:
    """Shows the check, and returns the sentence that opens the page."""
    fit, shown = result.fit, labelled(result.fit.study.table)
    offered, likely = result.memo.get_or("version columns", lambda: version_columns(fit.study))
    if not offered:
        return "No column names two or more versions of the treatment, so these data cannot tell whether they differ."
    cells = st.columns(4)
    with cells[0]:
        name = one("Column that names the versions", "versions", offered, likely, format_func=shown)
    if name is None:
        return (
            "The analysis assumes that all treated units got the same thing. "
            "If it came in several forms, choose the column that names them."
        )
    with cells[1]:
        also = one(
            "Crossed with",
            "more versions",
            [other for other in offered if other != name],
            format_func=shown,
            placeholder="Nothing else",
        )
    columns = (name,) if also is None else (name, also)
    if (
        found := worked_out(result, ("versions", columns), "Weighing the versions", lambda _: fit.versions(columns))
    ) is None:
        return None
    with cells[2]:
        a = one("Version A", f"version a {columns}", list(found.counts), next(iter(found.counts)))
    with cells[3]:
        others = [version for version in found.counts if version != a]
        b = one("Version B", f"version b {columns}", others, others[0])
    display.aside(sutva.versions_basis(found))
    if pair := worked_out(
        result, ("pair", columns, a, b), "Comparing the two versions", lambda work: found.pair(a, b, work)
    ):
        _unit_by_unit(result, voice, pair)
    return sutva.versions_verdict(found, voice)


def _unit_by_unit(result: KeptResult, voice: Voice, pair: Pair) -> None:
    study, gap = result.fit.study, pair.average
    display.text(
        f"On average, the effect of “{pair.a}” less that of “{pair.b}” is {voice.value(gap)}{voice.suffix} (95% "
        f"interval {voice.interval(gap)})."
    )
    steps = [float(f"{voice.factor * study.y.std() * k / 10:.2g}") for k in range(31)]
    label = "Epsilon: the smallest gap that would matter for one unit"
    epsilon = one(
        label,
        f"epsilon {study.roles.outcome}",
        list(dict.fromkeys(steps)),
        steps[5],
        st.select_slider,
        format_func=number,
    )
    each = pair.units(epsilon / voice.factor)
    criteria = Criteria.of(each)
    titles = {"p_greater": "P(effect of A > effect of B)", "p_beyond": f"P(the two differ by over {number(epsilon)})"}
    for (column, title), cell in zip(titles.items(), st.columns(2), strict=True):
        with cell:
            actual, if_alike = each[column].to_numpy(), each[f"{column}_if_alike"].to_numpy()
            display.chart(effect_figures.unit_probabilities(actual, if_alike, f"{title}, unit by unit"))
    st.markdown("**The paper's two criteria**")
    largest = {
        "Largest over all units of": list(titles.values()),
        "In these data": [percent(criteria.one_sided), percent(criteria.beyond_epsilon)],
        "If the versions were alike": [percent(criteria.one_sided_if_alike), percent(criteria.beyond_epsilon_if_alike)],
    }
    display.table(pd.DataFrame(largest))
    display.aside(
        "The largest of many noisy probabilities is near 100% even when nothing differs, so the verdict does not "
        "use these."
    )
    names = names_of(result)

    def readable(rows: pd.DataFrame) -> pd.DataFrame:
        chances = {title: rows[column] for column, title in titles.items()}
        return pd.DataFrame(
            {"Unit": names.loc[rows.index], "Gap for units like it": voice.factor * rows.expected_gap, **chances}
        )

    display.table(readable(each.head(MOST_ROWS_SHOWN)), height=280)
    downloads.csv("Download all units (CSV)", "versions.csv", lambda: readable(each), len(each))
