"""Nearest neighbours on the linear propensity score."""

from typing import ClassVar

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.matching.on_score import OnScore
from ice_core.matching.pools import NEAREST_NEIGHBOUR_OPTIONS, draw_sizes
from ice_core.models.logistic import fit_logistic


class PropensityScore(OnScore):
    title = "Propensity score"
    options: ClassVar[tuple[str, ...]] = NEAREST_NEIGHBOUR_OPTIONS
    needs_two_arms = True

    def prepare(self, rng: np.random.Generator) -> None:
        self.sizes = draw_sizes(self.space, self.matching, len(self.rounds), rng)
        model = fit_logistic(self.space.x, self.space.w, shrink=False)
        self.estimate = model.coefficient[1:]
        drawn = rng.multivariate_normal(model.coefficient, model.covariance, len(self.rounds), check_valid="ignore")
        self.slopes = drawn[:, 1:]

    def scores(self, arm: int, which: slice) -> Floats:
        return self.slopes[which] @ self.space.x.T

    def estimated_score(self, arm: int) -> Floats:
        return self.space.x @ self.estimate
