"""Which rows of a panel can be used, and each row's place in time."""

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.arms import read_treatment
from ice_core.data.columns import categories, column, is_number
from ice_core.data.study import Study

MOST_PERIODS = 1000


def _table_periods(study: Study) -> Ints:
    values = column(study.table, study.roles.time)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return pd.factorize(values, sort=True)[0]
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
    if not is_number(values) and not isinstance(values.dtype, pd.PeriodDtype):
        raise InputError(f"The time '{values.name}' holds text, whose order is unknown. Make it a number or a date.")
    return pd.factorize(values, sort=True)[0]


def periods(study: Study) -> Ints:
    """Each row's period, counted over the times in the whole table, so that rows left out leave gaps."""
    return _table_periods(study)[study.rows]


def event_time(study: Study) -> Floats:
    """Periods since the unit was first treated: 0 in that period, and minus infinity if it never is.

    The whole table says when that was, since the first treated row may have been left out.
    """
    unit, period = categories(column(study.table, study.roles.unit))[0], _table_periods(study)
    treated = (read_treatment(study.table, study.roles)[0] == 1) & (unit >= 0) & (period >= 0)
    start = np.full(unit.max() + 1, np.inf)
    np.minimum.at(start, unit[treated], period[treated])
    return (period.astype(float) - start[unit])[study.rows]


def usable_panel(study: Study) -> Study:
    roles = study.roles
    repeated = pd.Series(study.groups(roles.unit, roles.time)).duplicated().to_numpy()
    if repeated.any():
        unit, time = (study.values(name).iloc[repeated.argmax()] for name in (roles.unit, roles.time))
        raise InputError(
            f"'{roles.unit}' = {unit} has several rows for '{roles.time}' = {time}. "
            "Keep one row for each unit and period."
        )
    if len(categories(study.values(roles.time))[1]) > MOST_PERIODS:
        raise InputError(f"'{roles.time}' has over {MOST_PERIODS:,} periods. Use a coarser time, such as the month.")
    study = study.keep((study.w == 1) | (event_time(study) < 0), "untreated again after being treated")
    for name, reason in (
        (roles.unit, "its unit is never seen untreated"),
        (roles.time, "nobody is untreated in its period"),
    ):
        group = study.groups(name)
        study = study.keep(np.bincount(group, 1 - study.w)[group] > 0, reason)
    return study
