"""Treat observed outcomes as if they were missing: how often do the intervals hold them?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ice_core.base.arrays import Bools, blocks
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.matching.matcher import Matcher
from ice_core.sampler.sweep import SCORES, quantiles

LEVELS = (0.5, 0.8, 0.9, 0.95)
MOST_UNITS = 2000
MOST_THINNING = 10  # Where few units resemble the headline's, up to this many times as many are hidden.
LEAST_UNITS = 30
DRAWS = 200
TOLERANCE = 0.02


@dataclass(frozen=True)
class Calibration:
    finding: Finding
    table: pd.DataFrame  # by level: covered, and the `margin` within which chance would keep it
    units: int

    @property
    def covered(self) -> float:
        return float(self.table.covered.iloc[-1])


def check_calibration(averages: Averages) -> Calibration:
    """Outcomes count as far as their units resemble those that the headline is about."""
    study, weight = averages.study, averages.relevance / averages.study.weight
    tested = min(len(study), round(MOST_UNITS * min(np.mean(weight**2) / weight.mean() ** 2, MOST_THINNING)))
    weight = weight[:tested] / weight[:tested].sum()
    if (worth := round(1 / (weight @ weight))) < LEAST_UNITS:
        return Calibration(CANNOT_JUDGE, pd.DataFrame(columns=["covered", "margin"]), 0)
    inside = np.hstack([_inside(averages, part) for part in blocks(tested, len(study) // 4)])
    levels, covered = np.array(LEVELS), inside @ weight
    clustered = [np.sum(np.bincount(study.cluster[:tested], weight * (row - weight @ row)) ** 2) for row in inside]
    error = np.sqrt(np.maximum(levels * (1 - levels) / worth, clustered))
    table = pd.DataFrame({"covered": covered, "margin": 2 * error}, index=pd.Index(LEVELS, name="level"))
    short = levels[-1] - covered[-1] > max(TOLERANCE, 2.5 * error[-1])
    return Calibration(LOOK_CLOSER if short else FINE, table, tested)


def _inside(averages: Averages, units: slice) -> Bools:
    """Whether intervals made without these units hold their outcomes: (levels, units)."""
    study, posterior = averages.study, averages.posterior
    sampler, work, kind = posterior.sampler, posterior.work, posterior.missing.kind
    spared = [arm[(arm < units.start) | (arm >= units.stop)] for arm in study.donors]
    lower, upper = (kept if len(kept) >= 3 else arm for kept, arm in zip(spared, study.donors, strict=True))
    rounds = 10 if len(study) > 20_000 else 20
    matcher = Matcher(
        study, replace(sampler.matcher.space, donors=(lower, upper)), posterior.method.matching, rounds, work
    )
    sampler = replace(sampler, matcher=matcher, repeats=min(DRAWS, sampler.draws) // rounds)
    arm, y, shift = study.arm[units], study.y[units], posterior.missing.shift
    draws = np.where(arm, *(sampler.block(side, units, work).outcome for side in (1, 0))).astype(float)
    if not sampler.keeps_pool_means:  # Swap the model's prediction for one from models that never saw the unit.
        draws += y - averages.residual[units] - posterior.predictions.mean[:, units][arm, np.arange(len(y))]
    levels = kind.quantiles(quantiles(draws, work) + shift, draws.mean(0) + shift, SCORES) - shift
    hidden = replace(posterior.missing.take(units), quantiles=levels.astype(np.float32))
    reach = ndtri(0.5 + np.array(LEVELS)[:, None] / 2) * np.ones(len(y))
    return (kind.snap(hidden.unsnapped(-reach)) <= y) & (y <= kind.snap(hidden.unsnapped(reach)))
