"""From a mask on the table to a group of the study's units, and whether the fit's own results picked it."""

from collections.abc import Sequence
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.study import Study

Mask: TypeAlias = pd.Series | Bools
EDGE_MEMBERS = 24
MOST_CONDITIONS = 2
MOST_PLAIN_CONDITIONS, MOST_LEVELS = 4, 12  # Of a group that the covariates pick, beside any number on their levels.
GLANCE = 2000
# Fewer units than these can line up with the outcome by chance.
LEAST_CUT, LEAST_CUT_OF_TWO = 4, 10


def members(study: Study, mask: Mask) -> Bools:
    """Which of the study's units a boolean Series on the table, or on `units()`, picks. A blank does not pick."""
    index = study.table.index
    if not isinstance(mask, pd.Series):
        if np.shape(mask) != (len(index),):
            raise InputError(f"A group needs one True or False for each of the table's {len(index):,} rows.")
        mask = pd.Series(mask, index=index)
    if pd.api.types.infer_dtype(mask, skipna=True) != "boolean":
        raise InputError("A group must be True or False in each row, such as table.age > 40.")
    if mask.index.equals(index):
        return mask.to_numpy(bool, na_value=False)[study.rows]
    at = mask.index.get_indexer(index[study.rows]) if mask.index.is_unique and index.is_unique else np.array([-1])
    if (at < 0).any():
        raise InputError("The group's index does not match the table's. Build it from the table that was analysed.")
    return mask.to_numpy(bool, na_value=False)[at]


def refuse_outcome_group(study: Study, group: Bools, own_effect: Floats, expected: Floats) -> None:
    """Picking units by their outcome picks them by their noise, which would come out as an effect."""
    if not (group & study.estimated).any():
        raise InputError("The group holds none of the units analysed. Widen its conditions.")
    # Where expected effects vary far more than luck does, a cut on them looks like one on own effects.
    if defined_by(study, group, study.y, own_effect) and not _excluded([expected], group).all():
        raise InputError(
            f"This group is defined by the outcome '{study.roles.outcome}' or by the units' own effects, so its "
            "average would be noise, not an effect. Define groups by what was known before treatment, and if that "
            "predicts the outcome almost perfectly, add it to the covariates."
        )


def defined_by(study: Study, group: Bools, *suspects: Floats) -> bool:
    """Whether the group, or everyone else, is a cut on one of these values, perhaps with a second condition."""
    if group.all():
        return False
    columns, sides, arm = (study.w, *study.x.T), (group, ~group), study.arm
    # What holds for all units holds for some of them, so a glance settles nearly every group of a large study.
    some = np.concatenate([np.flatnonzero(side)[:GLANCE] for side in sides])
    glances = [(side, _excluded([values[some] for values in columns], side[some])) for side in sides]
    # A treatment or covariate with a very large effect splits the outcomes just as cleanly.
    if any(_excluded([one], side).all() for side, seen in glances for one in compress(columns, map(all, seen))):
        return False
    edged = any(_has_edge(values, group, arm) for values in suspects)
    if not edged and not any(_is_cut(values[some], side[some], seen) for values in suspects for side, seen in glances):
        return False
    excluded = [(side, _excluded(columns, side)) for side in sides]
    if any(_is_box(by_column) for _, by_column in excluded):
        return False
    cut = edged or any(_is_cut(values, side, by_column) for values in suspects for side, by_column in excluded)
    return cut and not _is_whole_levels(study, group)


def _is_whole_levels(study: Study, group: Bools) -> bool:
    """Whether the group is made of whole clusters, periods or categories, which can lie far apart in their outcomes."""
    roles = study.roles
    for name in {roles.cluster, roles.unit, roles.time, roles.strata, *roles.exact, *roles.covariates} - {None}:
        level = study.groups(name)
        if level.max() < len(study) / 2 and not np.isin(level[group], level[~group]).any():
            return True
    return False


def _excluded(columns: Sequence[Floats], group: Bools) -> Bools:
    """(columns, non-members): who lies outside the members' range in each column."""
    members, others = np.flatnonzero(group), np.flatnonzero(~group)
    found = []
    for values in columns:
        inside, outside = values[members], values[others]
        found.append((outside < inside.min()) | (outside > inside.max()))
    return np.array(found)


