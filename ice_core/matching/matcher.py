"""The prior over matching procedures, and which units can be matched at all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.both_scores import BothScores
from ice_core.matching.mahalanobis import Mahalanobis
from ice_core.matching.pools import Pools, Procedure, Space, donor_shares, pool_sizes
from ice_core.matching.predictive_mean import PredictiveMean
from ice_core.matching.propensity_score import PropensityScore
from ice_core.matching.regression import Regression
from ice_core.matching.subclassification import Subclassification
from ice_core.matching.whole_arm import WholeArm
from ice_core.settings import BOTH_SCORES, Matching

PROCEDURES: dict[str, type[Procedure]] = {
    BOTH_SCORES: BothScores,
    "predictive_mean": PredictiveMean,
    "mahalanobis": Mahalanobis,
    "propensity": PropensityScore,
    "subclassification": Subclassification,
    "regression": Regression,
    "none": WholeArm,
}
NO_EXACT_MATCH = "no exact match in the other arm"
OUTSIDE_CALIPER = "no donor within the caliper"


def taking(option: str) -> list[str]:
    """The procedures that read this field of `Matching`."""
    return [name for name, procedure in PROCEDURES.items() if option in procedure.options]


class Matcher:
    """Steps 1 and 2 of the sampler for every round: a procedure from the prior, then its parameters."""

    def __init__(self, study: Study, space: Space, matchings: Sequence[Matching], rounds: int, work: Work) -> None:
        prior = np.array([matching.prior for matching in matchings], float)
        chosen = work.rng("procedure").choice(len(prior), rounds, p=prior / prior.sum())
        self.space, self.size, self.rounds = space, len(study), rounds
        self.procedures = [
            _procedure(study, space, matchings[k], np.flatnonzero(chosen == k), work.rng("parameters", k))
            for k in np.unique(chosen).tolist()
        ]

    def tasks(self, arm: int, units: slice) -> list[Callable[[], Pools]]:
        return [task for procedure in self.procedures for task in procedure.tasks(arm, units)]

    def shares(self, arm: int, unit: int, kept: Callable[[Ints], Floats], work: Work) -> Floats:
        """How much of one unit's imputation each unit supplies. `kept` is a pool's share, given its size."""
        total = np.zeros(self.size)
        for pools in work.map(lambda task: task(), self.tasks(arm, slice(unit, unit + 1))):
            for round_, pool_share in enumerate(kept(pool_sizes(pools.lists)[:, 0])):
                donors, share = donor_shares(pools.lists, round_)
                total[donors] += pool_share * share
        return total / self.rounds


def make_space(study: Study) -> Space:
    y = (study.y - study.y.mean()) / study.y.std()
    return Space(study.x.astype(float), study.w, y, study.donors, study.groups(*study.roles.exact))


def procedure_of(matching: Matching) -> type[Procedure]:
    if matching.method not in PROCEDURES:
        raise InputError(f"There is no matching method {matching.method!r}. Choose from {', '.join(PROCEDURES)}.")
    return PROCEDURES[matching.method]


def check_matchings(study: Study, matchings: Sequence[Matching]) -> None:
    if not matchings:
        raise InputError("Choose at least one matching method (matching=).")
    for matching in matchings:
        procedure = procedure_of(matching)
        if "caliper" not in procedure.options and (matching.caliper or matching.distance_weighted):
            raise InputError(
                f"The method {matching.method!r} has no distance, so it takes no caliper and no distance weights. "
                f"Leave them out, or choose from {', '.join(taking('caliper'))}."
            )
        if len(study) > procedure.most_units:
            raise InputError(
                f"{procedure.title} takes up to {procedure.most_units:,} units, and this study has {len(study):,}. "
                "Match on the predictive mean or the propensity score instead."
            )
        if strangers := [name for name in matching.covariates or () if name not in study.roles.covariates]:
            raise InputError(f"'{strangers[0]}' is matched on but is no covariate. Add it to the covariates.")


def _procedure(study: Study, space: Space, matching: Matching, rounds: Ints, rng: np.random.Generator) -> Procedure:
    if matching.covariates is not None:
        unwanted = [k for k, name in enumerate(study.encoder.sources) if name not in matching.covariates]
        space = replace(space, x=np.delete(space.x, unwanted, axis=1), scores=())
    return PROCEDURES[matching.method](space, matching, rounds, rng)


def matchable(study: Study, matchings: Sequence[Matching], work: Work) -> Study:
    """The study without units that some procedure cannot match, so that every draw is about the same units."""
    check_matchings(study, matchings)
    study = study.keep_mixed(study.groups(*study.roles.exact), NO_EXACT_MATCH)
    with_caliper = [matching for matching in matchings if matching.caliper is not None]
    if not with_caliper:
        return study
    space, within = make_space(study), np.ones(len(study), bool)
    for matching in with_caliper:
        procedure = _procedure(study, space, matching, np.arange(1), work.rng("caliper"))
        within &= np.where(study.w, procedure.nearest(0), procedure.nearest(1)) <= matching.caliper
    stratum = space.stratum
    for arm in (0, 1):
        within &= np.bincount(stratum, within & (study.w == arm))[stratum] > 0
    return study.keep(within, OUTSIDE_CALIPER)


def largest_pool(study: Study) -> int:
    """That every unit can have."""
    return min(len(study.donors[arm]) for arm in study.lending_arms)


def is_capped(study: Study, matching: Matching) -> bool:
    asked = matching.pool_range(min(map(len, study.donors)))[1]
    return "pool" in procedure_of(matching).options and asked > largest_pool(study)


def capped_pools(study: Study, matchings: Sequence[Matching]) -> list[str]:
    if not any(is_capped(study, one) for one in matchings):
        return []
    return [f"The pools asked for are larger than an arm, so they hold at most its {largest_pool(study):,} units."]
