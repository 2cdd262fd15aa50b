"""Levels of a covariate that only one arm has. A propensity model shrinks a rare level, and would miss them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Ints
from ice_core.data.codes import answers
from ice_core.data.columns import at_level, categories
from ice_core.data.encoding import BlankIndicator, blank
from ice_core.data.study import Study

FALSE_ALARMS = 0.02
GLANCE = 1000


@dataclass(frozen=True)
class LoneLevel:
    column: Hashable
    level: Hashable | None  # None for a blank.
    arm: int
    units: int
    beyond_chance: bool  # If not, a lottery could have left the other arm without it.


def _levelled(study: Study) -> Iterator[tuple[Hashable, Ints, Sequence[Hashable]]]:
    for one in (one for one in study.encoder.covariates if one.name in study.roles.covariates):
        values = study.values(one.name)
        if isinstance(one, BlankIndicator):
            yield one.name, blank(values) - 1, [None]
        elif one.levels is not None or all(part.nunique() <= 2 for part in (values.head(GLANCE), values)):
            yield one.name, *categories(values)


def lone_levels(study: Study) -> list[LoneLevel]:
    if len(study.lending_arms) < 2:
        return []
    columns, found = list(_levelled(study)), []
    tried = sum(len(levels) for _, _, levels in columns)
    for name, codes, levels in columns:
        counts = np.bincount(2 * (codes + 1) + study.arm, minlength=2 * len(levels) + 2).reshape(-1, 2)[1:]
        for at in np.flatnonzero((counts.min(1) == 0) & counts.any(1)).tolist():
            arm = int(counts[at].argmax())
            chance = np.mean(study.arm == arm) ** len(np.unique(study.cluster[codes == at]))
            beyond = bool(chance * tried < FALSE_ALARMS) and not study.roles.randomised
            found.append(LoneLevel(name, levels[at], arm, int(counts[at, arm]), beyond))
    return found


def without_counterpart(study: Study, table: pd.DataFrame) -> Bools:
    """The rows of a table that have a level which, beyond chance, one arm of the study lacks."""
    found = np.zeros(len(table), bool)
    for one in (one for one in lone_levels(study) if one.beyond_chance):
        found |= at_level(answers(table, one.column), one.level)
    return found
