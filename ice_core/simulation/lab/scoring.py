"""The slides' four metrics for one fit, for individual effects and for the average effect."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ice_core import estimation
from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.fit import Fit
from ice_core.simulation.lab.grid import Run, Spec

TARGETS = ("ice", "ate")  # Individual causal effects, and their average.
METRICS = ("bias", "loss", "power", "calibration")
SCORES = tuple(f"{target}_{metric}" for target in TARGETS for metric in METRICS)
KEY = (*Spec._fields, "replication")
COLUMNS = (*KEY, *SCORES, "refusal")
_EVEN_SCORES = ndtri((np.arange(400) + 0.5) / 400)

Row = dict[str, Any]


def key_of(run: Run) -> tuple[Any, ...]:
    return *run.spec, run.replication


def measure(run: Run, work: Work | None = None) -> Row:
    """One row of results. A fit that the core refuses has its reason in place of scores."""
    row, study = dict(zip(KEY, key_of(run), strict=True)), run.data()
    try:
        fit = estimation.run(study.table, study.roles, run.method(), work or Work(threads=1))
        return row | score(fit, pd.Series(study.effect)) | {"refusal": ""}
    except InputError as error:
        return row | dict.fromkeys(SCORES, np.nan) | {"refusal": " ".join(str(error).split())}


def score(fit: Fit, true_effects: pd.Series) -> dict[str, float]:
    units, average = fit.units(), fit.average()
    truth = true_effects.loc[units.index].to_numpy()
    ends = (units[name].to_numpy() for name in ("effect", "effect_low", "effect_high"))
    individual = _metrics(truth, _unit_variances(fit), *ends)
    overall = _metrics(truth.mean(), average.sd**2, average.mean, average.low, average.high)
    return dict(zip(SCORES, (*individual, *overall), strict=True))


def _unit_variances(fit: Fit) -> Floats:
    """Of each unit's posterior as a fit keeps it, which is by quantiles and not by draws. In the table's order."""
    missing = fit.posterior.missing.take(fit.study.table_order)
    return missing.effects(_EVEN_SCORES[:, None] * np.ones(len(missing.observed))).var(0)


def _metrics(truth: Any, variance: Any, mean: Any, low: Any, high: Any) -> list[float]:
    """In the order of METRICS, from numbers or from arrays with one entry a unit."""
    bias = mean - truth
    each = (bias, np.sqrt(variance + bias**2), (low > 0) | (high < 0), (low <= truth) & (truth <= high))
    return [float(np.mean(values)) for values in each]


def as_table(rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=COLUMNS)
