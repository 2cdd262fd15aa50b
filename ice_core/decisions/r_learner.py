"""Nie and Wager's R-learner, on one part of a study. No outcome outside that part, nor a model of one, is used."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats, Ints
from ice_core.base.work import Work
from ice_core.data.encoding import Encoder
from ice_core.data.study import Study
from ice_core.designs import design_for
from ice_core.designs.cross_fitted import CrossFittedDesign
from ice_core.models.cross_fit import Fitted, Folds
from ice_core.models.linear import linear_member
from ice_core.models.noise import reweight_for_noise
from ice_core.models.propensity import MeanDose
from ice_core.models.sample import FOLDS, Sample, standardised
from ice_core.models.terms import quick_fit

LEAST_CLUSTERS_TO_FOLD = 3 * FOLDS
LEAST_RESIDUAL = 1e-3  # SDs. Keeps a ratio finite where treatment was certain; such a unit has next to no weight.


@dataclass(frozen=True)
class PseudoOutcomes:
    """For some units, a noisy estimate of each one's effect, and its precision."""

    units: Ints
    value: Floats  # In the outcome's units, per unit of treatment.
    precision: Floats
    fold: Ints


@dataclass(frozen=True)
class RLearner:
    """Expected effects from the covariates that a ranking may use."""

    encoder: Encoder
    doubled: MeanDose  # The sum of a straight and a flexible fit.
    scale: float

    def __call__(self, table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Floats:
        return self.scale * self.doubled(matrix(self.encoder, table, rows)) / 2


def matrix(encoder: Encoder, table: pd.DataFrame, rows: Ints | slice) -> Floats:
    """A blank counts as the mean. The fit's own imputations will not do, since they drew on every outcome."""
    return np.nan_to_num(encoder.encode(table, rows), copy=False)


def fit_pseudo_outcomes(study: Study, units: Ints, work: Work) -> PseudoOutcomes:
    cluster, w, y = pd.factorize(study.cluster[units])[0], study.w[units], study.y[units]
    fold = (cluster if cluster.max() >= LEAST_CLUSTERS_TO_FOLD else np.arange(len(units))) % FOLDS
    x, design = matrix(study.encoder, study.table, study.rows[units]), cast(CrossFittedDesign, design_for(study.roles))
    step = design.scaled(w)[1]
    sample = Sample(x, w / step, standardised(y), np.ones(len(units)), fold)
    propensity = design.fit_treatment(sample, cluster, work, learned=True)[1]
    untreated, slope = _two_fits(sample, "level", work)[2]
    treatment_residual = sample.w - propensity
    treatment_residual = np.copysign(
        np.maximum(np.abs(treatment_residual), LEAST_RESIDUAL * (treatment_residual.std() or 1)), treatment_residual
    )
    level = untreated + propensity * slope
    noise = noise_scale(x, level, sample.y - level - treatment_residual * slope, fold, work)
    precision, value = (
        (treatment_residual / noise) ** 2 * study.weight[units],
        (sample.y - level) / treatment_residual * y.std() / step,
    )
    return PseudoOutcomes(units, value, precision / precision.mean(), fold)


def noise_scale(x: Floats, level: Floats, residual: Floats, fold: Ints, work: Work) -> Floats:
    """Each unit's relative noise SD. Unlike the fit's own it ignores the arm, so weights by it keep arms comparable."""
    spread = (level + residual).std() or 1
    sample = Sample(x, np.zeros(len(x)), (level + residual) / spread, np.ones(len(x)), fold)
    scale = reweight_for_noise(sample, level / spread, work)[1][0]
    # The quietest get no extra weight: they are often at the outcome's floor or ceiling, where no effect can show.
    return np.maximum(scale, np.median(scale))


def fit_r_learner(study: Study, pseudo_outcomes: PseudoOutcomes, encoder: Encoder, work: Work) -> RLearner:
    scale = float(np.sqrt(np.average(pseudo_outcomes.value**2, weights=pseudo_outcomes.precision))) or 1.0
    x = matrix(encoder, study.table, study.rows[pseudo_outcomes.units])
    sample = Sample(
        x, np.zeros(len(x)), pseudo_outcomes.value / scale, np.sqrt(pseudo_outcomes.precision), pseudo_outcomes.fold
    )
    flexible, straight, _ = _two_fits(sample, "ranking", work)
    return RLearner(encoder, MeanDose(flexible, straight), scale)


def _two_fits(sample: Sample, name: str, work: Work) -> tuple[list[Fitted], list[Fitted], Floats]:
    """A flexible fit, a straight one, and the mean of their held-out lines. Each covers the other's weak side."""
    flexible, lines = quick_fit(sample, name, work)
    folds = Folds(sample)
    straight = folds.fit([linear_member(sample)], work)
    return flexible, straight, (lines + folds.held_out(straight, work.check)) / 2
