"""The groups that a shared result reports on, each with its size and its average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Ints
from ice_core.data.columns import level_name
from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Split, crossed, cut_name
from ice_core.fit import Fit
from ice_core.report.context import Grouping
from ice_core.report.text.voice import Voice


@dataclass(frozen=True)
class GroupAverage:
    estimate: Estimate
    size: int  # Rows with an effect.
    individuals: int  # Fewer in a panel, where one has many rows.


def individuals(fit: Fit) -> Ints:
    """A number for whom each row of `units()` is about."""
    study = fit.study
    return study.groups(study.roles.unit)[study.table_order] if study.roles.is_panel else study.table_order


def _rows(fit: Fit, units: Bools) -> Bools:
    rows = np.zeros(len(fit.study.table), bool)
    rows[fit.study.rows[units]] = True
    return rows


def _group(fit: Fit, rows: Bools | None, *, compliers: bool) -> GroupAverage:
    study = fit.study
    inside = individuals(fit)[slice(None) if rows is None else rows[study.rows[study.table_order]]]
    estimate = fit.compliers(rows) if compliers else fit.average(rows)
    return GroupAverage(estimate, len(inside), int(np.count_nonzero(np.bincount(inside))))


def main_groups(fit: Fit) -> dict[str, GroupAverage]:
    study, everyone = fit.study, _group(fit, None, compliers=False)
    if fit.first_stage is not None:
        return {"Compliers": _group(fit, None, compliers=True), "All units, effect of the instrument": everyone}
    if study.arms.amount or study.roles.is_panel:
        return {"Treated units and periods (ATT)" if study.roles.is_panel else "All units, one unit more": everyone}
    arms = {"Treated (ATT)": study.w == 1, "Controls (ATC)": study.w == 0}
    return {"All units (ATE)": everyone} | {
        name: _group(fit, _rows(fit, arm), compliers=False) for name, arm in arms.items()
    }


def named_groups(fit: Fit, grouping: Grouping) -> dict[str, GroupAverage]:
    """With an instrument, the effect among each group's compliers."""
    masks = crossed(fit.study.table, grouping, _rows(fit, fit.study.estimated))
    return {name: _group(fit, rows, compliers=fit.first_stage is not None) for name, rows in masks.items()}


def all_groups(fit: Fit, subgroups: Sequence[Grouping]) -> dict[str, GroupAverage]:
    return main_groups(fit) | {name: group for one in subgroups for name, group in named_groups(fit, one).items()}


def describe(table: pd.DataFrame, grouping: Grouping) -> str:
    def one(split: Split) -> str:
        cuts = [cut_name(table[split.column], cut) for cut in split.cuts]
        levels = [level_name(table, split.column, level) for level in split.levels]
        return f"{split.column}{' cut at' if cuts else ':'} {', '.join(cuts or levels)}"

    return " by ".join(map(one, grouping))


def main_averages(fit: Fit, voice: Voice) -> list[tuple[str, str, str]]:
    """Each as its title, value and interval."""
    study = fit.study

    def row(title: str, estimate: Estimate, spoken: Voice = voice) -> tuple[str, str, str]:
        return title, spoken.value(estimate) + (spoken.suffix and " points"), spoken.interval(estimate)

    if fit.first_stage is not None:
        binary = fit.two_stage().binary
        first_stage = replace(voice, factor=100 if binary else 1, suffix=" points" if binary else "")
        return [
            row("Average effect among compliers", fit.compliers()),
            row(
                "Instrument's effect on the treatment",
                Estimate.of(*fit.first_stage.draws(study.estimated), 0.95),
                first_stage,
            ),
            row("Instrument's effect on the outcome", fit.average()),
        ]
    if study.arms.amount or study.roles.is_panel:
        return [
            row(
                "Average effect of one unit more" if study.arms.amount else "Average effect on the treated (ATT)",
                fit.average(),
            )
        ]
    treated = np.zeros(len(study.table), bool)
    treated[study.rows[study.w == 1]] = True
    return [
        row("Average over all units (ATE)", fit.average()),
        row("Average over the treated (ATT)", fit.average(treated)),
        row("Average over the controls (ATC)", fit.average(~treated)),
    ]
