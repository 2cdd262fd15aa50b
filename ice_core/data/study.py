"""The validated arrays that everything after the table works on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.arms import Arms
from ice_core.data.codes import answers
from ice_core.data.columns import categories, numbers
from ice_core.data.encoding import Encoder
from ice_core.settings import Roles

WIDEST_SCALE = 1e18  # Draws are kept in single precision.


@dataclass(frozen=True)
class Study:
    """The units analysed, in a seeded random order that does not depend on the table's."""

    table: pd.DataFrame
    roles: Roles
    arms: Arms  # Of the instrument, if there is one.
    encoder: Encoder
    rows: Ints  # (n,), positions in the table
    x: Floats  # (n, p), with 0 or an imputed value in blank cells
    blank: Bools  # (n, p)
    w: Floats  # (n,)
    y: Floats  # (n,)
    left_out: dict[str, int]  # reason -> rows
    # The headline's place among the design's estimands, where it was settled before the fit. Else the overlap decides.
    estimand: int | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def arm(self) -> Ints:
        return self.arms.observed(self.w)

    @property
    def donors(self) -> tuple[Ints, Ints]:
        return self.arms.donors(self.w)

    @property
    def estimated(self) -> Bools:
        return self.arms.estimated(self.w)

    @property
    def lending_arms(self) -> list[int]:
        """The arms that some unit's missing outcome is taken from."""
        return np.flatnonzero(np.bincount(1 - self.arm[self.estimated], minlength=2)).tolist()

    @cached_property
    def cluster(self) -> Ints:
        return np.arange(len(self)) if self.roles.clustered_by is None else self.groups(self.roles.clustered_by)

    @cached_property
    def stratum(self) -> Ints | None:
        return None if self.roles.strata is None else self.groups(self.roles.strata)

    @cached_property
    def weight(self) -> Floats:
        """Sampling weights, with mean 1."""
        raw = np.ones(len(self)) if self.roles.weights is None else numbers(self.values(self.roles.weights))
        return raw / raw.mean()

    def reweighted(self, factor: Floats) -> "Study":
        other = replace(self)
        vars(other)["weight"] = self.weight * factor / np.mean(self.weight * factor)
        return other

    def values(self, name: Hashable) -> pd.Series:
        return answers(self.table, name).iloc[self.rows]

    def groups(self, *names: Hashable | None) -> Ints:
        """One number for each combination of levels, in order of first appearance. Roles not in use add nothing."""
        group = np.zeros(len(self), np.int64)
        for name in (name for name in names if name is not None):
            codes, levels = categories(self.values(name))
            group = pd.factorize(group * (len(levels) + 1) + codes + 1)[0]
        return group

    def unit_at(self, label: Hashable) -> int:
        """The place in the study of the unit with this label in the table's index."""
        labels = self.table.index[self.rows].to_flat_index()
        found = np.flatnonzero(labels.isin([label] if isinstance(label, Hashable) else []) & self.estimated)
        if len(found) != 1:
            cause = "labels several rows" if len(found) else "is not among the units analysed"
            raise InputError(f"The unit {label!r} {cause}. Give one unit's label in the table's index.")
        return int(found[0])

    def take(self, units: Bools | Ints) -> "Study":
        return replace(self, **{name: getattr(self, name)[units] for name in ("rows", "x", "blank", "w", "y")})

    def keep(self, kept: Bools, reason: str) -> "Study":
        if kept.all():
            return self
        part = replace(
            self.take(kept), left_out=self.left_out | {reason: self.left_out.get(reason, 0) + int((~kept).sum())}
        )
        require_variation(part.arms, part.roles, part.w, part.y, part.left_out)
        return part

    def keep_mixed(self, group: Ints, reason: str) -> "Study":
        """Only the groups in which the treatment varies."""
        spread = np.bincount(group, np.abs(self.w - (np.bincount(group, self.w) / np.bincount(group))[group]))
        return self.keep(spread[group] > 1e-9 * self.w.std(), reason)

    @cached_property
    def table_order(self) -> Ints:
        """The units that get an effect, in the table's order."""
        units = np.flatnonzero(self.estimated)
        return units[np.argsort(self.rows[units])]

    def frame(self, columns: Mapping[str, Floats | Bools | Ints]) -> pd.DataFrame:
        """Figures for all units as a table under the user's own index."""
        index = self.table.index[self.rows[self.table_order]]
        return pd.DataFrame({name: values[self.table_order] for name, values in columns.items()}, index=index)


def require_variation(arms: Arms, roles: Roles, w: Floats, y: Floats, left_out: dict[str, int]) -> None:
    after = "".join(f" Left out, {reason}: {count:,}." for reason, count in left_out.items())
    arms.require_variation(w, after)
    if not np.ptp(y) > 1e-13 * np.abs(y).max():
        raise InputError(f"The outcome '{roles.outcome}' is {y[0]:g} for every unit. Choose an outcome that varies.")
    for name, values in ((roles.outcome, y), (arms.column, w)):
        require_workable_scale(name, values)


def require_workable_scale(name: Hashable, values: Floats) -> None:
    if not 1 / WIDEST_SCALE < (extent := np.ptp(values)) < WIDEST_SCALE:
        raise InputError(f"'{name}' spans {extent:.0e}, too extreme a scale to compute with. Give it in other units.")
