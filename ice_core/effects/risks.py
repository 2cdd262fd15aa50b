"""A binary outcome in the terms that clinicians use."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ice_core.base.arrays import Bools, Floats
from ice_core.base.errors import InputError
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, Range
from ice_core.sampler.nuisances import target_weights

EDGE = 1e-9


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


def within_risks(shares: Range, side: int, averages: Averages, units: Bools, level: float) -> Range:
    """On a binary outcome, the two risks bound the share that moved either way (Fréchet)."""
    if not has_risks(averages):
        return shares
    found = risks(averages, units, level)
    before, after = (found.control, found.treated)[::side]
    net = min(side * found.difference.low, side * found.difference.high)
    high = min(shares.high, after.high, 1 - before.low)
    return Range(min(max(shares.low, net), high), high)


def risks(averages: Averages, group: Bools, level: float) -> Risks:
    study, kind = averages.study, averages.posterior.missing.kind
    if not has_risks(averages):
        raise InputError(
            f"Risks cannot be given for '{study.roles.outcome}' here. They need an outcome with two values, two arms "
            "and the default sampler. Ask for the average effect instead."
        )
    step, target = kind.highest - kind.lowest, target_weights(study, group)
    gap, gaps = averages.draws(group)
    difference = Estimate.of(gap / step, gaps / step, level)
    # Without treatment the group would have had what it had, less the effect on those of it who were treated.
    treated = group & (study.w == 1)
    gained = averages.draws(treated)[0] if treated.any() else 0.0
    control = target @ (study.y - kind.lowest - study.w * gained) / step
    control = np.clip(control, max(-difference.mean, 0), min(1 - difference.mean, 1))
    points = np.array([control, control + difference.mean])
    sizes = np.array(
        [1 / np.sum(target_weights(study, arm if arm.any() else group) ** 2) for arm in (group & ~treated, treated)]
    )
    draws = _risk_draws(points, sizes, difference.draws, averages.posterior.work.rng("risks"))
    ratios = _ratios(draws, difference.draws)
    # With under half an event without treatment, the ratio of the two estimates could be anything.
    ratio = points[1] / points[0] if points[0] * sizes[0] >= 0.5 else np.median(ratios)
    return Risks(
        Estimate.of(points[1], draws[1], level),
        Estimate.of(points[0], draws[0], level),
        difference,
        Estimate.of(float(ratio), ratios, level),
    )


def _risk_draws(points: Floats, sizes: Floats, gaps: Floats, rng: np.random.Generator) -> Floats:
    """(2, draws): Jeffreys' posteriors of the two risks, each pair beside the draw of the gap that ranks as its own.

    The arms count for less than their `sizes` by as much as clusters and uneven weights widen that gap.
    """
    if np.isnan(gaps).any():
        return np.stack([gaps, gaps])
    events = points * sizes + 1
    design_effect = max(gaps.var() / np.sum(events * (sizes + 2 - events) / (sizes + 2) ** 3), 1)
    yes, no = (share[:, None] * sizes[:, None] / design_effect + 0.5 for share in (points, 1 - points))
    draws = rng.beta(yes, no, (2, len(gaps))).clip(EDGE, 1 - EDGE)
    return draws[:, np.argsort(draws[1] - draws[0])[np.argsort(np.argsort(gaps))]]


def _ratios(draws: Floats, gaps: Floats) -> Floats:
    """Of risks with the same mean log odds as each pair and exactly that gap, so the two agree in sign."""
    middle, gaps = logit(draws).mean(0), gaps.clip(EDGE - 1, 1 - EDGE)
    lean = np.abs(gaps) * np.cosh(middle)
    half = np.sign(gaps) * np.log((lean + np.sqrt(lean**2 + 1 - gaps**2)) / (1 - np.abs(gaps)))
    return expit(middle + half) / expit(middle - half)
