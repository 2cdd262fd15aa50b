"""Dates in the usual spellings, read once day first and once month first."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = (
    "jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?",
    "july?", "aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?"
_TIME = rf"(?:(?:t|,? |:){_CLOCK} ?(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
_CLEAR_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?(?P<month>{_MONTH}),?[-/ ]?{_YEAR}",
    rf"{_WEEKDAY}(?P<month>{_MONTH})[-/ ]{_DAY},?[-/ ]{_YEAR}",
)
# With points, a short year needs the full 01.02.20, or version numbers such as 1.2.10 would be dates.
_DAY_FIRST_SPELLINGS = (
    rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
)
_PARTS = ("year", "month", "day", "hour", "minutes", "half", "zone")


def date_readings(texts: pd.Series) -> dict[str, pd.Series]:
    """The moment that each text names under either order, NaT where it names none. Zones become UTC."""
    lowered = texts.str.lower()
    clear, unclear = _parts(lowered, _CLEAR_SPELLINGS), _parts(lowered, _DAY_FIRST_SPELLINGS)
    swapped = unclear.rename(columns={"day": "month", "month": "day"})
    settled = _moments(clear)
    return {
        order: pd.concat([settled, _moments(parts)]).reindex(texts.index)
        for order, parts in (("dmy", unclear), ("mdy", swapped))
    }


def may_be_day_numbers(name: str, values: np.ndarray | pd.Series) -> bool:
    """Numbers that would be dates from 1954 to 2064, under a name that suggests a date."""
    if values.dtype.kind not in "if" or not re.search("date|datum|fecha|when|dob|birth", name, re.IGNORECASE):
        return False
    return bool(np.fmin.reduce(values) >= 20_000 and np.fmax.reduce(values) <= 60_000)


def day_number_dates(texts: pd.Series) -> pd.Series:
    """Spreadsheets count days from 30 December 1899. Five digits span 1927 to 2173."""
    days = texts.where(texts.str.fullmatch(r"[1-9]\d{4}(\.\d+)?")).astype(float)
    return (pd.Timestamp("1899-12-30") + pd.to_timedelta((days * 86400).round(), unit="s")).dt.as_unit("us")


def _parts(texts: pd.Series, spellings: tuple[str, ...]) -> pd.DataFrame:
    patterns = [f"^{spelling}{_TIME}$" for spelling in spellings]
    found = pd.concat([_extract(texts, pattern) for pattern in patterns])
    return found[~found.index.duplicated()]


def _extract(texts: pd.Series, pattern: str) -> pd.DataFrame:
    matches = pc.extract_regex(pa.array(texts), pattern)
    parts = {part: pd.Series(pc.struct_field(matches, part), index=texts.index, dtype="str") for part in _PARTS}
    return pd.DataFrame(parts).dropna()


def _moments(parts: pd.DataFrame) -> pd.Series:
    if parts.empty:
        return pd.Series([], index=parts.index, dtype="datetime64[us]")
    numbers = {name[:3]: str(number) for number, name in enumerate(_MONTHS, 1)}
    month = parts["month"].str[:3].replace(numbers)
    # The century of a short year follows POSIX: 69 to 99 are in the 1900s.
    century = parts["year"].lt("69").map({True: "20", False: "19"}).astype("str")
    year = parts["year"].where(parts["year"].str.len() == 4, century + parts["year"])
    hour = parts["hour"].replace("", "0").astype(int)
    hour = hour.where(parts["half"] == "", hour % 12 + 12 * (parts["half"] == "pm"))
    time = (
        _two_digits(hour.astype("str")) + parts["minutes"].replace("", ":00") + parts["zone"].replace(["z", "utc"], "")
    )
    stamps = year + "-" + _two_digits(month) + "-" + _two_digits(parts["day"]) + "T" + time
    return pd.to_datetime(stamps, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None).dt.as_unit("us")


def _two_digits(texts: pd.Series) -> pd.Series:
    return texts.str.pad(2, fillchar="0")
