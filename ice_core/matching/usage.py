"""Who serves as whose donor, from a sample of the matching's rounds, and the balance that results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ice_core.base.arrays import Floats, Ints, blocks, kernel
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import Matcher, make_space
from ice_core.matching.pooling import pick_donors
from ice_core.matching.pools import Space
from ice_core.settings import Matching

PICKS = 4_000_000  # Over all units. A small study gets many picks a unit, so that luck does not pass for reuse.
UNITS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Usage:
    serves: Floats  # (n,), how many units' worth of imputation each unit supplies
    distance: Floats  # (n,), a unit's mean distance from its donors, in covariate SDs


def donor_usage(study: Study, space: Space, matchings: Sequence[Matching], work: Work) -> Usage:
    n = len(study)
    rounds = int(np.clip(PICKS // (4 * n), 6, 60))
    matcher, serves, distance = Matcher(study, space, matchings, rounds, work), np.zeros(n), np.zeros(n)
    x, repeats = np.ascontiguousarray(study.x), 4
    tasks = [
        (arm, task)
        for arm in np.unique(1 - study.arm)
        for units in blocks(n, UNITS_AT_ONCE)
        for task in matcher.tasks(arm, units)
    ]

    def pick(number: int) -> tuple[Ints, Ints, Floats]:
        arm, task = tasks[number]
        pools = task()
        wanted = np.flatnonzero((study.arm[pools.units] != arm) & study.estimated[pools.units])
        state = int(work.rng("usage", number).integers(2**62))
        picked = pick_donors(pools.lists, repeats, space.donors[arm], 0.0, state).take(wanted, axis=1)
        return wanted + pools.units.start, picked, _total_distance(x, wanted + pools.units.start, picked)

    for units, picked, total in work.map(pick, range(len(tasks))):
        serves += np.bincount(picked.ravel(), minlength=n)
        distance[units] += total
    return Usage(serves / (rounds * repeats), distance / (rounds * repeats))


@kernel
def _total_distance(x: Floats, units: Ints, picked: Ints) -> Floats:
    total = np.zeros(len(units))
    for draw in range(len(picked)):
        for k in range(len(units)):
            square = np.float32(0)
            for j in range(x.shape[1]):
                square += (x[units[k], j] - x[picked[draw, k], j]) ** 2
            total[k] += np.sqrt(square / max(x.shape[1], 1))
    return total


def matched_weights(study: Study, usage: Usage) -> Floats:
    """Signed weights of the matched sample: each unit counts for itself, and for those that it serves."""
    return (2 * study.w - 1) * (study.estimated + usage.serves) / study.estimated.sum()


def weighted_by_balance(study: Study, matchings: Sequence[Matching], work: Work) -> tuple[Matching, ...]:
    """Each prior weight over the mean squared imbalance that its procedure leaves (the paper's footnote 12)."""
    space, weights = make_space(study), []
    for matching, stage in work.split(matchings):
        gaps = matched_weights(study, donor_usage(study, space, [matching], stage)) @ study.x
        # Imbalances of a hundredth of an SD are all as good as none.
        weights.append(matching.prior / (np.sum(gaps**2) / max(len(gaps), 1) + 0.01**2))
    return tuple(
        replace(matching, prior=float(weight / sum(weights)))
        for matching, weight in zip(matchings, weights, strict=True)
    )
