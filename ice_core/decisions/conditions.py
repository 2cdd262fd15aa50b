"""Yes-or-no statements about a unit, in its columns' own units, from which groups and rules are built."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Ints
from ice_core.data.codes import answers
from ice_core.data.columns import at_level, categories, column_name, cut_name, level_name, numbers
from ice_core.data.encoding import BlankIndicator, Covariate, Encoder
from ice_core.effects.splits import is_scale, round_cuts

DECILES = tuple(np.arange(1, 10) / 10)


@dataclass(frozen=True)
class Condition:
    """A column is above `cut`, or else equal to `level`. A blank meets the opposite, unless `level` is None too."""

    column: Hashable
    cut: float | None
    level: Hashable
    words: tuple[str, str]  # For the condition and for its opposite.
    negated: bool = False

    def __str__(self) -> str:
        return self.words[self.negated]

    def opposite(self) -> "Condition":
        return replace(self, negated=not self.negated)

    def holds(self, table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Bools:
        values = answers(table, self.column).iloc[rows]
        if self.cut is not None:
            return (numbers(values) > self.cut) != self.negated
        return at_level(values, self.level) != self.negated


def all_hold(conditions: Sequence[Condition], table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Bools:
    return np.logical_and.reduce([np.ones(len(table.index[rows]), bool), *(c.holds(table, rows) for c in conditions)])


def without_repeats(conditions: Sequence[Condition]) -> tuple[Condition, ...]:
    """Of two cuts on one side of a column, the later is the tighter and says it all."""
    sides = {(one.column, one.negated, one.level, one.cut is None): one for one in conditions}
    return tuple(sides.values())


def candidates(encoder: Encoder, table: pd.DataFrame, rows: Ints) -> tuple[list[Condition], Bools]:
    """Conditions worth trying, and (rows, conditions) where each holds."""
    found = [one for covariate in encoder.covariates for one in _of_column(covariate, table, rows)]
    return found, np.array([one.holds(table, rows) for one in found], bool).reshape(len(found), len(rows)).T


def _of_column(covariate: Covariate, table: pd.DataFrame, rows: Ints) -> list[Condition]:
    name, whole = column_name(table, covariate.name), answers(table, covariate.name)
    values, or_blank = whole.iloc[rows], " or blank" if whole.isna().any() else ""
    if isinstance(covariate, BlankIndicator):
        return [Condition(covariate.name, None, None, (f"{name} blank", f"{name} not blank"))]
    if covariate.levels is None and whole.nunique() > 2:
        cuts = round_cuts(values, DECILES) if is_scale(values) else np.unique(numbers(values.dropna()))[:-1].tolist()
        said = {cut: cut_name(values, cut) for cut in cuts}
        return [
            Condition(covariate.name, cut, None, (f"{name} above {text}", f"{name} up to {text}{or_blank}"))
            for cut, text in said.items()
        ]
    levels = categories(whole if whole.dtype.kind in "biuf" else values)[1]
    names = [level_name(table, covariate.name, level) for level in levels]
    if len(levels) == 2 and len(covariate.mean) == 1:
        return [Condition(covariate.name, None, levels[1], (f"{name} = {names[1]}", f"{name} = {names[0]}{or_blank}"))]
    return [
        Condition(covariate.name, None, level, (f"{name} = {text}", f"{name} other than {text}"))
        for level, text in zip(levels, names, strict=True)
    ]
