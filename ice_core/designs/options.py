"""The options of an analysis that not every design or sampler supports, under the names that a refusal gives them."""

from collections.abc import Collection

from ice_core.base.errors import InputError
from ice_core.matching.matcher import procedure_of
from ice_core.settings import Method, Roles

DOSE = "a dose (dose=True)"
STEP = "a step of a dose (step=)"
RANDOMISED = "random assignment (randomised=True)"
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

# Whatever the design.
CLASHES = {
    PUBLISHED: (STRATA, WEIGHTS, CLUSTER),
    UNADJUSTED: (STRATA, WEIGHTS),
    STRATA: (SUPPORTED,),
    RANDOMISED: (SUPPORTED,),
}


def refuse_clashes(roles: Roles, method: Method, design: str, refused: Collection[str]) -> None:
    in_use = {
        design: True,
        DOSE: roles.dose,
        STEP: roles.step != Roles.step,
        RANDOMISED: roles.randomised,
        INSTRUMENT: roles.instrument is not None,
        STRATA: roles.strata is not None,
        WEIGHTS: roles.weights is not None,
        CLUSTER: roles.cluster is not None,
        EXACT: bool(roles.exact),
        LEVELS: bool(roles.treated or roles.control),
        CALIPER: any(matching.caliper for matching in method.matching),
        BY_PROPENSITY: any(procedure_of(matching).needs_two_arms for matching in method.matching),
        SUPPORTED: method.supported_only,
        BY_BALANCE: method.weigh_by_balance,
        PUBLISHED: method.as_published,
        UNADJUSTED: method.adjustment == "none",
    }
    for first, others in [(design, refused), *CLASHES.items()]:
        for other in others:
            if in_use[first] and in_use[other]:
                raise InputError(f"ICE Explorer cannot combine {first} with {other}. Leave out one of them.")
