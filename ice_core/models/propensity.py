"""Each unit's chance of treatment given its covariates."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ice_core.arrays import Floats, blocks
from ice_core.models.folds import BLOCK, Fitted, columns
from ice_core.models.logistic import Logistic, fit_logistic
from ice_core.models.sample import Sample
from ice_core.models.terms import quick_fit
from ice_core.work import Work

MOST_ROWS = 100_000


@dataclass(frozen=True)
class Propensity:
    """A shrunken logistic regression on the covariates and, if learned, on a flexible score."""

    scorers: list[Fitted]
    straight: Logistic
    final: Logistic

    def log_odds(self, x: Floats) -> Floats:
        if not self.scorers:
            return self.straight.log_odds(x)
        score = np.empty(len(x))
        for rows in blocks(len(x), BLOCK):
            block = columns(x[rows])
            score[rows] = np.mean([f.lines(f.member.basis(block), f.coefficient)[0] for f in self.scorers], axis=0)
        return self.final.log_odds(_both(self.straight.log_odds(x), score))


def _both(straight: Floats, score: Floats) -> Floats:
    return np.column_stack([straight, score])


def fit_propensity(sample: Sample, work: Work, *, learned: bool) -> tuple[Propensity, Floats]:
    """The model, and each row's log odds. A row's own treatment plays no part in its flexible score."""
    rows = np.sort(work.rng("propensity rows").permutation(len(sample.w))[:MOST_ROWS])
    straight = fit_logistic(sample.x[rows], sample.w[rows], shrink=True)
    log_odds = straight.log_odds(sample.x)
    if not learned:
        return Propensity([], straight, straight), log_odds
    # The search explains what the straight model leaves, on the scale of a Newton step.
    chance = np.clip(expit(log_odds), 0.03, 0.97)
    root = np.sqrt(chance * (1 - chance))
    leftover = replace(sample, w=np.zeros_like(root), y=(sample.w - expit(log_odds)) / root**2, root_weight=root)
    scorers, (score, _) = quick_fit(leftover, "propensity", work)
    both = _both(log_odds, score)
    final = fit_logistic(both[rows], sample.w[rows], shrink=True)
    if final.coefficient[2] < 3 * np.sqrt(final.covariance[2, 2]):
        return Propensity([], straight, straight), log_odds
    return Propensity(scorers, straight, final), final.log_odds(both)
