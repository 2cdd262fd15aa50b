"""A study split into folds of whole clusters, so that each fold can judge what the folds before it taught.

Learning from all the other folds instead would tie the folds' errors together: each pair would judge each other,
and intervals that take them as independent would be too narrow just where effects do not vary.
"""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from ice_core.arrays import Floats, Ints
from ice_core.data.encoding import Encoder
from ice_core.effects.averages import Averages, cells_in
from ice_core.effects.decisions.lessons import Ranker, Signals, learn_ranker, noise_scale, read_signals
from ice_core.errors import InputError
from ice_core.models.sample import FOLDS
from ice_core.sampler.adjustment import RARITY, Adjustment
from ice_core.sampler.posterior import Posterior

FINDING_FOLDS = 2  # Groups and rules are found on these first folds, and estimated on the rest.
LEAST_UNITS, LEAST_IN_ARM, LEAST_CLUSTERS = 60, 15, 10
MOST_TAUGHT, MOST_TAUGHT_CELLS = 12_000, 600_000
MOST_JUDGES, MOST_JUDGED_CELLS = 200_000, 5_000_000


@dataclass(frozen=True)
class Judges:
    """Units, with what the fit's held-out models make of each. Effects are per unit of treatment."""

    units: Ints
    fold: Ints
    cell: Ints
    weight: Floats
    surprise: Floats  # Treatment less what the covariates predict of it.
    lever: Floats  # What turns a residual into a correction of the effect.
    residual: Floats
    effect: Floats

    @cached_property
    def score(self) -> Floats:
        """Doubly robust: its mean over any group that the covariates pick is that group's average effect."""
        return self.effect + self.lever * self.residual

    def take(self, which: Ints) -> "Judges":
        return Judges(*(getattr(self, name)[which] for name in self.__dataclass_fields__))


class Rehearsal:
    def __init__(self, posterior: Posterior) -> None:
        self.posterior, self.study, self.bootstrap = posterior, posterior.study, posterior.bootstrap
        _require_suitable(posterior)
        self._signals: dict[int, Signals] = {}
        self._ranker = lru_cache(4 * FOLDS)(self._learn)

    def allowed(self, without: Collection[Hashable] = ()) -> Encoder:
        """The covariates that may describe or rank units. Strata only serve the adjustment."""
        names = self.study.roles.covariates
        if unknown := [name for name in without if name not in self.study.table]:
            raise InputError(f"The table has no column '{unknown[0]}' to keep out of the ranking. Check its spelling.")
        kept = tuple(one for one in self.study.encoder.covariates if one.name in names and one.name not in without)
        if not kept:
            raise InputError("Every covariate is ruled out, so there is nothing to rank units by. Allow at least one.")
        return Encoder(kept)

    def signals(self, folds: int) -> Signals:
        """From the first folds alone. On a large table the first fills the quota, and its lesson serves throughout."""
        study, fold = self.study, self.bootstrap.fold
        most, above = min(MOST_TAUGHT, MOST_TAUGHT_CELLS // study.x.shape[1]) // 2, study.w > study.w.mean()
        sides = [np.concatenate([np.flatnonzero(side & (fold == k)) for k in range(folds)]) for side in (above, ~above)]
        units = np.sort(np.concatenate([side[:most] for side in sides]))
        if len(units) not in self._signals:
            self._signals[len(units)] = read_signals(study, units, self.posterior.work)
        return self._signals[len(units)]

    def ranker(self, folds: int, without: Collection[Hashable] = ()) -> Ranker:
        return self._ranker(len(self.signals(folds).units), frozenset(without))

    def _learn(self, taught: int, without: frozenset[Hashable]) -> Ranker:
        return learn_ranker(self.study, self._signals[taught], self.allowed(without), self.posterior.work)

    @cached_property
    def everyone(self) -> Judges:
        """All units, or on a large table the first of them, which are a random part."""
        study, models = self.study, [model for model in self.posterior.models if isinstance(model, Adjustment)]
        units = np.arange(min(len(study), MOST_JUDGES, MOST_JUDGED_CELLS // study.x.shape[1]))
        centre, residual, effect = (
            np.mean([getattr(model, name)[units] for model in models], axis=0)
            for name in ("centre", "residual", "effect")
        )
        w, step = models[0].w[units], models[0].step or 1
        surprise = (w - centre) / step
        lever = surprise / (surprise @ surprise / len(units)) if study.arms.amount else _inverse_chance(w, centre)
        place = self.bootstrap.fold[units], self.bootstrap.cell[units], study.weight[units]
        return Judges(units, *place, surprise, lever, residual, effect * step)

    @cached_property
    def under_one_effect(self) -> tuple[Floats, Floats]:
        """For `everyone`: surprises, and residuals if the effect were the same for all. Noisy units count for less."""
        everyone, study = self.everyone, self.study
        moved = everyone.residual + everyone.surprise * everyone.effect
        x, level = study.x[everyone.units], study.y[everyone.units] - moved
        noise = noise_scale(x, level, everyone.residual, everyone.fold, self.posterior.work)
        surprise, moved = everyone.surprise / noise, moved / noise
        return surprise, moved - surprise * (surprise @ moved) / (surprise @ surprise)

    def judges(self, first_fold: int) -> Judges:
        return self.everyone.take(np.flatnonzero(self.everyone.fold >= first_fold))

    def forecasts(self, without: Collection[Hashable] = ()) -> tuple[Judges, Floats]:
        """Units past the first fold, and the effect that the folds before its own expect of each."""
        judges = self.judges(1)
        expected, rows = np.zeros(len(judges.units)), self.study.rows[judges.units]
        for fold in np.unique(judges.fold).tolist():
            expected[judges.fold == fold] = self.ranker(fold, without)(self.study.table, rows[judges.fold == fold])
        return judges, expected


_kept: WeakKeyDictionary[Averages, Rehearsal] = WeakKeyDictionary()


def rehearsal_of(averages: Averages) -> Rehearsal:
    """Kept as long as the fit, so that a change of cost or budget learns nothing anew."""
    if averages not in _kept:
        _kept[averages] = Rehearsal(averages.posterior)
    return _kept[averages]


def _inverse_chance(w: Floats, centre: Floats) -> Floats:
    """Signed, and capped where a unit lacks support, so that no single residual decides an answer."""
    chance, usual = (np.where(w == 1, share, 1 - share) for share in (centre, w.mean()))
    return (2 * w - 1) / np.maximum(chance, usual / RARITY)


def _require_suitable(posterior: Posterior) -> None:
    study, start = posterior.study, "Finding who benefits"
    if study.roles.is_panel:
        raise InputError(
            f"{start} is not offered for a panel (unit=, time=), whose effects change with time and are known only "
            "for the treated. Compare groups that you name instead."
        )
    if posterior.method.adjustment == "none":
        chosen = "the sampler as published" if posterior.method.as_published else "a run with no adjustment"
        raise InputError(f"{start} needs held-out models, which {chosen} does not use. Run again with an adjustment.")
    if not any(one.name in study.roles.covariates for one in study.encoder.covariates):
        raise InputError(f"{start} needs covariates that vary, and this run has none. Choose some and run again.")
    arms = [] if study.arms.amount else [study.w == 0, study.w == 1]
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
