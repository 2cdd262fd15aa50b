"""An outcome with two values."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from ice_core.arrays import Floats
from ice_core.sampler.families.ordinal import Ordinal


@dataclass(frozen=True)
class Binary(Ordinal):
    name: ClassVar[str] = "binary"

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        low, high = float(y.min()), float(y.max())
        return cls(low, high, (low, high)) if ((y == low) | (y == high)).all() else None

    def quantiles(self, sampled: Floats, mean: Floats, scores: Floats) -> Floats:
        """The mean says everything: a probit scale that crosses the middle with exactly that chance."""
        width = self.highest - self.lowest
        probit = ndtri(np.clip((mean - self.lowest) / width, 0.002, 0.998))[:, None]
        density = np.exp(-(probit**2) / 2) / np.sqrt(2 * np.pi)
        return self.lowest + width * (0.5 + density * (probit + scores))
