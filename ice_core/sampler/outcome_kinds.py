"""Kinds of outcome. Imputation happens on a continuous scale, and the kind maps it to possible values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError
from ice_core.data.study import Study

HEAP = 0.01  # Of the units, at the least or greatest value, as top-coding leaves them.
ALIKE_CHANCES = 0.01
MOST_LEVELS = 30
LARGEST_MEAN_COUNT = 100


@dataclass(frozen=True)
class Continuous:
    """An outcome that can take any value. The other kinds override what differs."""

    name: ClassVar[str] = "continuous"
    needs: ClassVar[str] = "numbers"
    has_ties: ClassVar[bool] = False  # Whether an effect can be exactly zero.
    has_risks: ClassVar[bool] = False  # Whether a mean is the chance of an event.
    lowest: float = -np.inf
    highest: float = np.inf

    @classmethod
    def allowing(cls, y: Floats) -> Self | None:
        """This kind for these values, if they are possible under it."""
        return cls()

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        """The same, if they also look like it."""
        return cls.allowing(y)

    def snap(self, values: Floats) -> Floats:
        """The nearest values that the outcome can take."""
        return np.clip(values, self.lowest, self.highest)

    def cell(self, y: Floats) -> tuple[Floats, Floats]:
        """The stretch of the continuous scale that snaps to each value."""
        return np.where(y <= self.lowest, -np.inf, y), np.where(y >= self.highest, np.inf, y)

    def quantiles(self, sampled: Floats, mean: Floats, scores: Floats) -> Floats:
        """Each unit's quantiles (n, k) at these normal scores, given those of its draws and their mean."""
        return sampled

    def guarded(self, mean: Floats, modelled: Floats, trust: Floats, alike: Callable[[float], Floats]) -> Floats:
        """The mean that sets a unit's quantiles.

        `trust` is the model's share beside the donors. `alike(gap)` counts donors modelled within `gap` of the unit.
        """
        return mean

    def own_interval(self, positive: Floats, negative: Floats, tail: float) -> tuple[Floats, Floats] | None:
        """Each unit's interval, where the chances of a rise and of a fall determine it."""
        return None

    def spoken(self) -> tuple[float, str]:
        """The factor from the outcome's units to those spoken, and what follows a figure."""
        return 1.0, ""


@dataclass(frozen=True)
class Bounded(Continuous):
    """Earnings, spending, shares and censored scores: continuous between bounds, often heaped on one."""

    name: ClassVar[str] = "bounded"
    needs: ClassVar[str] = "values from zero up, or many at their lowest or highest"
    has_ties: ClassVar[bool] = True

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        low, high = float(y.min()), float(y.max())
        heaped = [np.sum(y == end) >= max(5, HEAP * len(y)) for end in (low, high)]
        near_zero = len(y) >= 30 and 0 <= low < y.std() / 2
        lowest = low if heaped[0] else 0.0 if near_zero else -np.inf
        highest = high if heaped[1] else 1.0 if low >= 0 and 0 <= 1 - high < y.std() / 2 else np.inf
        return cls(lowest, highest) if np.isfinite([lowest, highest]).any() else None

    @classmethod
    def allowing(cls, y: Floats) -> Self | None:
        return cls.recognise(y) or (cls(0.0, 1.0 if y.max() <= 1 else np.inf) if y.min() >= 0 else None)


@dataclass(frozen=True)
class Count(Continuous):
    """Whole numbers from zero, with no natural top."""

    name: ClassVar[str] = "count"
    needs: ClassVar[str] = "whole numbers from zero"
    has_ties: ClassVar[bool] = True

    @classmethod
    def allowing(cls, y: Floats) -> Self | None:
        return cls(0.0) if y.min() >= 0 and (y == np.round(y)).all() else None

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        # A scale's top level is in common use; a count's largest value is rare.
        thin_top = np.sum(y == y.max()) < max(3, 0.015 * len(y))
        # Whole numbers far from zero, or mostly large, are rounded measurements.
        small = (y.min() == 0 or (y.min() < y.std() / 2 and np.ptp(y) > 10)) and y.mean() <= LARGEST_MEAN_COUNT
        return cls.allowing(y) if thin_top and small else None

    def snap(self, values: Floats) -> Floats:
        return np.maximum(np.round(values), 0)

    def cell(self, y: Floats) -> tuple[Floats, Floats]:
        return np.where(y == 0, -np.inf, y - 0.5), y + 0.5


