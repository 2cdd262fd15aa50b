"""A binary outcome in the terms that clinicians use."""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Bools
from ice_core.base.errors import InputError
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, Range
from ice_core.sampler.nuisances import target_weights


@dataclass(frozen=True)
class Risks:
    """The chance of the outcome's higher value if all of a group were treated, and if none were."""

    treated: Estimate
    control: Estimate
    difference: Estimate
    ratio: Estimate

    @property
    def number_needed(self) -> tuple[float, float, float]:
        """Units to treat for one more (or one fewer) event: estimate, low, high. Infinite if there may be no effect."""
        gap = self.difference
        ends = sorted(abs(end) for end in (gap.low, gap.high))
        with np.errstate(divide="ignore"):
            mean, low, high = 1 / np.array([abs(gap.mean), ends[1], ends[0] * abs(gap.sign)])
        return float(mean), float(low), float(high)


def has_risks(averages: Averages) -> bool:
    return averages.posterior.missing.kind.has_risks and averages.design.offers("risks")


def with_net_floor(shares: Range, side: int, averages: Averages, level: float) -> Range:
    """On a binary outcome, at least as many units moved this way as the average says moved on balance."""
    kind = averages.posterior.missing.kind
    if not has_risks(averages):
        return shares
    average = Estimate.of(*averages.draws(averages.study.estimated), level)
    net = min(side * average.low, side * average.high) / (kind.highest - kind.lowest)
    return Range(min(max(shares.low, net), shares.high), shares.high)


def risks(averages: Averages, group: Bools, level: float) -> Risks:
    study, bootstrap, kind = averages.study, averages.bootstrap, averages.posterior.missing.kind
    if not has_risks(averages):
        raise InputError(
            f"Risks cannot be given for '{study.roles.outcome}' here. They need an outcome with two values, two arms "
            "and the default sampler. Ask for the average effect instead."
        )
    step, target = kind.highest - kind.lowest, target_weights(study, group)
    # Without treatment the group would have had what it had, less the effect on those of it who were treated.
    treated = group & (study.w == 1)
    gained = averages.draws(treated) if treated.any() else (0.0, np.zeros(bootstrap.draws))
    untreated = (study.y - kind.lowest - study.w * gained[0]) / step
    mean = float(target @ untreated)
    draws = mean + bootstrap.deviations(bootstrap.totals(target * (untreated - mean)))
    draws = draws - (target @ study.w) * (gained[1] - gained[0]) / step
    gap, gap_draws = averages.draws(group)
    effect = gap / step, gap_draws / step
    without = np.clip(mean, 1e-4, 1), np.clip(draws, 1e-4, 1)
    with_ = np.clip(mean + effect[0], 0, 1), np.clip(draws + effect[1], 0, 1)
    ratio = with_[0] / without[0], with_[1] / without[1]
    return Risks(*(Estimate.of(point, drawn, level) for point, drawn in (with_, without, effect, ratio)))
