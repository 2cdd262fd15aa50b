"""What a design's models hand to the sampler."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats


@dataclass(frozen=True)
class Predictions:
    """Each unit's two expected outcomes: without and with treatment, or at one less than its dose and at it."""

    mean: Floats  # (2, n)
    variance: Floats  # (2, n)
    effect_variance: Floats  # (n,)
    extrapolation: Floats  # (n,), from 0 where both arms have units like this one to 1 where one has none

    @property
    def effect(self) -> Floats:
        return self.mean[1] - self.mean[0]


def pooled(each: Sequence[Predictions]) -> Predictions:
    """Over completions of blank covariates: their disagreement adds to the variance."""
    if len(each) == 1:
        return each[0]
    mean = np.array([one.mean for one in each])
    return Predictions(
        mean.mean(0),
        np.mean([one.variance for one in each], axis=0) + mean.var(0, ddof=1),
        np.mean([one.effect_variance for one in each], axis=0) + (mean[:, 1] - mean[:, 0]).var(0, ddof=1),
        np.mean([one.extrapolation for one in each], axis=0),
    )
