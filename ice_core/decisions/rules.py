"""A rule of up to three conditions that stands in for the ranking."""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Bools, Floats
from ice_core.decisions.conditions import Condition, all_hold, candidates, without_repeats
from ice_core.decisions.discovery import LEAST_GROUP
from ice_core.decisions.held_out import FINDING_FOLDS, SequentialCrossFit
from ice_core.decisions.qini import Gain, PolicyEvaluator

MOST_CONDITIONS = 3
LEAST_SHARE = 0.05
WORTH_A_CONDITION = 0.1  # A further condition must add this much to what those before it gained.


@dataclass(frozen=True)
class Rule:
    """Treat those who meet every condition, by lot if they are more than the limit allows."""

    conditions: tuple[Condition, ...]
    qualifying: float  # The share of held-out units that meet it.
    lottery: float  # The chance that one of them is treated.
    gain: Gain

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))


def find_rule(cross_fit: SequentialCrossFit, evaluator: PolicyEvaluator, limit: float) -> Rule | None:
    """None if nothing is expected to beat both a lottery and treating nobody. The evaluator's units play no part."""
    study, stakes = cross_fit.study, evaluator.stakes
    units = cross_fit.pseudo_outcomes(FINDING_FOLDS).units
    rows, weight = study.rows[units], study.weight[units]
    costs, expected = (
        stakes.costs(study.table, rows),
        cross_fit.ranker(FINDING_FOLDS, stakes.without)(study.table, rows),
    )
    offered, met = candidates(cross_fit.allowed(stakes.without), study.table, rows)
    offered += [condition.opposite() for condition in offered]
    chosen = _search(
        np.hstack([met, ~met]), weight * (stakes.worth * expected - costs), weight * stakes.sizes(costs), limit
    )
    conditions = without_repeats([offered[at] for at in chosen])
    meets = all_hold(conditions, study.table, study.rows[evaluator.scores.units])
    if not conditions or meets.sum() < LEAST_GROUP:
        return None
    lottery = min(limit / np.average(meets, weights=evaluator.scores.weight * stakes.sizes(evaluator.costs)), 1.0)
    return Rule(
        conditions, float(np.average(meets, weights=evaluator.scores.weight)), lottery, evaluator.gain(lottery * meets)
    )


def _search(met: Bools, net: Floats, sizes: Floats, limit: float) -> list[int]:
    """Add, one at a time, the condition that most raises the expected gain within the limit."""
    chosen: list[int] = []
    inside, least = np.ones(len(met), bool), max(LEAST_GROUP, LEAST_SHARE * len(met))
    best = start = limit * net.sum()
    for _ in range(MOST_CONDITIONS if met.size else 0):
        gain, taken, count = np.stack([net, sizes / sizes.sum(), np.ones(len(net))])[:, inside] @ met[inside]
        gain = np.where(count >= least, gain * limit / np.maximum(taken, limit), -np.inf)
        if gain.max() - best <= WORTH_A_CONDITION * (best - start) + 1e-9 * np.abs(net).sum():
            break
        chosen.append(int(gain.argmax()))
        inside, best = inside & met[:, chosen[-1]], gain.max()
    return chosen if best > 0 else []
