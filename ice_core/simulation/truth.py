"""A simulated study with its truth, the parts that every generator shares, and scores against that truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.settings import Roles


@dataclass(frozen=True, eq=False)
class Simulated:
    """A table whose effects are known. Each array has one entry a row. With an instrument, effects are its own."""

    table: pd.DataFrame
    keywords: dict[str, Any]  # For `estimate(table, **keywords)`.
    effect: Floats  # Each unit's own.
    expected: Floats  # For units with the same covariates.
    weight: Floats | None = None  # What each row counts for in the average.
    uptake: Floats | None = None  # How far an instrument moves each unit's treatment.

    @property
    def roles(self) -> Roles:
        roles = Roles(**self.keywords)
        return replace(roles, covariates=tuple(roles.covariates))

    @property
    def average(self) -> float:
        """The sample's average effect. With an instrument, that of compliers per unit of treatment."""
        moved = 1.0 if self.uptake is None else np.average(self.uptake, weights=self.weight)
        return float(np.average(self.effect, weights=self.weight) / moved)

    def with_columns(self, **columns: Any) -> "Simulated":
        return replace(self, table=self.table.assign(**columns))

    def with_roles(self, **columns: Any) -> "Simulated":
        """Add columns, each named for the keyword of `estimate` that it serves."""
        return replace(self.with_columns(**columns), keywords=self.keywords | {role: role for role in columns})

    def with_keywords(self, **keywords: Any) -> "Simulated":
        return replace(self, keywords=self.keywords | keywords)


# Each takes a random generator and, optionally, a number of rows.
Generators = Mapping[str, Callable[..., Simulated]]


def observe(x: Floats, w: Bools | Ints, outcomes: Floats, expected: Floats) -> Simulated:
    """Reveal one of each unit's two `outcomes` (2, n), beside its covariates `x` (p, n) as x1, x2 and so on."""
    covariates = {f"x{number}": values for number, values in enumerate(x, 1)}
    table = pd.DataFrame(covariates | {"w": w.astype(int), "y": np.where(w, outcomes[1], outcomes[0])})
    keywords = {"treatment": "w", "outcome": "y", "covariates": list(covariates)}
    return Simulated(table, keywords, outcomes[1] - outcomes[0], expected)


def add_up(x: Floats, w: Bools | Ints, baseline: Floats, expected: Floats, noise: Floats) -> Simulated:
    """The study in which outcomes are a baseline, plus the effect if treated, plus `noise` (2, n) or (n,)."""
    return observe(x, w, np.stack([baseline, baseline + expected]) + noise, expected)


def paired_noise(rng: np.random.Generator, rows: int) -> Floats:
    """Standard normal noise (2, n) for the two outcomes. Their correlation, 1/2, is neither end that a fit assumes."""
    return (rng.normal(size=(2, rows)) + rng.normal(size=rows)) / np.sqrt(2)


def toss(rng: np.random.Generator, chance: Floats) -> Bools:
    return rng.random(len(chance)) < chance


def root_pehe(units: pd.DataFrame, study: Simulated) -> float:
    """The root mean squared error of the expected effects."""
    return float(np.sqrt(np.mean((units["expected"] - study.expected[units.index]) ** 2)))


def expected_coverage(units: pd.DataFrame, study: Simulated) -> float:
    return _coverage(units, "expected", study.expected)


def own_coverage(units: pd.DataFrame, study: Simulated) -> float:
    return _coverage(units, "effect", study.effect)


def _coverage(units: pd.DataFrame, name: str, truth: Floats) -> float:
    # An interval that ends at the truth, as it can for a discrete outcome, must not miss it by rounding.
    true, slack = truth[units.index], 1e-9
    return float(np.mean((units[f"{name}_low"] - slack <= true) & (true <= units[f"{name}_high"] + slack)))
