"""Subclasses of equal size on the propensity score. A unit's donors are the other arm's units in its subclass."""

import numpy as np

from ice_core.base.arrays import Floats, Ints, kernel
from ice_core.matching.pools import count_below
from ice_core.matching.propensity_score import PropensityScore

LEAST_OF_EACH_ARM = 2


class Subclassification(PropensityScore):
    title = "Subclasses of the propensity score"
    options = ("subclasses",)
    keep_ties = True

    def prepare(self, rng: np.random.Generator) -> None:
        super().prepare(rng)
        most = min(map(len, self.space.donors)) // LEAST_OF_EACH_ARM
        self.counts = np.minimum(rng.integers(*self.matching.subclass_range(), len(self.rounds), endpoint=True), most)
        self.sizes = np.ones_like(self.sizes)

    def scores(self, arm: int, which: slice) -> Floats:
        score = super().scores(arm, which).astype(np.float32).astype(float)
        return subclasses(score, score.argsort(1), self.space.w, self.counts[which])

    def estimated_score(self, arm: int) -> Floats:
        return np.zeros(len(self.space.w))


@kernel
def subclasses(score: Floats, order: Ints, w: Floats, counts: Ints) -> Floats:
    """Each unit's subclass in each round. While a subclass lacks two of either arm, there is one subclass fewer."""
    n = len(w)
    out, ranked, treated_below = np.empty(score.shape), np.empty(n), np.zeros(n + 1)
    for r in range(len(score)):
        for k in range(n):
            ranked[k], treated_below[k + 1] = score[r, order[r, k]], treated_below[k] + w[order[r, k]]
        cuts = np.zeros(counts[r] + 1, np.int64)
        for count in range(counts[r], 0, -1):
            sound = True
            for c in range(1, count + 1):
                cuts[c] = count_below(ranked, 0, n, ranked[n * c // count - 1], True)  # Tied units stay together.
                treated = treated_below[cuts[c]] - treated_below[cuts[c - 1]]
                sound &= min(treated, cuts[c] - cuts[c - 1] - treated) >= LEAST_OF_EACH_ARM
            if sound or count == 1:
                for c in range(count):
                    for k in range(cuts[c], cuts[c + 1]):
                        out[r, order[r, k]] = c
                break
    return out
