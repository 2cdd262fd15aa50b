"""What the designs share in which each unit is seen once: repeated cross-fitting of outcome and treatment."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.lone_levels import without_counterpart
from ice_core.data.study import Study
from ice_core.designs.design import Design
from ice_core.designs.repeats import repeated
from ice_core.models.bootstrap import Bootstrap, make_folds
from ice_core.models.learning import learn, straight_lines
from ice_core.models.model_error import EFFECT, LEVEL
from ice_core.models.outcome import OutcomeModel, fit_outcome
from ice_core.models.propensity import MeanDose, Propensity
from ice_core.models.restraint import Restraint
from ice_core.models.sample import Sample, standardised
from ice_core.sampler.agreement import agreeing
from ice_core.sampler.cross_fitted_rule import CrossFitted
from ice_core.sampler.nuisances import FittedModels, NewUnits, Predictions
from ice_core.sampler.outcome_kinds import Continuous, kind_of
from ice_core.settings import Method

# docs/performance.md has the ablation of these.
# A small arm hides variation from the search. This many times what uneven arms add to the variance of a gap in means.
UNEVEN_ARMS = 3.0
EXTRAPOLATION = 0.35  # Noise SDs of error added where the other arm is absent altogether.
TAIL_DOUBT = 0.4  # The SD of a unit's effect in the tail that winsorising hides, as a share of that tail's mean.


class CrossFittedDesign(Design):
    nuisances: ClassVar[type[CrossFitted]]

    @abstractmethod
    def scaled(self, w: Floats) -> tuple[Floats, float]:
        """The treatment on the models' scale, and how much of it makes one unit there."""

    @abstractmethod
    def fit_treatment(
        self, sample: Sample, cluster: Ints, work: Work, *, learned: bool
    ) -> tuple[Propensity | MeanDose, Floats]:
        """The model of the treatment, and each unit's expected treatment."""

    @abstractmethod
    def within_strata(self, propensity: Floats, w: Floats, stratum: Ints) -> Floats:
        """Move each stratum's expected treatment to its actual mean."""

    def weighted(self, study: Study, method: Method, each: Sequence[CrossFitted], work: Work) -> Sequence[CrossFitted]:
        """With whatever else their residuals' weights need."""
        return each

    def fit_bend(
        self, study: Study, sample: Sample, propensity: Floats, work: Work, *, learned: bool
    ) -> tuple[Floats, dict[str, Any]]:
        """Each outcome's part that a curve in the treatment explains, and the nuisances' fields that describe it."""
        return np.zeros(len(study)), {}

    def fit(
        self, study: Study, method: Method, imputations: Sequence[Floats], bootstrap: Bootstrap, work: Work
    ) -> FittedModels:
        adjusted, kind = method.adjustment != "none", Continuous() if method.as_published else kind_of(study)
        lone = without_counterpart(study, study.table)[study.rows]

        def repeat(x: Floats, served: Ints, work: Work) -> FittedModels:
            return self._repeat(replace(study, x=x), method, kind, lone, bootstrap, served, work)

        fitted = repeated(repeat, method, imputations, bootstrap.draws, work.stage(0, 0.92, "Fitting the models"))
        if not adjusted:
            return fitted
        each = cast(Sequence[CrossFitted], fitted.nuisances)
        each = self.weighted(study, method, each, work.stage(0.92, 0.98, "Weighing the donors"))
        return agreeing(fitted, each, study, kind, bootstrap, work.stage(0.98, 1))

    def _repeat(
        self,
        study: Study,
        method: Method,
        kind: Continuous,
        lone: Bools,
        bootstrap: Bootstrap,
        served: Ints,
        work: Work,
    ) -> FittedModels:
        """Everything that depends on a split into folds, so that the repeats' disagreement shows the luck of one."""
        (w, span), x, y = self.scaled(study.w), study.x, study.y
        fold = make_folds(study.cluster, w, work.rng("folds"))
        sample = Sample(x, w, standardised(y), np.ones(len(w)), fold)
        flexible = method.adjustment == "learned" and x.shape[1] > 0
        assignment: Callable[[Floats], Floats] = partial(_by_lot, float(w.mean()))
        propensity = assignment(x)
        if not study.roles.randomised:
            assignment, propensity = self.fit_treatment(sample, study.cluster, work.stage(0, 0.1), learned=flexible)
        if study.stratum is not None:
            propensity = self.within_strata(propensity, w, study.stratum)
        bend, curve = self.fit_bend(study, sample, propensity, work.stage(0.1, 0.1), learned=flexible)
        y = y - bend
        lowest, highest = (
            float((end - y.mean()) / y.std()) for end in (kind.lowest - bend.max(), kind.highest - bend.min())
        )
        sample = replace(
            sample, y=standardised(y), bounds=(lowest, highest), was_coarse=bool(bend.any()) and sample.coarse
        )
        shapes = (learn if flexible else straight_lines)(sample, work.stage(0.1, 0.7))
        outcome, residual, effect = fit_outcome(shapes, y, propensity, bootstrap, served, work.stage(0.7, 0.85))
        blind = (
            outcome.held_out_effect(replace(sample, x=np.where(study.blank, 0, x)), work) if study.blank.any() else None
        )
        moments = outcome.moments(x, propensity, work.stage(0.85, 0.95))
        error = None if method.adjustment == "none" else outcome.error(x, propensity, moments[1], work.stage(0.95, 1))
        fitted = self.nuisances(
            x,
            residual,
            shapes.noise_scale,
            w,
            study.roles.step / span,
            propensity,
            effect,
            fold,
            error,
            blind_effect=blind,
            **curve,
        )
        restraint = Restraint.of(y - residual, y, study.donors) if flexible else None
        if restraint and (absent := fitted.absent(propensity)).any():
            # A unit's own arm is not absent where it is, so its residual stands.
            absent[study.arm, np.arange(len(y))] = 0
            move, doubt = restraint(fitted.held_out_means(y), absent)
            fitted = replace(fitted, effect=effect + move[1] - move[0], doubt=doubt[1] - doubt[0])
        model = _Model(fitted, outcome, assignment, restraint, TAIL_DOUBT * shapes.tail * float(y.std()))
        return FittedModels([fitted], model.predictions(*moments, propensity, w, 1.0 * lone), outcome.favoured(), model)


