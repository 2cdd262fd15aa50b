"""Does each unit have comparable units in the other arm?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.data.study import Study
from ice_core.designs.two_arms import NO_COMPARABLE, lacking_arms
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding

LEAST_KEPT = 0.5  # Of the units that the headline would be about, after a restriction to comparable ones.
LEAST_FREE_DOSE = 0.1


@dataclass(frozen=True)
class Overlap:
    finding: Finding
    chance: Floats | None  # Each unit's propensity, in the study's order. None for a dose and a panel.
    unsupported: tuple[int, int]  # Controls, treated.
    free_share: float | None  # Of a dose's variance, that the covariates do not explain.
    lacking: tuple[bool, bool] = (False, False)  # Whether too many controls, and too many treated, are unsupported.
    kept: float = 1.0  # The share of the headline's units that a restriction left.


def check_overlap(averages: Averages) -> Overlap:
    if not averages.design.offers("overlap"):
        return Overlap(CANNOT_JUDGE, None, (0, 0), None)
    study, model, lacking = averages.study, averages.cross_fitted[0], averages.unsupported
    if not averages.design.offers("propensity"):
        free = float(np.var(model.w - averages.propensity) / np.var(model.w))
        return Overlap(LOOK_CLOSER if free < LEAST_FREE_DOSE else FINE, None, (0, 0), min(free, 1.0))
    controls, treated = (int(lacking[study.w == arm].sum()) for arm in (0, 1))
    poor, left = lacking_arms(study, lacking), int(averages.headline_units.sum())
    kept = left / (left + restricted_away(averages))
    # Whoever restricts an arm's average has been told about the other arm already.
    arm = averages.estimand.arm if averages.posterior.method.supported_only else None
    finding = LOOK_CLOSER if (any(poor) if arm is None else poor[arm]) or kept < LEAST_KEPT else FINE
    return Overlap(finding, averages.propensity, (controls, treated), None, poor, kept)


def restricted_away(averages: Averages) -> int:
    """How many of the units that the headline would be about were left out for want of comparable ones."""
    start = {0: f"{NO_COMPARABLE}, control", 1: f"{NO_COMPARABLE}, treated", None: NO_COMPARABLE}[averages.estimand.arm]
    return sum(count for reason, count in averages.study.left_out.items() if reason.startswith(start))


def who_remains(study: Study) -> pd.DataFrame:
    """Covariate means of the rows analysed, beside those of the table's other rows."""
    others = np.setdiff1d(np.arange(len(study.table)), study.rows, assume_unique=True)
    left_out = pd.DataFrame(study.encoder.encode(study.table, others)).mean().to_numpy()
    means = {"analysed": study.x.mean(0, dtype=float), "left_out": left_out}
    return pd.DataFrame(
        {name: study.encoder.decode(mean) for name, mean in means.items()}, index=study.encoder.titles(study.table)
    )
