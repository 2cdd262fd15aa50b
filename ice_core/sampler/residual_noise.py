"""How the shared bootstrap weights move a weighted sum of residuals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.models.bootstrap import Bootstrap

PRIOR_CELLS = 2  # A small group's variance is topped up as if this many typical cells of its arm joined it.


@dataclass(frozen=True)
class Side:
    """One weighted mean of residuals."""

    weights: Floats  # (n,), signed
    pool: Bools  # (n,), the units that could have served


def student(bootstrap: Bootstrap, freedom: float) -> Floats:
    """A factor for each draw that turns normal noise into Student's, for a variance that rests on few cells."""
    quantile = (bootstrap.work.rng("variance").permutation(bootstrap.draws) + 0.5) / bootstrap.draws
    return np.sqrt(max(freedom, 2) / chdtri(max(freedom, 2), quantile))


def effective_cells(bootstrap: Bootstrap, weights: Floats) -> float:
    mass = bootstrap.totals(np.abs(weights))
    return max(float(mass.sum() ** 2 / (mass @ mass)), 1.5)


def residual_noise(
    residual: Floats, sides: Sequence[Side], bootstrap: Bootstrap, stratum: Ints | None, rng: np.random.Generator
) -> Floats:
    totals, variances, freedoms, extra = np.zeros(len(bootstrap.weights)), [], [], 0.0
    if stratum is not None:
        residual, extra = _within_strata(residual, np.sum([side.weights for side in sides], axis=0), bootstrap, stratum)
    for side in sides:
        cells = effective_cells(bootstrap, side.weights)
        centred = residual - np.average(residual, weights=np.abs(side.weights))
        part = bootstrap.totals(side.weights * centred) * np.sqrt(cells / (cells - 1))
        typical = side.weights @ side.weights * residual[side.pool].var()
        extra += max(typical - part @ part, 0) * PRIOR_CELLS / (cells - 1 + PRIOR_CELLS)
        totals += part
        variances.append(max(part @ part, typical) + 1e-300)
        freedoms.append(cells - 1)
    freedom = 1 / np.sum((np.array(variances) / np.sum(variances)) ** 2 / freedoms)
    noise = bootstrap.deviations(totals) + np.sqrt(extra) * rng.normal(size=bootstrap.draws)
    return noise * student(bootstrap, freedom)


def _within_strata(residual: Floats, weights: Floats, bootstrap: Bootstrap, stratum: Ints) -> tuple[Floats, float]:
    """Residuals about their stratum's mean, and the variance from strata in which the weights do not cancel."""
    mean = np.bincount(stratum, residual) / np.bincount(stratum)
    pairs = np.unique(stratum * len(bootstrap.weights) + bootstrap.cell)
    cells = np.bincount(pairs // len(bootstrap.weights))[stratum]
    within = np.where(cells > 1, (residual - mean[stratum]) * np.sqrt(cells / np.maximum(cells - 1, 1)), residual)
    return within, float(np.sum((np.bincount(stratum, weights) * mean) ** 2))


def cells_in(bootstrap: Bootstrap, units: Bools) -> int:
    return int(np.count_nonzero(np.bincount(bootstrap.cell[units])))


def event_values(y: Floats) -> Floats | None:
    """For an outcome that mostly has one value, as rare counts and costs do: that value, and a typical other one."""
    usual = np.median(y) if len(y) % 2 else np.median(y[1:])
    if np.isin(y, ends := np.array([y.min(), y.max()])).all():
        return ends
    events = y[y != usual] - usual
    if len(events) > len(y) / 2:
        return None
    return usual + np.array([0, np.copysign(np.sqrt(np.mean(events**2)), events.sum())])


def unseen_events(
    y: Floats, values: Floats | None, sides: Sequence[Side], rng: np.random.Generator, draws: int
) -> Floats:
    """A bootstrap cannot draw an event in an arm that has none. A uniform prior adds each of `values` to each side."""
    noise = np.zeros(draws)
    for side in sides if values is not None else ():
        total = side.weights.sum()
        one_unit, mean = side.weights @ side.weights / total, side.weights @ y / total
        noise += one_unit / (1 + 2 * abs(one_unit)) * ((values - mean) @ rng.standard_exponential((2, draws)))
    return noise
