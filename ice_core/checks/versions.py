"""SUTVA, first half: do the versions of a treatment have the same effect?"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, ndtr

from ice_core.base.arrays import Bools, Floats, Ints, unique_rows
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.checks.evidence import Evidence, weigh
from ice_core.data.arms import Arms
from ice_core.data.columns import categories, level_name, spelling
from ice_core.data.study import Study
from ice_core.designs import design_for
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate
from ice_core.models.logistic import fit_logistic
from ice_core.sampler.nuisances import NewUnits
from ice_core.sampler.posterior import Posterior
from ice_core.settings import Roles

LEAST_UNITS = 5
MOST_VERSIONS = 12
MOST_ROWS = 50_000
GLANCE = 5000


@dataclass(frozen=True)
class Criteria:
    """The slides' two criteria: the largest probability over all units, and what it is were the versions alike."""

    one_sided: float
    one_sided_if_alike: float
    beyond_epsilon: float
    beyond_epsilon_if_alike: float

    @classmethod
    def of(cls, units: pd.DataFrame) -> "Criteria":
        return cls(*(float(units[name + end].max()) for name in ("p_greater", "p_beyond") for end in ("", "_if_alike")))


@dataclass(frozen=True)
class Pair:
    """Version a against version b. A unit's gap is its effect under a less its effect under b."""

    a: str
    b: str
    average: Estimate  # Among units that got either.
    study: Study
    inside: Ints  # The units that got either; `within` is their study, with a as the treatment.
    within: Posterior
    expected: Floats  # (n,), the gap for units like each
    spread: Floats  # (n,), the SD of the gap for a unit that got neither

    def _above(self, threshold: float, shift: Floats) -> Floats:
        """P(gap - shift > threshold) for each unit."""
        chance, missing = ndtr((self.expected - shift - threshold) / self.spread), self.within.missing
        edge = missing.observed - missing.sign * (threshold + shift[self.inside])
        chance[self.inside] = ndtr(missing.sign * missing.score_of(edge))
        return chance

    def _chances(self, epsilon: float, shift: Floats) -> dict[str, Floats]:
        if not 0 <= epsilon < np.inf:
            raise InputError(f"epsilon must be a number from 0 up, in the outcome's units, not {epsilon!r}.")
        beyond = self._above(epsilon, shift) + 1 - self._above(-epsilon, shift)
        return {"p_greater": self._above(0, shift), "p_beyond": np.minimum(beyond, 1)}

    def units(self, epsilon: float) -> pd.DataFrame:
        """P(effect a > effect b) and P(|gap| > epsilon), and the same with the expected gap taken away."""
        alike = {f"{name}_if_alike": values for name, values in self._chances(epsilon, self.expected).items()}
        return self.study.frame({"expected_gap": self.expected} | self._chances(epsilon, 0 * self.expected) | alike)

    def criteria(self, epsilon: float) -> Criteria:
        return Criteria.of(self.units(epsilon))


@dataclass(frozen=True)
class Versions:
    column: Hashable
    p_violated: float  # From even prior odds.
    counts: dict[str, int]  # Treated units with each version.
    left_out: int  # Treated units with a blank or a rare version.
    evidence: dict[tuple[str, str], Evidence]
    net_of_controls: bool  # The column goes with the controls' outcomes too, and that part is not counted.
    posterior: Posterior = field(repr=False)
    version: Ints = field(repr=False)  # (n,), a place in `counts`, or -1

    def pair(self, a: Hashable | None = None, b: Hashable | None = None, work: Work | None = None) -> Pair:
        """Two versions unit by unit, from a run of the sampler between them. By default, the two that differ most."""
        names, keys = list(self.counts), [spelling(name) for name in self.counts]
        if a is None and b is None:
            a, b = max(self.evidence, key=lambda pair: self.evidence[pair].either)
        if spelling(a) not in keys or spelling(b) not in keys or spelling(a) == spelling(b):
            raise InputError(f"Name two different versions of '{self.column}' from: {', '.join(names)}.")
        first, second = keys.index(spelling(a)), keys.index(spelling(b))
        arms, inside = (
            Arms(self.column, names[second], names[first]),
            np.flatnonzero(np.isin(self.version, (first, second))),
        )
        return _compare(
            self.posterior, arms, inside, 1.0 * (self.version[inside] == first), work or self.posterior.work
        )


def _combinations(study: Study, columns: Sequence[Hashable]) -> tuple[Ints, list[str]]:
    """Each unit's combination of the columns' levels (-1 if any is blank), and the combinations' names."""
    if not columns or study.roles.outcome in columns:
        raise InputError(f"Name the column that holds the versions. It cannot be the outcome '{study.roles.outcome}'.")
    each = [categories(study.values(name)) for name in columns]
    parts = np.column_stack([codes for codes, _ in each])
    known, codes = (parts >= 0).all(1), np.full(len(study), -1)
    found, codes[known] = unique_rows(parts[known])
    spoken = [
        [level_name(study.table, name, level) for level in levels]
        for name, (_, levels) in zip(columns, each, strict=True)
    ]
    return codes, [" + ".join(levels[k] for levels, k in zip(spoken, row, strict=True)) for row in found]


