"""Kinds of outcome. Imputation happens on a continuous scale, and the family maps it to possible values."""

from ice_core.arrays import Floats
from ice_core.sampler.families.binary import Binary
from ice_core.sampler.families.bounded import Bounded
from ice_core.sampler.families.continuous import Continuous
from ice_core.sampler.families.count import Count
from ice_core.sampler.families.ordinal import Ordinal

FAMILIES: tuple[type[Continuous], ...] = (Binary, Count, Ordinal, Bounded, Continuous)


def recognise(y: Floats) -> Continuous:
    return next(found for family in FAMILIES if (found := family.recognise(y)) is not None)
