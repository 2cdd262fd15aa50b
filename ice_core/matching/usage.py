"""Who serves as whose donor, from a sample of the matching's rounds, and the balance that results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints, blocks, kernel
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import Matcher, make_space
from ice_core.matching.pooling import lent, pick_donors
from ice_core.matching.pools import Pools, Space
from ice_core.settings import Matching

Result = TypeVar("Result")
CELLS = 200_000  # Units × rounds. A small study gets many rounds, so that the luck of one does not weigh.
PICKS = 4  # Of a donor for each unit in a round.
UNITS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Usage:
    serves: Floats  # (n,), how many units' worth of imputation each unit supplies
    distance: Floats  # (n,), a unit's mean distance from its donors, in covariate SDs


def _over_pools(
    study: Study,
    space: Space,
    matchings: Sequence[Matching],
    job: Callable[[Pools, int, Ints, float], Result],
    work: Work,
) -> Iterator[Result]:
    """`job(pools, arm, wanted, weight)` for the pools that impute a missing outcome. Their rounds' weights sum to 1."""
    rounds, total, tasks = int(np.clip(CELLS // len(study), 4, 24)), sum(one.prior for one in matchings), []
    for matching in matchings:
        matcher, weight = Matcher(study, space, [matching], rounds, work), matching.prior / total / rounds
        for arm in study.lending_arms:
            tasks += [
                (task, arm, weight) for units in blocks(len(study), UNITS_AT_ONCE) for task in matcher.tasks(arm, units)
            ]
    imputed_in = np.where(study.estimated, 1 - study.arm, -1)

    def one(number: int) -> Result:
        task, arm, weight = tasks[number]
        pools = task()
        return job(pools, arm, np.flatnonzero(imputed_in[pools.units] == arm), weight)

    return work.map(one, range(len(tasks)))


def donor_weights(study: Study, space: Space, matchings: Sequence[Matching], work: Work) -> Floats:
    """How many units' worth of imputation each unit supplies. Matched on the propensity, that is its odds."""

    def job(pools: Pools, arm: int, wanted: Ints, weight: float) -> Floats:
        return weight * np.bincount(pools.lists.members, lent(pools.lists, wanted), len(study))

    return sum(_over_pools(study, space, matchings, job, work), np.zeros(len(study))).round(9)


def donor_distances(study: Study, space: Space, matchings: Sequence[Matching], work: Work) -> Floats:
    x, distance = np.ascontiguousarray(study.x), np.zeros(len(study))

    def job(pools: Pools, arm: int, wanted: Ints, weight: float) -> tuple[Ints, Floats]:
        state, units = int(work.rng("usage", arm, pools.rounds[0]).integers(2**62)), wanted + pools.units.start
        picked = pick_donors(pools.lists, PICKS, space.donors[arm], 0.0, state).take(wanted, axis=1)
        return units, weight / PICKS * _total_distance(x, units, picked)

    for units, part in _over_pools(study, space, matchings, job, work):
        distance[units] += part
    return distance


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


def matched_weights(study: Study, serves: Floats, units: Bools) -> Floats:
    """Signed weights of the matched sample for all units, or an arm's: each counts for itself and those it serves."""
    lends = np.isin(1 - study.arm, study.arm[units])
    return (2 * study.w - 1) * (units + lends * serves) / units.sum()


def weighted_by_balance(study: Study, matchings: Sequence[Matching], work: Work) -> tuple[Matching, ...]:
    """Each prior weight over the mean squared imbalance that its procedure leaves (the paper's footnote 12)."""
    space, weights = make_space(study), []
    for matching, stage in work.split(matchings):
        gaps = matched_weights(study, donor_weights(study, space, [matching], stage), study.estimated) @ study.x
        # Imbalances of a hundredth of an SD are all as good as none.
        weights.append(matching.prior / (np.sum(gaps**2) / max(len(gaps), 1) + 0.01**2))
    return tuple(
        replace(matching, prior=float(weight / sum(weights)))
        for matching, weight in zip(matchings, weights, strict=True)
    )
