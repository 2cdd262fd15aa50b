"""What a study design says about itself. The defaults are those of two arms, each unit seen once."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.data.arms import Arms, Treatment, read_arms
from ice_core.data.building import build_study, read_outcome, require_table, with_usable_groups
from ice_core.data.columns import categories, column
from ice_core.data.roles import Role, require_one_role_each
from ice_core.data.study import Study
from ice_core.designs.options import refuse_clashes
from ice_core.models.bootstrap import Bootstrap
from ice_core.sampler.nuisances import FittedModels, Nuisances
from ice_core.settings import Method, Roles

# The checks and answers that only some designs have.
Offer = Literal[
    "overlap",
    "propensity",
    "balance",
    "matched balance",
    "confounding",
    "Lee bounds",
    "spillover",
    "risks",
    "other arms",
    "who benefits",
    "new units",
    "dose response",
    "event study",
    "two stages",
    "enrolled",
]
OTHERWISE: dict[Offer, str] = {
    "dose response": "A dose-response curve needs a dose (dose=True).",
    "event study": "Effects by time since treatment need a panel (unit=, time=).",
    "two stages": "Compliers are defined by an instrument (instrument=). This study has none.",
    "spillover": "Spillovers can be tested for two arms seen once, not for a dose or a panel. "
    "Cut the dose in two, or keep one period.",
}


@dataclass(frozen=True)
class Estimand:
    """Whose effect, of what on what."""

    title: str
    label: str  # Beside subgroups in a table. Empty if it is on another scale than theirs.
    among: str = "On average"  # Opens a sentence about it.
    arm: int | None = None  # Only the units of this arm.
    effect: Literal["outcome", "first stage", "ratio"] = "outcome"
    whom: str = ""  # As in "effects among the treated", if not all units.

    @property
    def is_plain(self) -> bool:
        """Whether it is a mean of its units' own effects."""
        return self.effect == "outcome"

    def units(self, study: Study) -> Bools:
        return study.estimated if self.arm is None else study.w == self.arm


ATE = Estimand("Average over all units (ATE)", "All units (ATE)")
ATT = Estimand("Average over the treated (ATT)", "Treated (ATT)", "On average among the treated", 1, whom="the treated")
ATC = Estimand(
    "Average over the controls (ATC)", "Controls (ATC)", "On average among the controls", 0, whom="the controls"
)


