"""Whether the roles and the method make sense together. What cannot be supported is refused by name."""

from collections.abc import Hashable

import pandas as pd

from ice_core.base.errors import InputError
from ice_core.data.columns import column
from ice_core.settings import Method, Roles

PANEL = "a panel (unit=, time=)"
DOSE = "a dose (dose=True)"
INSTRUMENT = "an instrument (instrument=)"
STRATA = "strata (strata=)"
WEIGHTS = "sampling weights (weights=)"
CLUSTER = "clusters (cluster=)"
EXACT = "exact matching (exact=)"
CALIPER = "a caliper"
LEVELS = "treated and control levels (treated=, control=)"
BY_PROPENSITY = "matching on the propensity score"
PUBLISHED = "the sampler as published (as_published=True)"
UNADJUSTED = "no adjustment (adjustment='none')"
SUPPORTED = "a restriction to comparable units (supported_only=True)"
BY_BALANCE = "methods weighted by balance (weigh_by_balance=True)"
CLASHES = {
    PUBLISHED: (PANEL, DOSE, INSTRUMENT, STRATA, WEIGHTS, CLUSTER),
    UNADJUSTED: (PANEL, DOSE, STRATA, WEIGHTS),
    PANEL: (DOSE, INSTRUMENT, STRATA, EXACT, CALIPER, SUPPORTED, BY_BALANCE),
    DOSE: (LEVELS, EXACT, CALIPER, BY_PROPENSITY, SUPPORTED, BY_BALANCE),
    STRATA: (SUPPORTED,),
}


def check_roles(table: pd.DataFrame, roles: Roles, method: Method) -> None:
    if (roles.unit is None) != (roles.time is None):
        raise InputError("A panel needs both the column that names units (unit=) and the one for time (time=).")
    _require_one_role_each(table, roles)
    present = {
        PANEL: roles.is_panel,
        DOSE: roles.is_dose,
        INSTRUMENT: roles.instrument is not None,
        STRATA: roles.strata is not None,
        WEIGHTS: roles.weights is not None,
        CLUSTER: roles.cluster is not None,
        EXACT: bool(roles.exact),
        LEVELS: bool(roles.treated or roles.control),
        CALIPER: any(matching.caliper for matching in method.matching),
        BY_PROPENSITY: any(matching.method in ("propensity", "subclassification") for matching in method.matching),
        SUPPORTED: method.supported_only,
        BY_BALANCE: method.weigh_by_balance,
        PUBLISHED: method.as_published,
        UNADJUSTED: method.adjustment == "none",
    }
    for first, others in CLASHES.items():
        for other in others:
            if present[first] and present[other]:
                raise InputError(f"ICE Explorer cannot combine {first} with {other}. Leave out one of them.")


def _require_one_role_each(table: pd.DataFrame, roles: Roles) -> None:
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
