"""Kinds of outcome. Imputation happens on a continuous scale, and the kind maps it to possible values."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from ice_core.base.arrays import Floats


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


OUTCOME_KINDS: tuple[type[Continuous], ...] = (Binary, Count, Ordinal, Bounded, Continuous)


def recognise(y: Floats) -> Continuous:
    return next(found for kind in OUTCOME_KINDS if (found := kind.recognise(y)) is not None)
