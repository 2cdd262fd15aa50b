"""One module a study design. Other code asks a design what it offers and says, and never which one it is."""

from ice_core.data.roles import COMMON_ROLES, Role
from ice_core.designs.design import Design
from ice_core.designs.dose import Dose
from ice_core.designs.instrument import Instrument
from ice_core.designs.panel import Panel
from ice_core.designs.two_arms import TwoArms
from ice_core.settings import Roles

# The first that applies to a study's roles is its design.
DESIGNS: list[Design] = [Panel(), Instrument(), Dose(), TwoArms()]


def design_for(roles: Roles) -> Design:
    return next(design for design in DESIGNS if design.applies(roles))


def column_roles() -> list[Role]:
    """Every role beyond the treatment and the outcome that one column fills."""
    return [*COMMON_ROLES, *(role for design in reversed(DESIGNS) for role in design.roles)]
