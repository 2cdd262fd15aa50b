"""Several arms and outcomes in one table, allowing for the number of comparisons."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.data.arms import MOST_ARMS
from ice_core.data.columns import categories, column
from ice_core.data.study import Study
from ice_core.estimation import run
from ice_core.fit import Fit
from ice_core.settings import Roles, names

MOST_COMPARISONS = 60
Row = dict[str, object]


def compare(
    fit: Fit, outcomes: Sequence[Hashable] = (), work: Work | None = None, known: dict[Roles, Row] | None = None
) -> pd.DataFrame:
    """Each arm of the fit's treatment against its control, on its outcome and these others, with the same settings.

    `known` gathers this fit's rows, so that a later call fits only what is new.
    """
    table, roles, method = fit.study.table, fit.study.roles, replace(fit.method, priors=())
    arms = [roles.treated]
    levels = categories(column(table, roles.treatment))[1]
    if fit.design.offers("other arms") and 2 < len(levels) <= MOST_ARMS:
        control = column(table, roles.treatment).iloc[fit.study.rows[fit.study.w == 0]]
        roles = replace(roles, control=tuple(categories(control)[1]))
        arms = [(level,) for level in levels if level not in roles.control]
    cases = [(name, arm) for name in dict.fromkeys([roles.outcome, *names(outcomes)]) for arm in arms]
    if len(cases) > MOST_COMPARISONS:
        raise InputError(
            f"That is {len(cases)} comparisons, and the limit is {MOST_COMPARISONS}. Choose fewer outcomes."
        )
    known, wanted = (
        {} if known is None else known,
        [replace(roles.with_outcome(name), treated=arm) for name, arm in cases],
    )
    for one, stage in (work or fit.posterior.work).split([one for one in wanted if one not in known]):
        # Another arm has its own overlap, and so its own estimand.
        same_arms = len(arms) == 1 or np.array_equal(fit.design.received(table, one).w[fit.study.rows], fit.study.w)
        same = (one, method) == (fit.study.roles, fit.method)
        known[one] = _row(fit if same else run(table, one, method, stage, fit.estimand if same_arms else None))
    return _allow_for_many(pd.DataFrame([known[one] for one in wanted]))


def _row(fit: Fit) -> Row:
    study, effect = fit.study, fit.headline()
    base = study.donors[0]
    regression, error = regression_estimate(study, None if fit.first_stage is None else fit.first_stage.study.y)
    return {
        "outcome": study.roles.outcome,
        "arm": study.arms.treated,
        "estimand": fit.estimand.label,
        "outcome_type": fit.outcome_type,
        "units": len(study),
        "smaller_arm": min(map(len, study.donors)),
        "control_mean": np.average(study.y[base], weights=fit.averages.relevance[base]),
        "effect": effect.mean,
        "low": effect.low,
        "high": effect.high,
        "regression": regression,
        "regression_se": error,
    }


def _allow_for_many(rows: pd.DataFrame) -> pd.DataFrame:
    """Bonferroni intervals, which hold all at once, and Holm's p-values."""
    usual, count = ndtri(0.975), len(rows)
    widen = ndtri(1 - 0.025 / count) / usual
    near_end = np.where(rows.effect > 0, rows.effect - rows.low, rows.high - rows.effect)
    p = pd.Series(2 * ndtr(-usual * rows.effect.abs() / near_end)).sort_values()
    return rows.assign(
        joint_low=rows.effect - widen * (rows.effect - rows.low),
        joint_high=rows.effect + widen * (rows.high - rows.effect),
        p_adjusted=(p * np.arange(count, 0, -1)).cummax().clip(upper=1),
    )


def regression_estimate(study: Study, uptake: Floats | None = None) -> tuple[float, float]:
    """Weighted least squares with fixed effects for strata or panel units, and a cluster-robust standard error.

    With the `uptake` that an instrument moves, it is two-stage least squares.
    """
    roles, root = study.roles, np.sqrt(study.weight)
    absorbed = study.groups(roles.strata, roles.unit)
    periods = study.groups(roles.time)
    data = np.column_stack(
        [
            study.y,
            study.w / roles.step if uptake is None else uptake,
            study.w,
            study.x,
            periods[:, None] == np.arange(1, periods.max() + 1),
        ]
    )
    for values in data.T:
        values -= (np.bincount(absorbed, study.weight * values) / np.bincount(absorbed, study.weight))[absorbed]
    both, others = data[:, :3] * root[:, None], data[:, 3:] * root[:, None]
    slopes, _, rank, _ = np.linalg.lstsq(others, both, rcond=1e-6)
    y, received, w = (both - others @ slopes).T
    if w @ w <= 1e-10 * (both[:, 2] @ both[:, 2]):  # The covariates leave none of the treatment to regress on.
        return np.nan, np.nan
    slope = w @ y / (w @ received)
    scores = np.bincount(study.cluster, w * (y - slope * received))
    used = rank + 2 + study.groups(roles.strata).max()  # Effects that are nested in the clusters cost no freedom.
    small_sample = len(scores) / (len(scores) - 1) * (len(y) - 1) / max(len(y) - used, 1)
    return float(slope), float(np.sqrt(small_sample * (scores @ scores)) / abs(w @ received))
