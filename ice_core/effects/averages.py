"""A group's average effect: by its design's rule, or with no adjustment from the pools alone."""

import hashlib
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from cachetools import LRUCache

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.designs import design_for
from ice_core.designs.design import Estimand
from ice_core.sampler.cross_fitted_rule import CrossFitted
from ice_core.sampler.nuisances import pooled_average, target_weights
from ice_core.sampler.posterior import Posterior, sample_posterior
from ice_core.sampler.residual_noise import Side, cells_in, effective_cells, event_values, student, unseen_events
from ice_core.sampler.sweep import MOST_CELLS
from ice_core.settings import Method

LEAST_UNITS = 3
MOST_KEPT = 200
SELF_SUFFICIENT = 200  # With this many cells in each arm, a group needs nothing from the units outside it.
LEAST_WORTH_CUTTING = 20_000

Drawn = tuple[float, Floats]  # A posterior mean, and draws that are NaN where no interval can be had.
PoolEffects = Sequence[tuple[Ints, Floats]]  # Some units at a time, and their effects (draws, units).


def group_key(group: Bools) -> str:
    return hashlib.sha256(np.packbits(group).tobytes()).hexdigest()


class Averages:
    """A study file supplies the `pool_effects` of a run with no adjustment, and the draws of groups `reported`."""

    def __init__(
        self, posterior: Posterior, pool_effects: PoolEffects | None = None, reported: Mapping[str, Drawn] | None = None
    ) -> None:
        self.posterior, self.study, self.bootstrap = posterior, posterior.study, posterior.bootstrap
        self.design = design_for(self.study.roles)
        self._reported, self._lock = reported or {}, threading.Lock()
        self._recent: LRUCache[str, Drawn] = LRUCache(MOST_KEPT)
        if pool_effects is not None:
            self.pool_effects = pool_effects

    @classmethod
    def sampled(cls, study: Study, method: Method, work: Work) -> "Averages":
        return cls(sample_posterior(study, method, design_for(study.roles).fit, work))

    @property
    def cross_fitted(self) -> Sequence[CrossFitted]:
        """For the answers that only designs with such nuisances offer."""
        return cast(Sequence[CrossFitted], self.posterior.nuisances)

    @cached_property
    def residual(self) -> Floats:
        """Each unit's outcome less what models that never saw it expect."""
        return np.mean([one.residual for one in self.posterior.nuisances], axis=0)

    @cached_property
    def propensity(self) -> Floats:
        return np.mean([one.propensity for one in self.cross_fitted], axis=0)

    @cached_property
    def held_out_effect(self) -> Floats:
        """Each unit's expected effect from models that never saw it, but for what a dose's curve adds."""
        return np.mean([one.effect for one in self.cross_fitted], axis=0) * self.per_unit

    @property
    def per_unit(self) -> float:
        return self.posterior.nuisances[0].per_unit

    @cached_property
    def unsupported(self) -> Bools:
        """The units that have almost nobody like them in the other arm."""
        return self.posterior.predictions.extrapolation > 0

    @cached_property
    def estimand(self) -> Estimand:
        """The headline's. Every check, comparison and subgroup is about it."""
        return self.design.estimand(self.study, self.unsupported)

    @property
    def headline_units(self) -> Bools:
        return self.estimand.units(self.study)

    @cached_property
    def relevance(self) -> Floats:
        """Weights with mean 1, under which both arms together resemble the headline's units."""
        arm, weight = self.estimand.arm, self.study.weight
        if arm is not None:
            weight = weight * (self.propensity if arm else 1 - self.propensity)
        return weight / weight.mean()

    def residual_weights(self, group: Bools) -> Floats:
        each = [one.residual_weights(self.study, self.bootstrap, group) for one in self.posterior.nuisances]
        return np.mean(each, axis=0)

    def draws(self, group: Bools) -> Drawn:
        key = group_key(group)
        with self._lock:
            found = self._reported.get(key) or self._recent.get(key)
        mean, draws = found = found or self._draws(group)
        with self._lock:
            self._recent[key] = found
        return mean, draws.copy()

    def _draws(self, group: Bools) -> Drawn:
        mean, draws = self._plain(group) if self.posterior.method.adjustment == "none" else self._corrected(group)
        if self.study.arms.members(self.study.w):  # A dose's step may reach past any outcome that was seen.
            widest = self.posterior.missing.kind.highest - self.posterior.missing.kind.lowest
            mean, draws = float(np.clip(mean, -widest, widest)), np.clip(draws, -widest, widest)
        too_few = cells_in(self.bootstrap, group) < 2 or group.sum() < LEAST_UNITS
        return mean, np.full_like(draws, np.nan) if too_few and not self.posterior.method.as_published else draws

    def _stands_alone(self, group: Bools) -> bool:
        """Whether the rest of a large study can be left out, so that its groups together cost one pass over it."""
        study = self.study
        plain = self.posterior.nuisances[0].separable and study.roles.strata is None
        if not plain or len(study) <= LEAST_WORTH_CUTTING or group.all():
            return False
        return all(cells_in(self.bootstrap, group & (study.w == arm)) >= SELF_SUFFICIENT for arm in (0, 1))

    def _corrected(self, group: Bools) -> Drawn:
        rng, each = self.posterior.work.rng("group", zlib.crc32(np.packbits(group).tobytes())), self.posterior.nuisances
        if not self._stands_alone(group):
            return pooled_average(each, self.study, self.bootstrap, group, rng)
        units = np.flatnonzero(group)
        each = [nuisances.take(units) for nuisances in each]
        return pooled_average(each, self.study.take(units), self.bootstrap.take(units), group[units], rng)

    def _effects(self) -> Iterator[tuple[Ints, Floats]]:
        """Units, and their effects (draws, units) as the procedure gives them."""
        study, posterior = self.study, self.posterior
        for block, _ in posterior.sampler.sweep(posterior.work):
            # The paper averages imputed outcomes. With shared weights, their noise would count twice.
            missing = block.outcome if posterior.method.as_published or block.pool_mean is None else block.pool_mean
            wanted = np.flatnonzero(study.w[block.units] != block.arm)
            observed = (study.y[block.units][wanted] - study.y.mean()).astype(np.float32)
            yield wanted + block.units.start, (2 * block.arm - 1) * (missing[:, wanted] - observed)

    @cached_property
    def pool_effects(self) -> PoolEffects | None:
        """The draws are repeatable, so a table too large to keep them for is swept again for each group."""
        kept = self.posterior.method.adjustment == "none" and len(self.study) * self.bootstrap.draws <= MOST_CELLS
        return list(self._effects()) if kept else None

    def _plain(self, group: Bools) -> Drawn:
        published, bootstrap, total, mass = self.posterior.method.as_published, self.bootstrap, 0.0, 0.0
        for units, effects in self.pool_effects or self._effects():
            inside = np.flatnonzero(group[units])
            weights = np.ones((1, len(inside))) if published else bootstrap.weights[bootstrap.cell[units[inside]]].T
            total, mass = total + (weights * effects[:, inside]).sum(1, dtype=float), mass + weights.sum(1, dtype=float)
        draws = np.asarray(total / mass)
        if published:
            return float(draws.mean()), draws
        cells = min(effective_cells(bootstrap, 1.0 * side) for side in (group, self.study.w == 0, self.study.w == 1))
        noise = (draws - draws.mean()) * np.sqrt((cells + 1) / (cells - 1)) * student(bootstrap, 2 * (cells - 1))
        if not isinstance(self.posterior.nuisances[0], self.design.retired):  # A saved interval stays as it was.
            study, rng = self.study, self.posterior.work.rng("unseen events")
            arms = [arm & group if (arm & group).any() else arm for arm in (study.w == 0, study.w == 1)]
            sides = [Side(sign * target_weights(study, arm), arm) for sign, arm in zip((-1, 1), arms, strict=True)]
            noise = noise + unseen_events(study.y, event_values(study.y), sides, rng, len(noise))
        return float(draws.mean()), draws.mean() + noise - noise.mean()
