"""The checks that run the analysis again: placebos, and other methods."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from ice_core.base.arrays import Bools, Ints
from ice_core.base.errors import InputError
from ice_core.base.work import Work, one_blas_thread
from ice_core.data.study import Study
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Estimate, Finding
from ice_core.estimation import run
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES, procedure_of
from ice_core.settings import BOTH_SCORES, LEAST_REPEATS, Adjustment, Matching

THIS, RAW = "This analysis", f"{PROCEDURES['none'].title}, unadjusted"
SHUFFLES = 20
MOST_SHUFFLED_UNITS = 4000
MOST_COMPARED_UNITS = 50_000


@dataclass(frozen=True)
class Refits:
    finding: Finding
    estimates: dict[str, Estimate]
    skipped: dict[str, str]  # name -> the refusal


def _some_clusters(study: Study, units: int) -> Bools:
    """A random part of about this size, or of 30 whole clusters if that is more."""
    return study.cluster <= max(np.quantile(study.cluster, units / len(study)), 30)


@one_blas_thread()
def shuffled_treatment(fit: Fit, work: Work | None = None) -> Refits:
    """The average effect of made-up assignments, of which about one in twenty should look clear."""
    study, work = fit.study, work or fit.posterior.work
    if len(study) > MOST_SHUFFLED_UNITS:
        study = study.take(_some_clusters(study, MOST_SHUFFLED_UNITS))
    estimates, skipped = {}, {}
    for number, stage in work.split(range(1, SHUFFLES + 1)):
        method = replace(fit.method, priors=(), draws=200, seed=fit.method.seed + number)
        if method.adjustment != "none":  # No shuffle's own figure is a finding, so the least repeats will do.
            method = replace(method, repeats=LEAST_REPEATS)
        try:
            fake = fit.design.shuffled(study, method, work.rng("shuffle", number))
        except InputError as error:
            skipped[f"Shuffle {number}"] = str(error)
            continue
        averages = Averages.sampled(fake, method, replace(stage, seed=method.seed))
        estimates[f"Shuffle {number}"] = Estimate.of(*averages.draws(fit.estimand.units(fake)), 0.95)
    clear = sum(abs(estimate.sign) for estimate in estimates.values())
    too_many = clear > 0 and bdtrc(clear - 1, len(estimates), 0.05) < 0.02
    return Refits(
        LOOK_CLOSER if too_many else FINE if len(estimates) > SHUFFLES / 2 else CANNOT_JUDGE, estimates, skipped
    )


def placebo_outcome(fit: Fit, name: Hashable, work: Work | None = None) -> Fit:
    """The same analysis of an outcome that the treatment cannot have changed. It is no covariate of its own run."""
    roles, method = fit.study.roles, fit.method
    covariates, exact = (tuple(one for one in some if one != name) for some in (roles.covariates, roles.exact))
    matchings = tuple(
        replace(m, covariates=m.covariates and tuple(c for c in m.covariates if c != name)) for m in method.matching
    )
    method = replace(method, matching=matchings, priors=())
    return run(
        fit.study.table,
        replace(roles.with_outcome(name), covariates=covariates, exact=exact),
        method,
        work or fit.posterior.work,
        fit.estimand,
    )


@dataclass(frozen=True)
class Robustness(Refits):
    units: dict[str, pd.DataFrame]  # Each run's own and expected effects, for `agreement`.
    sampled: int | None  # The rows that all runs used, if those were a random part of a large study.

    @property
    def rivals(self) -> list[Estimate]:
        """Without the raw difference, which is meant to differ where there is confounding."""
        return [one for name, one in self.estimates.items() if name not in (THIS, RAW)]


def robustness(fit: Fit, work: Work | None = None) -> Robustness:
    """The headline under other adjustments, and under each procedure's own, unadjusted answer."""
    variants: dict[str, tuple[Adjustment, Matching]] = {
        "Learned adjustment": ("learned", Matching(BOTH_SCORES)),
        "Linear adjustment": ("linear", Matching(BOTH_SCORES)),
    }
    variants |= {f"{procedure.title}, unadjusted": ("none", Matching(name)) for name, procedure in PROCEDURES.items()}
    variants |= {
        f"Predictive mean, pools of {pool}, unadjusted": ("none", Matching(pool=pool)) for pool in (5, "3%", "30%")
    }
    study, rows, mine = fit.study, np.arange(len(fit.study.table)), fit.method
    if len(study) > MOST_COMPARED_UNITS:
        rows, mine = np.sort(study.rows[_some_clusters(study, MOST_COMPARED_UNITS)]), replace(mine, priors=())
    methods = {THIS: mine} | {
        name: replace(
            mine,
            matching=(matching,),
            adjustment=adjustment,
            as_published=False,
            repeats=mine.repeats if adjustment != "none" else None,
        )
        for name, (adjustment, matching) in variants.items()
    }
    table, sampled = study.table.iloc[rows], len(rows) < len(study.table)
    found, fits = Robustness(FINE, {}, {}, {}, len(rows) if sampled else None), {} if sampled else {mine: fit}
    for name, stage in (work or fit.posterior.work).split(list(methods)):
        method = methods[name]
        if name != THIS and len(rows) > (most := procedure_of(method.matching[0]).most_quick_units):
            found.skipped[name] = f"It is tried on up to {most:,} rows."
            continue
        try:
            other = fits.get(method) or run(table, study.roles, method, stage, fit.estimand)
        except InputError as error:
            if name == THIS:
                raise
            found.skipped[name] = str(error)
            continue
        fits.setdefault(mine, other)
        found.estimates[name], found.units[name] = other.headline(), comparable_units(other, rows)
    own = found.estimates[THIS]
    apart = any(not own.low <= one.mean <= own.high for one in found.rivals)
    return replace(found, finding=LOOK_CLOSER if apart else FINE if found.rivals else CANNOT_JUDGE)


def comparable_units(fit: Fit, positions: Ints | None = None) -> pd.DataFrame:
    """Own and expected effects by row position, thinned on a large table. A part of one gives its `positions`."""
    rows = fit.study.rows[fit.study.table_order]
    kept = rows % max(len(fit.study.table) // MOST_COMPARED_UNITS, 1) == 0
    return fit.units()[["effect", "expected"]].set_axis(rows if positions is None else positions[rows])[kept]


def agreement(first: pd.DataFrame, second: pd.DataFrame, kind: str) -> tuple[pd.DataFrame, float, float]:
    """Two runs' effects side by side, their correlation, and the share of units on which their signs agree."""
    both = pd.concat({"first": first[kind], "second": second[kind]}, axis=1, join="inner")
    if len(both) < 2:
        raise InputError("These two runs have no units in common.")
    varies = both.nunique().min() > 1
    return (
        both,
        both.corr().iloc[0, 1] if varies else np.nan,
        float((np.sign(both["first"]) == np.sign(both.second)).mean()),
    )
