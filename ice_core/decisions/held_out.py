"""A study split into folds of whole clusters, so that each fold can test what the folds before it learned.

Learning from all the other folds instead would tie the folds' errors together: each pair would test each other,
and intervals that take them as independent would be too narrow just where effects do not vary.
"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import stdtr, stdtrit

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.encoding import Encoder
from ice_core.decisions.r_learner import PseudoOutcomes, RLearner, fit_pseudo_outcomes, fit_r_learner, noise_scale
from ice_core.designs import design_for
from ice_core.designs.cross_fitted import CrossFitted
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.sample import FOLDS
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.residual_noise import cells_in, student

FINDING_FOLDS = 2  # Groups and rules are found on these first folds, and estimated on the rest.
LEAST_UNITS, LEAST_IN_ARM, LEAST_CLUSTERS = 60, 15, 10
MOST_TRAINING_ROWS, MOST_TRAINING_CELLS = 12_000, 600_000
MOST_SCORED, MOST_SCORED_CELLS = 200_000, 5_000_000


@dataclass(frozen=True)
class AipwScores:
    """Units, with what the fit's held-out models make of each. Effects are per unit of treatment."""

    units: Ints
    fold: Ints
    cell: Ints
    weight: Floats
    treatment_residual: Floats  # Treatment less what the covariates predict of it.
    inverse_weight: Floats  # What turns a residual into a correction of the effect.
    residual: Floats
    effect: Floats

    @cached_property
    def score(self) -> Floats:
        """Doubly robust: its mean over any group that the covariates pick is that group's average effect."""
        return self.effect + self.inverse_weight * self.residual

    def take(self, which: Ints) -> "AipwScores":
        return AipwScores(*(getattr(self, name)[which] for name in self.__dataclass_fields__))