@dataclass(frozen=True)
class Wording:
    """Plain text, in which {treatment} stands for what the sampler compares. What is empty goes unsaid."""

    title: str
    noun: str = "unit"
    sides: tuple[str, str] = ("controls", "the treated")
    counts: str = ": {treated:,} treated, {controls:,} controls"
    compared: str = "Treatment"  # What the sampler compares, as a heading.
    further_assumptions: tuple[str, ...] = ()
    imputation: str = ""  # For the methods paragraph, where the usual sentence would be wrong.
    method: str = ""  # May name roles, as in {instrument}.
    unit_effects: str = ""  # Beside units' effects, if they are not those of the headline.
    targeting: str = ""
    why_not: Mapping[Offer, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FollowUp:
    """An entry for each outcome that should have been recorded."""

    arm: Ints
    lost: Bools
    cluster: Ints
    period: Ints  # The arms' losses are compared within these.


class Design(ABC):
    wording: ClassVar[Wording]
    nuisances: ClassVar[type[Nuisances]]
    retired: ClassVar[tuple[type[Nuisances], ...]] = ()  # Rules that only older study files name.
    arms: ClassVar[type[Arms]] = Arms
    roles: ClassVar[tuple[Role, ...]] = ()
    refuses: ClassVar[tuple[str, ...]] = ()  # From `options`.
    offered: ClassVar[frozenset[Offer]] = frozenset()
    estimands: ClassVar[tuple[Estimand, ...]] = (ATE, ATT, ATC)

    @abstractmethod
    def applies(self, roles: Roles) -> bool: ...

    @abstractmethod
    def fit(
        self, study: Study, method: Method, imputations: Sequence[Floats], bootstrap: Bootstrap, work: Work
    ) -> FittedModels:
        """`imputations` holds the covariates, once for each way in which their blanks were filled."""

    def estimand(self, study: Study, unsupported: Bools) -> Estimand:
        """The headline's, given the units that have nobody to be compared with."""
        return self.estimands[0]

    def offers(self, what: Offer) -> bool:
        return what in self.offered

    def why_not(self, what: Offer) -> str:
        return self.wording.why_not.get(what) or OTHERWISE.get(what) or f"This is not offered for {self.wording.title}."

    def require(self, what: Offer) -> None:
        if not self.offers(what):
            raise InputError(self.why_not(what))

    def study(self, table: pd.DataFrame, roles: Roles, method: Method, rng: np.random.Generator) -> Study:
        require_table(table)
        self.check(roles, method)
        require_one_role_each(table, roles)
        return with_usable_groups(self.usable(build_study(table, roles, method, self.assigned(table, roles), rng)))

    def check(self, roles: Roles, method: Method) -> None:
        refuse_clashes(roles, method, self.wording.title, self.refuses)

    def received(self, table: pd.DataFrame, roles: Roles) -> Treatment:
        w, arms = read_arms(table, roles.treatment, roles.treated, roles.control)
        return Treatment(w, self.arms(arms.column, arms.control, arms.treated), arms.gaps(w))

    def assigned(self, table: pd.DataFrame, roles: Roles) -> Treatment:
        """What the sampler compares."""
        return self.received(table, roles)

    def received_arms(self, study: Study) -> Arms:
        return study.arms

    def usable(self, study: Study) -> Study:
        return study

    def first_stage(self, study: Study) -> Study | None:
        """A second study to sample, whose effect the headline is divided by."""
        return None

    def assumption(self, roles: Roles) -> str:
        """Completes "This is cause and effect only if". Empty if a lottery settles it."""
        if roles.randomised:
            return ""
        if roles.covariates:
            return (
                "treatment was assigned at random, or the covariates hold everything that drove both it and the outcome"
            )
        return "treatment was assigned at random, since no covariates were chosen"

    def untestable(self, roles: Roles) -> str:
        """Completes "No data can test that"."""
        return "" if roles.randomised else "nothing unmeasured drove both the treatment and the outcome"

    def notes(self, study: Study) -> Iterator[str]:
        """Where the design did less than was asked, or other."""
        return iter(())

    def amounts(self, table: pd.DataFrame, study: Study) -> Floats | float:
        """How much treatment new units get, where their effects depend on that."""
        return np.nan

    def timing(self, study: Study) -> list[Floats]:
        """What besides the covariates and the treatment is known of each unit before its outcome."""
        return []

    def follow_up(self, study: Study) -> FollowUp:
        arms, name = study.arms.assigned(study.table, study.rows, study.w), study.roles.clustered_by
        rows = np.flatnonzero(arms >= 0)
        cluster = np.arange(len(rows)) if name is None else categories(column(study.table, name))[0][rows] + 1
        lost = np.isnan(read_outcome(study.table, study.roles.outcome))[rows]
        return FollowUp(arms[rows].astype(int), lost, cluster, np.zeros(len(rows), int))

    def settings(self, study: Study) -> dict[str, str]:
        """What is compared, for the annex."""
        return {"Treatment": study.arms.describe()}

    def row_labels(self, roles: Roles) -> tuple[Hashable, ...]:
        """Columns that together name a row."""
        return ()

    def individuals(self, study: Study) -> Ints:
        """A number for whom each unit is about. The brief shows no figure for fewer than ten."""
        return np.arange(len(study))

    def shuffled(self, study: Study, method: Method, rng: np.random.Generator) -> Study:
        """The study under a made-up assignment: by whole clusters if the real one was, and within strata."""
        cluster, stratum = study.cluster, study.groups(study.roles.strata, *study.roles.exact)
        first = np.unique(cluster, return_index=True)[1]
        if (study.w == study.w[first][cluster]).all():
            return replace(study, w=_within(study.w[first], stratum[first], rng)[cluster])
        return replace(study, w=_within(study.w, stratum * len(first) + cluster, rng))


def _within(values: Floats, group: Ints, rng: np.random.Generator) -> Floats:
    shuffled = np.empty_like(values)
    shuffled[np.argsort(group, kind="stable")] = values[np.lexsort((rng.random(len(group)), group))]
    return shuffled
