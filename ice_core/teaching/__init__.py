"""Short lessons that run the core on small studies whose truth is known. One file a lesson."""

from typing import Any

from ice_core.teaching import confounding, donors, instruments, rho, shared_donors, sutva, two_worlds, uncertainty
from ice_core.teaching.lesson import Lesson

_IN_ORDER = (two_worlds, donors, uncertainty, rho, confounding, shared_donors, sutva, instruments)
LESSONS: dict[str, Lesson[Any]] = {module.LESSON.key: module.LESSON for module in _IN_ORDER}
