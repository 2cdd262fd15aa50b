"""From a table and its roles to the validated arrays that everything else works on."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ice_core.arrays import Bools, Floats, Ints
from ice_core.data.arms import OTHER_ARM, Arms, read_arms
from ice_core.data.columns import categories, column, is_number, numbers, yes_level
from ice_core.data.encoding import Encoder, blank, fit_encoder
from ice_core.errors import InputError
from ice_core.settings import Roles

LEAST_PER_ARM = 3
MOST_ROWS = 5_000_000


@dataclass(frozen=True)
class Study:
    """The units analysed, in a seeded random order that does not depend on the table's."""

    table: pd.DataFrame
    roles: Roles
    arms: Arms
    encoder: Encoder
    rows: Ints  # (n,), positions in the table
    x: Floats  # (n, p)
    w: Floats  # (n,)
    y: Floats  # (n,)
    left_out: dict[str, int] = field(default_factory=dict)  # reason -> rows

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def arm(self) -> Ints:
        """Which of its two outcomes each unit shows. With a dose it is the upper one; the lower is at one less."""
        return np.ones(len(self), np.int64) if self.roles.dose else self.w.astype(np.int64)

    @property
    def donors(self) -> tuple[Ints, Ints]:
        """Who can stand in for the lower and for the upper outcome."""
        if self.roles.dose:
            return np.arange(len(self)), np.arange(len(self))
        return np.flatnonzero(self.w == 0), np.flatnonzero(self.w == 1)

    @cached_property
    def cluster(self) -> Ints:
        return np.arange(len(self)) if self.roles.cluster is None else self.groups(self.roles.cluster)

    @cached_property
    def weight(self) -> Floats:
        """Sampling weights, with mean 1."""
        raw = np.ones(len(self)) if self.roles.weights is None else numbers(self.values(self.roles.weights))
        return raw / raw.mean()

    def values(self, name: Hashable) -> pd.Series:
        return column(self.table, name).iloc[self.rows]

    def groups(self, *names: Hashable) -> Ints:
        """One number for each combination of levels, in order of first appearance."""
        group = np.zeros(len(self), np.int64)
        for name in names:
            codes, levels = categories(self.values(name))
            group = pd.factorize(group * (len(levels) + 1) + codes + 1)[0]
        return group

    def unit_at(self, label: Hashable) -> int:
        """The place in the study of the unit with this label in the table's index."""
        found = np.flatnonzero(self.table.index[self.rows].isin([label]))
        if len(found) != 1:
            cause = "labels several rows" if len(found) else "is not among the units analysed"
            raise InputError(f"The unit {label!r} {cause}. Give one unit's label in the table's index.")
        return int(found[0])

    def keep(self, kept: Bools, reason: str) -> "Study":
        if kept.all():
            return self
        left_out = self.left_out | {reason: int((~kept).sum())}
        part = replace(self, rows=self.rows[kept], x=self.x[kept], w=self.w[kept], y=self.y[kept], left_out=left_out)
        _require_variation(part.arms, part.roles, part.w, part.y, left_out)
        return part

    def in_table_order(self, columns: dict[str, Floats | Bools | Ints]) -> pd.DataFrame:
        order = np.argsort(self.rows)
        index = self.table.index[self.rows[order]]
        return pd.DataFrame({name: values[order] for name, values in columns.items()}, index=index)


def build_study(table: pd.DataFrame, roles: Roles, rng: np.random.Generator) -> Study:
    _require_table(table)
    _require_one_role_each(table, roles)
    table = table.copy(deep=False)  # Copy on write: the caller's later edits cannot reach the study.
    w, arms = read_arms(table, roles.treatment, roles.treated, roles.control)
    y = read_outcome(table, roles.outcome)
    reasons = {f"'{arms.column}' is blank": np.isnan(w), "in an arm that is not compared": w == OTHER_ARM}
    reasons[f"'{roles.outcome}' is blank"] = np.isnan(y)
    for name in (*roles.covariates, *roles.exact):
        reasons[f"'{name}' is blank"] = blank(column(table, name))
    rows, left_out = _usable_rows(reasons)
    _require_variation(arms, roles, w[rows], y[rows], left_out)
    for name in (*roles.covariates, *roles.exact):
        _refuse_copy(column(table, name).iloc[rows], arms, roles, w[rows], y[rows])
    encoder = fit_encoder(table, (*roles.covariates, *_small_exact(table, roles)), rows)
    x = encoder.encode(table, rows)
    signature = np.nan_to_num(x) @ np.sqrt(np.arange(2, 2 + x.shape[1], dtype=np.float32))
    order = np.lexsort((signature, w[rows], y[rows]))[rng.permutation(len(rows))]
    return Study(table, roles, arms, encoder, rows[order], x[order], w[rows][order], y[rows][order], left_out)


