"""The one estimate that the first sentence gives and every check examines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from ice_core.base.arrays import Bools, Floats
from ice_core.data.building import read_outcome
from ice_core.designs.design import Estimand
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate
from ice_core.effects.two_stage import TwoStage, ratio_of
from ice_core.models.logistic import fit_logistic
from ice_core.sampler.nuisances import pooled_average

MOST_RESPONSE_ROWS = 100_000
LEAST_RESPONSE = 0.05  # No unit stands for more than 20 that were lost.


@dataclass(frozen=True)
class Headline:
    averages: Averages
    first_stage: Averages | None

    def of(self, estimand: Estimand, units: Bools) -> Estimate:
        """Any of the design's estimands, over some of its units."""
        if self.first_stage is not None and estimand.effect == "ratio":
            return TwoStage(self.first_stage, self.averages).compliers(units, 0.95, monotone=True)
        first = self.first_stage if estimand.effect == "first stage" else None
        return Estimate.of(*(first or self.averages).draws(units), 0.95)

    @cached_property
    def estimate(self) -> Estimate:
        return self.of(self.averages.estimand, self.averages.headline_units)

    @cached_property
    def factor(self) -> float:
        """How far it moves with the average that the sampler gives. With an instrument, one over the uptake."""
        if self.first_stage is None:
            return 1.0
        mean, draws = self.first_stage.draws(self.averages.headline_units)
        return 1 / max(abs(mean), float(draws.std()))

    @cached_property
    def enrolled(self) -> Estimate | None:
        """Reweighted to all who enrolled, as if outcomes were lost at random given the covariates and the arm."""
        averages = self.averages
        if not averages.design.offers("enrolled") or averages.posterior.method.adjustment == "none":
            return None
        if (response := _response(averages)) is None:
            return None
        main, *first = (
            pooled_average(
                stage.posterior.nuisances,
                stage.study.reweighted(1 / response),
                stage.bootstrap,
                averages.headline_units,
                stage.posterior.work.rng("enrolled"),
            )
            for stage in (averages, self.first_stage)
            if stage is not None
        )
        return Estimate.of(*(ratio_of(main, *first) if first else main), 0.95)


def _response(averages: Averages) -> Floats | None:
    """Each unit's chance that its outcome was recorded, among those whom the headline is about. None if all were."""
    study, arm = averages.study, averages.estimand.arm
    arms = study.arms.assigned(study.table, study.rows, study.w)
    enrolled = np.flatnonzero(arms >= 0 if arm is None else arms == arm)
    seen = ~np.isnan(read_outcome(study.table, study.roles.outcome))
    if seen[enrolled].all() or not study.x.shape[1]:
        return None
    some = np.sort(averages.posterior.work.rng("response").permutation(enrolled)[:MOST_RESPONSE_ROWS])
    model = fit_logistic(np.nan_to_num(study.encoder.encode(study.table, some)), 1.0 * seen[some], shrink=True)
    return np.maximum(expit(model.log_odds(np.where(study.blank, 0, study.x)).astype(float)), LEAST_RESPONSE)
