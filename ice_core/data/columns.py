"""Reading one column as numbers or as categories."""

import difflib
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError

YES = frozenset({"yes", "y", "true", "t", "1", "treated", "treatment", "treat", "intervention", "exposed", "active"})
NO = frozenset(
    {"no", "n", "false", "f", "0", "control", "c", "untreated", "placebo", "none", "unexposed", "comparison"}
)


def column(table: pd.DataFrame, name: Hashable) -> pd.Series:
    if not isinstance(name, Hashable) or name not in table.columns:
        close = difflib.get_close_matches(str(name), [str(other) for other in table.columns], 1)
        hint = f"Did you mean '{close[0]}'?" if close else "Check its spelling against the table's header."
        raise InputError(f"The table has no column '{name}'. {hint}")
    found = table[name]
    if isinstance(found, pd.DataFrame):
        raise InputError(f"The table has several columns named '{name}'. Rename all but one.")
    return _typed(found.infer_objects())


def _typed(values: pd.Series) -> pd.Series:
    """Decimals and calendar dates come from databases as plain objects, which would pass for categories."""
    held = pd.api.types.infer_dtype(values) if values.dtype == object else None
    if held == "decimal":
        return pd.to_numeric(values)
    return pd.to_datetime(values) if held == "date" else values


def is_nested(values: pd.Series) -> bool:
    return values.dtype == object and not all(issubclass(kind, Hashable) for kind in set(map(type, values)))


def is_number(values: pd.Series) -> bool:
    """Whether a column lies on a scale: numbers, truth values or dates."""
    return values.dtype.kind in "biufmM"


def numbers(values: pd.Series) -> Floats:
    """A column on a scale as floats, with NaN for blanks. Dates count days."""
    if values.dtype.kind in "mM":
        since = values if values.dtype.kind == "m" else values.dt.tz_localize(None) - pd.Timestamp(0)
        values = since / pd.Timedelta(days=1)
    out = values.to_numpy(float, na_value=np.nan)
    if (huge := np.abs(out) > 1e100).any():
        raise InputError(
            f"'{values.name}' is infinite in {huge.sum():,} row(s), first in row {huge.argmax() + 1}. "
            "Correct those cells or leave them blank."
        )
    return out


def spelling(value: object) -> str:
    """The form in which two spellings of one level agree: 'Yes ' and 'yes', 1 and 1.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def categories(values: pd.Series) -> tuple[Ints, list[Hashable]]:
    """Each row's level (-1 for blank), and the levels in sorted order, each under its commonest spelling."""
    if is_number(values):
        codes, distinct = pd.factorize(values, sort=True)
        return codes, distinct.tolist()
    if is_nested(values):
        raise InputError(f"'{values.name}' holds lists or records. Give each cell one value, or leave the column out.")
    codes, distinct = pd.factorize(values)
    keys = pd.Series([spelling(value) or None for value in distinct], dtype=object)
    merged, _ = pd.factorize(keys, sort=True)
    spellings = pd.DataFrame({"level": merged, "rows": np.bincount(codes[codes >= 0], minlength=len(keys))})
    commonest = spellings[merged >= 0].groupby("level").rows.idxmax()
    return np.append(merged, -1)[codes], np.asarray(distinct, object)[commonest.to_numpy(int)].tolist()


def level_name(table: pd.DataFrame, name: Hashable, level: Hashable) -> str:
    """A level as a person would read it: its label in the file if it has one."""
    labels = table.attrs.get("value_labels", {}).get(name, {})
    if (label := labels.get(level)) is not None:
        return f"{label} ({spelling(level)})" if list(labels.values()).count(label) > 1 else str(label)
    if isinstance(level, pd.Timestamp):
        return str(level).removesuffix(" 00:00:00")
    return spelling(level) if isinstance(level, float) else str(level).strip()


def column_name(table: pd.DataFrame, name: Hashable) -> str:
    """A column as a person would read it: its label in the file if it has one."""
    return str(table.attrs.get("labels", {}).get(name) or name)


def yes_level(levels: list[Hashable]) -> Hashable | None:
    """Of two levels, the one that plainly means yes or treated."""
    keys = [spelling(level) for level in levels]
    if len(keys) == 2:
        for yes, no in ((0, 1), (1, 0)):
            worded = not keys[no].isdigit() and len(keys[no]) > 1  # 0 beside 5 and F beside M say nothing.
            if keys[no] in NO and (keys[yes] in YES or (worded and keys[yes] not in NO)):
                return levels[yes]
    return None


def looks_like_id(values: pd.Series) -> bool:
    """Whether a column names rows: all different, and text, a run of integers or called an ID."""
    words = set("".join(c if c.isalnum() else " " for c in str(values.name).lower()).split())
    if values.dtype.kind in "bmM" or len(values) < 6 or not values.head(1000).is_unique or not values.is_unique:
        return False
    if not is_number(values) or words & {"id", "seqn", "code", "key"}:
        return True
    return bool(values.dtype.kind in "iu" and values.max() - values.min() < 1.2 * len(values))


def cut_name(values: pd.Series, cut: float) -> str:
    return str(pd.Timestamp(cut, unit="D").date()) if values.dtype.kind == "M" else f"{cut:.10g}"


def at_level(values: pd.Series, wanted: Hashable | None) -> Bools:
    """The rows that hold this level under any spelling or, for None, the blank ones."""
    codes, levels = categories(values)
    same = [wanted is not None and spelling(level) == spelling(wanted) for level in levels]
    return np.array([*same, wanted is None])[codes]
