"""The checks that need no refit, each worked out when first asked for."""

from functools import cached_property

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import one_blas_thread
from ice_core.checks.attrition import Attrition, check_attrition
from ice_core.checks.balance import Balance, check_balance
from ice_core.checks.calibration import Calibration, check_calibration
from ice_core.checks.confounding import Confounding, check_confounding
from ice_core.checks.donor_reuse import DonorReuse, check_donor_reuse
from ice_core.checks.monte_carlo import MonteCarlo, check_monte_carlo
from ice_core.checks.overlap import Overlap, check_overlap
from ice_core.checks.parallel_trends import ParallelTrends, check_parallel_trends
from ice_core.checks.randomisation import Randomisation, check_randomisation
from ice_core.checks.single_cluster import SingleCluster, check_single_cluster
from ice_core.data.notes import column_notes
from ice_core.effects.dose_response import DoseResponse, dose_response
from ice_core.effects.headline import Headline
from ice_core.matching.matcher import capped_pools
from ice_core.matching.usage import Usage, donor_distances, donor_weights, matched_weights


class Checks:
    def __init__(self, headline: Headline) -> None:
        self.headline, self.averages, self.posterior = headline, headline.averages, headline.averages.posterior

    @cached_property
    @one_blas_thread()
    def notes(self) -> list[str]:
        study, design = self.averages.study, self.averages.design
        capped = capped_pools(study, self.posterior.method.matching)
        return [*column_notes(study, design.wording.sides), *design.notes(study), *capped]

    @cached_property
    def _usage(self) -> Usage:
        """The very weights behind the averages, where donors carry them."""
        posterior = self.posterior
        matched = posterior.study, posterior.sampler.matcher.space, posterior.method.matching, posterior.work
        relied_on = [one.donor_weights for one in posterior.nuisances if one.donor_weights is not None]
        return Usage(np.mean(relied_on, axis=0) if relied_on else donor_weights(*matched), donor_distances(*matched))

    @cached_property
    def _signed(self) -> Floats:
        """Each unit's weight in the headline."""
        unadjusted, units = self.posterior.method.adjustment == "none", self.averages.headline_units
        return (
            matched_weights(self.posterior.study, self._usage.serves, units)
            if unadjusted
            else self.averages.residual_weights(units)
        )

    @cached_property
    def overlap(self) -> Overlap:
        return check_overlap(self.averages)

    @cached_property
    @one_blas_thread()
    def balance(self) -> Balance:
        return check_balance(self.averages, self._usage, self._signed)

    @cached_property
    @one_blas_thread()
    def donor_reuse(self) -> DonorReuse:
        return check_donor_reuse(self.headline, self._usage, self._signed)

    @cached_property
    @one_blas_thread()
    def calibration(self) -> Calibration:
        return check_calibration(self.averages)

    @cached_property
    @one_blas_thread()
    def attrition(self) -> Attrition:
        return check_attrition(self.headline)

    @cached_property
    @one_blas_thread()
    def confounding(self) -> Confounding | None:
        return check_confounding(self.headline)

    @cached_property
    @one_blas_thread()
    def monte_carlo(self) -> MonteCarlo:
        return check_monte_carlo(self.headline)

    @cached_property
    @one_blas_thread()
    def randomisation(self) -> Randomisation | None:
        return check_randomisation(self.averages.study)

    @cached_property
    @one_blas_thread()
    def parallel_trends(self) -> ParallelTrends | None:
        return check_parallel_trends(self.headline) if self.averages.design.offers("event study") else None

    @cached_property
    @one_blas_thread()
    def single_cluster(self) -> SingleCluster | None:
        return check_single_cluster(self.headline, self._signed) if self.averages.design.offers("event study") else None

    @cached_property
    @one_blas_thread()
    def dose_curve(self) -> DoseResponse | None:
        return dose_response(self.averages, 0.95) if self.averages.design.offers("dose response") else None
