"""Expected effects for units that were not in the study."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.data.building import require_table
from ice_core.data.lone_levels import without_counterpart
from ice_core.effects.averages import Averages
from ice_core.effects.units import expected_effects
from ice_core.sampler.nuisances import NewUnits, Predictions, Predictor, pooled

FILLS = 8
MOST_REFERENCE_ROWS = 50_000


_refitted: WeakKeyDictionary[Averages, Predictor | None] = WeakKeyDictionary()


def _predictor_of(averages: Averages, work: Work) -> Predictor:
    """The fit's own models or, for a reopened study, the same ones fitted again."""
    averages.design.require("new units")
    posterior, study = averages.posterior, averages.study
    if posterior.predictor is None and averages not in _refitted:
        imputations = [one.x for one in posterior.nuisances][: None if study.blank.any() else 1]
        work = replace(work, seed=posterior.method.seed)
        _refitted[averages] = averages.design.fit(
            study, posterior.method, imputations, posterior.bootstrap, work
        ).predictor
    predictor = posterior.predictor or _refitted[averages]
    assert predictor is not None
    return predictor


def predict(averages: Averages, table: pd.DataFrame, level: float, work: Work | None = None) -> pd.DataFrame:
    require_table(table)
    posterior, study = averages.posterior, averages.study
    predictor = _predictor_of(averages, work or posterior.work)
    # New units need not belong to a stratum of the study.
    absent = [
        name for name in (study.roles.strata, *study.roles.exact) if name not in (None, *study.roles.covariates, *table)
    ]
    filled = table.copy(deep=False)
    for name in absent:
        filled[name] = np.nan
    x = study.encoder.encode(filled)
    unmatched = np.maximum(study.encoder.unknown_level(filled), without_counterpart(study, filled))
    novelty, blank, w = (
        _novelty(study.x, np.nan_to_num(x), unmatched),
        np.isnan(x),
        averages.design.amounts(table, study),
    )

    def one(turn: int) -> Predictions:
        lent = study.x[posterior.work.rng("new blanks", turn).integers(len(study), size=len(x))] if blank.any() else x
        return predictor(NewUnits(np.where(blank, lent, x), novelty, w), posterior.work)

    predictions = pooled([one(turn) for turn in range(FILLS if blank.any() else 1)])
    answers = expected_effects(predictions, posterior.missing.kind, level)
    return pd.DataFrame(answers | {"supported": predictions.extrapolation == 0}, index=table.index)


def _novelty(known: Floats, x: Floats, unmatched: Floats) -> Floats:
    """From 0 to 1: how far past every unit of the study each new one lies, in a covariate or in their combination."""
    low, high = known.min(0), known.max(0)
    outside = (np.maximum(low - x, x - high) / np.maximum(high - low, 1e-9)).max(1, initial=0)
    sample = known[:MOST_REFERENCE_ROWS].astype(float)
    root = np.linalg.cholesky(np.linalg.inv(sample.T @ sample / len(sample) + 0.02 * np.eye(x.shape[1]))).astype(
        np.float32
    )
    farthest = max(float(np.linalg.norm(known @ root, axis=1).max()), 1e-9)
    beyond = np.maximum(outside - 0.1, np.linalg.norm(x @ root, axis=1) / farthest - 1.1)
    return np.maximum(np.clip(4 * beyond, 0, 1), unmatched)
