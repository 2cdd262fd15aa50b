"""A shallow tree of subgroups. It is found and estimated on all units, with intervals that allow for the search.

Holding units out for the estimates would leave the groups to the luck of that split.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from ice_core.base.arrays import Bools, Ints
from ice_core.base.work import one_blas_thread
from ice_core.decisions.conditions import Condition, all_hold, candidates, without_repeats
from ice_core.decisions.held_out import HeldOut, held_out
from ice_core.decisions.heterogeneity import heterogeneity
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail
from ice_core.sampler.residual_noise import cells_in

LEAST_GROUP, LEAST_SHARE, LEAST_IN_ARM = 10, 0.05, 5
FALSE_SPLITS = 0.05  # The chance of a split below the first where effects do not vary.


@dataclass(frozen=True)
class DiscoveredGroup:
    conditions: tuple[Condition, ...]
    effect: Estimate  # Its interval holds together with that of every group that the search could have picked.
    size: int
    share: float  # Of the headline's units, by weight.

    @property
    def name(self) -> str:
        return " and ".join(map(str, self.conditions))


@dataclass(frozen=True)
class Discovery:
    groups: tuple[DiscoveredGroup, ...]  # From the highest effect to the lowest. Empty unless effects vary.
    gap: Estimate | None  # The first group less the last, with an interval that allows for the search.
    overall: Estimate
    splits_tried: int


@one_blas_thread()
def discover(averages: Averages, level: float = 0.95) -> Discovery:
    scores, study = held_out(averages), averages.study
    units = averages.headline_units
    overall = Estimate.of(*averages.draws(units), level)
    if not heterogeneity(averages).found:
        return Discovery((), None, overall, 0)
    conditions, met = candidates(scores.allowed(), study.table, study.rows[scores.searched])
    leaves = [(all_hold(path, study.table, study.rows) & units, path) for path in _grow(scores, conditions, met)]
    if not leaves or not all(inside.any() for inside, _ in leaves):
        return Discovery((), None, overall, len(conditions))
    plain = [(Estimate.of(*averages.draws(inside), level), inside, path) for inside, path in leaves]
    plain.sort(key=lambda leaf: -leaf[0].mean)

    def widened(estimate: Estimate, inside: Bools, choices: int) -> Estimate:
        """By Bonferroni's bound, over the ways to make this many choices of a condition and its side."""
        freedom, edge = max(cells_in(averages.bootstrap, inside) - 2, 2), tail(level)
        stretch = stdtrit(freedom, edge / (2 * len(conditions)) ** choices) / stdtrit(freedom, edge)
        return Estimate.of(estimate.mean, estimate.mean + stretch * (estimate.draws - estimate.mean), level)

    groups = tuple(
        DiscoveredGroup(
            without_repeats(path),
            widened(effect, inside, len(path)),
            int(inside.sum()),
            float(study.weight @ inside / (study.weight @ units)),
        )
        for effect, inside, path in plain
    )
    (first, top, one), (last, bottom, other) = plain[0], plain[-1]
    choices = len({condition.words for condition in one + other})
    return Discovery(groups, widened(first.less(last), top | bottom, choices), overall, len(conditions))


def _grow(scores: HeldOut, conditions: list[Condition], met: Bools) -> list[tuple[Condition, ...]]:
    """The way to each leaf. Effects are known to vary, so the first split is free; a second must stand out."""
    at, z = _best_split(scores, met, scores.searched)
    if not z:
        return []
    leaves: list[tuple[Condition, ...]] = []
    for first, inside in ((conditions[at], met[:, at]), (conditions[at].opposite(), ~met[:, at])):
        below, z = _best_split(scores, met, np.flatnonzero(inside))
        clear = z > -ndtri(FALSE_SPLITS / 4 / len(conditions))
        leaves += [(first, conditions[below]), (first, conditions[below].opposite())] if clear else [(first,)]
    return leaves


def _best_split(scores: HeldOut, met: Bools, units: Ints) -> tuple[int, float]:
    """The condition across which these units' effects differ most clearly, and its score statistic."""
    sides, above = met[units].astype(np.float32), scores.treatment_residual[units] > 0
    counts = np.stack([scores.relevance[units] / scores.weight[units], above, ~above]).astype(np.float32)
    inside = counts @ sides
    least = np.array([[max(LEAST_GROUP, LEAST_SHARE * len(met))], [LEAST_IN_ARM], [LEAST_IN_ARM]])
    allowed = (np.minimum(inside, counts.sum(1, keepdims=True) - inside) >= least).all(0)
    z = np.abs(scores.score_tests(sides, units)) * allowed
    return (int(z.argmax()), float(z.max())) if len(z) else (0, 0.0)
