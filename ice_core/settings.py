"""The roles and the method, as small frozen values. Downloaded scripts import them from here."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args

from ice_core.base.errors import InputError

Adjustment = Literal["learned", "linear", "none"]
Size = int | str
BOTH_SCORES = "both_scores"
# Pools that grow as the square root of the smaller arm shrink against it, which double robustness needs.
ROOT = "root"
LEAST_DRAWS, MOST_DRAWS = 100, 20_000
LEAST_REPEATS, MOST_REPEATS = 2, 20


def several(value: object) -> tuple[Any, ...]:
    """One thing, several or none, as a tuple."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def names(value: Hashable | Sequence[Hashable] | None) -> tuple[Hashable, ...]:
    """One name, several or none, as a tuple without repeats."""
    listed = several(value)
    _require(all(isinstance(name, Hashable) for name in listed), f"Give names in one flat list, not {value!r}.")
    return tuple(dict.fromkeys(listed))


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise InputError(message)


def _positive(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and float(value) > 0


def _ends(size: Size | Sequence[Size]) -> tuple[Size, Size]:
    if isinstance(size, tuple | list) and len(size) == 2:
        return size[0], size[1]
    return size, size  # type: ignore[return-value]


def _donors(size: Size, smaller_arm: int) -> int:
    if isinstance(size, Integral) and size >= 1:
        return int(size)
    if size == ROOT:
        return max(3, round(math.sqrt(smaller_arm)))
    percent = re.fullmatch(r"\s*(\d+\.?\d*)\s*%\s*", str(size))
    if percent is None or not 0 < float(percent[1]) <= 100:
        raise InputError(
            f"The pool size {size!r} is not understood. Give a count such as 20, a share such as '10%', or '{ROOT}'."
        )
    return max(3, round(float(percent[1]) / 100 * smaller_arm))


@dataclass(frozen=True)
class Matching:
    """One way to find donors. Give `estimate` several, and each draw picks one in proportion to `prior`."""

    method: str = "predictive_mean"
    pool: Size | tuple[Size, Size] = ""  # A count, a share or the root of the smaller arm, or a range to draw from.
    subclasses: int | tuple[int, int] = 10
    covariates: tuple[Hashable, ...] | None = None  # Match on these alone.
    caliper: float | None = None  # The farthest donor, in SDs of the score or in Mahalanobis distance.
    distance_weighted: bool = False
    prior: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.pool, str) and not self.pool:
            object.__setattr__(self, "pool", ROOT if self.method == BOTH_SCORES else "10%")
        for field in ("pool", "subclasses"):
            if isinstance(getattr(self, field), list):
                object.__setattr__(self, field, tuple(getattr(self, field)))
        if self.covariates is not None:
            object.__setattr__(self, "covariates", names(self.covariates))
        self.pool_range(100)
        whole = all(isinstance(end, Integral) and end >= 1 for end in _ends(self.subclasses))
        _require(whole, f"subclasses must be a whole number from 1, or a range of two, not {self.subclasses!r}.")
        _require(self.caliper is None or _positive(self.caliper), f"The caliper must be above 0, not {self.caliper!r}.")
        _require(_positive(self.prior), f"The prior weight of a matching must be above 0, not {self.prior!r}.")

    def pool_range(self, smaller_arm: int) -> tuple[int, int]:
        low, high = sorted(_donors(end, smaller_arm) for end in _ends(self.pool))
        return low, high

    def subclass_range(self) -> tuple[int, int]:
        low, high = sorted(int(end) for end in _ends(self.subclasses))
        return low, high


@dataclass(frozen=True)
class UnitPrior:
    """A normal prior on one unit's own effect, or on its missing outcome. `unit` is its label in the table's index."""

    unit: Hashable
    mean: float
    sd: float
    on: Literal["effect", "outcome"] = "effect"

    def __post_init__(self) -> None:
        _require(self.on in ("effect", "outcome"), f"A unit's prior is on 'effect' or 'outcome', not {self.on!r}.")
        sound = isinstance(self.mean, Real) and math.isfinite(self.mean) and _positive(self.sd)
        _require(sound, f"The prior for unit {self.unit!r} needs a finite mean and an SD above 0.")


