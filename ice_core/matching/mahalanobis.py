"""Nearest neighbours on Mahalanobis distance: plain distance after whitening by the inverse covariance."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from ice_core.base.arrays import Floats, Ints, blocks, kernel
from ice_core.matching.pools import (
    NEAREST_NEIGHBOUR_OPTIONS,
    START,
    STOP,
    Lists,
    Pools,
    Procedure,
    count_below,
    draw_sizes,
    widen_to_ties,
)

CELLS_PER_TASK = 250_000
APART = 1e6  # The distance between strata, beyond any caliper.


class Mahalanobis(Procedure):
    title = "Mahalanobis distance"
    options = NEAREST_NEIGHBOUR_OPTIONS
    # Every pair is compared, a block at a time, so time grows with the square.
    most_units, most_quick_units = 50_000, 10_000

    def prepare(self, rng: np.random.Generator) -> None:
        self.sizes = draw_sizes(self.space, self.matching, len(self.rounds), rng)
        self.points = whiten(self.space.x)

    def tasks(self, arm: int, units: slice) -> list[Callable[[], Pools]]:
        return [partial(self._pools, arm, block) for block in self._blocks(arm, units)]

    def nearest(self, arm: int) -> Floats:
        everyone = slice(0, len(self.points))
        return np.concatenate([self._distances(arm, block).min(1) for block in self._blocks(arm, everyone)])

    def _blocks(self, arm: int, units: slice) -> list[slice]:
        parts = blocks(units.stop - units.start, CELLS_PER_TASK // max(len(self.space.donors[arm]), len(self.rounds)))
        return [slice(units.start + part.start, units.start + part.stop) for part in parts]

    def _distances(self, arm: int, units: slice) -> Floats:
        donors, stratum = self.space.donors[arm], self.space.stratum
        # Rounded, so that donors who are equally far tie exactly.
        distance = cdist(self.points[units], self.points[donors]).round(5)
        distance[stratum[units, None] != stratum[donors]] += APART
        return distance

    def _pools(self, arm: int, units: slice) -> Pools:
        distance = self._distances(arm, units)
        order = distance.argsort(1)
        ranked = np.take_along_axis(distance, order, 1)
        edge = ranked[:, [min(self.sizes.max(), ranked.shape[1]) - 1]]
        width = int((ranked <= edge).sum(1).max())
        position, members = ranked[:, :width].ravel(), self.space.donors[arm][order[:, :width]].ravel()
        bounds = _closest(position, width, self.sizes, min(self.matching.caliper or np.inf, APART / 2))
        span = np.tile([0, len(members)], (len(self.rounds), 1))
        origin, weighted = np.zeros(bounds.shape[:2]), self.matching.distance_weighted
        return Pools(units, self.rounds, Lists(members.astype(np.int32), position, origin, bounds, span, weighted))


def whiten(x: Floats) -> Floats:
    """Coordinates (n, at least 1) in which the covariance is the identity. Collinear directions are dropped."""
    centred = x - x.mean(0)
    variance, axes = np.linalg.eigh(centred.T @ centred / (len(x) - 1))
    kept = variance > 1e-7 * variance.max(initial=0)
    return centred @ (axes[:, kept] / np.sqrt(variance[kept])) if kept.any() else np.zeros((len(x), 1))


@kernel
def _closest(position: Floats, width: int, sizes: Ints, caliper: float) -> Ints:
    bounds = np.zeros((len(sizes), len(position) // width, 5), np.int32)
    for unit in range(bounds.shape[1]):
        first, last = unit * width, (unit + 1) * width
        within = max(count_below(position, first, last, caliper, True), first + 1)
        for r in range(len(sizes)):
            stop = min(first + sizes[r], within)
            bounds[r, unit, START], bounds[r, unit, STOP] = first, stop
            if stop < last and position[stop] == position[stop - 1]:
                widen_to_ties(bounds[r, unit], position, first, last, 0.0, False)
    return bounds
