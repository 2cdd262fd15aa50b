"""Things in a table that may be mistakes. The API warns of them, and the Design page asks."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from ice_core.data.columns import categories, column, is_nested
from ice_core.data.preparation import suspected_missing_codes
from ice_core.settings import Roles

LEAST_GROUPS = 10
GLANCE = 3000  # Rows that rule out nearly every column at once.


def possible_clusters(table: pd.DataFrame, roles: Roles) -> list[Hashable]:
    """Columns with at least ten groups, mostly of several rows, within which the treatment never varies."""
    if roles.clustered_by is not None:
        return []
    arm = categories(column(table, roles.assigned))[0]
    glance = np.random.default_rng(0).permutation(len(table))[:GLANCE] if len(table) > GLANCE else slice(None)
    found = {}
    for name, values in table.items():
        glimpse = values.iloc[glance]
        if name in (roles.assigned, roles.treatment, roles.outcome) or is_nested(glimpse):
            continue
        if _varies_within(glimpse, arm[glance]) or is_nested(values):
            continue
        sizes = values[arm >= 0].value_counts()
        sizes = sizes[sizes > 0]
        whole = values.dtype.kind != "f" or values.round().equals(values)
        if whole and len(sizes) >= LEAST_GROUPS and (sizes > 1).mean() > 0.5 and not _varies_within(values, arm):
            found[name] = len(sizes)
    return sorted(found, key=found.__getitem__)


def _varies_within(groups: pd.Series, arm: np.ndarray) -> bool:
    codes = pd.factorize(groups)[0]
    known = (codes >= 0) & (arm >= 0)
    last = np.zeros(len(codes), arm.dtype)
    last[codes[known]] = arm[known]
    return bool((last[codes[known]] != arm[known]).any())


def missing_codes(table: pd.DataFrame, roles: Roles) -> dict[Hashable, tuple[int, ...]]:
    """Values such as -99 that stand apart in the columns that the analysis uses."""
    used = (roles.treatment, roles.outcome, *roles.covariates)
    return {name: codes for name in used if (codes := suspected_missing_codes(column(table, name)))}


def assigned_singly(roles: Roles) -> str:
    """What the analyst confirms by turning a suspected cluster down."""
    return f"'{roles.assigned}' was assigned unit by unit"


def real_values(name: Hashable, codes: tuple[int, ...]) -> str:
    """What the analyst confirms by turning suspected missing codes down."""
    return f"'{name}' really holds {' and '.join(map(str, codes))}"


def warnings_for(table: pd.DataFrame, roles: Roles, confirmed: Collection[str] = ()) -> list[str]:
    found = [
        f"'{name}' holds {' and '.join(map(str, codes))}, which may be a code for missing. "
        "If so, make those cells blank."
        for name, codes in missing_codes(table, roles).items()
        if real_values(name, codes) not in confirmed
    ]
    return found + [
        f"The treatment never varies within '{name}'. If it was assigned by those groups, pass cluster={name!r}, "
        "or the intervals will be too narrow."
        for name in possible_clusters(table, roles)[:1]
        if assigned_singly(roles) not in confirmed
    ]