@dataclass(frozen=True)
class Ordinal(Continuous):
    """A scale with few steps. Effects are in the steps' own numbers."""

    name: ClassVar[str] = "ordinal"
    needs: ClassVar[str] = f"at most {MOST_LEVELS} different values"
    has_ties: ClassVar[bool] = True
    levels: tuple[float, ...] = ()

    @classmethod
    def allowing(cls, y: Floats) -> Self | None:
        levels = np.unique(y)
        return cls(levels[0], levels[-1], tuple(levels)) if len(levels) <= MOST_LEVELS else None

    @classmethod
    def recognise(cls, y: Floats) -> Self | None:
        found = cls.allowing(y)
        return found if found and len(found.levels) <= max(len(y) / 4, 2) else None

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
    needs: ClassVar[str] = "exactly two values"
    has_risks: ClassVar[bool] = True

    @classmethod
    def allowing(cls, y: Floats) -> Self | None:
        low, high = float(y.min()), float(y.max())
        return cls(low, high, (low, high)) if ((y == low) | (y == high)).all() else None

    def quantiles(self, sampled: Floats, mean: Floats, scores: Floats) -> Floats:
        """The mean says everything: a probit scale that crosses the middle with exactly that chance."""
        width = self.highest - self.lowest
        probit = ndtri(np.clip((mean - self.lowest) / width, 0.002, 0.998))[:, None]
        density = np.exp(-(probit**2) / 2) / np.sqrt(2 * np.pi)
        return self.lowest + width * (0.5 + density * (probit + scores))

    def guarded(self, mean: Floats, modelled: Floats, trust: Floats, alike: Callable[[float], Floats]) -> Floats:
        """Neither a model nor a pool without events makes an outcome certain. Jeffreys' prior leaves half an event."""
        width = self.highest - self.lowest
        least = width / 2 / (alike(ALIKE_CHANCES * width) + 1)
        below, above = (np.maximum(trust * gap, least) for gap in (modelled - self.lowest, self.highest - modelled))
        return np.clip(mean, self.lowest + below, self.highest - above)

    def own_interval(self, positive: Floats, negative: Floats, tail: float) -> tuple[Floats, Floats]:
        step = self.highest - self.lowest
        low = (positive > 1 - tail) * 1.0 - (negative >= tail)
        high = (positive >= tail) * 1.0 - (negative > 1 - tail)
        return step * low, step * high

    def spoken(self) -> tuple[float, str]:
        return 100 / (self.highest - self.lowest), " percentage points"


# The first that recognises an outcome is taken.
OUTCOME_KINDS: dict[str, type[Continuous]] = {kind.name: kind for kind in (Binary, Count, Ordinal, Bounded, Continuous)}


def recognise(y: Floats) -> Continuous:
    return next(found for kind in OUTCOME_KINDS.values() if (found := kind.recognise(y)) is not None)


def kind_of(study: Study) -> Continuous:
    """The kind that the analyst named for the outcome, or else the one that its values suggest."""
    outcome = study.roles.outcome
    if (name := study.roles.outcome_type) is None:
        return recognise(study.y)
    if not isinstance(name, str) or name not in OUTCOME_KINDS:
        raise InputError(f"There is no kind of outcome {name!r}. Choose from {', '.join(OUTCOME_KINDS)}.")
    if (kind := OUTCOME_KINDS[name].allowing(study.y)) is None:
        raise InputError(
            f"'{outcome}' cannot be taken as {name}, which needs {OUTCOME_KINDS[name].needs}. Choose another kind."
        )
    return kind
