"""Did treated units move in step with the others before treatment, and could a drift explain the effect?"""

from dataclasses import dataclass

import numpy as np

from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Estimate, Finding
from ice_core.effects.event_study import placebos, steady_drift
from ice_core.effects.headline import Headline

FALSE_ALARMS = 0.025  # For each of the two tests: of any one placebo, and of a steady drift.
MOST_OFF = 1  # Placebos that may exclude zero in an all-clear.


@dataclass(frozen=True)
class ParallelTrends:
    finding: Finding
    periods: int  # Before treatment, with an interval.
    off: int  # Those whose own interval excludes zero.
    drift: Estimate | None  # The part of the headline that the earlier drift, carried on, would account for.


def check_parallel_trends(headline: Headline) -> ParallelTrends:
    averages, effect = headline.averages, headline.estimate
    before = [one for one in placebos(averages) if not np.isnan(one.drawn[1]).any() and np.ptp(one.drawn[1])]
    if not before:
        return ParallelTrends(CANNOT_JUDGE, 0, 0, None)
    means, draws = map(np.array, zip(*(one.drawn for one in before), strict=True))
    noise, sd = draws - means[:, None], draws.std(1)
    failed = np.abs(means / sd).max() > np.quantile(np.abs(noise.T / sd).max(1), 1 - FALSE_ALARMS)
    shown, drift = np.array([one.per_drift for one in before]), None
    in_headline = averages.residual_weights(averages.headline_units) @ steady_drift(averages)
    if np.abs(shown).max() > 1e-6 * abs(in_headline) > 0:
        weights = shown / sd**2 / np.sum((shown / sd) ** 2) * in_headline
        drift = Estimate.of(weights @ means, weights @ draws, 0.95)
        failed |= abs(drift.mean) > np.quantile(np.abs(weights @ noise), 1 - FALSE_ALARMS)
    off = sum(abs(Estimate.of(*one.drawn, 0.95).sign) for one in before)
    cleared = drift is not None and off <= MOST_OFF and not _could_matter(drift, effect)
    return ParallelTrends(LOOK_CLOSER if failed else FINE if cleared else CANNOT_JUDGE, len(before), off, drift)


def _could_matter(drift: Estimate, effect: Estimate) -> bool:
    """Whether it may explain half of a clear effect, or hide one that is larger than the interval is wide."""
    if drift.sign or effect.sign:
        return bool(drift.sign or drift.low <= effect.mean / 2 <= drift.high)
    return not effect.low <= drift.mean <= effect.high or max(-drift.low, drift.high) > effect.high - effect.low
