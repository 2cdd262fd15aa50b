"""A group's average effect: the models' answer, corrected by residuals weighted to stand for the group."""

import hashlib
import zlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import expit

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.data.study import Study
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.logistic import fit_logistic
from ice_core.models.two_way import TwoWay
from ice_core.sampler.adjustment import Adjustment
from ice_core.sampler.panel import PanelModel
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.residual_noise import Side, effective_cells, residual_noise, student
from ice_core.sampler.sweep import MOST_CELLS

MOST_MEMBERSHIP_ROWS = 50_000
LEAST_UNITS = 3
MOST_KEPT = 200
SELF_SUFFICIENT = 200  # With this many cells in each arm, a group needs nothing from the units outside it.
LEAST_WORTH_CUTTING = 20_000

Drawn = tuple[float, Floats]  # A posterior mean, and draws that are NaN where no interval can be had.


class Averages:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.study, self.bootstrap = posterior, posterior.study, posterior.bootstrap
        self._kept: dict[bytes, Drawn] = {}

    @cached_property
    def residual(self) -> Floats:
        """Each unit's outcome less what models that never saw it expect."""
        return np.mean([model.residual for model in self.posterior.models], axis=0)

    @property
    def per_unit(self) -> float:
        """One unit of treatment on the models' scale."""
        model = self.posterior.models[0]
        return (model.step if isinstance(model, Adjustment) else None) or 1.0

    def residual_weights(self) -> Floats:
        """Each residual's signed weight in the adjusted average over all units."""
        study, model = self.study, self.posterior.models[0]
        if isinstance(model, PanelModel):
            target = _target(study, study.estimated)
            return target - model.untreated.influence(target)
        return np.sum([side.weights for side in _sides(study, self.bootstrap, model, study.estimated)], axis=0)

    def draws(self, group: Bools) -> Drawn:
        key = hashlib.sha256(np.packbits(group).tobytes()).digest()
        mean, draws = found = self._kept.get(key) or self._draws(group)
        if len(self._kept) < MOST_KEPT:
            self._kept[key] = found
        return mean, draws.copy()

    def _draws(self, group: Bools) -> Drawn:
        mean, draws = self._plain(group) if self.posterior.method.adjustment == "none" else self._corrected(group)
        too_few = cells_in(self.bootstrap, group) < 2 or group.sum() < LEAST_UNITS
        return mean, np.full_like(draws, np.nan) if too_few and not self.posterior.method.as_published else draws

    def _stands_alone(self, group: Bools) -> bool:
        """Whether the rest of a large study can be left out, so that its groups together cost one pass over it."""
        study = self.study
        plain = not (study.arms.amount or study.roles.is_panel or study.roles.strata is not None)
        if not plain or len(study) <= LEAST_WORTH_CUTTING or group.all():
            return False
        return all(cells_in(self.bootstrap, group & (study.w == arm)) >= SELF_SUFFICIENT for arm in (0, 1))

    def _corrected(self, group: Bools) -> Drawn:
        rng, each = self.posterior.work.rng("group", zlib.crc32(np.packbits(group).tobytes())), []
        study, bootstrap, units = self.study, self.bootstrap, None
        if self._stands_alone(group):
            units = np.flatnonzero(group)
            study, bootstrap, group = study.take(units), bootstrap.take(units), group[units]
        for model in self.posterior.models:
            if isinstance(model, PanelModel):
                each.append(panel_average(study, bootstrap, model.untreated, model.residual, group, rng))
            else:
                each.append(_doubly_robust(study, bootstrap, model if units is None else model.take(units), group, rng))
        means, count = np.array([mean for mean, _ in each]), len(each)
        # Rubin's rule: each draw takes one completion of the blanks, and their few means stand for all.
        between = (means - means.mean()) * np.sqrt((count + 1) / max(count - 1, 1))
        turn = np.arange(self.bootstrap.draws) % count
        noise = between[turn] + np.array([noise for _, noise in each])[turn, np.arange(len(turn))]
        return float(means.mean()), means.mean() + noise - noise.mean()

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
    def _kept_effects(self) -> list[tuple[Ints, Floats]] | None:
        """The draws are repeatable, so a table too large to keep them for is swept again for each group."""
        return list(self._effects()) if len(self.study) * self.posterior.sampler.draws <= MOST_CELLS else None

    def _plain(self, group: Bools) -> Drawn:
        published, bootstrap, total, mass = self.posterior.method.as_published, self.bootstrap, 0.0, 0.0
        for units, effects in self._kept_effects or self._effects():
            inside = np.flatnonzero(group[units])
            weights = np.ones((1, len(inside))) if published else bootstrap.weights[bootstrap.cell[units[inside]]].T
            total, mass = total + (weights * effects[:, inside]).sum(1, dtype=float), mass + weights.sum(1, dtype=float)
        draws = np.asarray(total / mass)
        if published:
            return float(draws.mean()), draws
        cells = min(effective_cells(bootstrap, 1.0 * side) for side in (group, self.study.w == 0, self.study.w == 1))
        noise = (draws - draws.mean()) * np.sqrt((cells + 1) / (cells - 1)) * student(bootstrap, 2 * (cells - 1))
        return float(draws.mean()), draws.mean() + noise - noise.mean()


