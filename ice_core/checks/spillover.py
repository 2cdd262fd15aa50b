"""SUTVA, second half: does a unit's outcome move with the treated share among its neighbours?"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, ndtri_exp, stdtr, stdtrit

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.checks.neighbours import Neighbours
from ice_core.data.study import Study
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate
from ice_core.effects.trends import quantile_bands
from ice_core.models.linear import invert

SIZES, SIZE_PRIOR = np.array([0.3, 1.0]), np.array([0.25, 0.75])  # Prior SDs of a spillover, in noise SDs.
LEAST_BLOCKS = 8
LEAST_SPREAD = 0.02  # Of the treated share within an arm.
MOST_ABSORBED = 0.8  # Of the treated share's variance within the arms, by one column that names groups.
ARMS = ("control", "treated")


@dataclass(frozen=True)
class Spillover:
    """Slopes are the change in an outcome as a unit's neighbours go from none treated to all treated."""

    p_violated: float  # From even prior odds. NaN where the design allows no test.
    treated: Estimate | None
    control: Estimate | None
    untestable: str | None  # Why not.
    bands: pd.DataFrame  # arm, exposure, units, and the mean outcome beyond what the model expects
    alone: int  # Units with no neighbour, which play no part.
    # Columns that the main run adjusts for, and that would hide the treated share.
    set_aside: tuple[Hashable, ...] = ()
    included: bool = False  # Whether the effects hold any spillover, since a unit's neighbours share its arm.


@dataclass(frozen=True)
class _Slope:
    value: float
    error: float
    freedom: float

    def log_factor(self, noise: float) -> float:
        """With few blocks the t statistic counts for as much as the normal one with the same tail."""
        z = ndtri_exp(np.log(max(stdtr(self.freedom, -abs(self.value) / self.error), 1e-300)))
        spread = 1 + (SIZES * noise / self.error) ** 2
        return float(logsumexp(z**2 / 2 * (1 - 1 / spread) - np.log(spread) / 2, b=SIZE_PRIOR))

    def estimate(self, draws: int) -> Estimate:
        return Estimate.of(
            self.value, self.value + self.error * stdtrit(self.freedom, (np.arange(draws) + 0.5) / draws), 0.95
        )


def check_spillover(averages: Averages, neighbours: Neighbours) -> Spillover:
    study, residual = averages.study, averages.residual
    averages.design.require("spillover")
    exposure = neighbours.share(neighbours.treated)[study.rows]
    linked = ~np.isnan(exposure)
    arms = [linked & (study.w == arm) for arm in (0, 1)]
    x, aside = study.x, _absorbing(study, exposure, arms)
    if aside:  # The fit's own residuals have lost whatever a neighbourhood shares, any spillover included.
        x = x[:, [name not in aside for name in study.encoder.sources]]
        residual = np.sum([_residualised(x, study.y, arm) for arm in arms], axis=0)
    exposure_residuals = [_free_exposure(x, exposure, arm) for arm in arms]
    slopes = [_slope(study, residual, neighbours, exposure_residual) for exposure_residual in exposure_residuals]
    bands = [
        (ARMS[arm], exposure[band].mean(), int(band.sum()), residual[band].mean())
        for arm in (0, 1)
        if (linked & (study.w == arm)).any()
        for band in quantile_bands(np.where(study.w == arm, exposure, np.nan), 6)
    ]
    table, alone = pd.DataFrame(bands, columns=["arm", "exposure", "units", "outcome"]), int((~linked).sum())
    control, treated = (slope.estimate(averages.bootstrap.draws) if slope else None for slope in slopes)
    if not any(slopes):
        shared = bool(linked.any() and np.allclose(exposure[linked], study.w[linked]))
        why = (
            "every unit's neighbours are in its own arm, as in a pure cluster trial"
            if shared
            else _why_not(exposure, arms, exposure_residuals)
        )
        return Spillover(np.nan, None, None, why, table, alone, included=shared)
    each = [0.0 if slope is None else slope.log_factor(residual.std()) for slope in slopes]
    common = _slope(
        study,
        residual,
        neighbours,
        np.sum([s for s, slope in zip(exposure_residuals, slopes, strict=True) if slope], axis=0),
    )
    # Half of the prior says that both arms feel the same spillover; the rest, that either or both feel their own.
    factors = [common.log_factor(residual.std()) if common else 0.0, *each, sum(each)]
    return Spillover(
        float(expit(logsumexp(factors, b=[0.5, 0.2, 0.2, 0.1]))), treated, control, None, table, alone, aside
    )


