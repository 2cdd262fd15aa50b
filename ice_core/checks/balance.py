"""Do the arms look alike on the covariates, before and after matching and weighting?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ice_core.base.arrays import Floats
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.matching.usage import Usage, matched_weights
from ice_core.sampler.nuisances import target_weights
from ice_core.sampler.residual_noise import effective_cells

# The customary limits on a standardised difference: with a model to mend what is left, and without.
LIMIT = {True: 0.25, False: 0.1}
MOST_BY_CHANCE = 0.5
FALSE_ALARMS = 0.02


@dataclass(frozen=True)
class Balance:
    finding: Finding
    # By covariate: the two arms' means; the gap in SDs `before`, once `matched` and, if other weights carry the
    # averages, `weighted`.
    table: pd.DataFrame
    relied_on: str  # The column of gaps that the averages rest on.
    limit: float  # On those gaps.
    off: list[str]  # Covariates whose gap there is both large and more than chance.
    distance: pd.Series  # Each unit's distance from its pool, worst first.


def check_balance(averages: Averages, usage: Usage, signed: Floats) -> Balance:
    """A dose is split at its median for the means, and its gaps are those between doses two SDs apart."""
    study, adjusted = averages.study, averages.posterior.method.adjustment != "none"
    high = study.w > min(np.median(study.w), study.w[study.w < study.w.max()].max())
    sides = [target_weights(study, side) for side in (~high, high)]
    means = [side @ study.x for side in sides]
    variance = np.mean([side @ study.x**2 - mean**2 for side, mean in zip(sides, means, strict=True)], axis=0)
    spread = np.sqrt(np.maximum(variance, 1e-12))
    weights, judged = {"before": study.arms.contrast(study.w, study.weight)}, averages.design.offers("balance")
    by_donors = averages.posterior.nuisances[0].donor_weights is not None
    if averages.design.offers("matched balance"):
        weights["matched"] = signed if by_donors else matched_weights(study, usage.serves, averages.headline_units)
    if adjusted and judged and not by_donors:
        weights["weighted"] = signed
    gaps = {name: weight @ study.x / spread for name, weight in weights.items()}
    raw = {name: study.encoder.decode(mean) for name, mean in zip(("control", "treated"), means, strict=True)}
    table, relied_on = pd.DataFrame(raw | gaps, index=study.encoder.titles(study.table)), list(weights)[-1]
    large = np.flatnonzero(np.abs(gaps[relied_on]) > LIMIT[adjusted]).tolist()
    off = [table.index[j] for j in large if _beyond_chance(averages, weights[relied_on], j)]
    # Among very few units, even a gap that no model could mend is within chance.
    unclear = not off and np.abs(gaps[relied_on]).max(initial=0) > MOST_BY_CHANCE
    finding = CANNOT_JUDGE if not judged or table.empty or unclear else LOOK_CLOSER if off else FINE
    distance = study.frame({"distance": usage.distance}).distance.sort_values(ascending=False, kind="stable")
    return Balance(finding, table, relied_on, LIMIT[adjusted], off, distance)


def _beyond_chance(averages: Averages, weights: Floats, column: int) -> bool:
    x, bootstrap = averages.study.x, averages.bootstrap
    parts = np.zeros(len(x))
    for side in (weights > 0, weights < 0):
        parts[side] = weights[side] * (x[side, column] - np.average(x[side, column], weights=np.abs(weights[side])))
    cells = min(effective_cells(bootstrap, weights * side) for side in (weights > 0, weights < 0))
    error = np.sqrt(np.sum(bootstrap.totals(parts) ** 2) * cells / (cells - 1))
    return bool(abs(weights @ x[:, column]) > -stdtrit(2 * (cells - 1), FALSE_ALARMS / 2 / x.shape[1]) * error)
