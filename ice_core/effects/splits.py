"""Subgroups made by splitting on levels or cut points, and their effects."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools
from ice_core.base.errors import InputError
from ice_core.data.codes import answers
from ice_core.data.columns import categories, column, column_name, cut_name, is_number, level_name, numbers, spelling
from ice_core.data.study import Study

MOST_GROUPS = 24
MOST_LEVELS_OF_A_NUMBER = 6
BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Split:
    """One column, split at `cuts` if it is a scale, or else into the `levels` named."""

    column: Hashable
    levels: tuple[Hashable, ...] = ()
    cuts: tuple[float, ...] = ()

    def levels_in(self, table: pd.DataFrame) -> tuple[Hashable, ...]:
        """Its levels that the table has, under the table's own spellings."""
        found = {spelling(level): level for level in categories(column(table, self.column))[1]} if self.levels else {}
        return tuple(found[spelling(level)] for level in self.levels if spelling(level) in found)

    def describe(self, table: pd.DataFrame) -> str:
        cuts = [cut_name(table[self.column], cut) for cut in self.cuts]
        levels = [level_name(table, self.column, level) for level in self.levels]
        return f"{self.column}{' cut at' if cuts else ':'} {', '.join(cuts or levels)}"

    def groups(self, table: pd.DataFrame) -> dict[str, Bools]:
        values, name = column(table, self.column), column_name(table, self.column)
        if not self.cuts:
            if len(levels := self.levels_in(table)) < len(self.levels):
                raise InputError(f"'{self.column}' lacks some of the levels {self.levels!r}. Choose among its values.")
            codes, found = categories(values)
            return {
                f"{name} = {level_name(table, self.column, level)}": codes == found.index(level) for level in levels
            }
        scale, groups = numbers(answers(table, self.column)), {}
        for low, high in pairwise([-np.inf, *sorted(set(self.cuts)), np.inf]):
            ends = [
                f"{word} {cut_name(values, end)}" for word, end in (("above", low), ("up to", high)) if np.isfinite(end)
            ]
            groups[f"{name} {', '.join(ends)}"] = (scale > low) & (scale <= high)
        return groups


Grouping = tuple[Split, ...]  # Splits that are crossed with each other.


def is_scale(values: pd.Series) -> bool:
    """Whether a column is better cut than listed."""
    return is_number(values) and any(part.nunique() > MOST_LEVELS_OF_A_NUMBER for part in (values.head(1000), values))


def round_cuts(values: pd.Series, shares: Sequence[float]) -> list[float]:
    """Quantiles, rounded as far as the column's spread allows."""
    known = numbers(values.dropna())
    digits = 1 - int(np.floor(np.log10(known.std())))
    return sorted({round(float(cut), digits) for cut in np.quantile(known, shares, method="lower")})


def crossed(table: pd.DataFrame, splits: Sequence[Split], rows: Bools) -> dict[str, Bools]:
    """Every combination of the splits' groups that holds some of `rows`."""
    each = [split.groups(table) for split in splits]
    if (count := int(np.prod([len(groups) for groups in each]))) > MOST_GROUPS:
        raise InputError(
            f"That makes {count} groups, and the limit is {MOST_GROUPS}. Choose fewer levels or cut points."
        )
    combined = {
        " and ".join(name for name, _ in parts): np.logical_and.reduce([mask for _, mask in parts])
        for parts in product(*(groups.items() for groups in each))
    }
    return {name: mask for name, mask in combined.items() if (mask & rows).any()}


def refuse_restated_treatment(study: Study, name: Hashable) -> None:
    """A column that has one value throughout an arm and others in the other arm, such as the version received."""
    if len(study.lending_arms) < 2 or name in study.roles.covariates:
        return
    codes = pd.factorize(study.values(name))[0]
    for arm in (study.w == 0, study.w == 1):
        alike = np.mean(codes[~arm] == codes[arm][0])
        if np.ptp(codes[arm]) == 0 and alike ** len(np.unique(study.cluster[arm])) < BY_CHANCE:
            raise InputError(
                f"'{name}' follows from '{study.arms.column}': all units of one arm have the same value of it. Its "
                "groups have no effects of their own to compare. If it names versions of the treatment, compare "
                "them on the SUTVA page."
            )


def subgroups_of(study: Study, grouping: Grouping, units: Bools) -> dict[str, Bools]:
    """Masks on the table, of the groups that hold some of these units."""
    for split in grouping:
        refuse_restated_treatment(study, split.column)
    used = np.zeros(len(study.table), bool)
    used[study.rows[units]] = True
    return crossed(study.table, grouping, used)
