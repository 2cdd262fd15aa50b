"""The averages that a result reports: its design's estimands, and the analyst's subgroups."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Ints
from ice_core.base.errors import InputError
from ice_core.designs.design import Estimand
from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Grouping, subgroups_of
from ice_core.fit import Fit
from ice_core.report.text.voice import Voice


@dataclass(frozen=True)
class GroupAverage:
    estimate: Estimate
    size: int  # Rows with an effect.
    individuals: int  # Fewer in a panel, where one has many rows.


def individuals(fit: Fit) -> Ints:
    """A number for whom each row of `units()` is about."""
    return fit.design.individuals(fit.study)[fit.study.table_order]


def _sized(fit: Fit, estimate: Estimate, units: Bools) -> GroupAverage:
    inside = individuals(fit)[units[fit.study.table_order]]
    return GroupAverage(estimate, len(inside), int(np.count_nonzero(np.bincount(inside))))


def estimands(fit: Fit) -> list[Estimand]:
    """The headline's first."""
    return sorted(fit.design.estimands, key=lambda one: one != fit.estimand)


def _extrapolated(fit: Fit, estimand: Estimand) -> str:
    lacking = fit.checks.overlap.lacking
    return ", extrapolated" * (any(lacking) if estimand.arm is None else lacking[estimand.arm])


def main_averages(fit: Fit, voice: Voice) -> list[tuple[str, str, str]]:
    """Each as its title, value and interval."""
    rows = []
    for estimand in estimands(fit):
        estimate, spoken = fit.estimate(estimand), voice
        if estimand.effect == "first stage":
            factor, suffix = fit.two_stage().first.posterior.missing.kind.spoken()
            spoken = replace(voice, factor=factor, suffix=suffix)
        value = spoken.value(estimate) + (spoken.suffix and " points")
        rows.append((estimand.title + _extrapolated(fit, estimand), value, spoken.interval(estimate)))
    return rows


def named_groups(fit: Fit, grouping: Grouping) -> dict[str, GroupAverage]:
    """The headline's estimand in each group."""
    study, units = fit.study, fit.averages.headline_units
    masks = subgroups_of(study, grouping, units)
    return {name: _sized(fit, fit.headline(rows), rows[study.rows] & units) for name, rows in masks.items()}


def all_groups(fit: Fit, subgroups: Sequence[Grouping]) -> dict[str, GroupAverage]:
    """Without any grouping that this fit refuses. The brief gives the reason."""
    found = {
        one.label + _extrapolated(fit, one): _sized(fit, fit.estimate(one), one.units(fit.study))
        for one in estimands(fit)
        if one.label
    }
    among = f", among {fit.estimand.whom}" * bool(fit.estimand.whom)
    for grouping in subgroups:
        with suppress(InputError):
            found |= {name + among: group for name, group in named_groups(fit, grouping).items()}
    return found


def describe(table: pd.DataFrame, grouping: Grouping) -> str:
    return " by ".join(split.describe(table) for split in grouping)


def headline_rows(fit: Fit) -> Bools:
    """The rows of `units()` that the headline is about."""
    return fit.averages.headline_units[fit.study.table_order]
