"""Who benefits: groups that the data suggest, the covariates behind them, and groups that the user builds."""

from collections.abc import Hashable

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Split
from ice_core.report.text import sentences
from ice_core.report.text.voice import Voice, percent
from pages.state.workspace import Result
from pages.views.subgroups import discovery_views
from pages.widgets import display
from pages.widgets.controls import labelled, one, view
from pages.widgets.groups import group_effects, show_groups, split_form
from pages.widgets.results import current


def chosen_splits(result: Result, names: list[Hashable]) -> tuple[Split, ...]:
    splits: list[Split] = []
    for place, label, cell in zip(("first", "second"), ("Split by", "And by"), st.columns(2), strict=True):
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


def own_groups(result: Result, voice: Voice, answer: DeltaGenerator) -> None:
    study = result.fit.study
    taken = (study.roles.outcome, study.roles.treatment, study.arms.column, result.id_column)
    names = [name for name in dict.fromkeys([*study.roles.covariates, *study.table]) if name not in taken]
    if not names:
        st.info("The table has no other column to build groups from.")
        return
    groups = group_effects(result, chosen_splits(result, names), compliers=result.fit.first_stage is not None)
    if groups is None:
        return
    show_groups(groups, voice)
    if len(groups[0]) > 1:
        compare_two(groups[0], voice, answer)
    if result.fit.first_stage is not None:
        display.aside("These are effects among each group's compliers.")
    display.aside(
        "Split only by what was known before treatment. Each interval is for one comparison: try twenty, and about "
        "one will show a gap by chance."
    )


result, voice = current("Subgroups")
answer = st.container()
views = {
    "Groups found in the data": discovery_views.discovered_groups,
    "What drives the effect": discovery_views.covariates,
    "Your own groups": own_groups,
}
if (reason := discovery_views.why_not_offered(result)) is None:
    views[view("subgroups view", list(views))](result, voice, answer)
else:
    own_groups(result, voice, answer)
    display.aside(reason)
