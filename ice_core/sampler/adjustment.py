"""The outcome and assignment models of a study in which each unit is seen once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from ice_core.base.arrays import Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.models.bootstrap import Bootstrap, make_bootstrap
from ice_core.models.learning import learn, straight_lines
from ice_core.models.outcome import EFFECT, LEVEL, OutcomeModel, fit_outcome
from ice_core.models.propensity import MeanDose, Propensity, fit_mean_dose, fit_propensity
from ice_core.models.sample import Sample, standardised
from ice_core.sampler.predictions import Predictions

# A unit lacks support where the other arm is this many times rarer among units like it than in the study.
RARITY = 20
EXTRAPOLATION = 0.5  # Noise SDs of doubt added where the other arm is absent altogether.


@dataclass(frozen=True)
class Adjustment:
    """Treatment is on the models' scale here: 0 and 1, or a dose with mean and SD of a half."""

    x: Floats  # (n, p)
    w: Floats  # (n,)
    step: float | None  # One unit of a dose on that scale.
    outcome: OutcomeModel
    assignment: Propensity | MeanDose
    propensity: Floats  # (n,), each unit's expected treatment
    residual: Floats  # (n,), held out
    effect: Floats  # (n,), held out
    noise_scale: Floats  # (2, n)

    def take(self, units: Ints) -> "Adjustment":
        rows = {name: getattr(self, name)[units] for name in ("x", "w", "propensity", "residual", "effect")}
        return replace(self, noise_scale=self.noise_scale[:, units], **rows)

    def predictions(self, work: Work) -> Predictions:
        return self._predict(self.x, self.propensity, self.w, 0.0, work)

    def predict(self, x: Floats, novelty: Floats, work: Work) -> Predictions:
        """For new units. `novelty`, from 0 to 1, says how far outside the study each lies."""
        propensity = self.assignment(x)
        return self._predict(x, propensity, propensity, novelty, work)

    def _scarcity(self, chance: Floats) -> Floats | float:
        """Twice what an arm's rarity among like units would add to the variance of a mean, in noise variances."""
        if self.step is not None:
            return 0.0
        return np.minimum(2 * (1 / np.maximum(chance * (1 - chance), 1e-9) - 4) / len(self.w), EXTRAPOLATION**2)

    def _predict(self, x: Floats, propensity: Floats, w: Floats, novelty: Floats | float, work: Work) -> Predictions:
        mean, variance = self.outcome.moments(x, propensity, work)
        if self.step is None:
            extrapolation, offset = lack_of_support(propensity, self.w.mean()), np.stack([-propensity, 1 - propensity])
        else:
            extrapolation, offset = np.zeros(len(x)), np.stack([w - propensity - self.step, w - propensity])
        extrapolation = np.maximum(extrapolation, novelty)
        # A model's own doubt assumes that its shape holds where it has little or no data.
        unseen = np.maximum((EXTRAPOLATION * extrapolation) ** 2, self._scarcity(propensity))
        effect_variance = variance[EFFECT] + unseen * self.residual.var()
        outcomes = mean[LEVEL] + offset * mean[EFFECT]
        return Predictions(
            outcomes,
            variance[LEVEL] + offset**2 * effect_variance,
            effect_variance * (self.step or 1) ** 2,
            extrapolation,
        )


def lack_of_support(chance: Floats, treated_share: float, rarity: float = RARITY) -> Floats:
    return np.clip(1 - rarity * np.minimum(chance / treated_share, (1 - chance) / (1 - treated_share)), 0, 1)


def within_support(study: Study, work: Work) -> Study:
    """Without the units that lack comparable ones. Trimming changes who is comparable, so it is done a few times."""
    for _, stage in work.split(range(6)):
        sample = Sample(
            study.x, study.w, study.y, np.ones(len(study)), make_bootstrap(study.cluster, study.w, 1, work).fold
        )
        chance = fit_propensity(sample, study.cluster, stage, learned=study.x.shape[1] > 0)[1]
        if not lack_of_support(chance, study.w.mean()).any():
            break
        # With a margin, or the refit would find as many again just past the new edge.
        study = study.keep(
            lack_of_support(chance, study.w.mean(), RARITY / 2) == 0, "no comparable units in the other arm"
        )
    return study


def adjust(
    study: Study, imputations: Sequence[Floats], bootstrap: Bootstrap, work: Work, *, learned: bool
) -> list[Adjustment]:
    """One adjustment for each completion of blank covariates. The outcome's shape is learned on the first."""
    step = 0.5 / float(study.w.std()) if study.arms.amount else None
    w = study.w if step is None else 0.5 + standardised(study.w) / 2
    sample = Sample(imputations[0], w, standardised(study.y), np.ones(len(w)), bootstrap.fold)
    flexible = learned = learned and study.x.shape[1] > 0
    learning = 0.65 if len(imputations) == 1 else 0.35
    candidates = (learn if learned else straight_lines)(sample, work.stage(0, learning, "Learning the outcome's shape"))
    fitting, found = work.stage(learning, 1, "Weighing the models"), []
    for turn, (x, stage) in enumerate(fitting.split(imputations)):
        completed, early = replace(sample, x=x), stage.stage(0, 0.3)
        assignment, propensity = (
            fit_mean_dose(completed, early, learned=flexible)
            if step
            else fit_propensity(completed, study.cluster, early, learned=flexible)
        )
        flexible = bool(assignment.scorers)
        if study.stratum is not None:
            propensity = _within_strata(propensity, w, study.stratum, chances=step is None)
        own = candidates.for_imputation(x, turn) if len(imputations) > 1 else candidates
        outcome, residual, effect = fit_outcome(own, study.y, propensity, bootstrap, stage.stage(0.3, 1))
        found.append(Adjustment(x, w, step, outcome, assignment, propensity, residual, effect, candidates.noise_scale))
    return found


def _within_strata(propensity: Floats, w: Floats, stratum: Ints, *, chances: bool) -> Floats:
    """Move each stratum's expected treatment to its actual mean."""
    size = np.bincount(stratum)
    actual = (np.bincount(stratum, w) / size)[stratum]
    scale = logit(np.clip(propensity, 1e-9, 1 - 1e-9)) if chances else propensity
    within = scale - (np.bincount(stratum, scale) / size)[stratum]
    return expit(logit(actual) + within) if chances else actual + within
