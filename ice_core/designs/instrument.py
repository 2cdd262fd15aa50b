"""An encouragement with two values. The sampler compares its arms twice: on the outcome, and on the treatment."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats
from ice_core.base.errors import InputError
from ice_core.data.arms import OTHER_ARM, Arms, Treatment, read_arms
from ice_core.data.codes import answers, is_nominal
from ice_core.data.columns import categories, column, is_number
from ice_core.data.roles import Role
from ice_core.data.study import Study, require_workable_scale
from ice_core.designs import options
from ice_core.designs.design import Estimand, Wording
from ice_core.designs.dose import read_amounts
from ice_core.designs.two_arms import TwoArms
from ice_core.settings import Method, Roles


class Instrument(TwoArms):
    wording = Wording(
        options.INSTRUMENT,
        further_assumptions=("No unit does the opposite of what the instrument encourages.",),
        method="With “{instrument}” as the instrument, the complier effect is the ratio of its effects on outcome and "
        "treatment.",
        unit_effects="These are effects of the instrument, {treatment}, not of the treatment itself.",
        sides=("those without the instrument", "those with the instrument"),
        counts=": {treated:,} with the instrument, {controls:,} without",
        compared="Instrument",
        targeting="This is about who gets the instrument, {treatment}, whether or not they then take part.",
    )
    roles = (
        Role(
            "instrument",
            "Did something push units towards treatment?",
            "An instrument, such as a random offer, with two values.",
        ),
    )
    refuses = (options.PUBLISHED,)
    offered = TwoArms.offered - {"other arms"} | {"two stages"}
    estimands = (
        Estimand(
            "Average effect among compliers",
            "Compliers",
            "Among compliers, those whom {treatment} moved",
            effect="ratio",
            whom="compliers",
        ),
        Estimand("Instrument's effect on the treatment", "", effect="first stage"),
        Estimand("Instrument's effect on the outcome", "All units, effect of the instrument"),
    )

    def applies(self, roles: Roles) -> bool:
        return roles.instrument is not None

    def estimand(self, study: Study, unsupported: Bools) -> Estimand:
        return self.estimands[0]

    def received(self, table: pd.DataFrame, roles: Roles) -> Treatment:
        values = answers(table, roles.treatment)
        amount = roles.dose or (
            not roles.treated and is_number(values) and values.nunique() > 2 and not is_nominal(table, roles.treatment)
        )
        if not amount:
            options.refuse_clashes(roles, Method(), "a treatment with two arms", (options.STEP,))
        return read_amounts(table, roles) if amount else super().received(table, roles)

    def assigned(self, table: pd.DataFrame, roles: Roles) -> Treatment:
        received = self.received(table, roles)
        w, arms = _read_instrument(table, roles.instrument, np.where(received.w == OTHER_ARM, np.nan, received.w))
        return Treatment(w, arms, received.gaps | arms.gaps(w))

    def received_arms(self, study: Study) -> Arms:
        return self.received(study.table, study.roles).arms

    def first_stage(self, study: Study) -> Study:
        """The same units with the treatment as the outcome."""
        uptake, name = self.received(study.table, study.roles).w[study.rows] / study.roles.step, study.roles.treatment
        if np.ptp(uptake) == 0:
            raise InputError(f"'{name}' is the same for every usable row, so the instrument moves nobody.")
        require_workable_scale(name, uptake)
        return replace(study, y=uptake, roles=replace(study.roles, outcome_type=None))

    def assumption(self, roles: Roles) -> str:
        random = "" if roles.randomised else "was as good as random, given the covariates, and "
        return f"the instrument {random}acts only through the treatment"

    def untestable(self, roles: Roles) -> str:
        return self.assumption(roles)

    def settings(self, study: Study) -> dict[str, str]:
        return {"Treatment": str(study.roles.treatment), "Instrument": study.arms.describe()}


def _read_instrument(table: pd.DataFrame, name: Hashable, uptake: Floats) -> tuple[Floats, Arms]:
    """The instrument as two arms, the treated one being that with the higher uptake."""
    codes, levels = categories(column(table, name))
    if len(levels) != 2:
        raise InputError(
            f"The instrument '{name}' has {len(levels):,} value(s) and needs two. Cut it in two, or merge levels."
        )
    known = (codes >= 0) & ~np.isnan(uptake)
    means = np.bincount(codes[known], uptake[known], 2) / np.maximum(np.bincount(codes[known], minlength=2), 1)
    return read_arms(table, name, (levels[int(means[1] >= means[0])],), ())
