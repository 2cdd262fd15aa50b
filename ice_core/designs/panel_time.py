"""A panel's clock: the order of its periods, the time between them, and the time since treatment began."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.arms import read_arms
from ice_core.data.columns import categories, column, is_number, numbers
from ice_core.data.study import Study

MONTHS = {"Years": 12, "Quarters": 3, "Months": 1}
DAYS = {"Weeks": 7, "Days": 1}


@dataclass(frozen=True)
class Clock:
    """Over the whole table, since rows that were left out still say when things happened."""

    period: Ints  # (rows,), each row's place among the times; -1 for a blank
    elapsed: Floats  # (periods,), since the first
    unit: str  # Of that, as a heading.


def clock(study: Study) -> Clock:
    values = column(study.table, study.roles.time)
    if isinstance(values.dtype, pd.CategoricalDtype):
        plain = values.astype(object).infer_objects()
        by_rank = values.cat.ordered and not (is_number(plain) and values.cat.categories.is_monotonic_increasing)
        values = values.cat.codes.where(values.notna()) if by_rank else plain
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if not is_number(values):
        values = _months(values)
    if not is_number(values):
        raise InputError(f"The time '{values.name}' holds text, whose order is unknown. Make it a number or a date.")
    period, times = pd.factorize(values, sort=True)
    return Clock(period, *_elapsed(pd.Series(times)))


def _months(values: pd.Series) -> pd.Series:
    """Dates, if every cell is written like 2020-01, 2020M1 or 2020Q1."""
    codes, texts = pd.factorize(values)
    parts = (
        pd.Series(texts, dtype=str)
        .str.upper()
        .str.extract(r"^\s*(\d{4})[-/ ]?(?:Q([1-4])|M?(1[0-2]|0?[1-9]))\s*$")
        .astype(float)
    )
    if parts[0].isna().any():
        return values
    dates = pd.to_datetime({"year": parts[0], "month": parts[2].fillna(3 * parts[1] - 2), "day": 1})
    return dates.reindex(codes)


def _elapsed(times: pd.Series) -> tuple[Floats, str]:
    scale = numbers(times)
    if times.dtype.kind == "M":
        monthly = bool((np.diff(scale) >= 28).all()) and (times.dt.day.nunique() == 1 or times.dt.is_month_end.all())
        counts = (12 * times.dt.year + times.dt.month).to_numpy(float) if monthly else scale
        return _in_whole(counts - counts[0], MONTHS if monthly else DAYS)
    for base, parts, units in ((100, 12, MONTHS), (10, 4, {"Quarters": 1})):  # As in 202012 and 20204.
        year, part = np.divmod(scale, base)
        if ((year > 1800) & (year < 2200) & np.isin(part, np.arange(1, parts + 1))).all() and np.ptp(year):
            return _in_whole(parts * (year - year[0]) + part - part[0], units)
    gaps = np.diff(scale)
    if len(gaps) and (scale != scale.round()).any():
        # Months as fractions of a year come rounded, which must not part equal gaps.
        steps = gaps / np.median(gaps)
        if (np.abs(steps - steps.round()) < 0.2).all() and steps.round().all():
            return np.append(0, steps.round().cumsum()), "Periods"
    return scale - scale[0], "Time"


def _in_whole(counts: Floats, units: dict[str, int]) -> tuple[Floats, str]:
    name = next((name for name, size in units.items() if not (counts % size).any()), list(units)[-1])
    return counts / units[name], name


def _since_start(study: Study, time: Floats, known: np.ndarray) -> Floats:
    unit = categories(column(study.table, study.roles.unit))[0]
    w = read_arms(study.table, study.roles.treatment, study.roles.treated, study.roles.control)[0]
    treated = (w == 1) & (unit >= 0) & known
    start = np.full(unit.max() + 1, np.inf)
    np.minimum.at(start, unit[treated], time[treated])
    return (time - start[unit])[study.rows].round(9)


def elapsed(study: Study) -> Floats:
    found = clock(study)
    return found.elapsed[found.period[study.rows]]


def event_time(study: Study) -> Floats:
    """Time since the unit was first treated: 0 in that period, and minus infinity if it never is."""
    found = clock(study)
    return _since_start(study, found.elapsed[found.period], found.period >= 0)


def periods_treated(study: Study) -> Floats:
    """The same as a count of the table's periods."""
    period = clock(study).period
    return _since_start(study, period.astype(float), period >= 0)
