"""Whether effects vary with the covariates at all."""

from dataclasses import dataclass

import numpy as np

from ice_core.arrays import Floats
from ice_core.checks.evidence import weigh
from ice_core.data.encoding import Encoder
from ice_core.effects.averages import Averages
from ice_core.effects.decisions.lessons import matrix
from ice_core.effects.decisions.rehearsal import Judges, Rehearsal, rehearsal_of
from ice_core.effects.decisions.sums import Sum
from ice_core.work import one_blas_thread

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
    rehearsal = rehearsal_of(averages)
    judges, expected = rehearsal.forecasts()
    p_value = _agreement(rehearsal, judges, expected).p_value
    factor = float(np.exp(min(log_bayes_factor(rehearsal, rehearsal.allowed()), MOST_LOG_FACTOR)))
    return Heterogeneity(p_value, factor, len(expected), p_value < MOST_P_VALUE or factor > LEAST_BAYES_FACTOR)


def log_bayes_factor(rehearsal: Rehearsal, covariates: Encoder) -> float:
    """Score tests of fixed shapes learn nothing from the outcomes, so every unit can serve."""
    study, everyone = rehearsal.study, rehearsal.everyone
    surprise, residual = rehearsal.under_one_effect
    part = slice(MOST_WEIGHED_CELLS // len(rehearsal.allowed().sources))
    x = matrix(covariates, study.table, study.rows[everyone.units[part]])
    return weigh(residual[part], surprise[part], x, rehearsal.bootstrap).varying


def _agreement(rehearsal: Rehearsal, judges: Judges, expected: Floats) -> Sum:
    """A score test of the forecasts. They are centred within folds, whose models differ in level."""
    surprise, residual = (values[judges.units] for values in rehearsal.under_one_effect)
    information, lean = surprise**2, np.zeros(len(expected))
    for fold in np.unique(judges.fold):
        inside = judges.fold == fold
        tamed = np.clip(expected[inside], *np.quantile(expected[inside], [0.02, 0.98]))
        if np.ptp(tamed):
            lean[inside] = tamed - np.average(tamed, weights=information[inside])
    reach = lean * surprise
    scores = reach * (residual - residual.mean())
    return Sum.of(scores.sum(), scores, reach, judges.cell, rehearsal.bootstrap)
