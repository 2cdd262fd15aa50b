"""An amount as the treatment. A unit's effect is that of the last step of its dose, read from a learned curve."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.data.arms import LEAST_PER_ARM, OTHER_ARM, Arms, Treatment
from ice_core.data.codes import answers, is_nominal
from ice_core.data.columns import is_number, numbers
from ice_core.data.study import Study
from ice_core.designs import options
from ice_core.designs.cross_fitted import CrossFittedDesign, stratum_means
from ice_core.designs.design import Estimand, Offer, Wording
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.dose_curve import EDGE, Bend, fit_bend, low_end, often_beyond
from ice_core.models.propensity import MeanDose, fit_mean_dose
from ice_core.models.sample import Sample, standardised
from ice_core.sampler.cross_fitted_rule import CrossFitted
from ice_core.sampler.nuisances import Predictions, target_weights
from ice_core.sampler.residual_noise import Side
from ice_core.settings import Roles

LENT_UNITS = 200  # A group's curve rests on its own units, and on this many units' worth of the whole study.


@dataclass(frozen=True)
class Amounts(Arms):
    """`w` is the dose. Every unit shows its upper outcome, and the lower is that at one step less."""

    step: float = 1.0
    donor_pools: ClassVar[int] = 1

    def subject(self, name: str) -> str:
        return f"each further {'unit' if self.step == 1 else f'{self.step:,.10g}'} of {name}"

    def describe(self) -> str:
        return f"{self.column}: a dose, in steps of {self.step:,.10g}"

    def observed(self, w: Floats) -> Ints:
        return np.ones(len(w), np.int64)

    def donors(self, w: Floats) -> tuple[Ints, Ints]:
        return np.arange(len(w)), np.arange(len(w))

    def members(self, w: Floats) -> dict[str, Bools]:
        return {}

    def gaps(self, w: Floats) -> dict[str, Bools]:
        return {f"'{self.column}' is blank": np.isnan(w)}

    def contrast(self, w: Floats, weight: Floats) -> Floats:
        """Between doses two SDs apart."""
        centred = weight * (w - np.average(w, weights=weight))
        return centred / (centred @ w) * 2 * w.std()

    def held_fixed(self, w: Floats) -> Floats:
        return ((w - w.mean()) / w.std())[:, None]

    def assigned(self, table: pd.DataFrame, rows: Ints, w: Floats) -> Floats:
        """Up to the median dose, or above it."""
        dose = numbers(answers(table, self.column))
        return np.where(np.isnan(dose), OTHER_ARM, dose > min(np.median(w), w[w < w.max()].max()))

    def require_variation(self, w: Floats, left_out: str) -> None:
        off_mode = len(w) - np.unique(w, return_counts=True)[1].max(initial=0)
        if len(w) < 2 * LEAST_PER_ARM or off_mode < LEAST_PER_ARM:
            raise InputError(f"The dose '{self.column}' hardly varies among the {len(w):,} usable rows.{left_out}")


def read_amounts(table: pd.DataFrame, roles: Roles) -> Treatment:
    values = answers(table, roles.treatment)
    if not is_number(values):
        raise InputError(f"'{roles.treatment}' holds text, so it cannot be a dose. Compare its levels as arms instead.")
    w, arms = numbers(values), Amounts(roles.treatment, "one step less", "the amount received", float(roles.step))
    return Treatment(w, arms, arms.gaps(w))


def on_models_scale(doses: Floats, given: Floats) -> Floats:
    return 0.5 + (doses - given.mean()) / (2 * given.std())


@dataclass(frozen=True)
class PartiallyLinear(CrossFitted):
    """A straight line in the dose, which study files of version 1 average by."""

    rule: ClassVar[str] = "partially linear"
    estimator: ClassVar[str] = (
        "Averages are the model's, corrected by the slope of its residuals on the part of the dose that the covariates "
        "do not predict; the matching plays no part in them."
    )

    @property
    def bend(self) -> Bend:
        return Bend.straight()

    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools, region: Bools | None = None) -> list[Side]:
        """The slope of the residuals on the part of the dose that the covariates do not explain."""
        target, unexplained = target_weights(study, group), self.w - self.propensity
        within = unexplained - target @ unexplained
        if target @ within**2 < 1e-3 * unexplained.var():  # A group at one dose has no slope of its own to correct by.
            target, within = np.full(len(target), 1 / len(target)), unexplained - unexplained.mean()
        return [Side(target * within / (target @ within**2), np.ones(len(target), bool))]

    def inverse_weight(self) -> Floats:
        unexplained = (self.w - self.propensity) / self.step
        return unexplained / np.mean(unexplained**2)

    def propensity_score(self) -> Floats:
        """As log odds would be, were the dose cut in two."""
        return 4 * self.propensity

    def offsets(self, w: Floats, propensity: Floats) -> Floats:
        return np.stack([w - propensity - self.step, w - propensity])


@dataclass(frozen=True, kw_only=True)
class Curved(PartiallyLinear):
    rule: ClassVar[str] = "partially linear with a curve"
    estimator: ClassVar[str] = (
        "Averages are the model's, corrected by its residuals under weights that balance a spline of the dose (its "
        "Riesz representer); the matching plays no part in them."
    )
    # The fields of its `Bend`.
    knots: Floats
    tilt: Floats
    coefficient: Floats
    covariance: Floats
    p_curved: float
    lowest: float
    typical: float
    unexplained: Floats  # (n, k), its basis less what the covariates predict of it

    @property
    def bend(self) -> Bend:
        return Bend(self.knots, self.tilt, self.coefficient, self.covariance, self.p_curved, self.lowest, self.typical)

    @cached_property
    def _last_step(self) -> Floats:
        return self.bend.last_step(self.w, self.step, self.w)

    @cached_property
    def _inner_step(self) -> Floats:
        """The same, kept clear of the curve's end if that would decide an average. Residuals correct only this."""
        if not often_beyond(self.w, self.step, self.lowest):
            return self._last_step
        inner = min(float(np.quantile(self.w, EDGE, method="lower")), float(self.w[self.w < self.w.max() - 1e-5].max()))
        return replace(self.bend, lowest=inner).last_step(self.w, self.step, self.w)

    def average(
        self, study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator, region: Bools | None = None
    ) -> tuple[float, Floats]:
        mean, noise = super().average(study, bootstrap, group, rng)
        beyond = target_weights(study, group) @ (self._last_step - self._inner_step)
        doubt = np.sqrt(np.maximum(beyond @ self.covariance @ beyond, 0))
        return mean, noise + doubt * bootstrap.work.rng("curve").normal(size=len(noise))

    @property
    def bend_gain(self) -> Floats:
        return self._last_step @ self.coefficient

    def bend_variance(self, weights: Floats) -> float:
        rise = weights @ self._last_step[: len(weights)]
        return float(rise @ self.covariance @ rise)

    def bent(self, predictions: Predictions, w: Floats) -> Predictions:
        rise, height = self.bend.last_step(w, self.step, self.w), self.bend.basis(w) @ self.coefficient
        variance = np.einsum("nk,nk->n", rise @ self.covariance, rise)
        return replace(
            predictions,
            mean=predictions.mean + np.stack([height - rise @ self.coefficient, height]),
            variance=predictions.variance + np.outer([1, 0], variance),
            effect_variance=predictions.effect_variance + variance,
        )

    def held_out_means(self, y: Floats) -> Floats:
        return super().held_out_means(y) - np.outer([1, 0], self.bend_gain)

    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools, region: Bools | None = None) -> list[Side]:
        """With the least further weights that make the average right for any curve of the spline, however shrunk."""
        (slope,), target = super().sides(study, bootstrap, group), target_weights(study, group)
        lent = study.weight * (group + LENT_UNITS / len(group))
        basis = np.column_stack([self.w - self.propensity, self.unexplained])
        basis -= lent @ basis / lent.sum()
        short = np.append(1, target @ self._inner_step / self.step) - slope.weights @ basis
        direction = np.linalg.lstsq((basis.T * lent) @ basis, short, rcond=1e-10)[0]
        return [replace(slope, weights=slope.weights + lent * (basis @ direction))]


