"""Treated units against controls, each seen once. Averages are those of bias-corrected matching."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
from scipy.special import expit, logit

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.lone_levels import without_counterpart
from ice_core.data.study import Study
from ice_core.designs import options
from ice_core.designs.cross_fitted import CrossFittedDesign, stratum_means
from ice_core.designs.design import ATC, ATE, ATT, Design, Estimand, Offer, Wording
from ice_core.matching.matcher import procedure_of
from ice_core.matching.usage import donor_weights
from ice_core.models.bootstrap import Bootstrap, make_folds
from ice_core.models.logistic import fit_logistic
from ice_core.models.propensity import Propensity, fit_propensity
from ice_core.models.sample import Sample
from ice_core.sampler.cross_fitted_rule import CrossFitted
from ice_core.sampler.nuisances import pooled_space
from ice_core.sampler.residual_noise import Side, cells_in, event_values, unseen_events
from ice_core.settings import Method, Roles

# A unit lacks support where the other arm is this many times rarer among units like it than in the study.
RARITY = 20
MOST_UNSUPPORTED = 0.03  # Of an arm.
NO_COMPARABLE = "no comparable units in the other arm"
MOST_MEMBERSHIP_ROWS = 50_000


@dataclass(frozen=True)
class ArmsWeighted(CrossFitted):
    """Each arm's residuals are weighted by the odds of the other arm, so that they stand for the whole group."""

    separable: ClassVar[bool] = True

    @abstractmethod
    def odds(self) -> Floats:
        """(n,): how many units of the other arm each unit stands for."""

    def steadied(self, weights: Floats) -> Floats:
        return weights

    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools, region: Bools | None = None) -> list[Side]:
        return [self._side(study, bootstrap, group, region, arm) for arm in (0, 1)]

    def _side(self, study: Study, bootstrap: Bootstrap, group: Bools, region: Bools | None, arm: int) -> Side:
        pool = study.w == arm
        inside, opposite = (cells_in(bootstrap, group & side) for side in (pool, ~pool))
        if inside < min(2, opposite):
            near = region is not None and cells_in(bootstrap, region & pool & (self.odds() > 0)) >= 2
            raw = pool * (region if near else self._membership(group, ~pool)) * self.odds()
        else:
            raw = (group & pool) * (1 + self.odds() if opposite >= min(2, inside) else 1.0)
        raw = self.steadied(raw) * study.weight
        return Side((2 * arm - 1) * raw / raw.sum(), pool)

    def _membership(self, group: Bools, home: Bools) -> Floats | float:
        """P(in the group | x, in its home arm)."""
        if group[home].all():
            return 1.0
        rows = np.flatnonzero(home)[:MOST_MEMBERSHIP_ROWS]
        return expit(fit_logistic(self.x[rows], 1.0 * group[rows], shrink=True).log_odds(self.x).astype(float))

    def inverse_weight(self) -> Floats:
        """Signed, and capped where a unit lacks support, so that no single residual decides an answer."""
        usual = np.where(self.w == 1, self.w.mean(), 1 - self.w.mean())
        return (2 * self.w - 1) * np.minimum(1 + self.odds(), RARITY / usual)

    def propensity_score(self) -> Floats:
        return logit(np.clip(self.propensity, 1e-9, 1 - 1e-9))

    def offsets(self, w: Floats, propensity: Floats) -> Floats:
        return np.stack([-propensity, 1 - propensity])

    def absent(self, propensity: Floats) -> Floats:
        return absence(propensity, self.w.mean())


@dataclass(frozen=True)
class Matched(ArmsWeighted):
    """A donor's weight is its use, so an average is the mean of its units' effects."""

    rule: ClassVar[str] = "bias-corrected matching"
    estimator: ClassVar[str] = (
        "Averages are Abadie and Imbens's bias-corrected matching estimates, with replacement, in which a "
        "donor's weight is how often it is used."
    )
    serves: Floats | None = None  # (n,). None with no adjustment.
    event_values: Floats | None = None  # (2,), of the whole study, since a group may have no event at all

    @property
    def donor_weights(self) -> Floats | None:
        return self.serves

    def odds(self) -> Floats:
        assert self.serves is not None
        return self.serves

    def unseen_events(
        self, study: Study, sides: Sequence[Side], rng: np.random.Generator, draws: int
    ) -> Floats | float:
        return unseen_events(study.y, self.event_values, sides, rng, draws)

    def take(self, units: Ints) -> Self:
        return replace(super().take(units), serves=self.odds()[units])


