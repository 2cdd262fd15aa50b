"""A group's average effect: the models' answer, corrected by residuals weighted to stand for the group."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri, expit

from ice_core.arrays import Bools, Floats
from ice_core.models.logistic import fit_logistic
from ice_core.sampler.adjustment import Adjustment
from ice_core.sampler.posterior import Posterior

PRIOR_CELLS = 2  # A small group's residual variance is topped up as if this many of the whole arm's joined it.
MOST_MEMBERSHIP_ROWS = 50_000


@dataclass(frozen=True)
class Side:
    """One weighted mean of residuals."""

    weights: Floats  # (n,), summing to 1 or -1
    pool: Bools  # (n,), the units that could have served


class CorrectedAverages:
    def __init__(self, posterior: Posterior) -> None:
        self.study, self.bootstrap, self.work = posterior.study, posterior.bootstrap, posterior.work
        self.adjustment = posterior.adjustment

    @cached_property
    def _luck(self) -> Floats:
        """Each draw's place in the distribution of the variance estimate's error."""
        return (self.work.rng("variance").permutation(self.bootstrap.draws) + 0.5) / self.bootstrap.draws

    def draws(self, group: Bools) -> tuple[float, Floats]:
        study, model = self.study, self.adjustment
        target = study.weight * group / (study.weight @ group)
        sides = [self._side(model, group, arm) for arm in (0, 1)]
        signed = sum(side.weights for side in sides)
        mean = float(target @ model.held_out.effect + signed @ model.held_out.residual)
        if self._cells(group) < 2 + (study.roles.cluster is None):
            return mean, np.full(self.bootstrap.draws, np.nan)
        rng = self.work.rng("group", zlib.crc32(np.packbits(group)))
        chance = expit(model.log_odds)
        # What the weights leave unbalanced still rests on the model, and keeps the model's doubt.
        unbalanced = np.stack([-signed, target - signed * (study.w - chance)])
        noise = self._residual_noise(model.held_out.residual, sides, rng) + model.outcome.doubt(
            model.x, chance, unbalanced, rng
        )
        return mean, mean + noise - noise.mean()

    def _cells(self, units: Bools) -> int:
        return int(np.count_nonzero(np.bincount(self.bootstrap.cell[units])))

    def _side(self, model: Adjustment, group: Bools, arm: int) -> Side:
        study, sign = self.study, 2 * arm - 1
        pool = study.w == arm
        chance = np.maximum(expit(sign * model.log_odds), 1e-6)
        if self._cells(group & pool) < 2:
            raw = pool * self._membership(model, group, 1 - chance, ~pool) / chance
        elif self._cells(group & ~pool) < 2:
            raw = 1.0 * (group & pool)
        else:
            raw = (group & pool) / chance
        # Truncation at the root of the count keeps any one unit from deciding the answer.
        used = raw > 0
        raw = np.minimum(raw, np.mean(raw[used]) * max(np.sqrt(used.sum()) / 2, 2)) * study.weight
        return Side(sign * raw / raw.sum(), pool)

    def _membership(self, model: Adjustment, group: Bools, in_home: Floats, home: Bools) -> Floats:
        """P(in the group | x), for a group that lies in one arm."""
        if group[home].all() or not group[home].any():
            return in_home
        rows = np.flatnonzero(home)[:MOST_MEMBERSHIP_ROWS]
        return in_home * expit(fit_logistic(model.x[rows], 1.0 * group[rows], shrink=True).log_odds(model.x))

    def _residual_noise(self, residual: Floats, sides: list[Side], rng: np.random.Generator) -> Floats:
        """How the shared weights move the residual means, with Student's allowance for few cells."""
        totals, variances, freedoms, shortfall = 0.0, [], [], 0.0
        for side in sides:
            mass = self.bootstrap.totals(np.abs(side.weights))
            cells = max(mass.sum() ** 2 / (mass @ mass), 1.5)
            centred = residual - np.abs(side.weights) @ residual / mass.sum()
            part = self.bootstrap.totals(side.weights * centred) * np.sqrt(cells / (cells - 1))
            typical = side.weights @ side.weights * residual[side.pool].var()
            shortfall += max(typical - part @ part, 0) * PRIOR_CELLS / (cells - 1 + PRIOR_CELLS)
            totals = totals + part
            variances.append(max(part @ part, typical) + 1e-300)
            freedoms.append(cells - 1)
        share = np.array(variances) / np.sum(variances)
        freedom = 1 / np.sum(share**2 / freedoms)
        noise = self.bootstrap.deviations(np.asarray(totals)) + np.sqrt(shortfall) * rng.normal(
            size=self.bootstrap.draws
        )
        return noise * np.sqrt(max(freedom, 2) / chdtri(max(freedom, 2), self._luck))
