"""An analysis as one frozen value: where the data come from, how they are prepared and fitted, and what is asked.

It holds no rows, and nothing that a user merely looks at.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ice_core.data.preparation import Step
from ice_core.data.reading.records import Options
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Grouping
from ice_core.settings import Adjustment, Method, Roles, checked_rho, default_matching


@dataclass(frozen=True)
class Fingerprint:
    """Tells whether a table has the same units in the same rows, whatever columns it has gained."""

    columns: tuple[Hashable, ...]
    digest: str

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Fingerprint":
        digest = hashlib.sha256()
        for _, values in table.items():
            cells = values.map(repr) if values.dtype == object else values
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
        return cls(tuple(table.columns), digest.hexdigest()[:16])

    def matches(self, table: pd.DataFrame) -> bool:
        return all(name in table for name in self.columns) and self == Fingerprint.of(table[list(self.columns)])


@dataclass(frozen=True)
class Source:
    name: str = ""
    about: str = ""
    file: str | None = None
    example: str | None = None
    reading: Options = field(default_factory=Options)
    fingerprint: Fingerprint | None = None  # Of the table as read, if priors name units by their place in it.


@dataclass(frozen=True)
class ResearchQuestion:
    """What is asked of a fit, and in what words. Changing it refits nothing."""

    higher_is_better: bool | None = None
    id_column: Hashable | None = None
    rho: float | None = None
    names: tuple[tuple[Hashable, str], ...] = ()  # Columns, and the analyst's own words for them.
    subgroups: tuple[Grouping, ...] = ()
    outcomes: tuple[Hashable, ...] = ()  # Further ones.
    compare: bool = False  # Whether the brief compares the arms and those outcomes.
    stakes: Stakes = field(default_factory=Stakes)
    target: bool = False  # Whether the brief says whom to treat.
    title: str = ""
    notes: str = ""

    def __post_init__(self) -> None:
        checked_rho(self.rho, Method())
        # The direction is said once, so that the words and the rule for whom to treat cannot disagree.
        object.__setattr__(self, "stakes", replace(self.stakes, higher_is_better=self.higher_is_better))


@dataclass(frozen=True)
class Analysis:
    source: Source = field(default_factory=Source)
    steps: tuple[Step, ...] = ()
    roles: Roles = field(default_factory=Roles)
    method: Method = field(default_factory=Method)
    question: ResearchQuestion = field(default_factory=ResearchQuestion)
    confirmed: tuple[str, ...] = ()  # The analyst's answers to suspicions about the data.

    def with_roles(self, **changes: Any) -> "Analysis":
        """Another treatment has arms of its own, and was assigned in its own way."""
        if changes.get("treatment", self.roles.treatment) != self.roles.treatment:
            changes = {"treated": (), "control": (), "dose": False, "step": 1.0, "randomised": False} | changes
        if changes.get("instrument", self.roles.instrument) != self.roles.instrument:
            changes = {"randomised": False} | changes
        roles = self.roles.with_outcome(changes.get("outcome", self.roles.outcome))
        return replace(self, roles=replace(roles, **changes))

    def with_method(self, **changes: Any) -> "Analysis":
        return replace(self, method=replace(self.method, **changes))

    def with_adjustment(self, adjustment: Adjustment) -> "Analysis":
        return self.with_method(adjustment=adjustment, repeats=None if adjustment == "none" else self.method.repeats)

    def as_published(self, on: bool) -> "Analysis":
        """With the paper's sampler, or the default one. A matching that was left at its default follows."""
        method = self.method
        matching = default_matching(on) if method.matching == default_matching(method.as_published) else method.matching
        return self.with_method(
            as_published=on, adjustment="none" if on else "learned", matching=matching, repeats=None
        )

    def with_question(self, **changes: Any) -> "Analysis":
        return replace(self, question=replace(self.question, **changes))

    def with_stakes(self, **changes: Any) -> "Analysis":
        return self.with_question(stakes=replace(self.question.stakes, **changes))

    def on_rows_of(self, raw: pd.DataFrame) -> "Analysis":
        """Notes which table the priors are about. Hashing it takes a while, so without priors that is not done."""
        fingerprint = (self.source.fingerprint or Fingerprint.of(raw)) if self.method.priors else None
        return replace(self, source=replace(self.source, fingerprint=fingerprint))

    @property
    def names_a_column(self) -> bool:
        return self.roles != Roles() or bool(self.steps)

    def fits_like(self, other: "Analysis") -> bool:
        """Whether, on one source, the two give the same fit."""
        return (self.steps, self.roles, self.method) == (other.steps, other.roles, other.method)
