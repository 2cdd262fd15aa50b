"""The roles that a column can have, and the questions by which a page asks for them."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from ice_core.base.errors import InputError
from ice_core.data.columns import column
from ice_core.settings import Roles


@dataclass(frozen=True)
class Role:
    """A field of `Roles` that names one column."""

    name: str
    question: str
    meaning: str
    follows: str | None = None  # It is asked for only once this other role has a column.


COMMON_ROLES = (
    Role(
        "cluster", "Was treatment given to whole groups?", "The column that names them, such as the school or village."
    ),
    Role("strata", "Was it randomised within blocks?", "The column that names the strata or matched pairs."),
    Role("weights", "Are there sampling weights?", "How many units of the population each row stands for."),
)


def require_one_role_each(table: pd.DataFrame, roles: Roles) -> None:
    """Treatment, outcome and instrument can be nothing else. The other roles may share a column."""
    sole = [("treatment", roles.treatment), ("outcome", roles.outcome), ("instrument", roles.instrument)]
    shared = [("covariate", name) for name in (*roles.covariates, *roles.exact)]
    shared += [(role, getattr(roles, role)) for role in ("cluster", "strata", "weights", "unit", "time")]
    taken: dict[Hashable, str] = {}
    for at, (role, name) in enumerate(sole + shared):
        if name is None and at >= 2:
            continue
        column(table, name)
        if name in taken:
            raise InputError(f"'{name}' is chosen both as {taken[name]} and as {role}. Give it one role.")
        if at < len(sole):
            taken[name] = role