def _by_lot(mean: float, x: Floats) -> Floats:
    return np.full(len(x), mean)


def stratum_means(values: Floats, stratum: Ints) -> Floats:
    return (np.bincount(stratum, values) / np.bincount(stratum))[stratum]


@dataclass(frozen=True)
class _Model:
    """One repeat's expected outcomes, for the study's units or for new ones."""

    fitted: CrossFitted
    outcome: OutcomeModel
    assignment: Callable[[Floats], Floats]
    restraint: Restraint | None
    tail_sd: float

    def __call__(self, units: NewUnits, work: Work) -> Predictions:
        propensity = self.assignment(units.x)
        w = np.where(np.isnan(units.w), propensity, units.w)
        return self.predictions(*self.outcome.moments(units.x, propensity, work), propensity, w, units.novelty)

    def predictions(
        self, moments: Floats, variance: Floats, propensity: Floats, w: Floats, novelty: Floats | float
    ) -> Predictions:
        """From the means and variances of the level and the effect."""
        fitted, variance = self.fitted, np.minimum(variance, self.outcome.widest_variance)
        offset, absent = fitted.offsets(w, propensity), fitted.absent(propensity)
        mean, extrapolation = moments[LEVEL] + offset * moments[EFFECT], np.maximum(absent.max(0), novelty)
        # A model's own variance assumes that its shape holds where it has little or no data.
        share = fitted.w.mean()
        unseen = (EXTRAPOLATION * extrapolation) ** 2 + UNEVEN_ARMS * max(1 / (share * (1 - share)) - 4, 0) / len(
            fitted.w
        )
        effect_variance = variance[EFFECT] + unseen * fitted.residual.var() + self.tail_sd**2
        if self.restraint is not None:
            move, doubt = self.restraint(mean, absent)
            mean, effect_variance = mean + move, effect_variance + np.sum(doubt**2, axis=0)
        variances = variance[LEVEL] + offset**2 * effect_variance, effect_variance * fitted.step**2
        # A unit of the study needs only the other arm. That its own is scarce there widens its interval, no more.
        needed = np.maximum(np.max(absent * [w > 0, w < 1], axis=0), novelty)
        return fitted.bent(Predictions(mean, *variances, needed), w)
