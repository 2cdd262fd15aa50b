"""The Qini curve's points: what a choice of whom to treat yields on held-out units, against choosing at random."""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.decisions.held_out import MUTUAL_TESTING, ClusterSum, HeldOut
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.estimates import Estimate


@dataclass(frozen=True)
class Gain:
    """Net of costs, against treating nobody, and averaged over all units whether treated or not."""

    spent: float  # As a share of what treating everyone takes.
    targeted: Estimate
    random: Estimate  # Spending as much on units picked by lot.
    advantage: Estimate  # The first less the second.


@dataclass(frozen=True)
class PolicyEvaluator:
    scores: HeldOut
    stakes: Stakes
    costs: Floats
    everyone: Estimate

    def gain(self, chance: Floats, spending: float | None = None) -> Gain:
        """`chance` is each unit's chance of being treated. Its advantage may be credited to another `spending`."""
        scores, level = self.scores, self.everyone.level
        spent = float(np.average(chance, weights=scores.weight * self.stakes.sizes(self.costs)))
        contrast = (chance - spent) * scores.weight / scores.weight.sum()
        benefit = self.stakes.worth * scores.score
        errors = MUTUAL_TESTING * contrast * (benefit - np.average(benefit, weights=scores.weight))
        beyond = ClusterSum.of(
            contrast @ (benefit - self.costs), errors, contrast * scores.inverse_weight, scores.cell, scores.bootstrap
        )
        # A dose's curve ranks units and scores them too, so its own doubt counts in full.
        doubt = self.stakes.worth * np.sqrt(np.mean([one.bend_variance(contrast) for one in scores.repeats]))
        advantage = beyond.estimate(scores.bootstrap, level)
        noise = doubt * scores.bootstrap.work.rng("curve").normal(size=len(advantage.draws))
        advantage = Estimate.of(advantage.mean, advantage.draws + noise - noise.mean(), level)
        spent = spent if spending is None else spending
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
    def of(cls, net: Floats, sizes: Floats, weight: Floats) -> "PriorityOrder":
        """Ties keep the order given."""
        order, width = np.argsort(-net / sizes, kind="stable"), sizes * weight / (sizes @ weight)
        start = np.empty(len(net))
        start[order] = np.cumsum(width[order]) - width[order]
        return cls(start, width)

    def served(self, limit: float) -> Floats:
        """Each unit's chance of treatment. The one at the limit gets what is left."""
        if limit >= 1:
            return np.ones(len(self.start))
        return np.clip((limit - self.start) / np.maximum(self.width, 1e-300), 0, 1)
