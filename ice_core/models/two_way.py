"""Unit levels, period effects and covariate slopes, fitted to some rows of a panel and carried to the rest."""

import numpy as np
from scipy import sparse

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.models.linear import invert


class TwoWay:
    """Unit levels are swept out, so the only matrix solved is periods + covariates square."""

    def __init__(self, unit: Ints, period: Ints, x: Floats, y: Floats, used: Bools) -> None:
        n, self.unit, self.used = len(y), unit, used
        self.design = sparse.hstack([sparse.csr_array((np.ones(n), (np.arange(n), period))), x.astype(float)], "csr")
        self.count = np.bincount(unit, used)
        self.averaging = sparse.csr_array((used / np.maximum(self.count, 1)[unit], (unit, np.arange(n))))
        means = self.averaging @ self.design
        gram = (self.design.T @ (self.design * used[:, None]) - means.T @ (means * self.count[:, None])).toarray()
        # The ridge settles what unit levels absorb: one period, and covariates that never change.
        self.inverse = invert(gram + 1e-7 * n * np.eye(len(gram)))
        slopes = self.design @ (self.inverse @ (self.design.T @ (used * self._within(y))))
        self.level = (self.averaging @ (y - slopes))[unit]
        self.predicted = self.level + slopes
        self.known = (self.count[unit] > 0) & (np.bincount(period, used)[period] > 0)

    def _within(self, values: Floats) -> Floats:
        return values - (self.averaging @ values)[self.unit]

    def influence(self, target: Floats) -> Floats:
        """The weight of each fitted row's outcome in `target @ predicted`."""
        through_levels = self.averaging.T @ np.bincount(self.unit, target)
        direction = self.inverse @ (self.design.T @ (target - through_levels))
        return through_levels + self.used * self._within(self.design @ direction)
