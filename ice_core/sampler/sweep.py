"""The sampler's loop: all draws for a block of units, boiled down before the next block begins."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ice_core.base.arrays import Floats, blocks
from ice_core.base.work import Work
from ice_core.matching.matcher import Matcher
from ice_core.matching.pools import pool_sizes
from ice_core.sampler.imputers import Imputer

# The normal scores at which each unit's distribution is kept.
SCORES = np.array([-2.5, -1.959964, -1.645, -1.25, -0.8, -0.4, 0, 0.4, 0.8, 1.25, 1.645, 1.959964, 2.5])
MOST_CELLS = 25_000_000  # Units × draws held at once.


@dataclass(frozen=True)
class Block:
    """One arm's outcome for some units, less the outcome's mean."""

    arm: int
    units: slice
    outcome: Floats  # (draws, units)
    pool_mean: Floats | None  # (draws, units)
    pool_size: Floats  # (units,)


@dataclass(frozen=True)
class Sampler:
    matcher: Matcher
    imputer: Imputer
    repeats: int  # Draws that share one round of matching. More than 1 only on large tables.
    keeps_pool_means: bool

    @property
    def draws(self) -> int:
        return self.matcher.rounds * self.repeats

    def sweep(self, work: Work) -> Iterator[tuple[Block, Work]]:
        """Each block, with the stretch of the progress bar that is left for using it."""
        parts = [(units, arm) for units in blocks(self.matcher.size, MOST_CELLS // self.draws) for arm in (0, 1)]
        for (units, arm), stage in work.split(parts):
            yield self.block(arm, units, stage.stage(0, 0.8)), stage.stage(0.8, 1)

    def block(self, arm: int, units: slice, work: Work) -> Block:
        shape = (self.draws, units.stop - units.start)
        outcome, pool_mean = np.empty(shape, np.float32), np.empty(shape, np.float32) if self.keeps_pool_means else None
        tasks = self.matcher.tasks(arm, units)

        def fill(number: int) -> tuple[slice, Floats]:
            pools = tasks[number]()
            draws = (pools.rounds[:, None] * self.repeats + np.arange(self.repeats)).ravel()
            imputed = self.imputer(pools, arm, draws, work.rng("impute", arm, units.start, number))
            place = slice(pools.units.start - units.start, pools.units.stop - units.start)
            outcome[draws, place] = imputed.outcome
            if pool_mean is not None:
                pool_mean[draws, place] = imputed.pool_mean
            return place, pool_sizes(pools.lists).sum(0)

        size = np.zeros(shape[1])
        for place, total in work.map(fill, range(len(tasks))):
            size[place] += total / self.matcher.rounds
        return Block(arm, units, outcome, pool_mean, size)


def quantiles(draws: Floats, work: Work) -> Floats:
    """Each unit's quantiles (units, len(SCORES)) from (draws, units).

    The k-th of D draws stands for level k / (D + 1), which makes intervals cover at their level however few the draws.
    """
    place = np.clip(ndtr(SCORES) * (len(draws) + 1) - 1, 0, len(draws) - 1)
    below = np.minimum(place.astype(int), len(draws) - 2)

    def some(units: slice) -> Floats:
        ranked = np.ascontiguousarray(draws[:, units].T)
        ranked.sort(axis=1)
        return ranked[:, below] + (place - below).astype(np.float32) * (ranked[:, below + 1] - ranked[:, below])

    return np.concatenate(list(work.map(some, blocks(draws.shape[1], 250_000 // len(draws)))))
