"""The public face: `estimate`, and the `Fit` that answers questions."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ice_core.arrays import Bools, Floats
from ice_core.data.study import Study, build_study
from ice_core.effects import units as unit_answers
from ice_core.effects.averages import CorrectedAverages
from ice_core.effects.distribution import Distribution
from ice_core.effects.donors import donors_of
from ice_core.effects.estimates import Estimate, Range
from ice_core.effects.groups import Mask, members, refuse_outcome_group
from ice_core.effects.plain_averages import PlainAverages
from ice_core.matching.matcher import matchable
from ice_core.sampler.posterior import Posterior, sample_posterior
from ice_core.settings import Adjustment, Matching, Method, Roles, UnitPrior, checked_rho, names
from ice_core.work import Progress, Work, one_blas_thread

Names = Hashable | Sequence[Hashable] | None


class Fit:
    def __init__(self, posterior, rho):
        self.posterior, self.rho, self.study = posterior, rho, posterior.study
        self.av = (PlainAverages if posterior.method.adjustment == "none" else CorrectedAverages)(posterior)

    def units(self, level=0.95):
        p = self.posterior
        own = unit_answers.own_effects(p.missing, self.rho or 0.0, level)
        del own["p_negative"]
        return self.study.in_table_order(own | unit_answers.expected_effects(p.predictions, p.missing.family, level))

    def _g(self, group):
        if group is None:
            return self.av.draws(np.ones(len(self.study), bool))
        g = members(self.study, group)
        m = self.posterior.missing
        refuse_outcome_group(self.study, g, m.sign * (m.observed - m.mean - m.shift))
        return self.av.draws(g)

    def average(self, group=None, level=0.95):
        return Estimate.of(*self._g(group), level)

    def difference(self, a, b, level=0.95):
        a, b = self._g(a), self._g(b)
        return Estimate.of(a[0] - b[0], a[1] - b[1], level)

    def share_negative(self):
        return Distribution(self.posterior.missing, self.study.weight, self.rho, 0.95).share(-1)


def estimate(
    table,
    treatment,
    outcome,
    covariates=(),
    matching=None,
    adjustment=None,
    as_published=False,
    draws=None,
    seed=0,
    threads=None,
):
    method = Method(
        (matching or Matching(),), adjustment or ("none" if as_published else "learned"), as_published, (), draws, seed
    )
    work = Work(seed, threads)
    with one_blas_thread():
        study = matchable(
            build_study(table, Roles(treatment, outcome, names(covariates)), work.rng("order")), method.matching, work
        )
        return Fit(sample_posterior(study, method, work), checked_rho(None, method))
