"""Whether effects vary with the covariates at all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import stdtr

from ice_core.base.arrays import Floats
from ice_core.base.work import one_blas_thread
from ice_core.checks.evidence import shapes_of, weigh
from ice_core.data.encoding import Encoder
from ice_core.decisions.held_out import MUTUAL_TESTING, ClusterSum, HeldOut, held_out
from ice_core.decisions.r_learner import matrix
from ice_core.effects.averages import Averages

MOST_P_VALUE = 0.05
# Each kind of test's weight. Fixed shapes need no split into folds, so they carry the verdict where it is close.
# The learner's forecasts move with the seed, and count only where they show clearly what those shapes miss.
SINGLES, PAIRS, FORECASTS = 0.75, 0.2, 0.05
MOST_PAIRED = 60
MOST_WEIGHED_CELLS = 1_500_000
MOST_LOG_FACTOR = 700  # Past this the factor overflows.


@dataclass(frozen=True)
class Heterogeneity:
    p_value: float  # For one effect for all, combined over many shapes that it could take instead.
    bayes_factor: float  # For an effect that moves with some one covariate, from held-out residuals.
    found: bool


_kept: WeakKeyDictionary[Averages, Heterogeneity] = WeakKeyDictionary()


def heterogeneity(averages: Averages) -> Heterogeneity:
    """Kept as long as the fit, since the search for groups and every report start from it."""
    if averages not in _kept:
        _kept[averages] = _test(held_out(averages))
    return _kept[averages]


@one_blas_thread()
def _test(scores: HeldOut) -> Heterogeneity:
    covariates, study = scores.allowed(), scores.study
    x = matrix(covariates, study.table, study.rows[scores.searched])
    tests = [
        *_fixed_shapes(scores, x),
        (np.array([_agreement(scores, scores.ranking().held_out).p_value]), np.array([FORECASTS])),
    ]
    p_value = _harmonic_mean_p(*map(np.concatenate, zip(*tests, strict=True)))
    factor = float(np.exp(min(log_bayes_factor(scores, covariates), MOST_LOG_FACTOR)))
    return Heterogeneity(p_value, factor, p_value < MOST_P_VALUE)


def _fixed_shapes(scores: HeldOut, x: Floats) -> Iterator[tuple[Floats, Floats]]:
    """P-values and weights: of each covariate as a line, a step and a bend, then of products of two."""
    units, weight = scores.searched, np.ones(len(x))
    shapes = [found for values in x.T if (found := shapes_of(values.astype(float), weight))]
    freedom = max(len(np.unique(scores.cell[units])) - 2, 2)

    def p_values(features: Floats) -> Floats:
        return 2 * stdtr(freedom, -np.abs(scores.score_tests(features.T, units)))

    for found in shapes:
        features, priors = map(np.array, zip(*found, strict=True))
        yield p_values(features), SINGLES * priors / priors.sum() / len(shapes)
    lines = np.array([found[0][0] for found in shapes], np.float32)
    for k in range(1, len(lines) if len(lines) <= MOST_PAIRED else 0):
        yield p_values(lines[:k] * lines[k]), np.full(k, PAIRS / math.comb(len(lines), 2))


def _harmonic_mean_p(p_values: Floats, weights: Floats) -> float:
    """Wilson's (2019) combination, which allows for the number of tests and stands their dependence."""
    from scipy.stats import landau  # It takes a while to import.

    weights = weights / weights.sum()
    statistic = weights @ (1 / np.maximum(p_values, 1e-300))
    return float(landau.sf(statistic, 0.874 - weights @ np.log(weights), np.pi / 2))


def log_bayes_factor(scores: HeldOut, covariates: Encoder) -> float:
    """Score tests of fixed shapes learn nothing from the outcomes, so every unit can serve."""
    study = scores.study
    treatment_residual, residual = scores.under_one_effect
    part = slice(MOST_WEIGHED_CELLS // len(scores.allowed().sources))
    x = matrix(covariates, study.table, study.rows[scores.units[part]])
    return weigh(residual[part], treatment_residual[part], x, scores.bootstrap).varying


def _agreement(scores: HeldOut, forecast: Floats) -> ClusterSum:
    """A score test of the forecasts."""
    treatment_residual, residual = scores.under_one_effect
    winsorised = np.clip(forecast, *np.quantile(forecast, [0.02, 0.98]))
    lean = (winsorised - np.average(winsorised, weights=treatment_residual**2)) * bool(np.ptp(winsorised))
    reach = lean * treatment_residual
    parts = reach * (residual - residual.mean())
    return ClusterSum.of(parts.sum(), MUTUAL_TESTING * parts, reach, scores.cell, scores.bootstrap)
