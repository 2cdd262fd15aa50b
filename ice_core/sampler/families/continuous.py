"""An outcome that can take any value. The other families override what differs."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ice_core.arrays import Floats


@dataclass(frozen=True)
class Continuous:
    name: ClassVar[str] = "continuous"
    lowest: float = -np.inf
    highest: float = np.inf

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        return cls()

    def snap(self, values: Floats) -> Floats:
        """The nearest values that the outcome can take."""
        return np.clip(values, self.lowest, self.highest)

    def cell(self, y: Floats) -> tuple[Floats, Floats]:
        """The stretch of the continuous scale that snaps to each value."""
        return np.where(y <= self.lowest, -np.inf, y), np.where(y >= self.highest, np.inf, y)

    def quantiles(self, sampled: Floats, mean: Floats, scores: Floats) -> Floats:
        """Each unit's quantiles (n, k) at these normal scores, given those of its draws and their mean."""
        return sampled
