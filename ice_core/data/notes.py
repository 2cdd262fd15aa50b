"""What was done with the columns that the analyst did not ask for, in plain words."""

from collections.abc import Hashable, Iterator

import numpy as np

from ice_core.base.wording import counted, joined
from ice_core.data.codes import non_answers
from ice_core.data.columns import level_name, spelling
from ice_core.data.lone_levels import lone_levels
from ice_core.data.study import Study

MOST_NAMED = 4
MOST_ROWS = 50_000
EXPLAINED = 1e-8  # The share of a column's variance that may be left. Rounding leaves about 1e-14.


def _named(names: list[Hashable]) -> str:
    return joined([f"'{name}'" for name in names], MOST_NAMED)


def constant_covariates(study: Study) -> list[Hashable]:
    return [name for name in study.roles.covariates if name not in study.encoder.sources]


def collinear_covariates(study: Study) -> list[Hashable]:
    """Those that the covariates before them determine, by sweeping their covariance matrix."""
    complete = np.flatnonzero(~study.blank.any(axis=1))[:MOST_ROWS]
    if len(complete) < study.x.shape[1] + 10 or not study.x.shape[1]:
        return []
    covariance, found = np.atleast_2d(np.cov(study.x[complete].T)), []
    variance, sources, holds_values = covariance.diagonal().copy(), study.encoder.sources, study.encoder.holds_values
    for name in study.roles.covariates:
        own, new = [j for j, source in enumerate(sources) if source == name and holds_values[j]], False
        for j in own:
            if covariance[j, j] > EXPLAINED * variance[j]:
                covariance, new = covariance - np.outer(covariance[j], covariance[j]) / covariance[j, j], True
        if not new and variance[own].any():
            found.append(name)
    return found


def column_notes(study: Study, sides: tuple[str, str]) -> Iterator[str]:
    """`sides` names the two arms."""
    table, roles = study.table, study.roles
    if names := constant_covariates(study):
        yield f"Left out of the covariates, with one value in all rows used: {_named(names)}."
    if names := collinear_covariates(study):
        yield f"The other covariates determine {_named(names)}, so no part of the result can be put down to that alone."
    used = [roles.outcome, *roles.covariates, *([] if study.arms.members(study.w) else [roles.treatment])]
    blanked = [
        f"{spelling(code)} (“{label}”) in '{name}'"
        if (label := level_name(table, name, code)) != code
        else f"“{label}” in '{name}'"
        for name in used
        for code in non_answers(table, name)
    ]
    if blanked:
        yield f"Taken as blank, since the label says that there is no answer: {joined(blanked, MOST_NAMED)}."
    lone = [
        f"'{one.column}' {'blank' if one.level is None else f'= {level_name(table, one.column, one.level)}'} "
        f"({counted(one.units, 'unit')}, only among {sides[one.arm]})"
        for one in sorted(lone_levels(study), key=lambda one: -one.units)
    ]
    if lone:
        yield f"Seen in one arm only, and so compared with units at other levels: {joined(lone, MOST_NAMED)}."
