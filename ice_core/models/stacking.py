"""The stacking weight of each family of models, from predictions for rows that it had not seen."""

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.models.sample import Sample

ROUNDS = 48
MOST_ROWS = 50_000
# The effect is judged mostly by the R-loss. Without overlap that loss is blind, and the outcome's must decide.
OUTCOME_SHARE = 0.2


def stack(lines: Floats, handicap: Floats, sample: Sample, propensity: Floats, rng: np.random.Generator) -> Floats:
    """Weights (2, families) for the outcome's level and for the effect.

    `lines` (families, 2, n) holds held-out outcomes at w = 0 and effects, and `propensity` each row's expected
    treatment. The best blend is averaged over bootstrap weights, so that a near tie is shared.
    `handicap` is the loss, in noise variances, that a family must make up before it gains weight.
    """
    rows = slice(MOST_ROWS)
    at_control, effect = lines[:, 0, rows], lines[:, 1, rows]
    y, w, e, root = sample.y[rows], sample.w[rows], propensity[rows], sample.root_weight[rows]
    blends = np.vstack([np.eye(len(lines)), rng.dirichlet(np.full(len(lines), 0.3), 600)])
    weights = rng.standard_exponential((ROUNDS, len(y)))

    def losses(errors: Floats) -> Floats:
        products = (errors[:, None] * errors).reshape(-1, len(y))
        return (weights @ products.T) @ (blends[:, :, None] * blends[:, None]).reshape(len(blends), -1).T

    errors = (y - at_control - w * effect) * root
    cost = blends @ handicap * np.mean(errors**2, axis=1).min()
    outcome_loss = losses(errors)
    for_level = blends[(outcome_loss + cost).argmin(1)].mean(0)
    r_loss = losses((y - for_level @ (at_control + e * effect) - (w - e) * effect) * root)
    for_effect = blends[(r_loss + OUTCOME_SHARE * (outcome_loss - r_loss) + cost).argmin(1)].mean(0)
    chosen = np.stack([for_level, for_effect])
    chosen[chosen < 0.03] = 0
    return chosen / chosen.sum(1, keepdims=True)