def _is_box(excluded: Bools, conditions: int = MOST_CONDITIONS) -> bool:
    """Whether the ranges of a few columns keep every non-member out."""
    for _ in range(conditions):
        excluded = excluded[:, ~excluded[np.count_nonzero(excluded, axis=1).argmax()]]
    return not excluded.shape[1]


def _is_cut(values: Floats, group: Bools, by_column: Bools) -> bool:
    """Whether a range of the values keeps every non-member out, alone or with the range of one column."""
    left, fewer = ~_excluded([values], group)[0], min(group.sum(), (~group).sum())
    if not left.any():
        return bool(fewer >= LEAST_CUT)
    return bool(fewer >= LEAST_CUT_OF_TWO and by_column[:, left].all(1).any())


def _has_edge(values: Floats, group: Bools, arm: Ints) -> bool:
    """With any further condition, a cut shows as an edge: many members just inside it, and none just outside."""
    if not (arms := np.bincount(arm[group], minlength=2) > 0).all():
        values, group = values[arms[arm]], group[arms[arm]]
    own = values[group]
    for signed, edge in ((values, own.min()), (-values, -own.max())):
        if np.count_nonzero(signed < edge) < EDGE_MEMBERS:
            continue
        beyond = signed[signed >= edge]
        window = min(len(signed) - len(beyond), len(signed) // 6)
        if (reach := min(window, len(beyond))) < EDGE_MEMBERS:
            continue
        near = (signed >= edge) & (signed <= np.partition(beyond, reach - 1)[reach - 1])
        nearest = near & (signed <= np.quantile(signed[near], 0.25, method="lower"))
        # A column that only predicts the outcome thins out towards its edge; a cut does not.
        if group[near].mean() * window >= EDGE_MEMBERS and group[nearest].mean() >= 0.7 * group[near].mean():
            return True
    return False


def ranked_stretch(
    study: Study, group: Bools, rankings: Sequence[Floats], known: Sequence[Floats]
) -> tuple[float, float] | None:
    """If the group is a cut on one of the fit's own `rankings`: the shares of units below it, and up to its top.

    None if it is no such cut, or if the covariates or what else is `known` pick just the same units.
    """
    inside, units = group[study.estimated], np.flatnonzero(study.estimated)
    some, columns = np.concatenate([units[side][:GLANCE] for side in (inside, ~inside)]), (study.w, *study.x.T, *known)
    for rows in (some, units):  # A glance settles nearly every group of a large study.
        sides = [(side, _excluded([values[rows] for values in columns], side)) for side in (group[rows], ~group[rows])]
        if not (rankings := [one for one in rankings if any(_is_cut(one[rows], *side) for side in sides)]):
            return None
    levelled = np.array([len(np.unique(values[some])) <= MOST_LEVELS for values in columns])
    if any(
        _is_box(np.vstack([by_column, by_column[levelled].any(0)]), MOST_PLAIN_CONDITIONS) for _, by_column in sides
    ) or _is_whole_levels(study, group):
        return None
    for values in (one[units] for one in rankings):
        if _excluded([values], inside).all():
            return float(np.mean(values < values[inside].min())), float(np.mean(values <= values[inside].max()))
    raise InputError(
        "This group was picked by its expected effects and something else, so the luck that raised its estimates would "
        "come out as an effect. Cut on the expected effects alone, or on what was known before treatment."
    )


def refuse_arms_as_groups(study: Study, a: Bools, b: Bools) -> None:
    """A version of the treatment against none would set one arm's effect against the other's, and read as its own."""
    arms = [study.w[group] for group in (a, b)]
    opposite = len(study.lending_arms) == 2 and not any(map(np.ptp, arms)) and arms[0][0] != arms[1][0]
    whole = [len(arm) == np.sum(study.w == arm[0]) for arm in arms]
    if opposite and whole[0] != whole[1]:
        raise InputError(
            f"One group is a whole arm of '{study.arms.column}' and the other a part of the other arm, so their gap is "
            "no effect of that part. For that effect, ask for its average alone; to compare versions of the treatment, "
            "use versions()."
        )
