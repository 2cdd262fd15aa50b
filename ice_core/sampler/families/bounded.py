"""Earnings, spending, shares and censored scores: continuous between bounds, often heaped on one."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ice_core.arrays import Floats
from ice_core.sampler.families.continuous import Continuous

HEAP = 0.03


@dataclass(frozen=True)
class Bounded(Continuous):
    name: ClassVar[str] = "bounded"

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        low, high = float(y.min()), float(y.max())
        heaped = [np.sum(y == end) >= max(5, HEAP * len(y)) for end in (low, high)]
        near_zero = len(y) >= 30 and 0 <= low < y.std() / 2
        lowest = low if heaped[0] else 0.0 if near_zero else -np.inf
        highest = high if heaped[1] else 1.0 if low >= 0 and 0 <= 1 - high < y.std() / 2 else np.inf
        return cls(lowest, highest) if np.isfinite([lowest, highest]).any() else None
