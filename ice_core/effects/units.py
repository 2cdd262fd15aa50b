"""Each unit's own effect, the donors behind it, and the effect expected for units like it."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ice_core.base.arrays import Floats, Ints
from ice_core.effects.estimates import tail
from ice_core.sampler.missing import MissingOutcomes
from ice_core.sampler.nuisances import Predictions
from ice_core.sampler.outcome_kinds import Continuous
from ice_core.sampler.posterior import Posterior

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


def chances(missing: MissingOutcomes, location: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """P(effect > 0) and P(effect < 0), if the missing outcome's score is normal about `location` (nodes, n)."""
    low, high = missing.kind.cell(missing.observed)
    spread = np.maximum(spread, 1e-9)
    below = np.where(np.isinf(low), 0, ndtr((missing.score_of(low) - location) / spread).mean(0))
    above = np.where(np.isinf(high), 0, ndtr((location - missing.score_of(high)) / spread).mean(0))
    return np.where(missing.sign > 0, below, above), np.where(missing.sign > 0, above, below)


def own_effects(missing: MissingOutcomes, rho: float, level: float) -> dict[str, Floats]:
    score, edge, kind = missing.score(rho), tail(level), missing.kind
    positive, negative = chances(missing, score.location, score.spread)
    if (determined := kind.own_effect(positive, negative, edge)) is not None:
        mean, low, high = determined
    else:
        mean = missing.sign * (missing.observed - np.clip(_mean(missing, rho), kind.lowest, kind.highest))
        low, high = np.sort(missing.effects(np.stack([score.quantile(edge), score.quantile(1 - edge)])), axis=0)
    return {"effect": mean, "effect_low": low, "effect_high": high, "p_positive": positive, "p_negative": negative}


def _mean(missing: MissingOutcomes, rho: float) -> Floats:
    """The mean of the draws, moved as far as rho moves the quantiles. The quantiles alone would miss a long tail."""
    if rho == 0:
        return missing.shift + missing.mean
    score, weights = missing.score(rho), _WEIGHTS / _WEIGHTS.sum()
    spread = np.sqrt(score.spread**2 + score.location.var(0))
    moved = weights @ missing.unsnapped(score.location.mean(0) + _NODES[:, None] * spread)
    free = weights @ missing.unsnapped(_NODES[:, None] * np.ones_like(spread))
    return moved + np.minimum(spread, 1) * (missing.shift + missing.mean - free)


def expected_effects(predictions: Predictions, kind: Continuous, level: float) -> dict[str, Floats]:
    reach, widest = -ndtri(tail(level)) * np.sqrt(predictions.effect_variance), kind.highest - kind.lowest
    ends = {"expected": 0, "expected_low": -reach, "expected_high": reach}
    return {name: np.clip(predictions.effect + step, -widest, widest) for name, step in ends.items()}


def directions(missing: MissingOutcomes, rho: float | None, level: float) -> Ints:
    """1 or -1 where a unit's interval lies wholly on that side of zero, at both ends of rho unless it is fixed."""
    up = down = np.ones(len(missing.observed), bool)
    for value in (0.0, 1.0) if rho is None else (rho,):
        score = missing.score(value)
        positive, negative = chances(missing, score.location, score.spread)
        up, down = up & (positive > 1 - tail(level)), down & (negative > 1 - tail(level))
    return up.astype(int) - down


def unit_draws(missing: MissingOutcomes, unit: int, rho: float, count: int, rng: np.random.Generator) -> Floats:
    """Evenly spread draws from one unit's own effect."""
    one = missing.take(slice(unit, unit + 1))
    score = one.score(rho)
    locations = rng.permutation(np.resize(score.location[:, 0], count))
    return one.effects((locations + score.spread * ndtri((np.arange(count) + 0.5) / count))[:, None])[:, 0]


def donors_of(posterior: Posterior, unit: int) -> pd.DataFrame:
    """Under the table's index, most used first. What `share` leaves short of 1 came from the arm at large.

    `distance` is the root mean square gap over the covariates, in their SDs.
    """
    study, sampler = posterior.study, posterior.sampler
    arm_weight = sampler.imputer.arm_weight
    share = sampler.matcher.shares(1 - study.arm[unit], unit, lambda size: size / (size + arm_weight), posterior.work)
    used = np.flatnonzero(share)
    used = used[np.argsort(-share[used], kind="stable")]
    distance = np.sqrt(np.sum((study.x[used] - study.x[unit]) ** 2, axis=1, dtype=float) / max(study.x.shape[1], 1))
    columns = {"share": share[used], "distance": distance, "outcome": study.y[used]}
    return pd.DataFrame(columns, index=study.table.index[study.rows[used]])
