"""The outcome and propensity models of a study, and what they say about each unit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ice_core.arrays import Floats
from ice_core.data.study import Study
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.learning import learn, straight_lines
from ice_core.models.outcome import EFFECT, LEVEL, HeldOut, OutcomeModel, fit_outcome
from ice_core.models.propensity import Propensity, fit_propensity
from ice_core.models.sample import Sample
from ice_core.work import Work

# A unit lacks support where the other arm is this many times rarer among units like it than in the study.
RARITY = 20
EXTRAPOLATION = 0.5  # Noise SDs of doubt added where the other arm is absent altogether.


@dataclass(frozen=True)
class Predictions:
    """Each unit's expected outcomes, under control and under treatment."""

    mean: Floats  # (2, n)
    variance: Floats  # (2, n)
    effect_variance: Floats  # (n,)
    isolation: Floats  # (n,), from 0 where both arms have units like this one to 1 where one has none

    @property
    def effect(self) -> Floats:
        return self.mean[1] - self.mean[0]


@dataclass(frozen=True)
class Adjustment:
    x: Floats  # (n, p)
    outcome: OutcomeModel
    propensity: Propensity
    log_odds: Floats  # (n,)
    held_out: HeldOut
    noise_scale: Floats  # (2, n)
    treated_share: float

    def predict(self, x: Floats, log_odds: Floats, work: Work) -> Predictions:
        chance = expit(log_odds)
        mean, variance = self.outcome.moments(x, chance, work)
        rarest = np.minimum(chance / self.treated_share, (1 - chance) / (1 - self.treated_share))
        isolation = np.clip(1 - rarest * RARITY, 0, 1)
        # A model's own doubt assumes that its shape holds where it has no data.
        effect_variance = variance[EFFECT] + (EXTRAPOLATION * isolation) ** 2 * self.held_out.residual.var()
        lever = np.stack([-chance, 1 - chance])
        outcomes = mean[LEVEL] + lever * mean[EFFECT]
        return Predictions(outcomes, variance[LEVEL] + lever**2 * effect_variance, effect_variance, isolation)


def adjust(study: Study, bootstrap: Bootstrap, work: Work, *, learned: bool) -> Adjustment:
    y = ((study.y - study.y.mean()) / study.y.std()).astype(np.float32).astype(float)
    sample = Sample(study.x, study.w, y, np.ones(len(y)), bootstrap.fold)
    learned = learned and study.x.shape[1] > 0
    propensity, log_odds = fit_propensity(sample, work.stage(0, 0.1, "Modelling who is treated"), learned=learned)
    candidates = (learn if learned else straight_lines)(sample, work.stage(0.1, 0.75, "Learning the outcome's shape"))
    fitting = work.stage(0.75, 1, "Weighing the models")
    outcome, held_out = fit_outcome(candidates, study.y, expit(log_odds), bootstrap, fitting)
    return Adjustment(study.x, outcome, propensity, log_odds, held_out, candidates.noise_scale, float(study.w.mean()))
