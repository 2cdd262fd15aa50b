"""The Qini curve's points: what a choice of whom to treat yields on held-out units, against choosing at random."""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats, Ints
from ice_core.decisions.held_out import AipwScores, ClusterSum
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.estimates import Estimate
from ice_core.models.bootstrap import Bootstrap


@dataclass(frozen=True)
class Gain:
    """Net of costs, against treating nobody, and averaged over all units whether treated or not."""

    spent: float  # As a share of what treating everyone takes.
    targeted: Estimate
    random: Estimate  # Spending as much on units picked by lot.
    advantage: Estimate  # The first less the second.


@dataclass(frozen=True)
class PolicyEvaluator:
    scores: AipwScores
    stakes: Stakes
    costs: Floats
    everyone: Estimate
    bootstrap: Bootstrap

    def gain(self, chance: Floats) -> Gain:
        """`chance` is each held-out unit's chance of being treated."""
        scores, level = self.scores, self.everyone.level
        spent = float(np.average(chance, weights=scores.weight * self.stakes.sizes(self.costs)))
        contrast = (chance - spent) * scores.weight / scores.weight.sum()
        benefit = self.stakes.worth * scores.score
        errors = contrast * (benefit - np.average(benefit, weights=scores.weight))
        beyond = ClusterSum.of(
            contrast @ (benefit - self.costs), errors, contrast * scores.inverse_weight, scores.cell, self.bootstrap
        )
        advantage = beyond.estimate(self.bootstrap, level)
        # The average effect needs no holding out, so all units estimate it, as they do elsewhere.
        random = Estimate.of(spent * self.everyone.mean, spent * self.everyone.draws, level)
        return Gain(
            spent, Estimate.of(random.mean + advantage.mean, random.draws + advantage.draws, level), random, advantage
        )


@dataclass(frozen=True)
class PriorityOrder:
    """Units in order of net gain for what they take, as stretches of the line from 0 to 1."""

    start: Floats
    width: Floats

    @classmethod
    def of(cls, net: Floats, sizes: Floats, weight: Floats, fold: Ints) -> "PriorityOrder":
        """Each fold queues alone: another model ranks it, and their levels differ. Ties keep the order given."""
        start, width = np.zeros((2, len(net)))
        for number in np.unique(fold):
            inside = np.flatnonzero(fold == number)
            order = inside[np.argsort(-net[inside] / sizes[inside], kind="stable")]
            width[order] = sizes[order] * weight[order] / (sizes[order] @ weight[order])
            start[order] = np.cumsum(width[order]) - width[order]
        return cls(start, width)

    def served(self, limit: float) -> Floats:
        """Each unit's chance of treatment. The one at the limit gets what is left."""
        if limit >= 1:
            return np.ones(len(self.start))
        return np.clip((limit - self.start) / np.maximum(self.width, 1e-300), 0, 1)
