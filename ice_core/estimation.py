"""`estimate`: from a table and the analyst's choices to a fit."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import pandas as pd

from ice_core.base.errors import StudyWarning
from ice_core.base.work import Progress, Work, one_blas_thread
from ice_core.data.suspicions import suspicions
from ice_core.designs import design_for
from ice_core.designs.design import Estimand
from ice_core.designs.two_arms import within_support
from ice_core.effects.averages import Averages
from ice_core.fit import Fit
from ice_core.matching.matcher import matchable
from ice_core.matching.usage import weighted_by_balance
from ice_core.settings import (
    Adjustment,
    Matching,
    Method,
    Roles,
    UnitPrior,
    checked_rho,
    default_matching,
    names,
    several,
)

Names = Hashable | Sequence[Hashable] | None


def estimate(
    table: pd.DataFrame,
    treatment: Hashable,
    outcome: Hashable,
    covariates: Names = (),
    *,
    treated: Names = None,
    control: Names = None,
    cluster: Hashable | None = None,
    strata: Hashable | None = None,
    weights: Hashable | None = None,
    dose: bool = False,
    step: float = 1.0,
    randomised: bool = False,
    instrument: Hashable | None = None,
    unit: Hashable | None = None,
    time: Hashable | None = None,
    exact: Names = (),
    outcome_type: str | None = None,
    matching: str | Matching | Sequence[str | Matching] | None = None,
    adjustment: Adjustment | None = None,
    as_published: bool = False,
    supported_only: bool = False,
    weigh_by_balance: bool = False,
    priors: Sequence[UnitPrior] = (),
    rho: float | None = None,
    draws: int | None = None,
    repeats: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    cancel: Callable[[], bool] | None = None,
) -> Fit:
    """Estimate the effect of `treatment` on `outcome` for every unit. docs/api.md describes each keyword.

    `progress(fraction, label)` hears how far the run is. Once `cancel()` returns True, `Cancelled` is raised.
    """
    columns = (names(covariates), names(treated), names(control), names(exact))
    roles = Roles(
        treatment,
        outcome,
        *columns,
        cluster,
        strata,
        weights,
        bool(dose),
        instrument,
        unit,
        time,
        outcome_type,
        step,
        bool(randomised),
    )
    matchings = tuple(Matching(one) if isinstance(one, str) else one for one in several(matching))
    matchings = default_matching(as_published) if matching is None else matchings
    adjustment = adjustment or ("none" if as_published else "learned")
    method = Method(
        matchings, adjustment, as_published, several(priors), draws, seed, supported_only, weigh_by_balance, repeats
    )
    rho = checked_rho(rho, method)
    fit = run(table, roles, method, Work(seed, threads, progress, cancel))
    for warning in [*(one.warning for one in suspicions(table, roles)), *fit.notes]:
        warnings.warn(warning, StudyWarning, stacklevel=2)
    return fit.with_rho(rho)


@one_blas_thread()
def run(table: pd.DataFrame, roles: Roles, method: Method, work: Work, estimand: Estimand | None = None) -> Fit:
    """A refit passes the `estimand` of the fit that it is to be compared with."""
    work = replace(work, seed=method.seed)
    work.stage(0, 0.03, "Checking the data")
    design = design_for(roles)
    study = matchable(design.study(table, roles, method, work.rng("order")), method.matching, work)
    if estimand is not None:
        study = replace(study, estimand=design.estimands.index(estimand))
    if method.supported_only:
        study = matchable(
            within_support(design, study, work.stage(0.01, 0.02, "Finding the comparable units")), method.matching, work
        )
    if method.weigh_by_balance:
        weighted = weighted_by_balance(study, method.matching, work.stage(0.02, 0.03, "Weighing the matching methods"))
        method = replace(method, matching=weighted, weigh_by_balance=False)
    studies = [(study, method)]
    if (second := design.first_stage(study)) is not None:
        studies.append((second, replace(method, priors=())))
    stages = work.stage(0.03, 1, "Fitting the models").split(studies)
    main, *first = (Averages.sampled(*one, stage) for one, stage in stages)
    return Fit(main, checked_rho(None, method), next(iter(first), None))
