"""A shallow tree of subgroups, found on one part of a study and estimated on the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ice_core.base.arrays import Bools
from ice_core.base.work import one_blas_thread
from ice_core.decisions.conditions import Condition, all_hold, candidates, without_repeats
from ice_core.decisions.held_out import FINDING_FOLDS, SequentialCrossFit, sequential_cross_fit
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail

DEPTH = 2
LEAST_GROUP, LEAST_SHARE = 10, 0.12
FURTHER_SPLIT = 8  # The chi-square that a split below the first must reach. The best of many false ones comes near it.


@dataclass(frozen=True)
class DiscoveredGroup:
    conditions: tuple[Condition, ...]
    effect: Estimate  # Over its held-out units. The intervals of all groups hold together.
    size: int  # Its held-out units.
    share: float  # Of all held-out units, by weight.

    @property
    def name(self) -> str:
        return " and ".join(map(str, self.conditions))


@dataclass(frozen=True)
class Discovery:
    groups: tuple[
        DiscoveredGroup, ...
    ]  # From the highest effect on the finding part to the lowest. Empty if no split fits.
    gap: Estimate | None  # The first group less the last: one comparison, chosen before the held-out units were seen.
    overall: Estimate  # Over all held-out units.
    held_out: Bools  # For each row of the table, whether the groups are estimated on it.
    found_on: int


@one_blas_thread()
def discover(averages: Averages, level: float = 0.95) -> Discovery:
    cross_fit, study = sequential_cross_fit(averages), averages.study
    held_out, leaves = averages.bootstrap.fold >= FINDING_FOLDS, _grow(cross_fit)
    groups, together = [], 2 * tail(level) / max(len(leaves), 1)
    for conditions in leaves:
        inside = all_hold(conditions, study.table, study.rows) & held_out
        if inside.sum() >= LEAST_GROUP:
            share = float(study.weight[inside].sum() / study.weight[held_out].sum())
            effect = _at_level(Estimate.of(*averages.draws(inside), level), together)
            groups.append(DiscoveredGroup(conditions, effect, int(inside.sum()), share))
    on_table = np.zeros(len(study.table), bool)
    on_table[study.rows[held_out]] = True
    gap = groups[0].effect.less(groups[-1].effect) if len(groups) > 1 else None
    overall, found_on = (
        Estimate.of(*averages.draws(held_out), level),
        len(cross_fit.pseudo_outcomes(FINDING_FOLDS).units),
    )
    return Discovery(tuple(groups) if gap else (), gap, overall, on_table, found_on)


def _at_level(estimate: Estimate, miss: float) -> Estimate:
    low, high = np.quantile(estimate.draws, [miss / 2, 1 - miss / 2], method="weibull")
    return replace(estimate, low=float(low), high=float(high))


def _grow(cross_fit: SequentialCrossFit) -> list[tuple[Condition, ...]]:
    from sklearn.tree import DecisionTreeRegressor

    study, pseudo_outcomes = cross_fit.study, cross_fit.pseudo_outcomes(FINDING_FOLDS)
    conditions, met = candidates(cross_fit.allowed(), study.table, study.rows[pseudo_outcomes.units])
    if not conditions:
        return []
    least = max(LEAST_GROUP, int(LEAST_SHARE * len(met)))
    grower = DecisionTreeRegressor(max_depth=DEPTH, min_samples_leaf=least, random_state=0)
    # Standardised, since the tree takes a very small variance for none.
    tree = grower.fit(met, pseudo_outcomes.value / (pseudo_outcomes.value.std() or 1), pseudo_outcomes.precision).tree_
    leaves = sorted(_leaves(tree, 0, (), conditions), key=lambda leaf: -leaf[0])
    return [without_repeats(path) for _, path in leaves if path]


def _leaves(
    tree: Any, node: int, path: tuple[Condition, ...], conditions: list[Condition]
) -> Iterator[tuple[float, tuple[Condition, ...]]]:
    """Each leaf's mean pseudo-outcome, and the way to it."""
    no, yes, squares = tree.children_left[node], tree.children_right[node], tree.impurity * tree.weighted_n_node_samples
    if no < 0 or (path and squares[node] - squares[no] - squares[yes] < FURTHER_SPLIT * tree.impurity[0]):
        yield float(tree.value[node, 0, 0]), path
        return
    condition = conditions[tree.feature[node]]
    yield from _leaves(tree, no, (*path, condition.opposite()), conditions)
    yield from _leaves(tree, yes, (*path, condition), conditions)