class Dose(CrossFittedDesign):
    wording = Wording(
        options.DOSE,
        sides=("lower doses", "higher doses"),
        counts="",
        method="The outcome was modelled as a curve in the dose, common to all, plus a slope that may vary with the "
        "covariates. A unit's effect is that of the last {step:,.10g} of its dose or, where it got less than that, "
        "of the first.",
        targeting="Treating a unit here means giving it the last step of its dose, and the cost is that of one step.",
    )
    nuisances, retired = Curved, (PartiallyLinear,)
    arms = Amounts
    refuses = (
        options.PUBLISHED,
        options.UNADJUSTED,
        options.LEVELS,
        options.EXACT,
        options.CALIPER,
        options.BY_PROPENSITY,
        options.SUPPORTED,
        options.BY_BALANCE,
    )
    offered = frozenset[Offer](
        {"overlap", "balance", "confounding", "who benefits", "new units", "dose response", "enrolled"}
    )
    estimands = (Estimand("Average effect of the last step of the dose", "All units, last step of the dose"),)

    def applies(self, roles: Roles) -> bool:
        return roles.dose

    def received(self, table: pd.DataFrame, roles: Roles) -> Treatment:
        return read_amounts(table, roles)

    def scaled(self, w: Floats) -> tuple[Floats, float]:
        return 0.5 + standardised(w) / 2, 2 * (float(w.std()) or 1)

    def amounts(self, table: pd.DataFrame, study: Study) -> Floats | float:
        if study.arms.column not in table:
            return np.nan
        return on_models_scale(read_amounts(table, study.roles).w, study.w)

    def notes(self, study: Study) -> Iterator[str]:
        if is_nominal(study.table, study.arms.column):
            yield (
                f"'{study.arms.column}' holds codes for categories, which were taken as amounts. "
                "If they are none, compare them as arms."
            )
        (lowest, typical), step = low_end(study.w), study.roles.step
        if typical > lowest + step:
            yield (
                f"The {np.sum(study.w == lowest):,} units at the lowest dose, {lowest:,.4g}, had no last step. "
                f"They get the average effect of one from there to the others' median dose, {typical:,.4g}."
            )
        if step > np.ptp(study.w):
            yield (
                f"The step of {step:,.10g} is wider than the doses of '{study.arms.column}', which run from "
                f"{study.w.min():.3g} to {study.w.max():.3g}, so each effect is scaled up past anything seen. "
                "Choose a smaller step (step=)."
            )
        elif often_beyond(study.w, step, lowest):
            yield (
                f"For {np.sum(study.w - step < study.w.min()):,} units the step starts below any dose seen, so their "
                "effects rest partly on the curve carried on. A smaller step would need less of that (step=)."
            )

    def fit_bend(
        self, study: Study, sample: Sample, propensity: Floats, work: Work, *, learned: bool
    ) -> tuple[Floats, dict[str, Any]]:
        mean_outcome = fit_mean_dose(replace(sample, w=sample.y), work, learned=learned)[1]
        groups, ends = (
            (study.groups(study.roles.strata), study.cluster),
            on_models_scale(np.array(low_end(study.w)), study.w),
        )
        bend, unexplained = fit_bend(replace(sample, y=study.y), propensity, mean_outcome, *groups, *ends.tolist())
        return bend.basis(sample.w) @ bend.coefficient, vars(bend) | {"unexplained": unexplained}

    def fit_treatment(self, sample: Sample, cluster: Ints, work: Work, *, learned: bool) -> tuple[MeanDose, Floats]:
        return fit_mean_dose(sample, work, learned=learned)

    def within_strata(self, propensity: Floats, w: Floats, stratum: Ints) -> Floats:
        return stratum_means(w, stratum) + (propensity - stratum_means(propensity, stratum))
