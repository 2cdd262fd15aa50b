"""Covariates that restate the outcome, as days survived restates death. A strong predictor falls well short of that."""

from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError
from ice_core.data.building import read_outcome
from ice_core.data.codes import answers
from ice_core.data.columns import categories, is_number, numbers
from ice_core.data.encoding import blank
from ice_core.settings import Roles

MOST_ROWS, LEAST_ROWS, MOST_LEVELS = 3000, 30, 20
# Of the pairs of units that differ on both. Normal measures that correlate at 0.999 order 98.6% alike.
LEAST_ALIKE = 0.99
LEAST_TAU = 0.25  # Kendall's. A rare level may well have no events.
MOST_LEFT = 1e-4  # Of the outcome's variance, where several covariates add up to it.


def restating_covariates(table: pd.DataFrame, roles: Roles) -> list[Hashable]:
    with suppress(InputError):  # A column that cannot be read is the run's to refuse.
        y = read_outcome(table, roles.outcome)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))[:MOST_ROWS]
        if len(rows) >= LEAST_ROWS and np.ptp(y[rows]):
            columns = {name: answers(table, name).iloc[rows] for name in roles.covariates}
            alone = [name for name, values in columns.items() if _restates(values, y[rows])]
            return alone or _adding_up(columns, y[rows])
    return []


def _restates(values: pd.Series, y: Floats) -> bool:
    """By its values or by its blanks, as a date of death does."""
    gaps = blank(values)
    if is_number(values):
        scale = numbers(values)[~gaps]
    else:
        codes, levels = categories(values[~gaps])
        scale = (np.bincount(codes, y[~gaps]) / np.bincount(codes))[codes] * (
            len(levels) <= min(MOST_LEVELS, len(y) / 10)
        )
    return _in_step(scale, y[~gaps]) or _in_step(1.0 * gaps, y)


def _in_step(x: Floats, y: Floats) -> bool:
    """Whether the two order nearly all pairs alike, or all oppositely, by Goodman and Kruskal's gamma."""
    if len(y) < LEAST_ROWS or not (np.ptp(x) and np.ptp(y)):
        return False
    ranks = [np.unique(values, return_inverse=True)[1] for values in (x, y)]
    if abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) < LEAST_TAU:
        return False
    from scipy.stats import kendalltau  # It takes a while to import.

    tau, pairs = kendalltau(x, y), len(y) * (len(y) - 1) / 2
    counts = (np.unique(rank, return_counts=True)[1] for rank in (*ranks, ranks[0] * len(y) + ranks[1]))
    on_x, on_y, on_both = (count @ (count - 1) / 2 for count in counts)
    gamma = abs(tau.statistic) * np.sqrt((pairs - on_x) * (pairs - on_y)) / (pairs - on_x - on_y + on_both)
    return bool((1 + gamma) / 2 >= LEAST_ALIKE and abs(tau.statistic) >= LEAST_TAU and tau.pvalue < 1e-6)


def _adding_up(columns: dict[Hashable, pd.Series], y: Floats) -> list[Hashable]:
    """Those that together make up the outcome, as two weights make up a weight gain."""
    names = [name for name, values in columns.items() if is_number(values) and values.notna().mean() > 0.9]
    x = np.column_stack([y, *(numbers(columns[name]) for name in names)])
    x = x[~np.isnan(x).any(axis=1)]
    if len(x) < 2 * len(names) + LEAST_ROWS or not names or not np.ptp(x[:, 0]):
        return []
    x = (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)
    slopes = np.linalg.lstsq(x[:, 1:], x[:, 0], rcond=1e-8)[0]
    exact = np.var(x[:, 0] - x[:, 1:] @ slopes) < MOST_LEFT
    return [name for name, slope in zip(names, slopes, strict=True) if exact and abs(slope) > 0.05]
