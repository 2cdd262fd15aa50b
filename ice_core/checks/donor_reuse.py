"""Does the result rest on a few units?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.effects.estimates import FINE, LOOK_CLOSER, Finding
from ice_core.effects.headline import Headline
from ice_core.matching.usage import Usage

LEAST_EFFECTIVE_SHARE = 0.1
MOST_SHIFT = 1.5  # In SDs of the average.
MOST_VARIANCE = 0.5  # With a rare or skewed outcome the top donors pull one way, so a shift alone must be twice that.


@dataclass(frozen=True)
class DonorReuse:
    finding: Finding
    units: pd.DataFrame  # For every donor: its arm, how many units it serves, and how far it alone moves the average.
    available: tuple[int, ...]  # Donors by arm, controls first. A dose, a panel and one arm's average have one kind.
    effective: tuple[float, ...]
    dropped: int
    shift: float  # Of the average without the `dropped` most influential donors, the models held as they are.
    shift_in_sds: float


def check_donor_reuse(headline: Headline, usage: Usage, signed: Floats) -> DonorReuse:
    averages = headline.averages
    study, residual, own = averages.study, averages.residual, averages.estimand.arm
    arms = [study.donors[arm] for arm in study.lending_arms if arm != own]
    effective = tuple(float(usage.serves[arm].sum() ** 2 / np.sum(usage.serves[arm] ** 2)) for arm in arms)
    donors, influence, per_unit = np.concatenate(arms), np.zeros(len(study)), averages.per_unit * headline.factor
    for arm in arms:
        influence[arm] = (
            signed[arm] * (residual[arm] - np.average(residual[arm], weights=np.abs(signed[arm]) + 1e-300)) * per_unit
        )
    count = int(np.clip(len(donors) // 100, 1, 10))
    top = np.argpartition(-np.abs(influence), count)[:count]
    shift = -sum(
        influence[some].sum() / max(1 - np.abs(signed[some]).sum() / np.abs(signed[arm]).sum(), 0.1)
        for arm in arms
        for some in [np.intersect1d(top, arm)]
    )
    in_sds = abs(shift) / (headline.factor * averages.draws(averages.headline_units)[1].std())
    # An arm cannot be blamed for lending fewer donors than the units that it serves could use.
    needed = [LEAST_EFFECTIVE_SHARE * min(len(arm), usage.serves[arm].sum()) for arm in arms]
    concentrated = np.sum(influence[top] ** 2) > MOST_VARIANCE * np.sum(influence**2)
    dominated = in_sds > MOST_SHIFT * (1 if concentrated else 2)
    poor = dominated or any(found < least for found, least in zip(effective, needed, strict=True))
    donors = donors[np.argsort(-usage.serves[donors], kind="stable")]
    columns = {"arm": study.arm[donors], "serves": usage.serves[donors], "influence": influence[donors]}
    units = pd.DataFrame(columns, index=study.table.index[study.rows[donors]])
    return DonorReuse(
        LOOK_CLOSER if poor else FINE, units, tuple(map(len, arms)), effective, count, float(shift), float(in_sds)
    )
