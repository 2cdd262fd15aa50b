"""A panel's average effect by time since treatment. Earlier times are placebos, each left out of its own fit."""

from dataclasses import dataclass
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.designs.panel_models import TwoWayImputation
from ice_core.designs.panel_time import elapsed, event_time
from ice_core.effects.averages import Averages, Drawn
from ice_core.effects.estimates import Estimate
from ice_core.effects.trends import table_of
from ice_core.sampler.nuisances import target_weights
from ice_core.sampler.residual_noise import cells_in

MOST_LEADS, MOST_LAGS = 8, 16


@dataclass(frozen=True)
class Period:
    since: float
    rows: int
    drawn: Drawn
    per_drift: float = np.nan  # For a placebo: what a `steady_drift` would show in it.


def steady_drift(averages: Averages) -> Floats:
    """An outcome in which treated units pull away evenly; or where all are treated in the end, the early ones do."""
    study = averages.study
    since, time = event_time(study), elapsed(study)
    return time * (np.isfinite(since) if np.isinf(since).any() else since - time)


_placebos: WeakKeyDictionary[Averages, list[Period]] = WeakKeyDictionary()


def placebos(averages: Averages) -> list[Period]:
    """Kept as long as the fit, since each takes a refit, and the headline and a check both rest on them."""
    if averages not in _placebos:
        _placebos[averages] = _fit_placebos(averages)
    return _placebos[averages]


def _fit_placebos(averages: Averages) -> list[Period]:
    study, bootstrap, posterior = averages.study, averages.bootstrap, averages.posterior
    rule, since, drift, found = (
        cast(TwoWayImputation, posterior.nuisances[0]),
        event_time(study),
        steady_drift(averages),
        [],
    )
    for number, lead in enumerate(np.unique(since[np.isfinite(since) & (since < 0)])[::-1][:MOST_LEADS], 1):
        earlier = rule.two_way(study, (study.w == 0) & (since != lead))
        if (rows := (since == lead) & earlier.identified).any():
            gap, target = study.y - earlier.predicted, target_weights(study, rows)
            mean, noise = rule.mean_gap(
                study, bootstrap, earlier, gap, gap, rows, posterior.work.rng("placebo", number)
            )
            draws = mean + noise * (1 if cells_in(bootstrap, rows) > 2 else np.nan)
            found.append(
                Period(lead, int(rows.sum()), (mean, draws), float((target - earlier.influence(target)) @ drift))
            )
    return found[::-1]


def by_event_time(averages: Averages, level: float) -> pd.DataFrame:
    averages.design.require("event study")
    since = event_time(averages.study)
    lags = {lag: since == lag for lag in np.unique(since[since >= 0])[:MOST_LAGS]}
    found = placebos(averages) + [Period(lag, int(rows.sum()), averages.draws(rows)) for lag, rows in lags.items()]
    times = np.array([one.since for one in found])
    return table_of(
        [Estimate.of(*one.drawn, level) for one in found],
        period=times.astype(int) if (times == times.round()).all() else times,
        units=[one.rows for one in found],
    )
