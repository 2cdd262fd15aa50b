"""Units followed over time, some of which start treatment. Effects are those of the treated rows."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.base.wording import joined
from ice_core.base.work import Work
from ice_core.data.arms import Arms
from ice_core.data.columns import categories, column
from ice_core.data.roles import Role
from ice_core.data.study import Study
from ice_core.designs import options
from ice_core.designs.design import Design, Estimand, FollowUp, Offer, Wording
from ice_core.designs.panel_models import TrendImputation, TwoWayImputation, effects_use_covariates, model_panel
from ice_core.designs.panel_time import clock, elapsed, event_time
from ice_core.designs.panel_trends import choose_trends
from ice_core.designs.repeats import repeated
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.sample import FOLDS
from ice_core.sampler.nuisances import FittedModels
from ice_core.settings import Method, Roles

MOST_PERIODS = 1000


@dataclass(frozen=True)
class Adoption(Arms):
    def estimated(self, w: Floats) -> Bools:
        """Untreated rows only serve as comparisons."""
        return w == 1


class Panel(Design):
    wording = Wording(
        "a panel (unit=, time=)",
        noun="treated unit-period",
        sides=("untreated unit-periods", "treated unit-periods"),
        counts=": {treated:,} treated, {controls:,} untreated",
        imputation="Untreated outcomes were predicted from unit and period effects and the covariates, fitted to "
        "untreated rows only, and donors from the same period supplied residuals. "
        "Uncertainty came from a Bayesian bootstrap.",
        why_not={
            "new units": "A panel's effects rest on each unit's own past, so it cannot predict for new units.",
            "who benefits": "Finding who benefits is not offered for a panel (unit=, time=), whose effects change with "
            "time and are known only for the treated. Compare groups that you name instead.",
        },
    )
    nuisances, retired = TrendImputation, (TwoWayImputation,)
    arms = Adoption
    roles = (
        Role("unit", "Are units followed over time?", "The column that names the unit in each row of a panel."),
        Role("time", "Which column is time?", "The period in each row of a panel.", follows="unit"),
    )
    refuses = (
        options.PUBLISHED,
        options.UNADJUSTED,
        options.DOSE,
        options.STEP,
        options.RANDOMISED,
        options.INSTRUMENT,
        options.STRATA,
        options.EXACT,
        options.CALIPER,
        options.SUPPORTED,
        options.BY_BALANCE,
    )
    offered = frozenset[Offer]({"matched balance", "risks", "other arms", "event study"})
    estimands = (
        Estimand(
            "Average effect on the treated (ATT)",
            "Treated units and periods (ATT)",
            "On average over treated units and periods",
        ),
    )

    def applies(self, roles: Roles) -> bool:
        return roles.unit is not None or roles.time is not None

    def check(self, roles: Roles, method: Method) -> None:
        if roles.unit is None or roles.time is None:
            raise InputError("A panel needs both the column that names units (unit=) and the one for time (time=).")
        super().check(roles, method)

    def usable(self, study: Study) -> Study:
        roles = study.roles
        repeated = pd.Series(study.groups(roles.unit, roles.time)).duplicated().to_numpy()
        if repeated.any():
            unit, time = (study.values(name).iloc[repeated.argmax()] for name in (roles.unit, roles.time))
            raise InputError(
                f"'{roles.unit}' = {unit} has several rows for '{roles.time}' = {time}. "
                "Keep one row for each unit and period."
            )
        if len(categories(study.values(roles.time))[1]) > MOST_PERIODS:
            raise InputError(
                f"'{roles.time}' has over {MOST_PERIODS:,} periods. Use a coarser time, such as the month."
            )
        study = study.keep((study.w == 1) | (event_time(study) < 0), "untreated again after being treated")
        for name, reason in (
            (roles.unit, "its unit is never seen untreated"),
            (roles.time, "nobody is untreated in its period"),
        ):
            group = study.groups(name)
            study = study.keep(np.bincount(group, 1 - study.w)[group] > 0, reason)
        identified = choose_trends(study)[1]
        if not identified[study.w == 1].any():
            raise InputError(
                f"The effect of '{roles.treatment}' cannot be told from time or the covariates: no untreated rows link "
                "the periods before treatment to those after it. That takes untreated units seen in both, and no "
                "covariate that changes only with the treatment."
            )
        return study.keep(identified, "no untreated row shows what it would have been")

    def fit(
        self, study: Study, method: Method, imputations: Sequence[Floats], bootstrap: Bootstrap, work: Work
    ) -> FittedModels:
        learned, trends = method.adjustment == "learned", choose_trends(study)[0]

        def repeat(x: Floats, served: Ints, work: Work) -> FittedModels:
            return model_panel(study, x, trends, bootstrap, work, learned=learned)

        return repeated(repeat, method, imputations, bootstrap.draws, work.stage(0, 1, "Fitting the models"))

    def assumption(self, roles: Roles) -> str:
        return "treated units would otherwise have moved in step with untreated ones"

    def untestable(self, roles: Roles) -> str:
        return "the units would have gone on moving in step after treatment began, with no other change beside it"

    def notes(self, study: Study) -> Iterator[str]:
        trends = choose_trends(study)[0]
        if lasting := [f"'{name}'" for name in dict.fromkeys(compress(study.encoder.sources, trends.lasting))]:
            shape = "period by period" if trends.by_period else "as a straight line, for want of untreated units"
            yield f"What never changes within a unit was allowed its own trend, {shape}: {joined(lasting, 4)}."
        if study.x.shape[1] and not effects_use_covariates(study):
            yield (
                f"With under {FOLDS} treated groups of '{study.roles.clustered_by}', expected effects vary only "
                "with the time since treatment. The covariates adjust the comparison alone."
            )

    def timing(self, study: Study) -> list[Floats]:
        return [event_time(study)]

    def follow_up(self, study: Study) -> FollowUp:
        """A unit that has no row for the next period is lost to it too, from the arm that it was last in."""
        rows, time = super().follow_up(study), clock(study)
        compared = study.arms.assigned(study.table, study.rows, study.w) >= 0
        unit, period = categories(column(study.table, study.roles.unit))[0][compared], time.period[compared]
        place = unit * (len(time.elapsed) + 1) + period
        leaves = ~np.isin(place + 1, place) & (period >= 0) & (period + 1 < len(time.elapsed))
        return FollowUp(
            np.append(rows.arm, rows.arm[leaves]),
            np.append(rows.lost, leaves[leaves]),
            np.append(rows.cluster, rows.cluster[leaves]),
            np.append(period, period[leaves] + 1) + 1,
        )

    def settings(self, study: Study) -> dict[str, str]:
        return super().settings(study) | {"Panel": f"{study.roles.unit} by {study.roles.time}"}

    def row_labels(self, roles: Roles) -> tuple[Hashable, ...]:
        return roles.unit, roles.time

    def individuals(self, study: Study) -> Ints:
        return study.groups(study.roles.unit)

    def shuffled(self, study: Study, method: Method, rng: np.random.Generator) -> Study:
        """Deal the start dates out again, among the rows that were really untreated."""
        unit, period = study.groups(study.roles.unit), elapsed(study)
        start = (period - event_time(study))[np.unique(unit, return_index=True)[1]]
        table = study.table.iloc[study.rows[study.w == 0]]
        table[study.roles.treatment] = (period >= rng.permutation(start)[unit])[study.w == 0]
        return self.study(table, replace(study.roles, treated=(), control=()), method, rng)