@dataclass(frozen=True)
class Aipw(ArmsWeighted):
    """Augmented inverse-propensity weighting, which study files of version 1 average by."""

    rule: ClassVar[str] = "aipw"
    estimator: ClassVar[str] = "Averages are augmented inverse-propensity weighted estimates, with truncated weights."

    def odds(self) -> Floats:
        chance = np.clip(np.where(self.w == 1, self.propensity, 1 - self.propensity), 1e-6, 1 - 1e-6)
        return (1 - chance) / chance

    def steadied(self, weights: Floats) -> Floats:
        """Capped at a third of the root of their count times their capped mean."""
        used, cap = weights[weights > 0], np.inf
        for _ in range(12):
            cap = np.minimum(used, cap).mean() * max(np.sqrt(len(used)) / 3, 2)
            if cap >= used.max():
                break
        return np.minimum(weights, cap)


class TwoArms(CrossFittedDesign):
    wording = Wording("two arms")
    nuisances, retired = Matched, (Aipw,)
    refuses: ClassVar[tuple[str, ...]] = (options.STEP,)
    offered = frozenset[Offer](
        {
            "overlap",
            "propensity",
            "balance",
            "matched balance",
            "confounding",
            "Lee bounds",
            "spillover",
            "risks",
            "other arms",
            "who benefits",
            "new units",
            "enrolled",
        }
    )

    def applies(self, roles: Roles) -> bool:
        return True

    def estimand(self, study: Study, unsupported: Bools) -> Estimand:
        """Where only one arm's units can all be compared, the headline is about them."""
        if study.estimand is not None:
            return self.estimands[study.estimand]
        controls, treated = lacking_arms(study, unsupported)
        return ATE if controls == treated else ATT if controls else ATC

    def scaled(self, w: Floats) -> tuple[Floats, float]:
        return w, 1.0

    def fit_treatment(self, sample: Sample, cluster: Ints, work: Work, *, learned: bool) -> tuple[Propensity, Floats]:
        return fit_propensity(sample, cluster, work, learned=learned)

    def weighted(self, study: Study, method: Method, each: Sequence[CrossFitted], work: Work) -> list[CrossFitted]:
        differ = study.blank.any() or any(procedure_of(matching).reads_scores for matching in method.matching)

        def serves(turn: int, work: Work) -> Floats:
            own = replace(study, x=each[turn].x)
            return donor_weights(own, pooled_space([each[turn]], own), method.matching, work)

        found = work.branches(serves, len(each) if differ else 1)
        events = event_values(study.y)
        return [
            replace(cast(Matched, one), serves=found[turn % len(found)], event_values=events)
            for turn, one in enumerate(each)
        ]

    def within_strata(self, propensity: Floats, w: Floats, stratum: Ints) -> Floats:
        log_odds = logit(np.clip(propensity, 1e-9, 1 - 1e-9))
        return expit(logit(stratum_means(w, stratum)) + (log_odds - stratum_means(log_odds, stratum)))


def absence(chance: Floats, treated_share: float, rarity: float = RARITY) -> Floats:
    """(2, n): above 0 where the controls, or the treated, are more than `rarity` times rarer than in the study."""
    return np.clip(1 - rarity * np.stack([(1 - chance) / (1 - treated_share), chance / treated_share]), 0, 1)


def lacking_arms(study: Study, unsupported: Bools) -> tuple[bool, bool]:
    """Whether too many controls, and too many treated, have nobody like them in the other arm."""
    controls, treated = (bool(unsupported[study.w == arm].mean() > MOST_UNSUPPORTED) for arm in (0, 1))
    return controls, treated


def within_support(design: Design, study: Study, work: Work) -> Study:
    """Without the units that lack comparable ones. Trimming changes who is comparable, so it is done a few times.

    The estimand stays that of the whole study. All the units left would be a mixture that nobody asked about.
    """
    for turn, stage in work.split(range(6)):
        sample = Sample(
            study.x, study.w, study.y, np.ones(len(study)), make_folds(study.cluster, study.w, work.rng("folds"))
        )
        chance = fit_propensity(sample, study.cluster, stage, learned=study.x.shape[1] > 0)[1]
        lone = without_counterpart(study, study.table)[study.rows]
        unsupported = (np.choose(1 - study.arm, absence(chance, study.w.mean())) > 0) | lone
        estimand = design.estimand(study, unsupported)
        study, own = replace(study, estimand=design.estimands.index(estimand)), estimand.units(study)
        # With a margin, or the refit would find as many again just past the new edge.
        scarce = absence(chance, study.w.mean(), RARITY / 2) > 0
        kept = ~scarce.any(0) & ~lone
        if estimand.arm is not None:
            # An arm that has comparable units stays whole, and so do the donors around it.
            lacking = lacking_arms(study, unsupported)[estimand.arm]
            unsupported &= lacking or not turn
            if (wanted := own & ~(lacking & (scarce[1 - estimand.arm] | lone))).any():
                kept = wanted | (
                    ~own & ~lone & (kept | (chance >= chance[wanted].min()) & (chance <= chance[wanted].max()))
                )
        if not unsupported.any():
            break
        for name in ("treated", "control"):
            stays = kept | ~study.arms.members(study.w)[name]
            study, kept = study.keep(stays, f"{NO_COMPARABLE}, {name} arm"), kept[stays]
    return study
