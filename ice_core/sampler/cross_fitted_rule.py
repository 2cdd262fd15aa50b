"""The rule of averaging where each unit is seen once.

A group's average is the models' answer, corrected by held-out residuals weighted to stand for the group.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.data.study import Study
from ice_core.matching.pools import Scores
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.cross_fit import fold_centred
from ice_core.models.model_error import ModelError
from ice_core.sampler.nuisances import Nuisances, Predictions, target_weights
from ice_core.sampler.residual_noise import Side, residual_noise


@dataclass(frozen=True)
class CrossFitted(Nuisances):
    """Treatment is on the models' scale here: 0 and 1, or a dose with mean and SD of a half."""

    w: Floats  # (n,)
    step: float  # One unit of treatment on that scale.
    propensity: Floats  # (n,), each unit's expected treatment
    effect: Floats  # (n,), held out
    fold: Ints  # (n,)
    error: ModelError | None  # None with no adjustment, where averages come from the pools.
    doubt: Floats | None = field(default=None, kw_only=True)  # (n,), the signed SD of each effect's `Restraint`
    # (n,), the held-out effect with blank covariates at their means, since imputing one drew on the unit's outcome.
    blind_effect: Floats | None = field(default=None, kw_only=True)

    @abstractmethod
    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools, region: Bools | None = None) -> list[Side]:
        """The weighted means of residuals that correct the group's average."""

    @abstractmethod
    def inverse_weight(self) -> Floats:
        """What turns each unit's residual into a correction of its effect."""

    @abstractmethod
    def propensity_score(self) -> Floats: ...

    @abstractmethod
    def offsets(self, w: Floats, propensity: Floats) -> Floats:
        """(2, n): how far the lower and the upper treatment lie from the expected one."""

    def absent(self, propensity: Floats) -> Floats:
        """(2, n), for units with these propensities: from 0 where an arm has units like them to 1 where it has none."""
        return np.zeros((2, len(propensity)))

    @property
    def per_unit(self) -> float:
        return self.step

    @property
    def bend_gain(self) -> Floats:
        """(n,): what a curve in the treatment adds to each unit's effect."""
        return np.zeros(len(self.w))

    def bend_variance(self, weights: Floats) -> float:
        """Of a weighted sum of those gains, over the first units."""
        return 0.0

    def bent(self, predictions: Predictions, w: Floats) -> Predictions:
        """With that curve, for units at these treatments."""
        return predictions

    def take(self, units: Ints) -> Self:
        rows = {name: getattr(self, name)[units] for name in ("x", "w", "propensity", "residual", "effect", "fold")}
        rows |= {"doubt": None if self.doubt is None else self.doubt[units], "blind_effect": None}
        return replace(
            self, noise_scale=self.noise_scale[:, units], error=self.error and self.error.take(units), **rows
        )

    def forecast(self) -> Floats:
        """How far above its fold's mean each unit's effect lies, by models that knew nothing of its outcome."""
        effect = self.effect if self.blind_effect is None else self.blind_effect
        return fold_centred(effect * self.step + self.bend_gain, self.fold)

    def held_out_means(self, y: Floats) -> Floats:
        """(2, n), under the lower and the upper treatment."""
        return y - self.residual + (self.offsets(self.w, self.propensity) - self.w + self.propensity) * self.effect

    def scores(self, study: Study) -> list[Scores]:
        centred = self.w - self.w.mean()
        # The standard error of the log odds of treatment, by cluster.
        resolution = np.linalg.norm(np.bincount(study.cluster, centred)) / (centred @ centred)
        return [Scores(self.propensity_score(), self.held_out_means(study.y), float(resolution))]

    def unseen_events(
        self, study: Study, sides: Sequence[Side], rng: np.random.Generator, draws: int
    ) -> Floats | float:
        """Draws of what outcomes that no residual shows could add to an average."""
        return 0.0

    def corrected(self, inverse_weight: Floats) -> Floats:
        return self.effect * self.step + self.bend_gain + inverse_weight * self.residual

    def model_variance(self, target: Floats, rng: np.random.Generator) -> float:
        """Of a weighted mean of effects, by the outcome model alone."""
        assert self.error is not None
        return float(self.error.of_sum(np.stack([np.zeros_like(target), target]), rng).var()) * self.step**2

    def residual_weights(self, study: Study, bootstrap: Bootstrap, group: Bools) -> Floats:
        return np.sum([side.weights for side in self.sides(study, bootstrap, group)], axis=0)

    def average(
        self, study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator, region: Bools | None = None
    ) -> tuple[float, Floats]:
        """For a group within one arm, `region` holds the units of both arms that its covariates pick, if known."""
        assert self.error is not None
        target, sides = target_weights(study, group), self.sides(study, bootstrap, group, region)
        signed = np.sum([side.weights for side in sides], axis=0)
        # What the weights leave unbalanced still rests on the model, and keeps the model's error.
        unbalanced = np.stack([-signed, target - signed * (self.w - self.propensity)])
        noise = residual_noise(self.residual, sides, bootstrap, study.stratum, rng)
        noise += self.unseen_events(study, sides, rng, len(noise))
        noise[self.error.served] += self.error.of_sum(unbalanced, rng)
        if self.doubt is not None:
            noise += target @ self.doubt * bootstrap.work.rng("restraint").normal(size=len(noise))
        mean = (target @ self.effect + signed @ self.residual) * self.step + target @ self.bend_gain
        return float(mean), noise * self.step