def cells_in(bootstrap: Bootstrap, units: Bools) -> int:
    return int(np.count_nonzero(np.bincount(bootstrap.cell[units])))


def _target(study: Study, group: Bools) -> Floats:
    return study.weight * group / (study.weight @ group)


def _doubly_robust(
    study: Study, bootstrap: Bootstrap, model: Adjustment, group: Bools, rng: np.random.Generator
) -> Drawn:
    """The mean, and each draw's departure from it."""
    target, sides = _target(study, group), _sides(study, bootstrap, model, group)
    signed = np.sum([side.weights for side in sides], axis=0)
    # What the weights leave unbalanced still rests on the model, and keeps the model's doubt.
    unbalanced = np.stack([-signed, target - signed * (model.w - model.propensity)])
    noise = residual_noise(model.residual, sides, bootstrap, study.stratum, rng)
    noise += model.outcome.doubt(model.x, model.propensity, unbalanced, rng)
    per_unit = model.step or 1
    return float(target @ model.effect + signed @ model.residual) * per_unit, noise * per_unit


def _sides(study: Study, bootstrap: Bootstrap, model: Adjustment, group: Bools) -> list[Side]:
    if model.step:
        return _dose_sides(model, _target(study, group))
    return [_arm_side(study, bootstrap, model, group, arm) for arm in (0, 1)]


def _dose_sides(model: Adjustment, target: Floats) -> list[Side]:
    """The slope of the residuals on the part of the dose that the covariates do not explain."""
    treatment_residual = model.w - model.propensity
    within = treatment_residual - target @ treatment_residual
    if (
        target @ within**2 < 1e-3 * treatment_residual.var()
    ):  # A group at one dose has no slope of its own to correct by.
        target, within = np.full(len(target), 1 / len(target)), treatment_residual - treatment_residual.mean()
    return [Side(target * within / (target @ within**2), np.ones(len(target), bool))]


def _arm_side(study: Study, bootstrap: Bootstrap, model: Adjustment, group: Bools, arm: int) -> Side:
    pool = study.w == arm
    chance = np.clip(model.propensity if arm else 1 - model.propensity, 1e-6, 1 - 1e-6)
    inside, opposite = (cells_in(bootstrap, group & side) for side in (pool, ~pool))
    if inside < min(2, opposite):
        raw = pool * _membership(model, group, ~pool) * (1 - chance) / chance
    else:
        raw = (group & pool) / (chance if opposite >= min(2, inside) else 1.0)
    raw = _truncated(raw) * study.weight
    return Side((2 * arm - 1) * raw / raw.sum(), pool)


def _truncated(raw: Floats) -> Floats:
    """Cap weights at a third of the root of their count times their capped mean, so that no unit decides the answer."""
    used, cap = raw[raw > 0], np.inf
    for _ in range(12):
        cap = np.minimum(used, cap).mean() * max(np.sqrt(len(used)) / 3, 2)
        if cap >= used.max():
            break
    return np.minimum(raw, cap)


def _membership(model: Adjustment, group: Bools, home: Bools) -> Floats | float:
    """P(in the group | x, in its home arm)."""
    if group[home].all():
        return 1.0
    rows = np.flatnonzero(home)[:MOST_MEMBERSHIP_ROWS]
    return expit(fit_logistic(model.x[rows], 1.0 * group[rows], shrink=True).log_odds(model.x).astype(float))


def panel_average(
    study: Study, bootstrap: Bootstrap, untreated: TwoWay, residual: Floats, group: Bools, rng: np.random.Generator
) -> Drawn:
    """The mean gap from the rows' predicted untreated outcomes, and each draw's departure from it."""
    target, gap = _target(study, group), study.y - untreated.predicted
    sides = [Side(target, ~untreated.used), Side(-untreated.influence(target), untreated.used)]
    return float(target @ gap), residual_noise(np.where(untreated.used, gap, residual), sides, bootstrap, None, rng)
