"""Single values as JSON. What JSON has no word for becomes an object whose "is" names its kind."""

import datetime as dt
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

Json = Any


class Unsavable(Exception):
    """A value for which the format has no kind."""


def _moment(value: pd.Timestamp) -> tuple[str, str | None, str]:
    zone = getattr(value.tz, "key", None)
    return value.isoformat(), zone, value.unit


def _timestamp(text: str, zone: str | None, unit: Any) -> pd.Timestamp:
    moment = pd.Timestamp(text).as_unit(unit)
    return moment if zone is None else moment.tz_convert(zone)


# name: (type, its parts, from its parts). The first type that fits is used, so subclasses come first.
KINDS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "number": (
        np.bool_ | np.integer | np.floating,
        lambda v: (v.dtype.name, v.item()),
        lambda t, v: np.dtype(t).type(v),
    ),
    "float": (float, lambda v: (repr(v),), float),
    "blank": (type(pd.NA), lambda v: (), lambda: pd.NA),
    "blank time": (type(pd.NaT), lambda v: (), lambda: pd.NaT),
    "timestamp": (pd.Timestamp, _moment, _timestamp),
    "datetime": (dt.datetime, lambda v: (v.isoformat(),), dt.datetime.fromisoformat),
    "date": (dt.date, lambda v: (v.isoformat(),), dt.date.fromisoformat),
    "time": (dt.time, lambda v: (v.isoformat(),), dt.time.fromisoformat),
    "duration": (dt.timedelta, lambda v: (pd.Timedelta(v).value,), pd.Timedelta),
    "period": (pd.Period, lambda v: (v.ordinal, v.freqstr), lambda at, freq: pd.Period(ordinal=at, freq=freq)),
    "interval": (pd.Interval, lambda v: (v.left, v.right, v.closed), pd.Interval),
    "decimal": (Decimal, lambda v: (str(v),), Decimal),
    "bytes": (bytes, lambda v: (v.hex(),), bytes.fromhex),
    "list": (list, tuple, lambda *items: list(items)),
    "mapping": (Mapping, lambda v: v.items(), lambda *pairs: dict(pairs)),
}


def _refuse(value: object) -> Json:
    raise Unsavable(f"a value of the type {type(value).__name__}")


def _unknown(packed: Json) -> Any:
    raise ValueError(f"there is no value of the kind {packed['is']!r}")


def pack(value: Any, other: Callable[[Any], Json] = _refuse) -> Json:
    """`other` packs what is no single value."""
    if value is None or isinstance(value, str | int) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [pack(item, other) for item in value]
    if isinstance(value, dict) and "is" not in value and all(type(key) is str for key in value):
        return {key: pack(item, other) for key, item in value.items()}
    for name, (kind, parts, _) in KINDS.items():
        if isinstance(value, kind):
            return {"is": name, "of": [pack(part, other) for part in parts(value)]}
    return other(value)


def unpack(packed: Json, other: Callable[[Json], Any] = _unknown) -> Any:
    if isinstance(packed, list):
        return tuple(unpack(item, other) for item in packed)
    if not isinstance(packed, dict):
        return packed
    if "is" not in packed:
        return {key: unpack(item, other) for key, item in packed.items()}
    return KINDS[packed["is"]][2](*unpack(packed["of"], other)) if packed["is"] in KINDS else other(packed)
