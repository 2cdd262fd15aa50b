"""Does a panel's result rest on one of its units? A unit's rows err together, so no single row need stand out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.effects.headline import Headline

LEAST_TREATED = 5
MOST_VARIANCE = 0.75


@dataclass(frozen=True)
class SingleCluster:
    finding: Finding
    treated: int  # Clusters.
    shift: float  # Of the headline without the most influential, the models held as they are.
    shifts: pd.Series  # The same for each, by name.


def check_single_cluster(headline: Headline, signed: Floats) -> SingleCluster:
    averages = headline.averages
    study, treated = averages.study, averages.study.w == 1
    gap = averages.posterior.nuisances[0].comparable_outcome(study) - treated * headline.estimate.mean
    parts, share = (np.bincount(study.cluster, values) for values in (signed * gap, signed * treated))
    shifts = -parts / np.maximum(1 - share, 0.1)
    worst, count = int(np.abs(shifts).argmax()), int(np.count_nonzero(share))
    dominated = shifts[worst] ** 2 > MOST_VARIANCE * (shifts @ shifts)
    names = study.values(study.roles.clustered_by).iloc[np.unique(study.cluster, return_index=True)[1]]
    finding = CANNOT_JUDGE if count < LEAST_TREATED else LOOK_CLOSER if dominated else FINE
    return SingleCluster(finding, count, float(shifts[worst]), pd.Series(shifts, names))
