"""Whether effects vary with the covariates at all."""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import one_blas_thread
from ice_core.checks.evidence import weigh
from ice_core.data.encoding import Encoder
from ice_core.decisions.held_out import AipwScores, ClusterSum, SequentialCrossFit, sequential_cross_fit
from ice_core.decisions.r_learner import matrix
from ice_core.effects.averages import Averages

# Either test may find variation, so each is held to less than 5% of false alarms.
MOST_P_VALUE, LEAST_BAYES_FACTOR = 0.025, 10
MOST_WEIGHED_CELLS = 1_500_000
MOST_LOG_FACTOR = 700  # Past this the factor overflows.


@dataclass(frozen=True)
class Heterogeneity:
    p_value: float  # One-sided: held-out units that were expected to gain more did so.
    bayes_factor: float  # For an effect that moves with some one covariate, from held-out residuals.
    judged: int  # Held-out units behind the p-value.
    found: bool


@one_blas_thread()
def heterogeneity(averages: Averages) -> Heterogeneity:
    cross_fit = sequential_cross_fit(averages)
    scores, expected = cross_fit.forecasts()
    p_value = _agreement(cross_fit, scores, expected).p_value
    factor = float(np.exp(min(log_bayes_factor(cross_fit, cross_fit.allowed()), MOST_LOG_FACTOR)))
    return Heterogeneity(p_value, factor, len(expected), p_value < MOST_P_VALUE or factor > LEAST_BAYES_FACTOR)


def log_bayes_factor(cross_fit: SequentialCrossFit, covariates: Encoder) -> float:
    """Score tests of fixed shapes learn nothing from the outcomes, so every unit can serve."""
    study, everyone = cross_fit.study, cross_fit.everyone
    treatment_residual, residual = cross_fit.under_one_effect
    part = slice(MOST_WEIGHED_CELLS // len(cross_fit.allowed().sources))
    x = matrix(covariates, study.table, study.rows[everyone.units[part]])
    return weigh(residual[part], treatment_residual[part], x, cross_fit.bootstrap).varying


def _agreement(cross_fit: SequentialCrossFit, scores: AipwScores, expected: Floats) -> ClusterSum:
    """A score test of the forecasts. They are centred within folds, whose models differ in level."""
    treatment_residual, residual = (values[scores.units] for values in cross_fit.under_one_effect)
    information, lean = treatment_residual**2, np.zeros(len(expected))
    for fold in np.unique(scores.fold):
        inside = scores.fold == fold
        winsorised = np.clip(expected[inside], *np.quantile(expected[inside], [0.02, 0.98]))
        if np.ptp(winsorised):
            lean[inside] = winsorised - np.average(winsorised, weights=information[inside])
    reach = lean * treatment_residual
    parts = reach * (residual - residual.mean())
    return ClusterSum.of(parts.sum(), parts, reach, scores.cell, cross_fit.bootstrap)
