"""The paper's six steps, one unit and one draw at a time, sharing no code with the product."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ice_core.base.arrays import Floats, Ints

POOL_SHARE, SUBCLASSES = 0.1, 10

Pool = Callable[[int], Floats]  # The outcomes that a unit's donors give it.


class PlainSampler:
    """Each procedure draws its parameters (step 2), and returns the rule that forms a unit's pool (step 3)."""

    def __init__(self, x: Floats, w: Ints, y: Floats, rng: np.random.Generator) -> None:
        self.x, self.w, self.y, self.rng = x, w, y, rng
        self.arms = [np.flatnonzero(w == arm) for arm in (0, 1)]
        self.size = round(POOL_SHARE * min(map(len, self.arms)))

    def effects(self, procedure: str, draws: int) -> Floats:
        """(draws, units). The prior puts all its weight on one procedure, so step 1 has nothing to draw."""
        effects = np.empty((draws, len(self.y)))
        for draw in range(draws):
            pool_of = getattr(self, procedure)()
            for unit in range(len(self.y)):
                effects[draw, unit] = (2 * self.w[unit] - 1) * (self.y[unit] - self._impute(pool_of(unit)))
        return effects

    def predictive_mean(self) -> Pool:
        return self._on_scores([self._draw_trend(donors) for donors in self.arms])

    def mahalanobis(self) -> Pool:
        points = self.x @ np.linalg.cholesky(np.linalg.inv(np.cov(self.x.T)))
        among = [points[donors] for donors in self.arms]
        return lambda unit: self._nearest(unit, ((among[1 - self.w[unit]] - points[unit]) ** 2).sum(1))

    def propensity(self) -> Pool:
        return self._on_scores([self._draw_log_odds()] * 2)

    def subclassification(self) -> Pool:
        rank = self._draw_log_odds().argsort().argsort() + 1
        for count in range(SUBCLASSES, 0, -1):
            subclass = (rank * count - 1) // len(rank)
            if all(np.bincount(subclass[donors], minlength=count).min() >= 2 for donors in self.arms):
                break
        return lambda unit: self.y[(subclass == subclass[unit]) & (self.w != self.w[unit])]

    def regression(self) -> Pool:
        trends = [self._draw_trend(donors) for donors in self.arms]
        residuals = [(self.y - trend)[donors] for trend, donors in zip(trends, self.arms, strict=True)]
        return lambda unit: trends[1 - self.w[unit]][unit] + residuals[1 - self.w[unit]]

    def none(self) -> Pool:
        return lambda unit: self.y[self.arms[1 - self.w[unit]]]

    def _on_scores(self, scores: list[Floats]) -> Pool:
        """`scores[arm]` serves for finding donors in that arm."""

        def pool(unit: int) -> Floats:
            score, donors = scores[1 - self.w[unit]], self.arms[1 - self.w[unit]]
            return self._nearest(unit, np.abs(score[donors] - score[unit]))

        return pool

    def _nearest(self, unit: int, distance: Floats) -> Floats:
        return self.y[self.arms[1 - self.w[unit]][distance.argpartition(self.size)[: self.size]]]

    def _draw_trend(self, donors: Ints) -> Floats:
        x, y = self.x[donors] - self.x[donors].mean(0), self.y[donors] - self.y[donors].mean()
        inverse = np.linalg.inv(x.T @ x)
        slopes = inverse @ x.T @ y
        variance = np.sum((y - x @ slopes) ** 2) / self.rng.chisquare(len(y) - len(slopes) - 1)
        return self.x @ self.rng.multivariate_normal(slopes, variance * inverse)

    def _draw_log_odds(self) -> Floats:
        design = np.column_stack([np.ones(len(self.w)), self.x])
        coefficient = np.zeros(design.shape[1])
        for _ in range(6):  # Newton's method, which needs few steps where the arms overlap.
            chance = expit(design @ coefficient)
            covariance = np.linalg.inv(design.T * (chance * (1 - chance)) @ design)
            coefficient += covariance @ design.T @ (self.w - chance)
        return design @ self.rng.multivariate_normal(coefficient, covariance)

    def _impute(self, pool: Floats) -> float:
        """Steps 4 and 5, under a normal model with a flat prior."""
        spread = np.sqrt(len(pool) * pool.var() / self.rng.chisquare(len(pool) - 1))
        return self.rng.normal(self.rng.normal(pool.mean(), spread / np.sqrt(len(pool))), spread)
