"""A sum over units, with a standard error by cluster."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ice_core.arrays import Floats, Ints
from ice_core.effects.estimates import Estimate, tail
from ice_core.effects.residual_noise import student
from ice_core.models.bootstrap import Bootstrap


@dataclass(frozen=True)
class Sum:
    mean: float
    parts: Floats  # (cells,), what each cell adds to the error
    freedom: float

    @classmethod
    def of(cls, mean: float, errors: Floats, reach: Floats, cell: Ints, bootstrap: Bootstrap) -> "Sum":
        """`errors` is each unit's part in the error. `reach`, its likely size, gives Satterthwaite's freedom."""
        parts, mass = (np.bincount(cell, part, len(bootstrap.weights)).astype(float) for part in (errors, reach**2))
        mass = mass / (mass.sum() or 1)
        cells = max(1 / (mass @ mass or 1), 3)
        return cls(float(mean), parts * np.sqrt(cells / (cells - 1)), float(cells - 1))

    @property
    def se(self) -> float:
        return float(np.linalg.norm(self.parts))

    @property
    def p_value(self) -> float:
        """One-sided: how often chance alone gives a sum this far above zero."""
        return float(stdtr(self.freedom, -self.mean / self.se)) if self.se else 1.0

    def ends(self, level: float, among: int = 1) -> tuple[float, float]:
        """An interval that holds at `level` together with `among` − 1 others."""
        reach = self.se * float(stdtrit(self.freedom, 1 - tail(level) / among))
        return self.mean - reach, self.mean + reach

    def estimate(self, bootstrap: Bootstrap, level: float) -> Estimate:
        """With draws under the fit's shared weights, so that it can be added to the fit's other answers."""
        noise = bootstrap.deviations(self.parts) * student(bootstrap, self.freedom)
        return Estimate.of(self.mean, self.mean + noise - noise.mean(), level)