@dataclass(frozen=True)
class Roles:
    """What each column is. The treatment and the outcome are None only in a draft."""

    treatment: Hashable | None = None
    outcome: Hashable | None = None
    covariates: tuple[Hashable, ...] = ()
    treated: tuple[Hashable, ...] = ()
    control: tuple[Hashable, ...] = ()
    exact: tuple[Hashable, ...] = ()
    cluster: Hashable | None = None
    strata: Hashable | None = None
    weights: Hashable | None = None
    dose: bool = False
    instrument: Hashable | None = None
    unit: Hashable | None = None
    time: Hashable | None = None
    outcome_type: str | None = None  # The outcome's kind, where the analyst overrides what its values suggest.
    step: float = 1.0  # The amount of a dose that an effect is of.
    randomised: bool = False  # Whether a lottery assigned the treatment or, if there is one, the instrument.

    def __post_init__(self) -> None:
        _require(_positive(self.step), f"The step of a dose must be a number above 0, not {self.step!r}.")

    def with_outcome(self, outcome: Hashable | None) -> "Roles":
        """Another outcome has a kind of its own."""
        return self if outcome == self.outcome else replace(self, outcome=outcome, outcome_type=None)

    @property
    def assigned(self) -> Hashable:
        """The column that was, or is taken to be, assigned at random."""
        return self.treatment if self.instrument is None else self.instrument

    @property
    def clustered_by(self) -> Hashable | None:
        return self.unit if self.cluster is None else self.cluster


@dataclass(frozen=True)
class Method:
    """How the missing outcomes are imputed."""

    matching: tuple[Matching, ...] = (Matching(BOTH_SCORES),)
    adjustment: Adjustment = "learned"
    as_published: bool = False
    priors: tuple[UnitPrior, ...] = ()
    draws: int | None = None
    seed: int = 0
    supported_only: bool = False  # Leave out units that have no comparable units in the other arm.
    weigh_by_balance: bool = False  # Let each matching's prior weight follow the balance that it achieves.
    repeats: int | None = None  # Of the cross-fitting, each with its own split into folds.

    def __post_init__(self) -> None:
        known = all(isinstance(matching, Matching) for matching in self.matching)
        _require(known, "matching takes a method's name, a Matching, or a list of these.")
        _require(all(isinstance(prior, UnitPrior) for prior in self.priors), "priors takes a list of UnitPrior.")
        kinds = get_args(Adjustment)
        _require(self.adjustment in kinds, f"adjustment must be one of {', '.join(kinds)}, not {self.adjustment!r}.")
        _require(
            not self.as_published or self.adjustment == "none",
            "The sampler as published has no adjustment. Leave out adjustment=, or as_published=.",
        )
        enough = self.draws is None or (isinstance(self.draws, Integral) and LEAST_DRAWS <= self.draws <= MOST_DRAWS)
        _require(enough, f"draws must be a whole number from {LEAST_DRAWS} to {MOST_DRAWS:,}, not {self.draws!r}.")
        few = self.repeats is None or (
            isinstance(self.repeats, Integral) and LEAST_REPEATS <= self.repeats <= MOST_REPEATS
        )
        _require(few, f"repeats must be a whole number from {LEAST_REPEATS} to {MOST_REPEATS}, not {self.repeats!r}.")
        _require(
            self.repeats is None or self.adjustment != "none",
            "With no adjustment there is no cross-fitting to repeat. Leave out repeats=, or choose an adjustment.",
        )
        _require(isinstance(self.seed, Integral) and self.seed >= 0, "seed must be a whole number from 0.")


def default_matching(as_published: bool) -> tuple[Matching, ...]:
    """The paper's sampler keeps the paper's procedure."""
    return (Matching(),) if as_published else Method().matching


def checked_rho(rho: float | None, method: Method) -> float | None:
    """The correlation of a unit's two potential outcomes: a number if fixed, None if anywhere from 0 to 1."""
    _require(rho is None or (isinstance(rho, Real) and 0 <= rho <= 1), f"rho must lie from 0 to 1, not {rho!r}.")
    if method.as_published:
        _require(not rho, "The sampler as published takes rho to be 0. Leave out rho=, or as_published=.")
        return 0.0
    return rho
