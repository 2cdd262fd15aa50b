"""Bayesian regression imputation: the whole arm donates its residuals from a linear regression.

Given a draw of the slopes, the normal model for the pool draws the intercept and the noise, which
together is the regression's exact posterior.
"""

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.matching.predictive_mean import PredictiveMean


class Regression(PredictiveMean):
    title = "Regression imputation"
    options = ()
    keep_ties = True
    regresses = True

    def prepare(self, rng: np.random.Generator) -> None:
        super().prepare(rng)
        self.sizes = np.ones_like(self.sizes)

    def estimated_score(self, arm: int) -> Floats:
        return np.zeros(len(self.space.w))
