"""Each unit's own effect, and the effect expected for units like it."""

import numpy as np
from scipy.special import ndtr, ndtri

from ice_core.arrays import Floats, Ints
from ice_core.effects.estimates import tail
from ice_core.sampler.families.binary import Binary
from ice_core.sampler.families.continuous import Continuous
from ice_core.sampler.missing import MissingOutcomes
from ice_core.sampler.predictions import Predictions

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


def chances(missing: MissingOutcomes, centre: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """P(effect > 0) and P(effect < 0), if the missing outcome's score is normal about `centre` (nodes, n)."""
    low, high = missing.family.cell(missing.observed)
    spread = np.maximum(spread, 1e-9)
    below = np.where(np.isinf(low), 0, ndtr((missing.score_of(low) - centre) / spread).mean(0))
    above = np.where(np.isinf(high), 0, ndtr((centre - missing.score_of(high)) / spread).mean(0))
    return np.where(missing.sign > 0, below, above), np.where(missing.sign > 0, above, below)


def own_effects(missing: MissingOutcomes, rho: float, level: float) -> dict[str, Floats]:
    score, edge, family = missing.score(rho), tail(level), missing.family
    positive, negative = chances(missing, score.centre, score.spread)
    if isinstance(family, Binary):
        step = family.highest - family.lowest
        mean = step * (positive - negative)
        low = step * ((positive > 1 - edge) * 1.0 - (negative > edge))
        high = step * ((positive > edge) * 1.0 - (negative > 1 - edge))
    else:
        mean = missing.sign * (missing.observed - np.clip(_mean(missing, rho), family.lowest, family.highest))
        low, high = np.sort(missing.effects(np.stack([score.quantile(edge), score.quantile(1 - edge)])), axis=0)
    return {"effect": mean, "effect_low": low, "effect_high": high, "p_positive": positive, "p_negative": negative}


def _mean(missing: MissingOutcomes, rho: float) -> Floats:
    """The mean of the draws, moved as far as rho moves the quantiles. The quantiles alone would miss a long tail."""
    if rho == 0:
        return missing.shift + missing.mean
    score, weights = missing.score(rho), _WEIGHTS / _WEIGHTS.sum()
    spread = np.sqrt(score.spread**2 + score.centre.var(0))
    moved = weights @ missing.unsnapped(score.centre.mean(0) + _NODES[:, None] * spread)
    free = weights @ missing.unsnapped(_NODES[:, None] * np.ones_like(spread))
    return moved + np.minimum(spread, 1) * (missing.shift + missing.mean - free)


def expected_effects(predictions: Predictions, family: Continuous, level: float) -> dict[str, Floats]:
    reach, widest = -ndtri(tail(level)) * np.sqrt(predictions.effect_variance), family.highest - family.lowest
    ends = {"expected": 0, "expected_low": -reach, "expected_high": reach}
    return {name: np.clip(predictions.effect + step, -widest, widest) for name, step in ends.items()}


def directions(missing: MissingOutcomes, rho: float | None, level: float) -> Ints:
    """1 or -1 where a unit's interval lies wholly on that side of zero, at both ends of rho unless it is fixed."""
    up = down = np.ones(len(missing.observed), bool)
    for value in (0.0, 1.0) if rho is None else (rho,):
        score = missing.score(value)
        positive, negative = chances(missing, score.centre, score.spread)
        up, down = up & (positive > 1 - tail(level)), down & (negative > 1 - tail(level))
    return up.astype(int) - down


def unit_draws(missing: MissingOutcomes, unit: int, rho: float, count: int, rng: np.random.Generator) -> Floats:
    """Evenly spread draws from one unit's own effect."""
    one = missing.take(slice(unit, unit + 1))
    score = one.score(rho)
    centres = rng.permutation(np.resize(score.centre[:, 0], count))
    return one.effects((centres + score.spread * ndtri((np.arange(count) + 0.5) / count))[:, None])[:, 0]
