"""What a design's models hand to the sampler and to the averages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import make_space
from ice_core.matching.pools import Scores, Space
from ice_core.models.bootstrap import Bootstrap


@dataclass(frozen=True)
class Predictions:
    """Each unit's two expected outcomes: without and with treatment, or at one less than its dose and at it."""

    mean: Floats  # (2, n)
    variance: Floats  # (2, n)
    effect_variance: Floats  # (n,)
    extrapolation: Floats  # (n,), from 0 where both arms have units like this one to 1 where one has none
    simulation_error: float | None = None  # The SD of a typical unit's effect from seed to seed, if it was measured.

    @property
    def effect(self) -> Floats:
        return self.mean[1] - self.mean[0]


def pooled(each: Sequence[Predictions]) -> Predictions:
    """Over splits into folds, and imputations of blank covariates: their disagreement adds to the variance."""
    if len(each) == 1:
        return each[0]
    mean = np.array([one.mean for one in each])
    extrapolation = np.array([one.extrapolation for one in each])
    between = (mean[:, 1] - mean[:, 0]).var(0, ddof=1)
    return Predictions(
        mean.mean(0),
        np.mean([one.variance for one in each], axis=0) + mean.var(0, ddof=1),
        np.mean([one.effect_variance for one in each], axis=0) + between,
        extrapolation.mean(0) * ((extrapolation > 0).mean(0) > 0.5),  # The luck of one split marks no unit.
        float(np.sqrt(between.mean() / len(each))),
    )


@dataclass(frozen=True)
class Nuisances(ABC):
    """The fitted values that averages rest on, and the rule that turns them into one. It holds no model.

    A study file stores the fields by name, under the name of the rule. A released rule must therefore stay as it is:
    a new way to average is a new class.
    """

    rule: ClassVar[str]
    estimator: ClassVar[str] = ""  # The rule in a sentence, for the methods paragraph.
    separable: ClassVar[bool] = False  # Whether a large group's average can do without the units outside it.
    x: Floats  # (n, p), with blanks imputed
    residual: Floats  # (n,), held out
    noise_scale: Floats  # (2, n), each unit's relative noise SD in either arm

    @abstractmethod
    def average(
        self, study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator
    ) -> tuple[float, Floats]:
        """The group's average effect, and each draw's departure from it."""

    @abstractmethod
    def residual_weights(self, study: Study, bootstrap: Bootstrap, group: Bools) -> Floats:
        """Each residual's signed weight in the group's average."""

    @property
    def per_unit(self) -> float:
        """One unit of treatment on the models' scale."""
        return 1.0

    @property
    def donor_weights(self) -> Floats | None:
        """How many units' worth of imputation each unit supplies, if that is what weights its residual."""
        return None

    def take(self, units: Ints) -> Self:
        """Needed where the rule is `separable`."""
        raise NotImplementedError

    def space(self, study: Study) -> Space:
        """What donors are matched on."""
        return make_space(study)

    def scores(self, study: Study) -> list[Scores]:
        """The models' own scores to match on, if they have any."""
        return []

    def comparable_outcome(self, study: Study) -> Floats:
        """The outcome in a form in which treated units can be set against each other."""
        return study.y


@dataclass(frozen=True)
class NewUnits:
    x: Floats
    novelty: Floats | float = 0.0  # How far, from 0 to 1, each lies outside the study.
    w: Floats | float = np.nan  # Each one's dose, where it is known.


Predictor = Callable[[NewUnits, Work], Predictions]


@dataclass(frozen=True)
class FittedModels:
    nuisances: Sequence[Nuisances]  # One for each repeat: a split into folds, with an imputation of any blanks.
    predictions: Predictions
    family_weights: dict[str, float]  # The stacking weight of each family of models in the effect.
    predictor: Predictor | None = None

    @classmethod
    def pooled(cls, each: Sequence["FittedModels"]) -> "FittedModels":
        predictors = [one.predictor for one in each if one.predictor]
        return cls(
            [nuisances for one in each for nuisances in one.nuisances],
            pooled([one.predictions for one in each]),
            mean_family_weights([one.family_weights for one in each]),
            partial(_pooled_predictions, predictors) if predictors else None,
        )


def _pooled_predictions(predictors: Sequence[Predictor], units: NewUnits, work: Work) -> Predictions:
    return pooled([predictor(units, work) for predictor in predictors])


def mean_family_weights(each: Sequence[dict[str, float]]) -> dict[str, float]:
    return pd.DataFrame(each).fillna(0).mean().sort_values(ascending=False).to_dict()


def pooled_average(
    each: Sequence[Nuisances], study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator
) -> tuple[float, Floats]:
    """A group's average and its draws. By Rubin's rule a draw takes one repeat, whose few means stand for all."""
    means, noises = map(np.array, zip(*(one.average(study, bootstrap, group, rng) for one in each), strict=True))
    between = (means - means.mean()) * np.sqrt((len(each) + 1) / max(len(each) - 1, 1))
    turn = np.arange(bootstrap.draws) % len(each)
    noise = between[turn] + noises[turn, np.arange(len(turn))]
    return float(means.mean()), means.mean() + noise - noise.mean()


def pooled_space(each: Sequence[Nuisances], study: Study) -> Space:
    """Rounds of matching take turns of the repeats' scores."""
    return replace(each[0].space(study), scores=[scores for one in each for scores in one.scores(study)])


def target_weights(study: Study, group: Bools) -> Floats:
    """Each unit's share in a group's average."""
    return study.weight * group / (study.weight @ group)
