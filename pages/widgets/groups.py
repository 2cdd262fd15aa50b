"""Building subgroups by clicking, and showing their effects."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import streamlit as st

from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.data.codes import answers, is_nominal
from ice_core.data.columns import categories, cut_name, level_name, numbers
from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Split, is_scale, round_cuts, subgroups_of
from ice_core.report.figures import effect_figures
from ice_core.report.text import tables
from ice_core.report.text.voice import Voice
from pages.state.values import KeptResult
from pages.widgets import display
from pages.widgets.controls import several
from pages.widgets.waiting import worked_out

LEVELS_AT_FIRST, LEVELS_OFFERED = 8, 500
DECILES = [tenth / 10 for tenth in range(1, 10)]
Groups = tuple[dict[str, Estimate], dict[str, int], Estimate]  # Each group's average, its size, and all units' average.


def commonest_levels(table: pd.DataFrame, name: Hashable, most: int = LEVELS_AT_FIRST) -> Split:
    codes, levels = categories(table[name])
    common = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(levels)), kind="stable")[:most]
    return Split(name, tuple(levels[k] for k in np.sort(common)))


def split_form(result: KeptResult, name: Hashable, place: str) -> Split:
    table = result.fit.study.table
    values = answers(table, name)
    if not result.memo.get_or(("scale", name), lambda: is_scale(values) and not is_nominal(table, name)):
        offered, usual = result.memo.get_or(
            ("levels", name),
            lambda: [commonest_levels(table, name, most).levels for most in (LEVELS_OFFERED, LEVELS_AT_FIRST)],
        )
        return Split(
            name,
            tuple(
                several(
                    "Levels",
                    f"{place} levels {name}",
                    offered,
                    usual,
                    format_func=lambda level: level_name(table, name, level),
                )
            ),
        )
    deciles, median = result.memo.get_or(
        ("cuts", name),
        lambda: [[cut_name(values, cut) for cut in round_cuts(values, shares)] for shares in (DECILES, [0.5])],
    )
    typed = several("Cut points: pick or type", f"{place} cuts {name}", deciles, median, accept_new_options=True)
    parse = pd.to_datetime if values.dtype.kind == "M" else pd.to_numeric
    cuts = numbers(parse(pd.Series(typed, dtype=object, name="the cut points"), errors="coerce"))
    if np.isnan(cuts).any():
        raise InputError(
            f"The cut point “{typed[np.isnan(cuts).argmax()]}” is not understood. Write it like {median[0]}."
        )
    return Split(name, cuts=tuple(cuts.tolist()))


def group_effects(result: KeptResult, splits: tuple[Split, ...], *, headline: bool) -> Groups | None:
    """Over the headline's units. With an instrument, unless `headline`, they are the instrument's own effects."""
    fit, study, units = result.fit, result.fit.study, result.fit.averages.headline_units
    average = fit.headline if headline or fit.estimand.is_plain else fit.average

    def task(work: Work) -> Groups:
        masks = subgroups_of(study, splits, units)
        if not masks:
            raise InputError("No unit falls in these groups. Choose levels or cut points.")
        estimates = dict(zip(masks, work.map(average, list(masks.values())), strict=True))
        return (
            estimates,
            {name: int(mask[study.rows[units]].sum()) for name, mask in masks.items()},
            average(),
        )

    return worked_out(result, ("groups", splits, headline), "Averaging the groups", task)


def show_groups(groups: Groups, voice: Voice) -> None:
    estimates, sizes, overall = groups
    display.chart(effect_figures.forest(estimates, voice, overall))
    display.table(tables.group_table(estimates, sizes, voice))


def forest_of(result: KeptResult, voice: Voice, splits: tuple[Split, ...]) -> None:
    if (groups := group_effects(result, splits, headline=False)) is not None:
        show_groups(groups, voice)
        st.page_link("pages/subgroups.py", label="Compare groups on the Subgroups page →")
