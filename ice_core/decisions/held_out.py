"""Each unit's doubly robust score, and what models that never saw it forecast: the basis of who benefits."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.encoding import Encoder
from ice_core.decisions.r_learner import fit_r_learner
from ice_core.decisions.ranking import Ranking
from ice_core.designs import design_for
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.sample import FOLDS
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.residual_noise import cells_in, student

LEAST_UNITS, LEAST_IN_ARM, LEAST_CLUSTERS = 60, 15, 10
MOST_SCORED, MOST_SCORED_CELLS = 200_000, 5_000_000
MOST_SEARCHED, MOST_SEARCHED_CELLS = 30_000, 1_500_000
# Each fold tests what the others learned, so every pair of units meets twice. Where effects do not vary that doubles
# the variance of a sum over the folds, as in a degenerate U-statistic, and elsewhere it adds less.
MUTUAL_TESTING = np.sqrt(2)


class HeldOut:
    """All units, or on a large table the first of them, which are a random part. Effects are per unit of treatment."""

    def __init__(self, averages: Averages) -> None:
        _require_suitable(averages.posterior)
        self.posterior, self.study, self.bootstrap = averages.posterior, averages.study, averages.bootstrap
        self.repeats = averages.cross_fitted
        study, each, width = self.study, averages.cross_fitted, averages.study.x.shape[1]
        self.units = units = np.arange(min(len(study), MOST_SCORED, MOST_SCORED_CELLS // width))
        self.searched = units[: min(MOST_SEARCHED, MOST_SEARCHED_CELLS // width)]  # For groups and rules.
        self.cell, self.weight = self.bootstrap.cell[units], study.weight[units]
        self.relevance = averages.relevance[units]
        self.residual, self.effect = averages.residual[units], averages.held_out_effect[units]
        # Treatment less what the covariates predict of it.
        self.treatment_residual = (each[0].w - averages.propensity)[units] / averages.per_unit
        # What turns a residual into a correction of the effect.
        self.inverse_weight = np.mean([one.inverse_weight()[units] for one in each], axis=0)
        # Doubly robust: its mean over any group that the covariates pick is that group's average effect.
        self.score = (
            self.effect + np.mean([one.bend_gain[units] for one in each], axis=0) + self.inverse_weight * self.residual
        )
        self._rankings = lru_cache(8)(self._ranking)

    def allowed(self, without: Collection[Hashable] = ()) -> Encoder:
        """The covariates that may describe or rank units. Strata only serve the adjustment."""
        names = self.study.roles.covariates
        if unknown := [name for name in without if name not in self.study.table]:
            raise InputError(f"The table has no column '{unknown[0]}' to keep out of the ranking. Check its spelling.")
        kept = tuple(one for one in self.study.encoder.covariates if one.name in names and one.name not in without)
        if not kept:
            raise InputError("Every covariate is ruled out, so there is nothing to rank units by. Allow at least one.")
        return Encoder(kept)

    @cached_property
    def noise(self) -> Floats:
        """Each unit's relative noise SD. It ignores the unit's arm, so weights by it keep the arms comparable."""
        scale = np.mean([one.noise_scale[:, self.units] for one in self.repeats], axis=(0, 1))
        # The quietest get no extra weight: they are often at the outcome's floor or ceiling, where no effect can show.
        return np.maximum(scale, np.median(scale))

    @cached_property
    def under_one_effect(self) -> tuple[Floats, Floats]:
        """Treatment residuals, and residuals under one effect for all, both over the unit's noise."""
        exposure = self.treatment_residual / self.noise
        moved = self.residual / self.noise + exposure * self.effect
        return exposure, moved - exposure * (exposure @ moved) / (exposure @ exposure)

    def score_tests(self, features: Floats, units: Ints) -> Floats:
        """For each column of `features` (units, m): by how many standard errors these units' effects move with it."""
        exposure, residual = (values[units] for values in self.under_one_effect)
        information = exposure**2 / (exposure @ exposure)
        residual = residual - exposure * (exposure @ residual) / (exposure @ exposure)
        centred = features - (information @ features).astype(np.float32)
        by_cell = csr_array((exposure * residual, (self.cell[units], np.arange(len(units)))))
        parts = by_cell @ centred
        # Never below the variance under equal noise by much: a few quiet cells must not pass for certainty.
        variance = np.maximum(np.sum(parts**2, 0), 0.5 * residual.var() * (exposure**2 @ centred**2))
        return parts.sum(0) / np.sqrt(np.maximum(variance, 1e-300))

    def ranking(self, without: Collection[Hashable] = ()) -> Ranking:
        """By the fit's own expected effects, unless its models use a column that is barred."""
        self.allowed(without)
        return self._rankings(frozenset(without).intersection(self.study.encoder.sources))

    def _ranking(self, barred: frozenset[Hashable]) -> Ranking:
        folds = np.array([one.fold[self.units] for one in self.repeats])
        if barred:
            moved = self.residual + self.treatment_residual * self.effect
            residuals = moved / self.noise, self.treatment_residual / self.noise
            return fit_r_learner(self.posterior, self.allowed(barred), *residuals, folds)
        forecasts = np.array([one.forecast()[self.units] for one in self.repeats])
        return Ranking(self.posterior.predictions.effect, forecasts, folds)


_kept: WeakKeyDictionary[Averages, HeldOut] = WeakKeyDictionary()


def held_out(averages: Averages) -> HeldOut:
    """Kept as long as the fit, so that a change of cost or budget learns nothing anew."""
    if averages not in _kept:
        _kept[averages] = HeldOut(averages)
    return _kept[averages]


def _require_suitable(posterior: Posterior) -> None:
    study, start = posterior.study, "Finding who benefits"
    design_for(study.roles).require("who benefits")
    if posterior.method.adjustment == "none":
        chosen = "the sampler as published" if posterior.method.as_published else "a run with no adjustment"
        raise InputError(f"{start} needs held-out models, which {chosen} does not use. Run again with an adjustment.")
    if not any(one.name in study.roles.covariates for one in study.encoder.covariates):
        raise InputError(f"{start} needs covariates that vary, and this run has none. Choose some and run again.")
    arms = study.arms.members(study.w).values()
    if len(study) < LEAST_UNITS or any(arm.sum() < LEAST_IN_ARM for arm in arms):
        raise InputError(
            f"{start} needs {LEAST_UNITS} units, with {LEAST_IN_ARM} in each arm of '{study.arms.column}', so that "
            "some can be held out. Compare groups that you name instead."
        )
    if study.cluster.max() + 1 < LEAST_CLUSTERS or any(cells_in(posterior.bootstrap, arm) < FOLDS for arm in arms):
        raise InputError(
            f"{start} needs {LEAST_CLUSTERS} clusters of '{study.roles.clustered_by}', with {FOLDS} in each arm, so "
            "that some can be held out. Compare groups that you name instead."
        )


@dataclass(frozen=True)
class ClusterSum:
    """A sum over units, with a standard error by cluster."""

    mean: float
    parts: Floats  # (cells,), what each cell adds to the error
    freedom: float

    @classmethod
    def of(cls, mean: float, errors: Floats, reach: Floats, cell: Ints, bootstrap: Bootstrap) -> "ClusterSum":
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
