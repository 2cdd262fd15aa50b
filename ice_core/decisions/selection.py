"""The average over a group that a caller picks, by whichever route is honest for the way it was picked."""

import warnings
from functools import cached_property

from ice_core.base.arrays import Bools, Floats
from ice_core.base.errors import InputError, StudyWarning
from ice_core.decisions.sorted_groups import sorted_average
from ice_core.designs.design import Estimand
from ice_core.effects.estimates import Estimate
from ice_core.effects.groups import Mask, members, ranked_stretch, refuse_outcome_group
from ice_core.effects.headline import Headline
from ice_core.effects.two_stage import TwoStage
from ice_core.effects.units import expected_effects

HELD_OUT = (
    "This group is a cut on the fit's own expected effects. Its average is that of the same share of units as ranked "
    "by models that never saw them."
)


class Selection:
    def __init__(self, headline: Headline) -> None:
        self.headline, self.averages, self.study = headline, headline.averages, headline.averages.study

    @cached_property
    def _own_effects(self) -> Floats:
        missing = self.averages.posterior.missing
        return missing.sign * (missing.observed - missing.shift - missing.mean)

    def units(self, mask: Mask | None) -> Bools:
        """A group that an outcome picks is refused."""
        if mask is None:
            return self.study.estimated
        group = members(self.study, mask)
        refuse_outcome_group(self.study, group, self._own_effects, self.averages.posterior.predictions.effect)
        if (first := self.headline.first_stage) is not None:
            TwoStage(first, self.averages).refuse_uptake_group(group)
        return group & self.study.estimated

    def _stretch(self, units: Bools) -> tuple[float, float] | None:
        if units[self.study.estimated].all():
            return None
        posterior = self.averages.posterior
        rankings = list(expected_effects(posterior.predictions, posterior.missing.kind, 0.95).values())
        return ranked_stretch(self.study, units, rankings, self.averages.design.timing(self.study))

    def unranked(self, mask: Mask | None) -> Bools:
        if self._stretch(units := self.units(mask)) is not None:
            raise InputError("For a group picked by its expected effects, only the average effect can be had.")
        return units

    def average(self, mask: Mask | None, within: Bools, level: float) -> Estimate:
        units = self.units(mask)
        if not (units & within).any():
            raise InputError("The group holds none of the units that this average is about. Widen its conditions.")
        if (stretch := self._stretch(units)) is None:
            return Estimate.of(*self.averages.draws(units & within), level)
        warnings.warn(HELD_OUT, StudyWarning, stacklevel=4)
        return Estimate.of(*sorted_average(self.averages, self.study.estimated, *stretch, within), level)

    def estimate(self, estimand: Estimand, mask: Mask | None) -> Estimate:
        if estimand.is_plain:
            return self.average(mask, estimand.units(self.study), 0.95)
        return self.headline.of(estimand, self.unranked(mask))