def _small_exact(table: pd.DataFrame, roles: Roles) -> list[Hashable]:
    """Columns matched exactly are covariates of the models too, if they have few enough levels."""
    return [name for name in roles.exact if name not in roles.covariates and column(table, name).nunique() <= 50]


def read_outcome(table: pd.DataFrame, name: Hashable) -> Floats:
    values = column(table, name)
    if is_number(values):
        return numbers(values)
    codes, levels = categories(values)
    if (yes := yes_level(levels)) is not None:
        return np.where(codes < 0, np.nan, codes == levels.index(yes))
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered and not is_number(values.cat.categories):
        return np.where(codes < 0, np.nan, values.cat.codes + 1.0)
    parsed = pd.to_numeric(values.astype(object), errors="coerce")
    if (words := parsed.isna().to_numpy() & (codes >= 0)).any():
        raise InputError(
            f"The outcome '{name}' must be a number, or yes and no, but row {words.argmax() + 1} holds "
            f"{values.iloc[words.argmax()]!r}. Correct it, or choose another column."
        )
    return numbers(parsed)


def _require_table(table: pd.DataFrame) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The table must be a pandas DataFrame, not {type(table).__name__}. See read_table().")
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(f"The table has {len(table):,} rows. A study needs from 6 to {MOST_ROWS:,}.")


def _require_one_role_each(table: pd.DataFrame, roles: Roles) -> None:
    named = [("treatment", roles.treatment), ("outcome", roles.outcome)]
    named += [("covariate", name) for name in (*roles.covariates, *roles.exact)]
    seen: dict[Hashable, str] = {}
    for role, name in named:
        column(table, name)
        if seen.setdefault(name, role) != role:
            raise InputError(f"'{name}' is both the {seen[name]} and the {role}. Give it one role.")


def _usable_rows(reasons: dict[str, Bools]) -> tuple[Ints, dict[str, int]]:
    """Each row that is left out counts once, under the first reason that applies."""
    usable, left_out = np.ones_like(next(iter(reasons.values()))), {}
    for reason, applies in reasons.items():
        if count := int((applies & usable).sum()):
            left_out[reason] = count
        usable &= ~applies
    return np.flatnonzero(usable), left_out


def _require_variation(arms: Arms, roles: Roles, w: Floats, y: Floats, left_out: dict[str, int]) -> None:
    after = "".join(f" Left out, {reason}: {count:,}." for reason, count in left_out.items())
    for arm, label in enumerate((arms.control, arms.treated)):
        if (count := int(np.sum(w == arm))) < LEAST_PER_ARM:
            raise InputError(
                f"Only {count} usable row(s) have '{arms.column}' = {label}, and each arm needs {LEAST_PER_ARM}."
                f"{after} Check these columns, or choose others."
            )
    if y.min() == y.max():
        raise InputError(f"The outcome '{roles.outcome}' is {y[0]:g} for every unit. Choose an outcome that varies.")


def _refuse_copy(values: pd.Series, arms: Arms, roles: Roles, w: Floats, y: Floats) -> None:
    """A covariate that restates the treatment leaves nobody to compare; one that restates the outcome, no effect."""
    raw = numbers(values) if is_number(values) else categories(values)[0].astype(float)
    known = ~np.isnan(raw) if is_number(values) else raw >= 0
    sides = sorted((raw[known & (w == arm)] for arm in (0, 1)), key=lambda side: np.ptp(side) if len(side) else 0)
    if not len(sides[0]):
        return
    labels = not is_number(values) and values.nunique() <= len(values) / 4
    if (np.ptp(sides[0]) == 0 or labels) and not np.isin(sides[1], np.unique(sides[0])).any():
        raise InputError(
            f"'{values.name}' gives away '{arms.column}': no value of it occurs in both arms. "
            "Leave it out of the covariates."
        )
    if is_number(values) and np.ptp(raw[known]) and np.ptp(y[known]):
        if abs(np.corrcoef(raw[known], y[known])[0, 1]) > 1 - 1e-12:
            raise InputError(f"'{values.name}' repeats the outcome '{roles.outcome}'. Leave it out of the covariates.")
