"""Treated units against controls, each seen once. Averages are augmented inverse-propensity weighted (AIPW)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.designs.cross_fitted import EXTRAPOLATION, CrossFitted, CrossFittedDesign, stratum_means
from ice_core.designs.design import Offer, Wording
from ice_core.models.bootstrap import Bootstrap, make_bootstrap
from ice_core.models.logistic import fit_logistic
from ice_core.models.propensity import Propensity, fit_propensity
from ice_core.models.sample import Sample
from ice_core.sampler.residual_noise import Side, cells_in
from ice_core.settings import Roles

# A unit lacks support where the other arm is this many times rarer among units like it than in the study.
RARITY = 20
MOST_MEMBERSHIP_ROWS = 50_000


@dataclass(frozen=True)
class Aipw(CrossFitted):
    rule: ClassVar[str] = "aipw"
    separable: ClassVar[bool] = True

    def sides(self, study: Study, bootstrap: Bootstrap, group: Bools) -> list[Side]:
        return [self._side(study, bootstrap, group, arm) for arm in (0, 1)]

    def _side(self, study: Study, bootstrap: Bootstrap, group: Bools, arm: int) -> Side:
        pool = study.w == arm
        chance = np.clip(self.propensity if arm else 1 - self.propensity, 1e-6, 1 - 1e-6)
        inside, opposite = (cells_in(bootstrap, group & side) for side in (pool, ~pool))
        if inside < min(2, opposite):
            raw = pool * self._membership(group, ~pool) * (1 - chance) / chance
        else:
            raw = (group & pool) / (chance if opposite >= min(2, inside) else 1.0)
        raw = _truncated(raw) * study.weight
        return Side((2 * arm - 1) * raw / raw.sum(), pool)

    def _membership(self, group: Bools, home: Bools) -> Floats | float:
        """P(in the group | x, in its home arm)."""
        if group[home].all():
            return 1.0
        rows = np.flatnonzero(home)[:MOST_MEMBERSHIP_ROWS]
        return expit(fit_logistic(self.x[rows], 1.0 * group[rows], shrink=True).log_odds(self.x).astype(float))

    def inverse_weight(self, units: Ints, propensity: Floats) -> Floats:
        """Signed, and capped where a unit lacks support, so that no single residual decides an answer."""
        w = self.w[units]
        chance, usual = (np.where(w == 1, share, 1 - share) for share in (propensity, w.mean()))
        return (2 * w - 1) / np.maximum(chance, usual / RARITY)

    def offsets(self, w: Floats, propensity: Floats) -> Floats:
        return np.stack([-propensity, 1 - propensity])

    def support(self, propensity: Floats) -> tuple[Floats, Floats]:
        """The price is twice what an arm's rarity among like units would add to the variance of a mean."""
        rarity = 2 * (1 / np.maximum(propensity * (1 - propensity), 1e-9) - 4) / len(self.w)
        return lack_of_support(propensity, self.w.mean()), np.minimum(rarity, EXTRAPOLATION**2)


class TwoArms(CrossFittedDesign):
    wording = Wording("two arms")
    nuisances = Aipw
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
        }
    )

    def applies(self, roles: Roles) -> bool:
        return True

    def scaled(self, w: Floats) -> tuple[Floats, float]:
        return w, 1.0

    def fit_treatment(self, sample: Sample, cluster: Ints, work: Work, *, learned: bool) -> tuple[Propensity, Floats]:
        return fit_propensity(sample, cluster, work, learned=learned)

    def within_strata(self, propensity: Floats, w: Floats, stratum: Ints) -> Floats:
        log_odds = logit(np.clip(propensity, 1e-9, 1 - 1e-9))
        return expit(logit(stratum_means(w, stratum)) + (log_odds - stratum_means(log_odds, stratum)))


def _truncated(raw: Floats) -> Floats:
    """Cap weights at a third of the root of their count times their capped mean, so that no unit decides the answer."""
    used, cap = raw[raw > 0], np.inf
    for _ in range(12):
        cap = np.minimum(used, cap).mean() * max(np.sqrt(len(used)) / 3, 2)
        if cap >= used.max():
            break
    return np.minimum(raw, cap)


def lack_of_support(chance: Floats, treated_share: float, rarity: float = RARITY) -> Floats:
    return np.clip(1 - rarity * np.minimum(chance / treated_share, (1 - chance) / (1 - treated_share)), 0, 1)


def within_support(study: Study, work: Work) -> Study:
    """Without the units that lack comparable ones. Trimming changes who is comparable, so it is done a few times."""
    for _, stage in work.split(range(6)):
        sample = Sample(
            study.x, study.w, study.y, np.ones(len(study)), make_bootstrap(study.cluster, study.w, 1, work).fold
        )
        chance = fit_propensity(sample, study.cluster, stage, learned=study.x.shape[1] > 0)[1]
        if not lack_of_support(chance, study.w.mean()).any():
            break
        # With a margin, or the refit would find as many again just past the new edge.
        study = study.keep(
            lack_of_support(chance, study.w.mean(), RARITY / 2) == 0, "no comparable units in the other arm"
        )
    return study
