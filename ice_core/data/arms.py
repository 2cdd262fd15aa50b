"""Which rows are treated, and which are controls."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError, Question
from ice_core.data.codes import plain_yes
from ice_core.data.columns import NO, YES, categories, column, is_number, level_name, spelling

MOST_ARMS = 12
LEAST_PER_ARM = 3
OTHER_ARM = -1.0


@dataclass(frozen=True)
class Arms:
    """Two arms, whose units are each other's donors. A design that compares otherwise overrides what differs.

    `w` is 1 for the treated and 0 for the controls.
    """

    column: Hashable
    control: str
    treated: str
    donor_pools: ClassVar[int] = 2

    def subject(self, name: str) -> str:
        """The comparison as the subject of a sentence, given the words for its column."""
        plain = spelling(self.treated) in YES and spelling(self.control) in NO
        return name if plain else f"{name} = {self.treated} (against {self.control})"

    def describe(self) -> str:
        return f"{self.column}: {self.treated} against {self.control}"

    def observed(self, w: Floats) -> Ints:
        """Which of its two potential outcomes each unit shows."""
        return w.astype(np.int64)

    def donors(self, w: Floats) -> tuple[Ints, Ints]:
        """Who can stand in for the lower and for the upper outcome."""
        return np.flatnonzero(w == 0), np.flatnonzero(w == 1)

    def estimated(self, w: Floats) -> Bools:
        """Who gets an effect."""
        return np.ones(len(w), bool)

    def members(self, w: Floats) -> dict[str, Bools]:
        """The units of each arm, which all need some."""
        return {"treated": w == 1, "control": w == 0}

    def gaps(self, w: Floats) -> dict[str, Bools]:
        """Rows of the table that cannot be compared, by reason."""
        return {f"'{self.column}' is blank": np.isnan(w), f"in another arm of '{self.column}'": w == OTHER_ARM}

    def contrast(self, w: Floats, weight: Floats) -> Floats:
        """Signed weights that give the raw difference between the arms."""
        treated, control = (weight * side / (weight @ side) for side in (w == 1, w == 0))
        return treated - control

    def held_fixed(self, w: Floats) -> Floats:
        """(n, k): what of the treatment still varies among the treated, standardised."""
        return np.empty((len(w), 0))

    def assigned(self, table: pd.DataFrame, rows: Ints, w: Floats) -> Floats:
        """The arm of every row of the table, whether or not it is among the `rows` used; below 0 for neither."""
        codes, levels = categories(column(table, self.column))
        arm = np.full(len(levels) + 1, OTHER_ARM)
        arm[codes[rows]] = w
        return arm[codes]

    def require_variation(self, w: Floats, left_out: str) -> None:
        for arm, label in enumerate((self.control, self.treated)):
            if (count := int(np.sum(w == arm))) < LEAST_PER_ARM:
                raise InputError(
                    f"Only {count} usable row(s) have '{self.column}' = {label}, and each arm needs {LEAST_PER_ARM}."
                    f"{left_out} Check these columns, or choose others."
                )


@dataclass(frozen=True)
class Treatment:
    """What the sampler compares, for every row of a table."""

    w: Floats
    arms: Arms
    gaps: dict[str, Bools]


def read_arms(
    table: pd.DataFrame, name: Hashable, treated: tuple[Hashable, ...], control: tuple[Hashable, ...]
) -> tuple[Floats, Arms]:
    """Each row's arm: 1, 0, `OTHER_ARM`, or NaN for a blank."""
    values = column(table, name)
    codes, levels = categories(values)
    if len(levels) < 2:
        holds = f"is {levels[0]!r} in every row" if levels else "is blank in every row"
        raise InputError(f"'{name}' {holds}, so one arm is empty. Choose a column that has treated and control units.")
    if len(levels) > MOST_ARMS and not (treated and control):
        remedy = "If it is an amount, analyse it as a dose (dose=True)" if is_number(values) else "Merge its levels"
        raise InputError(
            f"'{name}' has {len(levels):,} different values, too many for arms. {remedy}, or make two arms of it."
        )
    ones, zeros = (level_positions(name, levels, wanted) for wanted in (treated, control))
    if not ones and not zeros and (plain := plain_yes(table, name, levels)) is not None:
        ones = [levels.index(plain)]
    for chosen, others, keyword in ((ones, zeros, "treated"), (zeros, ones, "control")):
        rest = [k for k in range(len(levels)) if k not in others]
        if not chosen and len(rest) != 1:
            choices = {level_name(table, name, levels[k]): levels[k] for k in rest or range(len(levels))}
            raise Question(f"Which level of '{name}' is the {keyword} arm?", keyword, choices)
        chosen += [] if chosen else rest
    if shared := set(ones) & set(zeros):
        raise InputError(f"{levels[shared.pop()]!r} in '{name}' is named both treated and control. Give it one role.")
    arm = np.append(np.full(len(levels), OTHER_ARM), np.nan)
    arm[ones], arm[zeros] = 1, 0
    control_name, treated_name = (
        " or ".join(level_name(table, name, levels[k]) for k in chosen) for chosen in (zeros, ones)
    )
    return arm[codes], Arms(name, control_name, treated_name)


def level_positions(name: Hashable, levels: list[Hashable], wanted: tuple[Hashable, ...]) -> list[int]:
    truth = {"true": "1", "false": "0"}
    keys = [truth.get(key, key) for key in map(spelling, levels)]
    found = []
    for level in wanted:
        key = truth.get(spelling(level), spelling(level))
        if key not in keys:
            raise InputError(
                f"'{name}' has no level {level!r}. Choose from {', '.join(map(repr, levels[:MOST_ARMS]))}."
            )
        found.append(keys.index(key))
    return found
