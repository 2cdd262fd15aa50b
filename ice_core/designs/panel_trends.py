"""Covariates that never change within a unit. Unit levels absorb them, so they act by having trends of their own."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ice_core.base.arrays import Bools, Floats
from ice_core.data.study import Study
from ice_core.designs.panel_time import elapsed
from ice_core.models.two_way import TwoWay

# A trait may be corrected in a few units. It still lasts if that is this little of its variance.
MOST_CHANGING, MOST_WITHIN = 0.1, 0.05
MOST_TERMS = 600
UNITS_A_TERM = 5  # Untreated in a typical period. With fewer, a slope for each period would mostly fit noise.


@dataclass(frozen=True)
class Trends:
    lasting: Bools  # (p,)
    by_period: bool  # Whether each has a slope for every period. If not, its trend is a straight line in time.

    def two_way(self, study: Study, x: Floats, used: Bools) -> TwoWay:
        unit, period, x = study.groups(study.roles.unit), study.groups(study.roles.time), x.astype(float)
        time, terms = elapsed(study), []
        for j in np.flatnonzero(self.lasting):
            seen = ~study.blank[:, j]
            weight = np.where(np.bincount(unit, seen)[unit] > 0, seen, 1)
            trait = (np.bincount(unit, weight * x[:, j]) / np.bincount(unit, weight))[unit]
            x[:, j] = np.where(seen, x[:, j], trait)
            values, place = (trait, period) if self.by_period else (trait * (time / time.max() - 0.5), 0 * period)
            terms.append(sparse.csr_array((values, (np.arange(len(x)), place))))
        return TwoWay(unit, period, sparse.hstack([sparse.csr_array(x), *terms], "csr"), study.y, used, study.weight)


def _lasts(values: Floats, unit: np.ndarray) -> bool:
    count = np.bincount(unit)
    within = values - (np.bincount(unit, values) / np.maximum(count, 1))[unit]
    changing = np.bincount(unit, np.abs(within))[count > 1] > 1e-5
    return bool(len(changing) and changing.mean() <= MOST_CHANGING and within.var() <= MOST_WITHIN * values.var())


def choose_trends(study: Study) -> tuple[Trends, Bools]:
    """A slope for each period where the untreated rows can bear it. Also the rows that the fit then identifies."""
    unit, period, untreated = study.groups(study.roles.unit), study.groups(study.roles.time), study.w == 0
    lasting = np.array([_lasts(x[~gaps], unit[~gaps]) for x, gaps in zip(study.x.T, study.blank.T, strict=True)], bool)
    straight, free = Trends(lasting, False), Trends(lasting, True)
    identified, peers = straight.two_way(study, study.x, untreated).identified, np.bincount(period, untreated)
    affordable = lasting.sum() * len(peers) <= MOST_TERMS and np.median(peers[period[~untreated]]) >= UNITS_A_TERM * (
        lasting.sum() + 1
    )
    if lasting.any() and affordable and (free.two_way(study, study.x, untreated).identified >= identified).all():
        return free, identified
    return straight, identified
