"""Were outcomes lost more often in one arm, and how much could that matter?"""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.data.building import read_outcome
from ice_core.data.columns import categories, column
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Estimate, Finding, Range

CLEAR = 2.4  # Standard errors between the arms' rates.
HEAVY = 0.3  # Equal losses of this much may still be different people.


@dataclass(frozen=True)
class Attrition:
    finding: Finding
    lost: tuple[int, int]  # Controls, treated. For a dose: up to its median, and above.
    assigned: tuple[int, int]
    bounds: Range | None  # Lee's, on the effect for units who would be seen in either arm.
    interval: Range | None  # The same with the average's 95% interval around them.

    @property
    def rates(self) -> tuple[float, float]:
        return self.lost[0] / self.assigned[0], self.lost[1] / self.assigned[1]


def check_attrition(averages: Averages) -> Attrition:
    study = averages.study
    arms = study.arms.assigned(study.table, study.rows, study.w)
    rows = np.flatnonzero(arms >= 0)
    arm, lost = arms[rows].astype(int), np.isnan(read_outcome(study.table, study.roles.outcome))[rows]
    assigned, gone = np.bincount(arm, minlength=2), np.bincount(arm, lost, 2).astype(int)
    rates, name = gone / np.maximum(assigned, 1), study.roles.clustered_by
    cluster = np.arange(len(rows)) if name is None else categories(column(study.table, name))[0][rows] + 1
    error = np.sqrt(np.sum(np.bincount(cluster, (2 * arm - 1) * (lost - lost.mean()) / assigned[arm]) ** 2))
    finding = LOOK_CLOSER if abs(rates[1] - rates[0]) > CLEAR * error else CANNOT_JUDGE if lost.mean() > HEAVY else FINE
    ranges = _lee_bounds(averages, rates) if lost.any() and averages.design.offers("Lee bounds") else (None, None)
    return Attrition(finding, tuple(gone.tolist()), tuple(assigned.tolist()), *ranges)


def _lee_bounds(averages: Averages, rates: Floats) -> tuple[Range, Range]:
    """Trim the better-observed arm's residuals, from either end, to the other arm's rate."""
    fuller = int(rates[1] < rates[0])
    ranked = np.sort(averages.residual[averages.study.w == fuller])
    kept = np.clip((1 - rates.max()) / (1 - rates.min()) * len(ranked) - np.arange(len(ranked)), 0, 1)
    low, high = sorted((2 * fuller - 1) * (np.average(ranked, weights=w) - ranked.mean()) for w in (kept, kept[::-1]))
    effect = Estimate.of(*averages.draws(averages.study.estimated), 0.95)
    return Range(effect.mean + low, effect.mean + high), Range(effect.low + low, effect.high + high)
