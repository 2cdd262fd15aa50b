"""What the designs share in which each unit is seen once: cross-fitted models of outcome and treatment.

A group's average is the models' answer, corrected by held-out residuals weighted to stand for the group.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.designs.design import Design
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.learning import learn, straight_lines
from ice_core.models.model_error import EFFECT, LEVEL, ModelError
from ice_core.models.outcome import OutcomeModel, fit_outcome
from ice_core.models.propensity import MeanDose, Propensity
from ice_core.models.sample import Sample, standardised
from ice_core.sampler.nuisances import FittedModels, Nuisances, Predictions, target_weights
from ice_core.sampler.residual_noise import Side, residual_noise
from ice_core.settings import Method

EXTRAPOLATION = 0.5  # Noise SDs of error added where the other arm is absent altogether.


@dataclass(frozen=True)
class CrossFitted(Nuisances):
    """Treatment is on the models' scale here: 0 and 1, or a dose with mean and SD of a half."""

    w: Floats  # (n,)
    step: float  # One unit of treatment on that scale.
    propensity: Floats  # (n,), each unit's expected treatment
    effect: Floats  # (n,), held out
    error: ModelError | None  # None with no adjustment, where averages come from the pools.

    @abstractmethod
    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools) -> list[Side]:
        """The weighted means of residuals that correct the group's average."""

    @abstractmethod
    def inverse_weight(self, units: Ints, propensity: Floats) -> Floats:
        """What turns each of these units' residuals into a correction of its effect."""

    @abstractmethod
    def offsets(self, w: Floats, propensity: Floats) -> Floats:
        """(2, n): how far the lower and the upper treatment lie from the expected one."""

    def support(self, propensity: Floats) -> tuple[Floats, Floats | float]:
        """For units with these propensities: their lack of support from 0 to 1, and its price in noise variances."""
        return np.zeros(len(propensity)), 0.0

    @property
    def per_unit(self) -> float:
        return self.step

    def take(self, units: Ints) -> Self:
        rows = {name: getattr(self, name)[units] for name in ("x", "w", "propensity", "residual", "effect")}
        return replace(
            self, noise_scale=self.noise_scale[:, units], error=self.error and self.error.take(units), **rows
        )

    def residual_weights(self, study: Study, bootstrap: Bootstrap) -> Floats:
        return np.sum([side.weights for side in self.sides(study, bootstrap, study.estimated)], axis=0)

    def average(
        self, study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator
    ) -> tuple[float, Floats]:
        assert self.error is not None
        target, sides = target_weights(study, group), self.sides(study, bootstrap, group)
        signed = np.sum([side.weights for side in sides], axis=0)
        # What the weights leave unbalanced still rests on the model, and keeps the model's error.
        unbalanced = np.stack([-signed, target - signed * (self.w - self.propensity)])
        noise = residual_noise(self.residual, sides, bootstrap, study.stratum, rng)
        noise[self.error.served] += self.error.of_sum(unbalanced, rng)
        return float(target @ self.effect + signed @ self.residual) * self.step, noise * self.step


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

    def fit(
        self, study: Study, method: Method, imputations: Sequence[Floats], bootstrap: Bootstrap, work: Work
    ) -> list[FittedModels]:
        """The outcome's shape is learned on the first imputation."""
        (w, span), count = self.scaled(study.w), len(imputations)
        sample = Sample(imputations[0], w, standardised(study.y), np.ones(len(w)), bootstrap.fold)
        flexible = method.adjustment == "learned" and study.x.shape[1] > 0
        learning = 0.55 if count == 1 else 0.3
        shapes = (learn if flexible else straight_lines)(
            sample, work.stage(0, learning, "Learning the outcome's shape")
        )
        found = []
        for turn, (x, stage) in enumerate(work.stage(learning, 1, "Weighing the models").split(imputations)):
            assignment, propensity = self.fit_treatment(
                replace(sample, x=x), study.cluster, stage.stage(0, 0.2), learned=flexible
            )
            flexible = bool(assignment.scorers)
            if study.stratum is not None:
                propensity = self.within_strata(propensity, w, study.stratum)
            own = shapes.for_imputation(x, turn) if count > 1 else shapes
            outcome, residual, effect = fit_outcome(own, study.y, propensity, bootstrap, stage.stage(0.2, 0.65))
            error = None
            if method.adjustment != "none":
                error = outcome.error(x, propensity, slice(turn, None, count), stage.stage(0.65, 0.8))
            fitted = self.nuisances(x, residual, shapes.noise_scale, w, 1 / span, propensity, effect, error)
            predictions = _predictions(fitted, outcome, x, propensity, w, 0.0, stage.stage(0.8, 1))
            predictor = partial(_for_new_units, fitted, outcome, assignment)
            found.append(FittedModels(fitted, predictions, outcome.favoured(), predictor))
        return found


def stratum_means(values: Floats, stratum: Ints) -> Floats:
    return (np.bincount(stratum, values) / np.bincount(stratum))[stratum]


def _for_new_units(
    fitted: CrossFitted,
    outcome: OutcomeModel,
    assignment: Propensity | MeanDose,
    x: Floats,
    novelty: Floats,
    work: Work,
) -> Predictions:
    propensity = assignment(x)
    return _predictions(fitted, outcome, x, propensity, propensity, novelty, work)


def _predictions(
    fitted: CrossFitted,
    outcome: OutcomeModel,
    x: Floats,
    propensity: Floats,
    w: Floats,
    novelty: Floats | float,
    work: Work,
) -> Predictions:
    mean, variance = outcome.moments(x, propensity, work)
    offset, (unsupported, scarcity) = fitted.offsets(w, propensity), fitted.support(propensity)
    extrapolation = np.maximum(unsupported, novelty)
    # A model's own variance assumes that its shape holds where it has little or no data.
    unseen = np.maximum((EXTRAPOLATION * extrapolation) ** 2, scarcity)
    effect_variance = variance[EFFECT] + unseen * fitted.residual.var()
    return Predictions(
        mean[LEVEL] + offset * mean[EFFECT],
        variance[LEVEL] + offset**2 * effect_variance,
        effect_variance * fitted.step**2,
        extrapolation,
    )
