"""A scale with few steps. Effects are in the steps' own numbers."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ice_core.arrays import Floats
from ice_core.sampler.families.continuous import Continuous

MOST_LEVELS = 30


@dataclass(frozen=True)
class Ordinal(Continuous):
    name: ClassVar[str] = "ordinal"
    levels: tuple[float, ...] = ()

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        levels = np.unique(y)
        if len(levels) > min(MOST_LEVELS, len(y) / 4):
            return None
        return cls(levels[0], levels[-1], tuple(levels))

    def _edges(self) -> Floats:
        levels = np.array(self.levels)
        return np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])

    def snap(self, values: Floats) -> Floats:
        return np.array(self.levels)[np.searchsorted(self._edges()[1:-1], values)]

    def cell(self, y: Floats) -> tuple[Floats, Floats]:
        at = np.searchsorted(self.levels, y)
        return self._edges()[at], self._edges()[at + 1]
