"""A group's average with no adjustment: the mean of its units' effects, as the procedure gives them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ice_core.arrays import Bools, Floats, Ints
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.sweep import MOST_CELLS


class PlainAverages:
    """The draws are repeatable, so a table too large to keep them for is simply swept again."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.study = posterior, posterior.study

    def _effects(self) -> Iterator[tuple[Ints, Floats]]:
        """Units, and their effects (draws, units)."""
        study, posterior = self.study, self.posterior
        for block, _ in posterior.sampler.sweep(posterior.work):
            # The paper averages imputed outcomes. With shared weights, their noise would count twice.
            missing = block.outcome if posterior.method.as_published or block.centre is None else block.centre
            wanted = np.flatnonzero(study.w[block.units] != block.arm)
            units = wanted + block.units.start
            yield (
                units,
                (2 * block.arm - 1) * (missing[:, wanted] - (study.y[units] - study.y.mean()).astype(np.float32)),
            )

    @cached_property
    def _kept(self) -> list[tuple[Ints, Floats]] | None:
        return list(self._effects()) if len(self.study) * self.posterior.sampler.draws <= MOST_CELLS else None

    def draws(self, group: Bools) -> tuple[float, Floats]:
        bootstrap, total, mass = self.posterior.bootstrap, np.zeros(1), np.zeros(1)
        for units, effects in self._kept or self._effects():
            inside = np.flatnonzero(group[units])
            weights = np.ones((1, len(inside)), np.float32)
            if not self.posterior.method.as_published:
                weights = bootstrap.weights[bootstrap.cell[units[inside]]].T
            total, mass = total + (weights * effects[:, inside]).sum(1, dtype=float), mass + weights.sum(1, dtype=float)
        draws = total / mass
        return float(draws.mean()), draws
