"""Expected effects for units that were not in the study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.data.building import require_table
from ice_core.effects.averages import Averages
from ice_core.effects.units import expected_effects
from ice_core.sampler.nuisances import Predictions, Predictor, pooled
from ice_core.sampler.posterior import Posterior

FILLS = 8
MOST_REFERENCE_ROWS = 50_000


def predictors_of(averages: Averages, work: Work) -> Sequence[Predictor]:
    """The fit's own models or, for a reopened study, the same ones fitted again."""
    averages.design.require("new units")
    posterior, work = averages.posterior, replace(work, seed=averages.posterior.method.seed)
    if posterior.predictors:
        return posterior.predictors
    imputations = [one.x for one in posterior.nuisances]
    fitted = averages.design.fit(posterior.study, posterior.method, imputations, posterior.bootstrap, work)
    return [one.predictor for one in fitted if one.predictor]


def predict(posterior: Posterior, models: Sequence[Predictor], table: pd.DataFrame, level: float) -> pd.DataFrame:
    require_table(table)
    study = posterior.study
    # New units need not belong to a stratum of the study.
    absent = [
        name for name in (study.roles.strata, *study.roles.exact) if name not in (None, *study.roles.covariates, *table)
    ]
    filled = table.copy(deep=False)
    for name in absent:
        filled[name] = np.nan
    x = study.encoder.encode(filled)
    novelty, blank = _novelty(study.x, np.nan_to_num(x), study.encoder.unknown_level(filled)), np.isnan(x)

    def one(turn: int) -> Predictions:
        lent = study.x[posterior.work.rng("new blanks", turn).integers(len(study), size=len(x))] if blank.any() else x
        return models[turn % len(models)](np.where(blank, lent, x), novelty, posterior.work)

    predictions = pooled([one(turn) for turn in range(FILLS if blank.any() else len(models))])
    answers = expected_effects(predictions, posterior.missing.kind, level)
    return pd.DataFrame(answers | {"supported": predictions.extrapolation == 0}, index=table.index)


def _novelty(known: Floats, x: Floats, unknown_level: Floats) -> Floats:
    """From 0 to 1: how far past every unit of the study each new one lies, in a covariate or in their combination."""
    low, high = known.min(0), known.max(0)
    outside = (np.maximum(low - x, x - high) / np.maximum(high - low, 1e-9)).max(1, initial=0)
    sample = known[:MOST_REFERENCE_ROWS].astype(float)
    root = np.linalg.cholesky(np.linalg.inv(sample.T @ sample / len(sample) + 0.02 * np.eye(x.shape[1]))).astype(
        np.float32
    )
    farthest = max(float(np.linalg.norm(known @ root, axis=1).max()), 1e-9)
    beyond = np.maximum(outside - 0.1, np.linalg.norm(x @ root, axis=1) / farthest - 1.1)
    return np.maximum(np.clip(4 * beyond, 0, 1), unknown_level)
