"""From a mask on the table to a group of the study's units, refusing groups that the outcome defines."""

import numpy as np
import pandas as pd

from ice_core.arrays import Bools, Floats
from ice_core.data.study import Study
from ice_core.errors import InputError

Mask = pd.Series | Bools
EDGE_MEMBERS = 24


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


def refuse_outcome_group(study: Study, group: Bools, own_effect: Floats) -> None:
    """Picking units by their outcome picks them by their noise, which would come out as an effect."""
    if not (group & study.estimated).any():
        raise InputError("The group holds none of the units analysed. Widen its conditions.")
    if group.all() or not any(_cut_on(values, group, study.arm) for values in (study.y, own_effect)):
        return
    # A treatment or covariate with a very large effect splits the outcomes just as cleanly.
    if not any(_interval_of(values, group) for values in (study.w, *study.x.T)):
        raise InputError(
            f"This group is defined by the outcome '{study.roles.outcome}' or by the units' own effects, so its "
            "average would be noise, not an effect. Define groups by what was known before treatment."
        )


def _interval_of(values: Floats, group: Bools) -> bool:
    """Whether the group, or everyone else, is exactly the units within some range of the values."""
    return any(
        not ((values >= values[side].min()) & (values <= values[side].max()) & ~side).any() for side in (group, ~group)
    )


def _cut_on(values: Floats, group: Bools, arm: Floats) -> bool:
    if min(group.sum(), (~group).sum()) >= 4 and _interval_of(values, group):
        return True
    # With a further condition, the cut shows as an edge: many members just inside it, and none just outside.
    eligible = np.isin(arm, np.unique(arm[group]))
    for signed in (values[eligible], -values[eligible]):
        inside = group[eligible]
        edge = signed[inside].min()
        window = min(int(np.sum(signed < edge)), len(signed) // 6)
        beyond = signed[signed >= edge]
        if min(window, len(beyond)) < EDGE_MEMBERS:
            continue
        near = (signed >= edge) & (
            signed <= np.partition(beyond, min(window, len(beyond)) - 1)[min(window, len(beyond)) - 1]
        )
        nearest = near & (signed <= np.quantile(signed[near], 0.25, method="lower"))
        # A column that only predicts the outcome thins out towards its edge; a cut does not.
        if inside[near].mean() * window >= EDGE_MEMBERS and inside[nearest].mean() >= 0.7 * inside[near].mean():
            return True
    return False
