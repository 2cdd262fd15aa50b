"""Groups that the user builds, and those of them that belong to the analysis."""

from collections.abc import Hashable

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ice_core.analysis import Analysis
from ice_core.data.columns import cut_name
from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Grouping, Split
from ice_core.report.text import sentences
from ice_core.report.text.groups import describe
from ice_core.report.text.voice import Voice, percent
from pages.state.values import KeptResult
from pages.state.visitors import workspace
from pages.widgets import display
from pages.widgets.controls import guarded, labelled, one
from pages.widgets.groups import group_effects, show_groups, split_form
from pages.widgets.results import asking

PLACES = ("first", "second")


def chosen_splits(result: KeptResult, names: list[Hashable]) -> tuple[Split, ...]:
    splits: list[Split] = []
    for place, label, cell in zip(PLACES, ("Split by", "And by"), st.columns(2), strict=True):
        with cell:
            offered = [name for name in names if name not in [split.column for split in splits]]
            name = one(
                label,
                f"{place} split",
                offered,
                None if splits else names[0],
                format_func=labelled(result.fit.study.table),
                placeholder="Nothing else",
            )
            if name is not None:
                splits.append(split_form(result, name, place))
    return tuple(splits)


def compare_two(estimates: dict[str, Estimate], voice: Voice, answer: DeltaGenerator) -> None:
    left, right = st.columns(2)
    with left:
        a = one("Compare group A", "group a", list(estimates), list(estimates)[-1])
    with right:
        others = [name for name in estimates if name != a]
        b = one("With group B", "group b", others, others[0])
    gap = estimates[a].less(estimates[b])
    with answer:
        display.lead(sentences.group_gap(a, b, gap, voice))
    display.text(
        f"A less B: {voice.value(gap)}{voice.suffix} ({voice.interval(gap)}). "
        f"The probability that A's effect is the higher is {percent(gap.p_positive)}."
    )


def own_groups(result: KeptResult, voice: Voice, answer: DeltaGenerator) -> None:
    study = result.fit.study
    taken = (study.roles.outcome, study.roles.treatment, study.arms.column, result.id_column)
    names = [name for name in dict.fromkeys([*study.roles.covariates, *study.table]) if name not in taken]
    if not names:
        st.info("The table has no other column to build groups from.")
        return
    splits = chosen_splits(result, names)
    groups = group_effects(result, splits, headline=True)
    _saved_groups(result, None if groups is None else splits)
    if groups is None:
        return
    show_groups(groups, voice)
    if len(groups[0]) > 1:
        compare_two(groups[0], voice, answer)
    if among := result.fit.estimand.whom:
        display.aside(f"These are effects among {among} in each group.")
    display.aside(
        "Split only by what was known before treatment. Each interval is for one comparison: try twenty, and about "
        "one will show a gap by chance."
    )


def _add(analysis: Analysis, grouping: Grouping) -> Analysis:
    return analysis.with_question(subgroups=tuple(dict.fromkeys([*analysis.question.subgroups, grouping])))


def _remove(analysis: Analysis, grouping: Grouping) -> Analysis:
    return analysis.with_question(subgroups=tuple(one for one in analysis.question.subgroups if one != grouping))


def _show(table: pd.DataFrame, grouping: Grouping) -> None:
    looks = workspace().looks
    looks["second split"] = None
    for place, split in zip(PLACES, grouping, strict=False):
        looks[f"{place} split"], looks[f"{place} levels {split.column}"] = split.column, split.levels
        looks[f"{place} cuts {split.column}"] = [cut_name(table[split.column], cut) for cut in split.cuts]


def _saved_groups(result: KeptResult, shown: Grouping | None) -> None:
    table, saved = result.fit.study.table, result.question.subgroups
    st.button(
        "These groups are in the analysis" if shown in saved else "Add these groups to the analysis",
        disabled=not shown or shown in saved,
        on_click=guarded,
        args=(asking(result, _add), shown),
        help="They then go into the brief, the tables, the recipe and the study file, also after a new run.",
    )
    for number, grouping in enumerate(saved):
        with st.container(horizontal=True, vertical_alignment="center"):
            display.text(f"In the analysis: {describe(table, grouping)}")
            st.button("Show", key=f"show groups {number}", on_click=_show, args=(table, grouping))
            st.button(
                "Remove", key=f"remove groups {number}", on_click=guarded, args=(asking(result, _remove), grouping)
            )
