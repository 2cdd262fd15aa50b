"""A fit and its answers. The methods are thin: the logic lives in `effects`, `checks` and `decisions`."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ice_core.analysis import Analysis
from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError, StudyWarning
from ice_core.base.files import replacing
from ice_core.base.release import release
from ice_core.base.work import Work, one_blas_thread
from ice_core.checks.neighbours import find_neighbours
from ice_core.checks.spillover import Spillover, check_spillover
from ice_core.checks.suite import Checks
from ice_core.checks.versions import Versions, check_versions
from ice_core.data.columns import is_number, numbers
from ice_core.data.study import Study
from ice_core.decisions.discovery import Discovery, discover
from ice_core.decisions.drivers import Drivers, drivers
from ice_core.decisions.heterogeneity import Heterogeneity, heterogeneity
from ice_core.decisions.selection import Selection
from ice_core.decisions.sorted_groups import SortedGroups, sorted_groups
from ice_core.decisions.targeting import Targeting, target
from ice_core.designs.design import Design, Estimand
from ice_core.effects import new_units, trends
from ice_core.effects.averages import Averages
from ice_core.effects.distribution import Distribution
from ice_core.effects.dose_response import DoseResponse, dose_response
from ice_core.effects.estimates import Estimate, Range
from ice_core.effects.event_study import by_event_time
from ice_core.effects.groups import Mask, refuse_arms_as_groups
from ice_core.effects.headline import Headline
from ice_core.effects.risks import Risks, risks, within_risks
from ice_core.effects.splits import refuse_restated_treatment
from ice_core.effects.two_stage import TwoStage
from ice_core.effects.units import donors_of, expected_effects, own_effects, unit_draws
from ice_core.sampler.posterior import Posterior
from ice_core.settings import Method, checked_rho, names
from ice_core.storage.study_file import PathOrBytes, Saved, read_study, write_study


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """With an instrument, every answer is about the instrument's effect, except `compliers` and `two_stage`."""

    averages: Averages
    rho: float | None = None  # None stands for anywhere from 0 to 1.
    first_stage: Averages | None = None
    release: str = field(default_factory=release)  # That worked it out, which differs for an older study file.

    def __repr__(self) -> str:
        study, label = self.study, ", as published" if self.method.as_published else ""
        return f"<Fit of '{study.arms.column}' on '{study.roles.outcome}', {study.estimated.sum():,} units{label}>"

    @property
    def posterior(self) -> Posterior:
        return self.averages.posterior

    @property
    def study(self) -> Study:
        return self.posterior.study

    @property
    def design(self) -> Design:
        return self.averages.design

    @property
    def estimand(self) -> Estimand:
        """What `headline` estimates."""
        return self.averages.estimand

    @property
    def method(self) -> Method:
        return self.posterior.method

    @property
    def left_out(self) -> dict[str, int]:
        """Rows of the table that were not used, by reason."""
        return dict(self.study.left_out)

    @property
    def notes(self) -> list[str]:
        """Where the run did less than was asked, or other, in words."""
        return list(self.checks.notes)

    @property
    def outcome_type(self) -> str:
        return self.posterior.missing.kind.name

    def models(self) -> dict[str, float]:
        """The weight that the data gave each family of models for the effect. Empty with no adjustment."""
        return dict(self.posterior.family_weights)

    def with_rho(self, rho: float | None) -> "Fit":
        """The same fit with rho fixed, or freed again. Units and their distribution follow; averages stay."""
        other = replace(self, rho=checked_rho(rho, self.method))
        vars(other)["checks"] = self.checks  # None of them depends on rho.
        return other

    def units(self, level: float = 0.95) -> pd.DataFrame:
        """One row a unit: its own effect, and the effect expected for units like it."""
        own = own_effects(self.posterior.missing, self.rho, level)
        del own["p_negative"]
        return self.study.frame(own | expected_effects(self.posterior.predictions, self.posterior.missing.kind, level))

    def verdicts(self, level: float = 0.95) -> pd.DataFrame:
        """One row a unit: whether its effect is clearly up (1) or down (-1), its chances, and if it has support."""
        own = own_effects(self.posterior.missing, self.rho, level)
        direction = (own["effect_low"] > 0).astype(int) - (own["effect_high"] < 0)
        chances = {name: own[name] for name in ("p_positive", "p_negative")}
        chances["p_zero"] = np.clip(1 - own["p_positive"] - own["p_negative"], 0, 1).round(12)
        return self.study.frame({"direction": direction, **chances, "supported": ~self.averages.unsupported})

    def unit_draws(self, unit: Hashable, count: int = 2000) -> Floats:
        """Draws from the posterior of one unit's own effect, with rho at 0 unless it is fixed."""
        rng = self.posterior.work.rng("unit draws")
        return unit_draws(self.posterior.missing, self.study.unit_at(unit), self.rho or 0.0, count, rng)

    def donors(self, unit: Hashable) -> pd.DataFrame:
        return donors_of(self.posterior, self.study.unit_at(unit))

    @cached_property
    def _groups(self) -> Selection:
        return Selection(self.checks.headline)

    @one_blas_thread()
    def average(self, group: Mask | None = None, level: float = 0.95) -> Estimate:
        """The average effect over all units, or over those that a boolean Series on the table picks."""
        return self._groups.average(group, self.study.estimated, level)

    def difference(self, a: Mask, b: Mask, level: float = 0.95) -> Estimate:
        """Group a's average less group b's. Its `p_positive` is P(A > B)."""
        refuse_arms_as_groups(self.study, self._groups.units(a), self._groups.units(b))
        return self.average(a, level).less(self.average(b))

    @one_blas_thread()
    def along(self, name: Hashable, level: float = 0.95) -> pd.DataFrame:
        """A smooth of the headline's average along a numeric column, with its band."""
        values = self.study.values(name)
        if not is_number(values) or name == self.study.roles.outcome or values[self.study.estimated].isna().all():
            raise InputError(f"Effects can be traced along a numeric column other than the outcome, not '{name}'.")
        refuse_restated_treatment(self.study, name)
        return trends.along(self.averages, numbers(values), level)

    def distribution(self, level: float = 0.95, *, headline: bool = False) -> Distribution:
        """Of the own effects of all units, or of those that the `headline` is about."""
        units = self.averages.headline_units if headline else self.study.estimated
        return Distribution(self.posterior.missing, self.study.weight, np.flatnonzero(units), self.rho, level)

    def _share(self, side: int, level: float, headline: bool) -> Range:
        units = self.averages.headline_units if headline else self.study.estimated
        return within_risks(self.distribution(level, headline=headline).share(side), side, self.averages, units, level)

    def share_positive(self, level: float = 0.95, *, headline: bool = False) -> Range:
        return self._share(1, level, headline)

    def share_negative(self, level: float = 0.95, *, headline: bool = False) -> Range:
        return self._share(-1, level, headline)

    def quantiles(
        self, levels: Sequence[float] = (0.1, 0.25, 0.5, 0.75, 0.9), level: float = 0.95, *, headline: bool = False
    ) -> pd.DataFrame:
        """Quantiles of the units' own effects, each as a range."""
        at = np.atleast_1d(levels).tolist()
        return pd.DataFrame(
            self.distribution(level, headline=headline).quantiles(at), index=pd.Index(at, name="quantile")
        )

    def spread(self, level: float = 0.95) -> Range:
        """The standard deviation of the units' own effects."""
        return self.distribution(level).spread()

    @one_blas_thread()
    def risks(self, group: Mask | None = None, level: float = 0.95) -> Risks:
        return risks(self.averages, self._groups.unranked(group), level)

    @one_blas_thread()
    def dose_response(self, level: float = 0.95) -> DoseResponse:
        return dose_response(self.averages, level)

    @one_blas_thread()
    def by_event_time(self, level: float = 0.95) -> pd.DataFrame:
        return by_event_time(self.averages, level)

    def two_stage(self) -> TwoStage:
        if self.first_stage is None:
            raise InputError(self.design.why_not("two stages"))
        return TwoStage(self.first_stage, self.averages)

    @one_blas_thread()
    def compliers(self, group: Mask | None = None, level: float = 0.95, *, monotone: bool = True) -> Estimate:
        """The effect among compliers, per unit of treatment."""
        return self.two_stage().compliers(self._groups.unranked(group), level, monotone=monotone)

    def headline(self, group: Mask | None = None) -> Estimate:
        """The one figure that sums the study, or a group, up: its average for the `estimand`."""
        return self.estimate(self.estimand, group)

    @one_blas_thread()
    def estimate(self, estimand: Estimand, group: Mask | None = None) -> Estimate:
        return self._groups.estimate(estimand, group)

    @one_blas_thread()
    def enrolled(self) -> Estimate | None:
        """The headline reweighted to all who enrolled. None if no outcome was lost, or nothing can predict who was."""
        return self.checks.headline.enrolled

    @one_blas_thread()
    def predict(self, table: pd.DataFrame, level: float = 0.95, *, work: Work | None = None) -> pd.DataFrame:
        """Expected effects for new units, and whether the study has units like each. A reopened study refits first."""
        if self.release != release():
            message = f"The study was saved by {self.release}. These predictions come from a refit by {release()}."
            warnings.warn(message, StudyWarning, stacklevel=3)
        return new_units.predict(self.averages, table, level, work)

    @one_blas_thread()
    def versions(self, column: Hashable | Sequence[Hashable]) -> Versions:
        """Whether the versions of treatment that a column names, or several together, differ in effect."""
        return check_versions(self.posterior, names(column))

    @one_blas_thread()
    def spillover(
        self,
        *,
        group: Hashable | None = None,
        coordinates: Sequence[Hashable] | None = None,
        radius: float | None = None,
        degrees: bool = False,
        links: pd.DataFrame | None = None,
        id_column: Hashable | None = None,
    ) -> Spillover:
        """Whether outcomes move with the treated share among a unit's neighbours."""
        return check_spillover(
            self.averages, find_neighbours(self.study, group, coordinates, radius, degrees, links, id_column)
        )

    def heterogeneity(self) -> Heterogeneity:
        """Whether effects vary with the covariates, judged on held-out units."""
        return heterogeneity(self.averages)

    def drivers(self, level: float = 0.95) -> Drivers:
        return drivers(self.averages, level)

    def discover(self, level: float = 0.95) -> Discovery:
        """Subgroups that a search finds, with intervals that allow for it."""
        return discover(self.averages, level)

    def by_expected(self, groups: int = 2, level: float = 0.95) -> SortedGroups:
        """The headline's units in equal groups by expected effect, each ranked by models that never saw it."""
        return sorted_groups(self.averages, groups, level)

    def target(self, **choices: Any) -> Targeting:
        """Whom to treat. docs/targeting.md lists the choices."""
        return target(self.averages, **choices)

    @property
    def stages(self) -> list[Averages]:
        return [stage for stage in (self.averages, self.first_stage) if stage is not None]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a study file, which holds the whole table. An earlier file stays until the new one is whole."""
        rho = None if self.method.as_published else self.rho
        analysis = Analysis(roles=self.study.roles, method=self.method).with_question(rho=rho)
        with replacing(Path(path)) as file:
            write_study(Saved(analysis.on_rows_of(self.study.table), self.stages, self.release), file)

    @classmethod
    def reopened(cls, saved: Saved) -> "Fit":
        main, *first = saved.stages
        rho = checked_rho(saved.analysis.question.rho, main.posterior.method)
        return cls(main, rho, next(iter(first), None), saved.release)

    @cached_property
    def checks(self) -> Checks:
        return Checks(Headline(self.averages, self.first_stage))


def load(source: PathOrBytes) -> Fit:
    """The fit in a study file, given its path or its bytes."""
    return Fit.reopened(read_study(source))