def check_versions(posterior: Posterior, columns: Sequence[Hashable]) -> Versions:
    study, name = posterior.study, " and ".join(map(str, columns))
    codes, levels = _combinations(study, columns)
    treated = study.w > study.w.min()
    sizes = np.bincount(codes[treated & (codes >= 0)], minlength=len(levels))
    kept = np.flatnonzero(sizes >= LEAST_UNITS)
    if len(kept) < 2 or np.count_nonzero(sizes) > MOST_VERSIONS:
        raise InputError(
            f"Among the treated, '{name}' has {np.count_nonzero(sizes):,} value(s), {len(kept):,} of them with "
            f"{LEAST_UNITS} units or more. Choose a column that names 2 to {MOST_VERSIONS} versions of the treatment."
        )
    version = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), -1)
    counts = {levels[k]: int(sizes[k]) for k in kept}
    pairs = list(combinations(range(len(kept)), 2))
    found = [_evidence(posterior, treated, version == a, version == b) for a, b in pairs]
    evidence = {(list(counts)[a], list(counts)[b]): one for (a, b), (one, _) in zip(pairs, found, strict=True)}
    p_violated = float(expit(logsumexp([one.either for one in evidence.values()]) - np.log(len(pairs))))
    left_out, net = int(treated.sum()) - sum(counts.values()), any(net for _, net in found)
    return Versions(name, p_violated, counts, left_out, evidence, net, posterior, np.where(treated, version, -1))


def _evidence(posterior: Posterior, treated: Bools, a: Bools, b: Bools) -> tuple[Evidence, bool]:
    study, residual = posterior.study, Averages(posterior).residual
    exposure = _residualised(study, treated & a, treated & b)
    if min(np.sum(~treated & a), np.sum(~treated & b)) >= LEAST_UNITS:
        placebo = _residualised(study, ~treated & a, ~treated & b)
        if weigh(residual, placebo, study.x, posterior.bootstrap).either > 0:
            exposure = exposure - placebo * (exposure @ exposure) / (placebo @ placebo)
            return weigh(residual, exposure, study.x, posterior.bootstrap), True
    return weigh(residual, exposure, study.x, posterior.bootstrap), False


def _residualised(study: Study, a: Bools, b: Bools) -> Floats:
    """Getting version a, less its chance given the covariates; 0 for units in neither."""
    rows, version_residual = np.flatnonzero(a | b), np.zeros(len(study))
    x = _covariates(study)[rows]
    version_residual[rows] = a[rows] - expit(
        fit_logistic(x[:MOST_ROWS], 1.0 * a[rows][:MOST_ROWS], shrink=True).log_odds(x)
    )
    return version_residual


def _covariates(study: Study) -> Floats:
    """Versions are compared at equal doses."""
    return np.column_stack([study.x, study.arms.held_fixed(study.w).astype(np.float32)])


def _compare(posterior: Posterior, arms: Arms, inside: Ints, got_a: Floats, work: Work) -> Pair:
    study, x = posterior.study, _covariates(posterior.study)
    y = posterior.nuisances[0].comparable_outcome(study)
    roles = Roles(
        arms.column,
        study.roles.outcome,
        study.roles.covariates,
        cluster=study.roles.clustered_by,
        weights=study.roles.weights,
    )
    between = replace(study, roles=roles, arms=arms, x=x, y=y, blank=np.zeros(x.shape, bool)).take(inside)
    if np.ptp(between.y) == 0:
        raise InputError(
            f"'{roles.outcome}' is the same for all who got these versions of '{arms.column}'. There is no gap to draw."
        )
    method = replace(posterior.method, as_published=False, priors=())
    method = replace(method, adjustment="linear") if method.adjustment == "none" else method
    within = Averages.sampled(replace(between, w=got_a), method, work.stage(0, 0.9))
    assert within.posterior.predictor is not None
    everyone = within.posterior.predictor(NewUnits(x), work.stage(0.9, 1))
    noise = sum(within.residual[got_a == arm].var() for arm in (0, 1))
    average = Estimate.of(*within.draws(within.study.estimated), 0.95)
    return Pair(
        arms.treated,
        arms.control,
        average,
        study,
        inside,
        within.posterior,
        everyone.effect,
        np.sqrt(everyone.effect_variance + noise),
    )


def version_columns(study: Study) -> tuple[list[Hashable], Hashable | None]:
    """Those with a few values among the treated, and the first that has just one, or none, among the controls."""
    roles, treated = study.roles, study.w > study.w.min()
    sides = [study.table.iloc[study.rows[np.flatnonzero(side)[:GLANCE]]] for side in (treated, ~treated)]
    taken = [roles.outcome, roles.instrument, roles.time, *roles.covariates]
    # Several levels of the treatment that count as treated are versions too, unlike doses or take-up.
    taken += [] if design_for(roles).offers("other arms") else [roles.treatment]
    offered = [name for name in study.table if name not in taken and 2 <= sides[0][name].nunique() <= MOST_VERSIONS]
    likely = sorted(
        (name for name in offered if sides[1][name].nunique() <= 1), key=lambda name: sides[0][name].dtype.kind in "iuf"
    )
    return offered, next(iter(likely), None)
