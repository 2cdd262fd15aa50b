"""Whole numbers from zero, with no natural top."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ice_core.arrays import Floats
from ice_core.sampler.families.continuous import Continuous


@dataclass(frozen=True)
class Count(Continuous):
    name: ClassVar[str] = "count"

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        if y.min() < 0 or (y != np.round(y)).any():
            return None
        # A scale's top level is in common use; a count's largest value is rare.
        thin_top = np.sum(y == y.max()) < max(3, 0.015 * len(y))
        return cls(0.0) if thin_top and (y.min() == 0 or np.ptp(y) > 10) else None

    def snap(self, values: Floats) -> Floats:
        return np.maximum(np.round(values), 0)

    def cell(self, y: Floats) -> tuple[Floats, Floats]:
        return np.where(y == 0, -np.inf, y - 0.5), y + 0.5
