"""Nearest neighbours on the outcome that a linear regression in the donors' arm predicts."""

from typing import ClassVar

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.matching.on_score import OnScore
from ice_core.matching.pools import NEAREST_NEIGHBOUR_OPTIONS, draw_sizes


class PredictiveMean(OnScore):
    title = "Predictive mean"
    options: ClassVar[tuple[str, ...]] = NEAREST_NEIGHBOUR_OPTIONS

    def prepare(self, rng: np.random.Generator) -> None:
        x, y, count = self.space.x, self.space.y, len(self.rounds)
        self.sizes = draw_sizes(self.space, self.matching, count, rng)
        self.slopes = [draw_slopes(x[donors], y[donors], count, rng) for donors in self.space.donors]

    def scores(self, arm: int, which: slice) -> Floats:
        return self.slopes[arm][1][which] @ self.space.x.T

    def estimated_score(self, arm: int) -> Floats:
        return self.space.x @ self.slopes[arm][0]


def draw_slopes(x: Floats, y: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Least-squares slopes (p,), and draws (count, p) from their posterior under a flat prior."""
    x, y = x - x.mean(0), y - y.mean()
    strength, axes = np.linalg.eigh(x.T @ x)
    # Directions in which the arm does not vary get no slope, and some degrees of freedom are always left for noise.
    rank = min(int(np.sum(strength > 1e-7 * strength.max(initial=0) + 1e-9)), max(len(y) - 3, 0))
    root = axes[:, len(strength) - rank :] / np.sqrt(strength[len(strength) - rank :])
    slopes = root @ (root.T @ (x.T @ y))
    noise = np.sqrt(np.sum((y - x @ slopes) ** 2) / rng.chisquare(len(y) - 1 - rank, (count, 1)))
    return slopes, slopes + noise * rng.normal(size=(count, rank)) @ root.T
