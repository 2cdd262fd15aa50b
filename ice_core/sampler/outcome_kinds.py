"""Kinds of outcome. Imputation happens on a continuous scale, and the kind maps it to possible values."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from ice_core.base.arrays import Floats

HEAP = 0.03
MOST_LEVELS = 30


@dataclass(frozen=True)
class Continuous:
    """An outcome that can take any value. The other kinds override what differs."""

    name: ClassVar[str] = "continuous"
    has_ties: ClassVar[bool] = False  # Whether an effect can be exactly zero.
    has_risks: ClassVar[bool] = False  # Whether a mean is the chance of an event.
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

    def own_effect(self, positive: Floats, negative: Floats, tail: float) -> tuple[Floats, Floats, Floats] | None:
        """Each unit's mean effect and its interval, where the chances of a rise and of a fall determine them."""
        return None

    def spoken(self, name: str) -> tuple[str, float, str]:
        """The outcome within a sentence, the factor from its units to those spoken, and what follows a figure."""
        return name, 1.0, ""


@dataclass(frozen=True)
class Bounded(Continuous):
    """Earnings, spending, shares and censored scores: continuous between bounds, often heaped on one."""

    name: ClassVar[str] = "bounded"
    has_ties: ClassVar[bool] = True

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        low, high = float(y.min()), float(y.max())
        heaped = [np.sum(y == end) >= max(5, HEAP * len(y)) for end in (low, high)]
        near_zero = len(y) >= 30 and 0 <= low < y.std() / 2
        lowest = low if heaped[0] else 0.0 if near_zero else -np.inf
        highest = high if heaped[1] else 1.0 if low >= 0 and 0 <= 1 - high < y.std() / 2 else np.inf
        return cls(lowest, highest) if np.isfinite([lowest, highest]).any() else None


@dataclass(frozen=True)
class Count(Continuous):
    """Whole numbers from zero, with no natural top."""

    name: ClassVar[str] = "count"
    has_ties: ClassVar[bool] = True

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


@dataclass(frozen=True)
class Ordinal(Continuous):
    """A scale with few steps. Effects are in the steps' own numbers."""

    name: ClassVar[str] = "ordinal"
    has_ties: ClassVar[bool] = True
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


@dataclass(frozen=True)
class Binary(Ordinal):
    name: ClassVar[str] = "binary"
    has_risks: ClassVar[bool] = True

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

    def own_effect(self, positive: Floats, negative: Floats, tail: float) -> tuple[Floats, Floats, Floats]:
        step = self.highest - self.lowest
        low = (positive > 1 - tail) * 1.0 - (negative > tail)
        high = (positive > tail) * 1.0 - (negative > 1 - tail)
        return step * (positive - negative), step * low, step * high

    def spoken(self, name: str) -> tuple[str, float, str]:
        level = "" if (self.lowest, self.highest) == (0, 1) else f" = {self.highest:g}"
        return f"the chance of {name}{level}", 100 / (self.highest - self.lowest), " percentage points"


# The first that recognises an outcome is taken.
OUTCOME_KINDS: dict[str, type[Continuous]] = {kind.name: kind for kind in (Binary, Count, Ordinal, Bounded, Continuous)}


def recognise(y: Floats) -> Continuous:
    return next(found for kind in OUTCOME_KINDS.values() if (found := kind.recognise(y)) is not None)
