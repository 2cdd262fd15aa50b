"""No matching: every unit of the other arm is a donor."""

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.matching.on_score import OnScore


class WholeArm(OnScore):
    title = "No matching"
    keep_ties = True

    def prepare(self, rng: np.random.Generator) -> None:
        self.sizes = np.ones(len(self.rounds), np.int64)

    def scores(self, arm: int, which: slice) -> Floats:
        return np.zeros((len(self.rounds[which]), len(self.space.w)))
