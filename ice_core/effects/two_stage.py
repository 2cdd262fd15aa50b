"""With an instrument: who complies, what treatment does for them, and whether the assumptions look sound."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats
from ice_core.base.errors import InputError
from ice_core.effects.averages import Averages, Drawn
from ice_core.effects.distribution import Distribution
from ice_core.effects.estimates import Estimate, Finding
from ice_core.effects.groups import defined_by
from ice_core.effects.units import chances, own_effects

WEAK = 10  # The customary least first-stage F.


@dataclass(frozen=True)
class Check:
    finding: Finding
    estimate: Estimate


def ratio_of(gained: Drawn, moved: Drawn) -> Drawn:
    draws = gained[1] / moved[1]
    # The ratio of means can lie anywhere once its denominator may be zero.
    steady = moved[0] and not moved[0] ** 2 < 4 * moved[1].var()
    return gained[0] / moved[0] if steady else float(np.median(draws)), draws


@dataclass(frozen=True)
class TwoStage:
    """The instrument's effects on the treatment and on the outcome, drawn under the same bootstrap weights."""

    first: Averages
    second: Averages

    @property
    def binary(self) -> bool:
        return self.first.posterior.missing.kind.has_risks

    def strength(self, group: Bools | None = None) -> float:
        """The first stage's F statistic."""
        mean, draws = self.first.draws(self.first.study.estimated if group is None else group)
        return float(mean**2 / max(draws.var(), 1e-300))

    @property
    def weak(self) -> bool:
        return self.strength() < WEAK

    def compliers(self, group: Bools, level: float, *, monotone: bool) -> Estimate:
        study = self.first.study
        if np.ptp(study.y[group]) == 0:
            raise InputError(
                f"Everyone in this group has the same '{study.roles.treatment}', so it holds no compliers. Widen it."
            )
        moved = self.first.draws(group)
        (mean, draws), moved_draws = ratio_of(self.second.draws(group), moved), moved[1]
        if not monotone:
            # Defiers undo up to what they would if a unit's two uptakes were unrelated, at 0 to 2 times the net effect.
            rng = self.first.posterior.work.rng("defiers")
            undone, like = self._most_undone(group) * rng.random(len(draws)), 2 * rng.random(len(draws))
            draws = draws * (np.abs(moved_draws) + undone * like) / (np.abs(moved_draws) + undone)
        return Estimate.of(mean, draws, level)

    def refuse_uptake_group(self, group: Bools) -> None:
        """Uptake is an outcome of the instrument, so picking units by it undoes the randomisation."""
        study = self.first.study
        if defined_by(study, group, study.y):
            raise InputError(
                f"This group is defined by '{study.roles.treatment}', which the instrument moves, so its average "
                "would be confounded. Define groups by what was known before the instrument acted."
            )

    def _most_undone(self, group: Bools) -> float:
        posterior, units = self.first.posterior, np.flatnonzero(group)
        effects, weight = Distribution(posterior.missing, posterior.study.weight, units, 0.0, 0.95).pooled(0.0)
        return 0.0 if self._one_sided() else float(weight @ np.maximum(-effects, 0))

    def _one_sided(self) -> bool:
        """Nobody gets any without the instrument, or everybody the most with it, which rules defiers out."""
        study = self.first.study
        return bool((study.y[study.w == 0] == study.y.min()).all() or (study.y[study.w == 1] == study.y.max()).all())

    def units(self, level: float, *, monotone: bool) -> pd.DataFrame:
        """Each unit's first-stage effect, its chances of complying and defying, and its effect if it complies."""
        first, second, study = self.first.posterior, self.second.posterior, self.first.study
        own, score = own_effects(first.missing, 0.0, level), first.missing.score(0.0)
        complier, defier = chances(first.missing, score.location, score.spread)
        if monotone or self._one_sided():
            complier, defier = self._principal_strata() if self.binary else complier, np.zeros(len(study))
        average = self.compliers(study.estimated, level, monotone=monotone)
        # What the covariates add to the complier average is shrunk where they leave few compliers.
        uptake, variance = first.predictions.effect, first.predictions.effect_variance
        gain = (
            (second.predictions.effect - average.mean * uptake)
            * uptake
            / (uptake**2 + variance + np.mean(uptake) ** 2 / 4)
        )
        columns = {
            "first_stage": own["effect"],
            "first_stage_low": own["effect_low"],
            "first_stage_high": own["effect_high"],
        }
        return study.frame(
            columns | {"p_complier": complier, "p_defier": defier, "expected_if_complier": average.mean + gain}
        )

    def _principal_strata(self) -> Floats:
        """Without defiers, whoever did as the instrument said is a complier, or would have done so regardless."""
        posterior = self.first.posterior
        study, kind = posterior.study, posterior.missing.kind
        uptake = np.clip((posterior.predictions.mean - kind.lowest) / (kind.highest - kind.lowest), 1e-3, 1 - 1e-3)
        took = study.y == kind.highest
        for arm in (0, 1):
            if np.ptp(took[study.w == arm] * 1) == 0:
                uptake[arm] = took[study.w == arm][0]
        share = np.maximum(uptake[1] - uptake[0], 0) / np.maximum(np.where(study.w, uptake[1], 1 - uptake[0]), 1e-3)
        return np.where(took == study.w, share, 0.0)

    def _least_moved(self, share: float) -> Bools:
        """The units whose covariates predict the smallest first stage, judged by models that never saw them."""
        ranks = [pd.Series(one.effect).groupby(one.fold).rank(pct=True) for one in self.first.cross_fitted]
        return pd.Series(np.mean(ranks, axis=0)).rank(method="first", pct=True).to_numpy() <= share

    def monotonicity(self, level: float = 0.95) -> Check:
        """The first stage in the fifth of units where it should be smallest. Below zero there, some defy."""
        least = self._least_moved(0.2)
        estimate = Estimate.of(*self.first.draws(least if least.any() else ~least), level)
        finding: Finding = (
            "fine"
            if estimate.sign > 0 or self._one_sided()
            else "look closer"
            if estimate.sign < 0
            else "cannot be judged"
        )
        return Check(finding, estimate)

    def exclusion(self, level: float = 0.95) -> Check:
        """The instrument's effect among non-compliers, from how its effect falls as compliers get fewer."""
        low = self._least_moved(0.5)
        (few, many), (small, large) = (
            [stage.draws(half)[1] for half in (low, ~low)] for stage in (self.first, self.second)
        )
        draws = (small * many - large * few) / np.where(many == few, np.nan, many - few)
        estimate = Estimate.of(np.median(draws), draws, level)
        # From halves that comply nearly alike, the reach to no compliers at all would be guesswork.
        if not (np.mean(few) < np.mean(many) / 2 and np.mean(many - few) ** 2 > WEAK * np.var(many - few)):
            return Check("cannot be judged", estimate)
        # Finding no other route means little if one that carries the instrument's whole effect could go unseen.
        blind = estimate.low <= self.second.draws(self.second.study.estimated)[0] <= estimate.high
        return Check("look closer" if estimate.sign else "cannot be judged" if blind else "fine", estimate)
