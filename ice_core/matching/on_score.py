"""Nearest neighbours on one number. Sorted by it, every pool is a window, so no pair of units is ever compared."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from ice_core.base.arrays import Floats, Ints, blocks, kernel
from ice_core.matching.pools import (
    NEED,
    START,
    STOP,
    TIE_START,
    TIE_STOP,
    Lists,
    Pools,
    Procedure,
    widen_to_ties,
)

CELLS_PER_TASK = 60_000


class OnScore(Procedure):
    """A procedure that supplies `scores`, and the `sizes` of its pools in each round."""

    keep_ties = False
    regresses = False
    sizes: Ints

    @abstractmethod
    def scores(self, arm: int, which: slice) -> Floats:
        """(rounds, n), for matching to donors of `arm`."""

    def estimated_score(self, arm: int) -> Floats:
        """(n,), with parameters at their estimates. Zero where a caliper has no meaning."""
        return np.zeros(len(self.space.w))

    def tasks(self, arm: int, units: slice) -> list[Callable[[], Pools]]:
        caliper = np.inf
        if self.matching.caliper is not None and (spread := self.estimated_score(arm).std()) > 0:
            caliper = self.matching.caliper * spread
        batches = blocks(len(self.rounds), CELLS_PER_TASK // len(self.space.w))
        return [partial(self._pools, arm, units, which, caliper) for which in batches]

    def nearest(self, arm: int) -> Floats:
        score = self.estimated_score(arm)
        position, _ = self._apart(score / (score.std() or 1), self.matching.caliper or 0)
        donors = np.concatenate([[-np.inf], np.sort(position[self.space.donors[arm]]), [np.inf]])
        above = np.searchsorted(donors, position)
        return np.minimum(donors[above] - position, position - donors[above - 1])

    def _apart(self, score: Floats, margin: float = 0) -> tuple[Floats, float]:
        """Move the strata so far apart that a caliper of the scores' range matches exactly; returns that range."""
        # Rounding first makes units with equal covariates tie exactly, whichever way the sums were ordered.
        position = score.astype(np.float32).astype(float)
        extent = float(np.ptp(position)) * 1.001 or 1.0
        return position + self.space.stratum * (3 * extent + margin), extent

    def _pools(self, arm: int, units: slice, which: slice, caliper: float) -> Pools:
        score, donors = self.scores(arm, which), self.space.donors[arm]
        position, extent = self._apart(np.zeros_like(score) if self.regresses else score)
        among, origin = position.take(donors, axis=1), np.ascontiguousarray(position[:, units])
        members, ranked, bounds = _windows(
            donors,
            among,
            among.argsort(1),
            origin,
            origin.argsort(1),
            self.sizes[which],
            min(caliper, extent),
            self.keep_ties,
        )
        span = len(donors) * (np.arange(len(score))[:, None] + np.array([0, 1]))
        lists = Lists(members, ranked, origin, bounds, span, self.matching.distance_weighted and not self.keep_ties)
        return Pools(units, self.rounds[which], lists, score if self.regresses else None)


@kernel
def _windows(
    donors: Ints,
    among: Floats,
    donor_order: Ints,
    origin: Floats,
    unit_order: Ints,
    sizes: Ints,
    caliper: float,
    keep_ties: bool,
) -> tuple[Ints, Floats, Ints]:
    """Slide a window of the wanted size along the sorted donors, visiting the units in sorted order too."""
    count = len(donors)
    members, position = np.empty(among.size, np.int32), np.empty(among.size)
    bounds = np.empty((len(origin), origin.shape[1], 5), np.int32)
    for r in range(len(origin)):
        first, last, size = r * count, (r + 1) * count, min(sizes[r], count)
        for k in range(count):
            members[first + k], position[first + k] = donors[donor_order[r, k]], among[r, donor_order[r, k]]
        window = near = far = first
        previous = -1
        for unit in unit_order[r]:
            at = origin[r, unit]
            if previous >= 0 and at == origin[r, previous]:
                for k in range(5):
                    bounds[r, unit, k] = bounds[r, previous, k]
                continue
            previous = unit
            while window + size < last and at - position[window] > position[window + size] - at:
                window += 1
            while near < last and position[near] < at - caliper:
                near += 1
            while far < last and position[far] <= at + caliper:
                far += 1
            start, stop = max(window, near), min(window + size, far)
            if stop <= start:  # This round's parameters left nobody within the caliper: the closest donor serves.
                start = (
                    near - 1
                    if near == last or (near > first and at - position[near - 1] < position[near] - at)
                    else near
                )
                stop = start + 1
            bounds[r, unit, START], bounds[r, unit, STOP] = start, stop
            bounds[r, unit, TIE_START] = bounds[r, unit, TIE_STOP] = bounds[r, unit, NEED] = 0
            if (start > first and position[start - 1] == position[start]) or (
                stop < last and position[stop] == position[stop - 1]
            ):
                widen_to_ties(bounds[r, unit], position, first, last, at, keep_ties)
    return members, position, bounds
