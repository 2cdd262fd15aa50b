"""Do those expected to gain more really gain more? Sorted group average effects (GATES), from held-out rankings.

Cutting the expected effects themselves would pick units by the very noise that their averages then hold.
"""

from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Bools
from ice_core.base.errors import InputError
from ice_core.base.work import one_blas_thread
from ice_core.decisions.held_out import MUTUAL_TESTING, held_out
from ice_core.effects.averages import Averages, Drawn
from ice_core.effects.estimates import Estimate
from ice_core.sampler.cross_fitted_rule import CrossFitted

MOST_GROUPS = 10
LEAST_UNITS = 20


def _stretch(one: CrossFitted, among: Bools, start: float, stop: float) -> Bools:
    """All units whose held-out forecasts lie between two quantiles of those `among`, fold by fold."""
    forecast, inside = one.forecast(), np.zeros(len(among), bool)
    for fold in np.unique(one.fold[among]):
        units = np.flatnonzero(one.fold == fold)
        units = units[np.argsort(forecast[units], kind="stable")]
        place = np.clip(among[units].cumsum() - 0.5, 0.5, None) / among[units].sum()
        inside[units] = (place >= start) & (place < stop)
    return inside


def sorted_average(averages: Averages, among: Bools, start: float, stop: float, within: Bools) -> Drawn:
    """Over the units `within` that rank from the share `start` up to `stop` of those `among`."""
    try:
        held_out(averages)
    except InputError as error:
        raise InputError(f"A group picked by its expected effects must be judged on held-out units. {error}") from error
    each, (overall, draws) = averages.cross_fitted, averages.draws(within)
    means, noise = [], np.empty(len(draws))
    for turn, one in enumerate(each):
        # Donors must be picked as the units are, or a model's error would both rank a unit and pass for its effect.
        region = _stretch(one, among, start, stop)
        if np.sum(region & within) < LEAST_UNITS:
            raise InputError(f"A group picked by its expected effects needs {LEAST_UNITS} units. Make it larger.")
        rng = averages.posterior.work.rng("sorted", turn, round(1e6 * start), round(1e6 * stop))
        mean, own = one.average(averages.study, averages.bootstrap, region & within, rng, region)
        means.append(mean)
        noise[turn :: len(each)] = own[turn :: len(each)]
    noise = draws - overall + MUTUAL_TESTING * (noise - draws + overall)
    return float(np.mean(means)), np.mean(means) + noise - noise.mean()


@dataclass(frozen=True)
class SortedGroups:
    groups: tuple[Estimate, ...]  # From the lowest expected effects to the highest.
    size: int  # Of each.

    @property
    def gap(self) -> Estimate:
        return self.groups[-1].less(self.groups[0])


@one_blas_thread()
def sorted_groups(averages: Averages, count: int, level: float) -> SortedGroups:
    if not isinstance(count, int) or not 2 <= count <= MOST_GROUPS:
        raise InputError(f"The number of groups must be from 2 to {MOST_GROUPS}, not {count!r}.")
    units = averages.headline_units
    drawn = [sorted_average(averages, units, k / count, (k + 1) / count, units) for k in range(count)]
    return SortedGroups(tuple(Estimate.of(*one, level) for one in drawn), round(units.sum() / count))
