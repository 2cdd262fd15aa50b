"""The Targeting page's form and views."""

from collections.abc import Callable, Hashable

import pandas as pd
import streamlit as st

from ice_core.data.columns import is_number
from ice_core.data.reading import read_table
from ice_core.decisions.targeting import Targeting
from ice_core.effects.decisions.stakes import USUAL_SHARE, Stakes
from ice_core.report.figures import decision_figures
from ice_core.report.text import tables, targeting_text
from ice_core.report.text.voice import Voice
from pages.state.workspace import Result
from pages.views.effects.unit_views import MOST_ROWS_SHOWN
from pages.widgets import display, downloads
from pages.widgets.controls import kept, kept_upload, labelled, one, several
from pages.widgets.waiting import worked_out


def direction(result: Result, voice: Voice) -> bool | None:
    """Whether higher is better, asked here if the Design page left it open."""
    if result.higher_is_better is not None:
        return result.higher_is_better
    question = display.literal(f"To choose whom to treat, say which is better for {voice.outcome}:")
    name = f"targeting better {result.fit.study.roles.outcome}"
    chosen = one(question, name, ["Higher", "Lower"], None, st.radio, horizontal=True)
    return None if chosen is None else chosen == "Higher"


def stakes_form(result: Result, voice: Voice, higher_is_better: bool) -> Stakes:
    study = result.fit.study
    limits, prices, barred = st.container(border=True).columns(3, gap="medium")
    with limits:
        share, budget = _limit()
    with prices:
        cost, cost_column = _cost(result)
    with barred:
        case = "one case gained" if higher_is_better else "one case avoided"
        unit = case if result.fit.outcome_type == "binary" else "one unit of the outcome"
        value = kept(
            st.number_input,
            f"Value of {unit}",
            f"value {study.roles.outcome}",
            1.0,
            min_value=0.0,
            step=1.0,
            format="%f",
            help="In the cost's currency. With a value of 1 and no cost, gains are in the outcome's own units.",
        )
        without = several(
            "Columns that may not be used",
            "barred",
            study.roles.covariates,
            format_func=labelled(study.table),
            placeholder="None",
            help="Neither the ranking nor the rule uses them. Other columns may still stand in for them.",
        )
    if budget is not None and cost_column is None and not cost:
        st.info("To spend a budget, give the cost of treating one unit, or choose a column of costs.")
        st.stop()
    return Stakes(higher_is_better, value, cost, cost_column, share, budget, tuple(without))


def _limit() -> tuple[float | None, float | None]:
    if one("Limit", "limit", ["A share of units", "A budget"], "A share of units") == "A budget":
        return None, kept(st.number_input, "Budget", "budget", 1000.0, min_value=0.0, step=100.0, format="%f")
    usual = round(100 * USUAL_SHARE)
    return kept(st.slider, "Share to treat", "share", usual, min_value=1, max_value=100, format="%d%%") / 100, None


def _cost(result: Result) -> tuple[float, Hashable | None]:
    table, roles = result.fit.study.table, result.fit.study.roles
    taken = (roles.outcome, roles.treatment, roles.instrument, result.id_column)
    names = [name for name, values in table.items() if is_number(values) and name not in taken]
    name = one("Cost column", "cost column", names, format_func=labelled(table), placeholder="The same cost for all")
    if name is not None:
        return 0.0, name
    return kept(st.number_input, "Cost of treating one unit", "cost", 0.0, min_value=0.0, step=1.0, format="%f"), None


def gain(result: Result, found: Targeting, voice: Voice) -> None:
    display.aside(f"{targeting_text.gain_axis(found, voice)}, against treating nobody:")
    for (title, value, interval), cell in zip(targeting_text.main_gains(found, voice), st.columns(3), strict=True):
        with cell.container(border=True, gap=None):
            st.metric(title, value)
            display.aside(f"95% interval: {interval}")
    if found.gain.spent < 1:
        display.text(targeting_text.against_everyone(found, voice))
    left, right = st.columns([3, 2])
    with left:
        display.chart(decision_figures.gain_curve(found, voice))
    with right:
        display.chart(decision_figures.advantage_curve(found, voice))
    display.aside(
        "Each unit was ranked by a model that never saw it or its cluster. Each interval is for one limit, chosen "
        "beforehand: the best-looking point on the curve is partly luck."
    )
    with st.expander("The curve as a table"):
        display.table(targeting_text.curve_table(found, voice))


def rule(result: Result, found: Targeting, voice: Voice) -> None:
    with st.container(border=True):
        display.text(targeting_text.simple_rule(found))
    display.text(targeting_text.rule_verdict(found, voice))


def study_list(result: Result, found: Targeting, voice: Voice) -> None:
    def task(_: object) -> tuple[pd.DataFrame, pd.Series]:
        return found.ranked(), tables.unit_names(result.fit, result.id_column)

    _show_list(result, found, voice, ("ranked", result.id_column), task)
    if left_out := sum(result.fit.left_out.values()):
        display.aside(f"To rank the {left_out:,} rows that the analysis left out too, upload the file as a new table.")


def new_list(result: Result, found: Targeting, voice: Voice) -> None:
    if (upload := kept_upload("Upload units to rank, with the covariates in use", "units to rank")) is None:
        return

    def task(_: object) -> tuple[pd.DataFrame, pd.Series]:
        new = read_table(upload.content, name=upload.name)
        return found.ranked(new), tables.new_names(new, result.id_column)

    display.aside(f"Ranking {upload.name}. The gain above holds for these units only if they resemble the study's.")
    _show_list(result, found, voice, ("ranked upload", upload.serial), task)


def _show_list(
    result: Result,
    found: Targeting,
    voice: Voice,
    key: Hashable,
    task: Callable[[object], tuple[pd.DataFrame, pd.Series]],
) -> None:
    if (listed := worked_out(result, (key, found.stakes), "Ranking", task, own=True)) is None:
        return
    ranked, names = listed

    def rows(most: int | None = None) -> pd.DataFrame:
        return targeting_text.list_table(ranked.iloc[:most], names.loc[ranked.index[:most]], found, voice)

    display.text(targeting_text.list_summary(ranked, found))
    display.table(rows(MOST_ROWS_SHOWN))
    downloads.csv("Download the ranked list (CSV)", "ranked_list.csv", rows, len(ranked))
    display.aside(
        "These expected effects come from the ranking's own model, so they differ a little from the Effects page's."
    )
