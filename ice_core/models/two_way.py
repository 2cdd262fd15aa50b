"""Unit levels, period effects and covariate slopes, fitted to some rows of a panel and carried to the rest."""

import numpy as np
from scipy import sparse

from ice_core.base.arrays import Bools, Floats, Ints

FLAT = 1e-9  # A direction with less than this share of its columns' spread is one that the rows do not identify.


class TwoWay:
    """Weighted least squares. Unit levels are swept out, so the only matrix solved is periods + covariates square."""

    def __init__(
        self, unit: Ints, period: Ints, x: Floats | sparse.csr_array, y: Floats, used: Bools, weight: Floats
    ) -> None:
        n, self.unit, self.used, self.weight = len(y), unit, used, used * weight
        periods = sparse.csr_array((np.ones(n), (np.arange(n), period)))
        self.design = sparse.hstack([periods, sparse.csr_array(x, dtype=float)], "csr")
        self.count, mass = np.bincount(unit, used), np.bincount(unit, self.weight)
        self.averaging = sparse.csr_array((self.weight / np.where(mass > 0, mass, 1)[unit], (unit, np.arange(n))))
        means, raw = self.averaging @ self.design, (self.design.T @ (self.design * self.weight[:, None])).toarray()
        scale = np.sqrt(np.where(raw.diagonal() > 0, raw.diagonal(), 1))
        spread, directions = np.linalg.eigh(
            (raw - (means.T @ (means * mass[:, None])).toarray()) / np.outer(scale, scale)
        )
        directions, flat = directions / scale[:, None], spread < FLAT
        self.inverse = directions[:, ~flat] / spread[~flat] @ directions[:, ~flat].T
        slopes = self.design @ (self.inverse @ (self.design.T @ (self.weight * self._within(y))))
        self.level = (self.averaging @ (y - slopes))[unit]
        self.predicted = self.level + slopes
        # A row is identified if its prediction stays put however the coefficients move in the flat directions.
        free = directions[:, flat] / np.abs(directions[:, flat]).max(0) @ np.sqrt(np.arange(2, 2 + flat.sum()) + np.pi)
        self.identified = (self.count[unit] > 0) & (np.abs(self._within(self.design @ free)) < 1e-3)

    def _within(self, values: Floats) -> Floats:
        return values - (self.averaging @ values)[self.unit]

    def influence(self, target: Floats) -> Floats:
        """The weight of each fitted row's outcome in `target @ predicted`."""
        through_levels = self.averaging.T @ np.bincount(self.unit, target)
        direction = self.inverse @ (self.design.T @ (target - through_levels))
        return through_levels + self.weight * self._within(self.design @ direction)
