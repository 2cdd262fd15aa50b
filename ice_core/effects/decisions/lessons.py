"""What one part of a study says about who gains. No outcome outside that part, nor a model of one, has a say."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.arrays import Floats, Ints
from ice_core.data.encoding import Encoder
from ice_core.data.study import Study
from ice_core.models.folds import Fitted, Folds
from ice_core.models.linear import linear_member
from ice_core.models.noise import calm
from ice_core.models.propensity import MeanDose, fit_mean_dose, fit_propensity
from ice_core.models.sample import FOLDS, Sample, standardised
from ice_core.models.terms import quick_fit
from ice_core.work import Work

LEAST_CLUSTERS_TO_FOLD = 3 * FOLDS
LEAST_SURPRISE = 1e-3  # SDs. Keeps a ratio finite where treatment was certain; such a unit has next to no weight.


@dataclass(frozen=True)
class Signals:
    """For some units, a noisy reading of each one's effect and its precision (Nie and Wager's R-learner)."""

    units: Ints
    reading: Floats  # In the outcome's units, per unit of treatment.
    precision: Floats
    fold: Ints


@dataclass(frozen=True)
class Ranker:
    """Expected effects from the covariates that a ranking may use."""

    encoder: Encoder
    doubled: MeanDose  # The sum of a straight and a flexible fit.
    scale: float

    def __call__(self, table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Floats:
        return self.scale * self.doubled(matrix(self.encoder, table, rows)) / 2


def matrix(encoder: Encoder, table: pd.DataFrame, rows: Ints | slice) -> Floats:
    """A blank counts as the mean. The fit's own imputations will not do, since they drew on every outcome."""
    return np.nan_to_num(encoder.encode(table, rows), copy=False)


def read_signals(study: Study, units: Ints, work: Work) -> Signals:
    cluster, w, y = pd.factorize(study.cluster[units])[0], study.w[units], study.y[units]
    fold = (cluster if cluster.max() >= LEAST_CLUSTERS_TO_FOLD else np.arange(len(units))) % FOLDS
    x, step = matrix(study.encoder, study.table, study.rows[units]), 2 * (w.std() or 1) if study.arms.amount else 1
    sample = Sample(x, w / step, standardised(y), np.ones(len(units)), fold)
    if study.arms.amount:
        centre = fit_mean_dose(sample, work, learned=True)[1]
    else:
        centre = fit_propensity(sample, cluster, work, learned=True)[1]
    untreated, slope = _two_fits(sample, "level", work)[2]
    surprise = sample.w - centre
    surprise = np.copysign(np.maximum(np.abs(surprise), LEAST_SURPRISE * (surprise.std() or 1)), surprise)
    level = untreated + centre * slope
    noise = noise_scale(x, level, sample.y - level - surprise * slope, fold, work)
    precision, reading = (surprise / noise) ** 2 * study.weight[units], (sample.y - level) / surprise * y.std() / step
    return Signals(units, reading, precision / precision.mean(), fold)


def noise_scale(x: Floats, level: Floats, residual: Floats, fold: Ints, work: Work) -> Floats:
    """Each unit's relative noise SD. Unlike the fit's own it ignores the arm, so weights by it keep arms comparable."""
    spread = (level + residual).std() or 1
    sample = Sample(x, np.zeros(len(x)), (level + residual) / spread, np.ones(len(x)), fold)
    scale = calm(sample, level / spread, work)[1][0]
    # The quietest get no extra say: they are often at the outcome's floor or ceiling, where no effect can show.
    return np.maximum(scale, np.median(scale))


def learn_ranker(study: Study, signals: Signals, encoder: Encoder, work: Work) -> Ranker:
    scale = float(np.sqrt(np.average(signals.reading**2, weights=signals.precision))) or 1.0
    x = matrix(encoder, study.table, study.rows[signals.units])
    sample = Sample(x, np.zeros(len(x)), signals.reading / scale, np.sqrt(signals.precision), signals.fold)
    flexible, straight, _ = _two_fits(sample, "ranking", work)
    return Ranker(encoder, MeanDose(flexible, straight), scale)


def _two_fits(sample: Sample, name: str, work: Work) -> tuple[list[Fitted], list[Fitted], Floats]:
    """A flexible fit, a straight one, and the mean of their held-out lines. Each covers the other's weak side."""
    flexible, lines = quick_fit(sample, name, work)
    folds = Folds(sample)
    straight = folds.fit([linear_member(sample)], work)
    return flexible, straight, (lines + folds.held_out(straight, work.check)) / 2
