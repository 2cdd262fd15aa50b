"""Logistic regression that survives separation and collinearity."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ice_core.base.arrays import Floats
from ice_core.models.linear import invert

WEAK_PENALTY = 1 / 10**2  # A prior SD of 10 on standardised slopes: flat in practice, finite under separation.


@dataclass(frozen=True)
class Logistic:
    coefficient: Floats  # (1 + p,), the intercept first
    covariance: Floats  # (1 + p, 1 + p)

    def log_odds(self, x: Floats) -> Floats:
        return self.coefficient[0] + x @ self.coefficient[1:].astype(x.dtype)


def fit_logistic(x: Floats, label: Floats, *, shrink: bool, row_weight: float = 1.0) -> Logistic:
    """Newton's method on standardised `x` (n, p). With `shrink`, the evidence sets one penalty for all slopes.

    `row_weight` is what a row counts for: less than 1 where rows are clustered.
    """
    design = np.column_stack([np.ones(len(label)), x])
    coefficient, penalty = np.zeros(design.shape[1]), np.full(design.shape[1], 1.0 if shrink else WEAK_PENALTY)
    penalty[0], coefficient[0] = 1e-4, np.log((label.sum() + 0.5) / (len(label) - label.sum() + 0.5))

    def cost(candidate: Floats) -> float:
        log_odds = design @ candidate
        return float(row_weight * (np.logaddexp(0, log_odds).sum() - label @ log_odds) + penalty @ candidate**2 / 2)

    for _ in range(30):
        chance = expit(design @ coefficient)
        rooted = design * np.sqrt(row_weight * chance * (1 - chance))[:, None]
        covariance = invert(rooted.T @ rooted + np.diag(penalty))
        gradient = row_weight * design.T @ (label - chance) - penalty * coefficient
        step, before = covariance @ gradient, cost(coefficient)
        while cost(coefficient + step) > before + 1e-9:
            step /= 2
        coefficient = coefficient + step
        if abs(gradient @ step) < 1e-3:
            break
        if shrink:
            used = np.sum(1 - penalty[1:] * covariance.diagonal()[1:])
            penalty[1:] = np.clip((used + 1e-3) / (coefficient[1:] @ coefficient[1:] + 1e-9), WEAK_PENALTY, 1e4)
    return Logistic(coefficient, covariance)
