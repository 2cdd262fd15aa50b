"""Do those expected to gain more really gain more? Sorted group average effects (GATES), from held-out rankings.

Cutting the expected effects themselves would pick units by the very noise that their averages then hold.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools
from ice_core.base.errors import InputError
from ice_core.base.work import one_blas_thread
from ice_core.decisions.held_out import MUTUAL_TESTING, held_out
from ice_core.effects.averages import Averages, Drawn
from ice_core.effects.estimates import Estimate

MOST_GROUPS = 10
LEAST_UNITS = 20


def sorted_average(averages: Averages, among: Bools, start: float, stop: float, within: Bools | None = None) -> Drawn:
    """Over the units that rank from the share `start` up to `stop` of those `among`, by models that never saw them."""
    try:
        held_out(averages)
    except InputError as error:
        raise InputError(f"A group picked by its expected effects must be judged on held-out units. {error}") from error
    study, work, found = averages.study, averages.posterior.work, []
    for turn, one in enumerate(averages.cross_fitted):
        by_fold = pd.Series(one.forecast()[among]).groupby(one.fold[among])
        place, group = ((by_fold.rank(method="first") - 0.5) / by_fold.transform("size")).to_numpy(), among.copy()
        group[among] = (place >= start) & (place < stop)
        group &= among if within is None else within
        if group.sum() < LEAST_UNITS:
            raise InputError(f"A group picked by its expected effects needs {LEAST_UNITS} units. Make it larger.")
        rng = work.rng("sorted", turn, round(1e6 * start), round(1e6 * stop))
        mean, noise = one.average(study, averages.bootstrap, group, rng)
        found.append((mean, noise[turn :: len(averages.cross_fitted)]))
    mean, (overall, draws) = (
        float(np.mean([one for one, _ in found])),
        averages.draws(among if within is None else among & within),
    )
    noise = np.empty(len(draws))
    for turn, (_, part) in enumerate(found):
        noise[turn :: len(found)] = part
    shared = draws - overall
    noise = shared + MUTUAL_TESTING * (noise - shared)
    return mean, mean + noise - noise.mean()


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
    drawn = [sorted_average(averages, units, k / count, (k + 1) / count) for k in range(count)]
    return SortedGroups(tuple(Estimate.of(*one, level) for one in drawn), round(units.sum() / count))