def _residualised(x: Floats, values: Floats, units: Bools) -> Floats:
    """The values, less what the covariates predict of them, for these units, and 0 for the rest."""
    left, count = np.zeros(len(x)), int(units.sum())
    if count >= LEAST_BLOCKS:
        design = np.column_stack([np.ones(count), x[units][:, : x.shape[1] * (count > 4 * x.shape[1])]])
        left[units] = values[units] - design @ (invert(design.T @ design) @ (design.T @ values[units]))
    return left


def _free_exposure(x: Floats, exposure: Floats, units: Bools) -> Floats:
    left = _residualised(x, exposure, units)
    return left if units.any() and left[units].std() > LEAST_SPREAD else np.zeros(len(x))


def _absorbing(study: Study, exposure: Floats, arms: list[Bools]) -> tuple[Hashable, ...]:
    """Blocks and categories within which the treated share is all but fixed, such as the village itself."""
    shares = pd.Series(exposure).where(arms[0] | arms[1])

    def variance(*groups: Ints) -> float:
        by_group = shares.groupby([study.w, *groups])
        return float(((shares - by_group.transform("mean")) ** 2).sum() / max(shares.count() - by_group.ngroups, 1))

    total = variance()
    grouped = [
        one.name for one in study.encoder.covariates if one.levels is not None and len(one.levels) >= LEAST_BLOCKS
    ]
    return tuple(
        name
        for name in grouped
        if total > LEAST_SPREAD**2 and variance(study.groups(name)) < (1 - MOST_ABSORBED) * total
    )


def _slope(study: Study, residual: Floats, neighbours: Neighbours, exposure_residual: Floats) -> _Slope | None:
    used = exposure_residual != 0
    if not used.any():
        return None
    groupings = [neighbours.block[study.rows], study.cluster]
    masses = [np.bincount(grouping, exposure_residual**2) for grouping in groupings]
    blocks = min(mass.sum() ** 2 / (mass @ mass) for mass in masses)
    if min(np.count_nonzero(mass) for mass in masses) < LEAST_BLOCKS:
        return None
    value = exposure_residual @ residual / (exposure_residual @ exposure_residual)
    left = used * (residual - residual[used].mean() - value * exposure_residual)
    # Neighbours share much besides their treatment, so the largest of the variances that allow for that is taken.
    variances = [float(np.sum(np.bincount(grouping, exposure_residual * left) ** 2)) for grouping in groupings]
    variances.append(neighbours.assignment_variance(np.bincount(study.rows, left, len(study.table)).astype(float)))
    error = np.sqrt(max(variances) * (blocks + 1) / max(blocks - 1, 1)) / (exposure_residual @ exposure_residual)
    return _Slope(float(value), float(error) + 1e-300, max(blocks - 1, 2))


def _why_not(exposure: Floats, arms: list[Bools], exposure_residuals: list[Floats]) -> str:
    if not np.any(arms):
        return "no unit has a neighbour"
    if np.any(exposure_residuals):
        return f"there are fewer than {LEAST_BLOCKS} separate neighbourhoods to compare"
    if all(exposure[arm].std() <= LEAST_SPREAD for arm in arms if arm.any()):
        return "the treated share among neighbours hardly varies within an arm"
    return "the covariates all but fix the treated share among neighbours, so its effect cannot be told from theirs"
