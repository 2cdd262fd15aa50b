"""Which covariates the effect moves with: a ranking by evidence, and a straight-line summary."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.work import one_blas_thread
from ice_core.data.columns import categories, level_name, numbers
from ice_core.data.encoding import BlankIndicator, Covariate, Encoder
from ice_core.decisions.held_out import ClusterSum, HeldOut, held_out
from ice_core.decisions.heterogeneity import log_bayes_factor
from ice_core.effects.averages import Averages

LEAST_AT_LEVEL = 20
SOME_BAYES_FACTOR, CLEAR_BAYES_FACTOR = 2, 10
MOST_JOINT_TERMS, CELLS_PER_JOINT_TERM = 40, 6
MOST_INFLATION = 100  # Of a slope's variance by the other terms. Past it, they cannot be held fixed.

Term = tuple[Hashable, str, Floats]  # A column, the change in it that a slope refers to, and each unit's value.


@dataclass(frozen=True)
class Drivers:
    ranking: pd.DataFrame  # covariate, log_bayes_factor, evidence ("clear", "some" or "none"); strongest first
    slopes: pd.DataFrame  # covariate, change, mean, low, high; the intervals of all rows hold together
    joint: bool  # Whether each slope holds the other covariates fixed. If not, they are taken one at a time.


@one_blas_thread()
def drivers(averages: Averages, level: float = 0.95) -> Drivers:
    scores = held_out(averages)
    covariates: dict[Hashable, list[Covariate]] = {}
    for one in scores.allowed().covariates:
        covariates.setdefault(one.name, []).append(one)
    ranking = _ranking(scores, covariates)
    terms = [term for name in ranking.covariate for one in covariates[name] for term in _terms(scores, one)]
    features = [values - np.average(values, weights=scores.relevance) for _, _, values in terms]
    joint = _can_hold_fixed(features, scores)
    designs = [np.array(features)] if joint else [feature[None] for feature in features]
    slopes = [slope for design in designs for slope in _slopes(scores, design)]
    rows = [(*term[:2], one.mean, *one.ends(level, len(terms))) for term, one in zip(terms, slopes, strict=True)]
    return Drivers(ranking, pd.DataFrame(rows, columns=["covariate", "change", "mean", "low", "high"]), joint)


def _ranking(scores: HeldOut, covariates: dict[Hashable, list[Covariate]]) -> pd.DataFrame:
    factors = np.array([log_bayes_factor(scores, Encoder(tuple(own))) for own in covariates.values()])
    # Each covariate starts from odds of one in their number, which allows for having tried them all.
    grade = np.digitize(factors - np.log(len(factors)), np.log([SOME_BAYES_FACTOR, CLEAR_BAYES_FACTOR]))
    ranking = {
        "covariate": pd.Series(list(covariates), dtype=object),
        "log_bayes_factor": factors,
        "evidence": np.array(["none", "some", "clear"])[grade],
    }
    return pd.DataFrame(ranking).sort_values("log_bayes_factor", ascending=False, kind="stable", ignore_index=True)


def _terms(scores: HeldOut, covariate: Covariate) -> Iterator[Term]:
    """A scale gets one slope, for about one SD more. Each level with enough units gets one, but for a reference."""
    table, name = scores.study.table, covariate.name
    values = scores.study.values(name).iloc[scores.units]
    if isinstance(covariate, BlankIndicator):
        if (gaps := covariate.raw(values)[:, 0]).sum() >= LEAST_AT_LEVEL:
            yield name, "blank", gaps
        return
    if covariate.levels is None and values.nunique() > 2:
        step, scale = float(f"{covariate.sd[0]:.1g}"), numbers(values)
        days = " days" if values.dtype.kind in "mM" else ""
        yield name, f"{step:,.10g}{days} more", np.nan_to_num(scale - np.nanmean(scale)) / step
        return
    codes, levels = categories(values)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    common = np.flatnonzero(counts >= LEAST_AT_LEVEL)
    for at in common[1:] if len(levels) == 2 else common[common != counts.argmax()]:
        against = f", against {level_name(table, name, levels[0])}" if len(levels) == 2 else ""
        yield name, level_name(table, name, levels[at]) + against, 1.0 * (codes == at)


def _can_hold_fixed(features: Sequence[Floats], scores: HeldOut) -> bool:
    if not 0 < len(features) <= min(MOST_JOINT_TERMS, len(np.unique(scores.cell)) // CELLS_PER_JOINT_TERM):
        return False
    return bool(np.linalg.eigvalsh(np.atleast_2d(np.corrcoef(features)))[0] > 1 / MOST_INFLATION)


def _slopes(scores: HeldOut, design: Floats) -> list[ClusterSum]:
    """Least squares of the units' scores on centred features (terms, units)."""
    weighted = design * scores.relevance
    contrasts = np.linalg.solve(weighted @ design.T, weighted)
    slopes = contrasts @ scores.score
    left = scores.score - np.average(scores.score, weights=scores.relevance) - slopes @ design
    # A cell that pulls the line towards itself shows too small a residual.
    leverage = np.bincount(scores.cell, np.einsum("kn,kn->n", contrasts, design))[scores.cell]
    left /= np.sqrt(1 - np.clip(leverage, 0, 0.75))
    return [
        ClusterSum.of(slope, contrast * left, contrast * scores.inverse_weight, scores.cell, scores.bootstrap)
        for slope, contrast in zip(slopes, contrasts, strict=True)
    ]
