"""What a learner sees, and what it hands back."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from ice_core.base.arrays import Floats, Ints, kernel

FOLDS = 5
FLAT = 1e-6  # The penalty of a coefficient with no prior.
PINNED = 1e9  # That of one held at its prior mean.


def standardised(values: Floats) -> Floats:
    """Rounded to single precision, so that a change of units leaves the very same numbers."""
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32).astype(float)


@dataclass(frozen=True)
class Sample:
    """A study on the models' scale."""

    x: Floats  # (n, p), standardised
    w: Floats  # (n,), 0 or 1
    y: Floats  # (n,), standardised
    root_weight: Floats  # (n,), square root of each row's weight in a fit
    fold: Ints  # (n,)
    bounds: tuple[float, float] = (-np.inf, np.inf)  # That no mean of `y` can pass.
    was_coarse: bool = False  # Before a known part was taken off `y`.

    @cached_property
    def coarse(self) -> bool:
        """Whether the outcome has few levels, or mostly one, so that a rare value is no outlier."""
        counts = np.unique(self.y[:: 1 + len(self.y) // 5000], return_counts=True)[1]
        return bool(self.was_coarse or len(counts) <= 12 or counts.max() > 0.7 * counts.sum())

    def take(self, rows: Ints | slice) -> "Sample":
        return replace(self, **{name: getattr(self, name)[rows] for name in ("x", "w", "y", "root_weight", "fold")})

    def some_rows(self, most: int, rng: np.random.Generator) -> Ints:
        """A random part, in which the smaller arm keeps up to half of the places."""
        if len(self.y) <= most:
            return np.arange(len(self.y))
        above = self.w > self.w.mean()
        small, large = sorted((np.flatnonzero(above), np.flatnonzero(~above)), key=len)
        few = rng.choice(small, min(len(small), most // 2), replace=False)
        return np.sort(np.concatenate([few, rng.choice(large, most - len(few), replace=False)]))


class Basis(Protocol):
    def __call__(self, x: Floats) -> Floats:
        """Features (k, n) of covariates (p, n)."""


@dataclass(frozen=True)
class Member:
    """A model that is linear once its features are chosen: y = Σ feature(x) (base + slope w) coefficient.

    Every learner ends in members, so fitting, held-out scoring and posterior draws are written once.
    """

    family: str
    basis: Basis
    base: Floats  # (k,)
    slope: Floats  # (k,)
    penalty: Floats  # (k,), noise variance over prior variance
    unseen: tuple[int, ...] = tuple(range(FOLDS))  # The folds on which it may be scored.
    prior_mean: Floats | float = 0.0
    copies: int = 1  # With 2, each arm has its own half of the features, and the halves share their coefficients.

    def per_feature(self, coefficient: Floats) -> Floats:
        return coefficient if self.copies == 1 else np.concatenate([coefficient] * self.copies)

    def per_coefficient(self, values: Floats) -> Floats:
        return values if self.copies == 1 else values.reshape(self.copies, -1, values.shape[1]).sum(0)

    def design(self, features: Floats, w: Floats) -> Floats:
        """The regressors (k, n) at treatment `w`."""
        return self.per_coefficient(_design(features, self.base, self.slope, w.astype(float, copy=False)))


@kernel
def _design(features: Floats, base: Floats, slope: Floats, w: Floats) -> Floats:
    out = np.empty(features.shape)
    for k in range(len(features)):
        for i in range(len(w)):
            out[k, i] = features[k, i] * (base[k] + slope[k] * w[i])
    return out