class SequentialCrossFit:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.study, self.bootstrap = posterior, posterior.study, posterior.bootstrap
        _require_suitable(posterior)
        self._pseudo_outcomes: dict[int, PseudoOutcomes] = {}
        self._ranker = lru_cache(4 * FOLDS)(self._learn)

    def allowed(self, without: Collection[Hashable] = ()) -> Encoder:
        """The covariates that may describe or rank units. Strata only serve the adjustment."""
        names = self.study.roles.covariates
        if unknown := [name for name in without if name not in self.study.table]:
            raise InputError(f"The table has no column '{unknown[0]}' to keep out of the ranking. Check its spelling.")
        kept = tuple(one for one in self.study.encoder.covariates if one.name in names and one.name not in without)
        if not kept:
            raise InputError("Every covariate is ruled out, so there is nothing to rank units by. Allow at least one.")
        return Encoder(kept)

    def pseudo_outcomes(self, folds: int) -> PseudoOutcomes:
        """From the first folds alone. On a large table the first fills the quota, and its model serves throughout."""
        study, fold = self.study, self.bootstrap.fold
        most, above = min(MOST_TRAINING_ROWS, MOST_TRAINING_CELLS // study.x.shape[1]) // 2, study.w > study.w.mean()
        sides = [np.concatenate([np.flatnonzero(side & (fold == k)) for k in range(folds)]) for side in (above, ~above)]
        units = np.sort(np.concatenate([side[:most] for side in sides]))
        if len(units) not in self._pseudo_outcomes:
            self._pseudo_outcomes[len(units)] = fit_pseudo_outcomes(study, units, self.posterior.work)
        return self._pseudo_outcomes[len(units)]

    def ranker(self, folds: int, without: Collection[Hashable] = ()) -> RLearner:
        return self._ranker(len(self.pseudo_outcomes(folds).units), frozenset(without))

    def _learn(self, rows: int, without: frozenset[Hashable]) -> RLearner:
        return fit_r_learner(self.study, self._pseudo_outcomes[rows], self.allowed(without), self.posterior.work)

    @cached_property
    def everyone(self) -> AipwScores:
        """All units, or on a large table the first of them, which are a random part."""
        study, models = self.study, cast(Sequence[CrossFitted], self.posterior.nuisances)
        units = np.arange(min(len(study), MOST_SCORED, MOST_SCORED_CELLS // study.x.shape[1]))
        propensity, residual, effect = (
            np.mean([getattr(model, name)[units] for model in models], axis=0)
            for name in ("propensity", "residual", "effect")
        )
        step, inverse_weight = models[0].step, models[0].inverse_weight(units, propensity)
        treatment_residual = (models[0].w[units] - propensity) / step
        place = self.bootstrap.fold[units], self.bootstrap.cell[units], study.weight[units]
        return AipwScores(units, *place, treatment_residual, inverse_weight, residual, effect * step)

    @cached_property
    def under_one_effect(self) -> tuple[Floats, Floats]:
        """For `everyone`: treatment residuals, and residuals under one effect for all, both over the unit's noise."""
        everyone, study = self.everyone, self.study
        moved = everyone.residual + everyone.treatment_residual * everyone.effect
        x, level = study.x[everyone.units], study.y[everyone.units] - moved
        noise = noise_scale(x, level, everyone.residual, everyone.fold, self.posterior.work)
        treatment_residual, moved = everyone.treatment_residual / noise, moved / noise
        return treatment_residual, moved - treatment_residual * (treatment_residual @ moved) / (
            treatment_residual @ treatment_residual
        )

    def scores(self, first_fold: int) -> AipwScores:
        return self.everyone.take(np.flatnonzero(self.everyone.fold >= first_fold))

    def forecasts(self, without: Collection[Hashable] = ()) -> tuple[AipwScores, Floats]:
        """Units past the first fold, and the effect that the folds before its own expect of each."""
        scores = self.scores(1)
        expected, rows = np.zeros(len(scores.units)), self.study.rows[scores.units]
        for fold in np.unique(scores.fold).tolist():
            expected[scores.fold == fold] = self.ranker(fold, without)(self.study.table, rows[scores.fold == fold])
        return scores, expected


_kept: WeakKeyDictionary[Averages, SequentialCrossFit] = WeakKeyDictionary()


def sequential_cross_fit(averages: Averages) -> SequentialCrossFit:
    """Kept as long as the fit, so that a change of cost or budget learns nothing anew."""
    if averages not in _kept:
        _kept[averages] = SequentialCrossFit(averages.posterior)
    return _kept[averages]


def _require_suitable(posterior: Posterior) -> None:
    study, start = posterior.study, "Finding who benefits"
    design_for(study.roles).require("who benefits")
    if posterior.method.adjustment == "none":
        chosen = "the sampler as published" if posterior.method.as_published else "a run with no adjustment"
        raise InputError(f"{start} needs held-out models, which {chosen} does not use. Run again with an adjustment.")
    if not any(one.name in study.roles.covariates for one in study.encoder.covariates):
        raise InputError(f"{start} needs covariates that vary, and this run has none. Choose some and run again.")
    arms = study.arms.members(study.w).values()
    if len(study) < LEAST_UNITS or any(arm.sum() < LEAST_IN_ARM for arm in arms):
        raise InputError(
            f"{start} needs {LEAST_UNITS} units, with {LEAST_IN_ARM} in each arm of '{study.arms.column}', so that "
            "some can be held out. Compare groups that you name instead."
        )
    if study.cluster.max() + 1 < LEAST_CLUSTERS or any(cells_in(posterior.bootstrap, arm) < FOLDS for arm in arms):
        raise InputError(
            f"{start} needs {LEAST_CLUSTERS} clusters of '{study.roles.clustered_by}', with {FOLDS} in each arm, so "
            "that some can be held out. Compare groups that you name instead."
        )


@dataclass(frozen=True)
class ClusterSum:
    """A sum over units, with a standard error by cluster."""

    mean: float
    parts: Floats  # (cells,), what each cell adds to the error
    freedom: float

    @classmethod
    def of(cls, mean: float, errors: Floats, reach: Floats, cell: Ints, bootstrap: Bootstrap) -> "ClusterSum":
        """`errors` is each unit's part in the error. `reach`, its likely size, gives Satterthwaite's freedom."""
        parts, mass = (np.bincount(cell, part, len(bootstrap.weights)).astype(float) for part in (errors, reach**2))
        mass = mass / (mass.sum() or 1)
        cells = max(1 / (mass @ mass or 1), 3)
        return cls(float(mean), parts * np.sqrt(cells / (cells - 1)), float(cells - 1))

    @property
    def se(self) -> float:
        return float(np.linalg.norm(self.parts))

    @property
    def p_value(self) -> float:
        """One-sided: how often chance alone gives a sum this far above zero."""
        return float(stdtr(self.freedom, -self.mean / self.se)) if self.se else 1.0

    def ends(self, level: float, among: int = 1) -> tuple[float, float]:
        """An interval that holds at `level` together with `among` − 1 others."""
        reach = self.se * float(stdtrit(self.freedom, 1 - tail(level) / among))
        return self.mean - reach, self.mean + reach

    def estimate(self, bootstrap: Bootstrap, level: float) -> Estimate:
        """With draws under the fit's shared weights, so that it can be added to the fit's other answers."""
        noise = bootstrap.deviations(self.parts) * student(bootstrap, self.freedom)
        return Estimate.of(self.mean, self.mean + noise - noise.mean(), level)
