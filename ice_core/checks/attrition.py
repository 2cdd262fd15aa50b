"""Were outcomes lost more often in one arm, and how much could that matter?"""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding, Range
from ice_core.effects.headline import Headline

CLEAR = 2.4  # Standard errors between the arms' rates.
MOST_SHIFT = 1.0  # Standard errors by which reweighting to all who enrolled may move the headline.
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


def check_attrition(headline: Headline) -> Attrition:
    averages = headline.averages
    rows = averages.design.follow_up(averages.study)
    assigned, gone = np.bincount(rows.arm, minlength=2), np.bincount(rows.arm, rows.lost, 2).astype(int)
    size = np.maximum(np.bincount(rows.period), 1)
    arm, lost = (values - (np.bincount(rows.period, values) / size)[rows.period] for values in (rows.arm, rows.lost))
    uneven = abs(arm @ lost) > CLEAR * np.linalg.norm(np.bincount(rows.cluster, arm * lost)) + 1e-9
    enrolled, effect = headline.enrolled, headline.estimate
    moved = enrolled is not None and abs(enrolled.mean - effect.mean) > MOST_SHIFT * effect.sd
    finding = LOOK_CLOSER if uneven or moved else CANNOT_JUDGE if rows.lost.mean() > HEAVY else FINE
    bounded = rows.lost.any() and averages.design.offers("Lee bounds")
    ranges = _lee_bounds(headline, gone / np.maximum(assigned, 1)) if bounded else (None, None)
    return Attrition(finding, tuple(gone.tolist()), tuple(assigned.tolist()), *ranges)


def _lee_bounds(headline: Headline, rates: Floats) -> tuple[Range, Range]:
    """Trim the better-observed arm's residuals, from either end, to the other arm's rate."""
    averages, effect, fuller = headline.averages, headline.estimate, int(rates[1] < rates[0])
    arm = np.flatnonzero(averages.study.w == fuller)
    arm = arm[np.argsort(averages.residual[arm])]
    weight = averages.relevance[arm] / averages.relevance[arm].sum()
    ranked, share = averages.residual[arm] - weight @ averages.residual[arm], (1 - rates.max()) / (1 - rates.min())
    ends = (
        np.clip(share - before, 0, weight) @ ranked / share
        for before in (weight.cumsum() - weight, 1 - weight.cumsum())
    )
    low, high = sorted((2 * fuller - 1) * headline.factor * end for end in ends)
    return Range(effect.mean + low, effect.mean + high), Range(effect.low + low, effect.high + high)
