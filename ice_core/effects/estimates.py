"""The forms that an answer takes: an estimate, a range, or a check's finding."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Literal

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError


def tail(level: float) -> float:
    if not (isinstance(level, Real) and 0.5 <= level <= 0.99):
        raise InputError(f"level must lie from 0.5 to 0.99, not {level!r}.")
    return (1 - level) / 2


@dataclass(frozen=True)
class Estimate:
    """A posterior mean and central interval. The ends are NaN where the data allow no interval."""

    mean: float
    low: float
    high: float
    p_positive: float
    level: float
    draws: Floats = field(repr=False, compare=False)

    @classmethod
    def of(cls, mean: float, draws: Floats, level: float) -> "Estimate":
        low, high = np.quantile(draws, [tail(level), 1 - tail(level)], method="weibull")
        p_positive = np.nan if np.isnan(low) else np.mean(draws > 0)
        return cls(float(mean), float(low), float(high), float(p_positive), level, draws)

    def less(self, other: "Estimate") -> "Estimate":
        """The gap to another estimate from the same fit, draw by draw."""
        return Estimate.of(self.mean - other.mean, self.draws - other.draws, self.level)

    @property
    def sd(self) -> float:
        return float(self.draws.std())

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies wholly on that side of zero, else 0."""
        return int(self.low > 0) - int(self.high < 0)


@dataclass(frozen=True)
class Range:
    """What the data allow, over both sampling error and the values of rho in question."""

    low: float
    high: float


Finding = Literal["fine", "look closer", "cannot be judged"]
FINE: Finding = "fine"
LOOK_CLOSER: Finding = "look closer"
CANNOT_JUDGE: Finding = "cannot be judged"
