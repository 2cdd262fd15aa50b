"""Steps that prepare a table for a study. Each is a small value, so that it can be saved with the settings."""

import operator
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ice_core.base.errors import InputError
from ice_core.data.codes import answers
from ice_core.data.reading.columns import convert
from ice_core.data.reading.records import Options, listed

Value = str | bool | int | float
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPERATORS = {
    "in": "is",
    "not in": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
    "between": "is between",
    "missing": "is blank",
    "not missing": "is not blank",
}
_NINES_AND_KIN = [
    int(pair[0] * repeats + pair[1]) for pair in ("99", "98", "97", "88", "77") for repeats in range(1, 9)
]
_USUAL_CODES = [-1, -7, -8, -9, *_NINES_AND_KIN, *(-code for code in _NINES_AND_KIN)]


@dataclass(frozen=True)
class KeepRows:
    """Keep the rows that pass a test from `OPERATORS`. A blank passes only "missing"."""

    column: Hashable
    operator: str
    values: tuple[Value, ...] = ()

    def __post_init__(self) -> None:
        _freeze(self, "values")
        if self.operator not in OPERATORS:
            raise InputError(f"'{self.operator}' is no test for '{self.column}'. Use {listed(list(OPERATORS), 9)}.")
        expected = {"missing": 0, "not missing": 0, "between": 2, **dict.fromkeys(_COMPARISONS, 1)}
        wanted = expected.get(self.operator, max(len(self.values), 1))
        if len(self.values) != wanted:
            raise InputError(
                f"The test '{self.operator}' on '{self.column}' got {len(self.values)} values. Give {wanted}."
            )

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _column(table, self.column)
        # A code for "Don't know" can be named, but has no size.
        kept = table[self._passes(series if self.operator in ("in", "not in") else answers(table, self.column))]
        if kept.empty:
            raise InputError(f"No row is left where {self._condition()}. Loosen or remove this filter.")
        return kept

    def describe(self) -> str:
        return f"Keep rows where {self._condition()}"

    def _condition(self) -> str:
        values = (" and " if self.operator == "between" else " or ").join(map(_shown, self.values))
        return f"'{self.column}' {OPERATORS[self.operator]} {values}".strip()

    def _passes(self, series: pd.Series) -> pd.Series:
        values = _like(series, self.values)
        if self.operator in ("missing", "not missing"):
            return series.isna() == (self.operator == "missing")
        if self.operator in ("in", "not in"):
            return series.notna() & (series.isin(values) == (self.operator == "in"))
        if series.dtype.kind not in "biufM":
            raise InputError(f"'{self.column}' holds categories, which have no size. Choose the categories to keep.")
        return series.between(*values) if self.operator == "between" else _COMPARISONS[self.operator](series, *values)


@dataclass(frozen=True)
class ChangeType:
    """Make a column numbers, categories or dates. Cells that do not fit become blank.

    Where the cells are ambiguous, `apply` raises a Question whose keyword is one of the last two fields.
    """

    column: Hashable
    to: str
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.to not in ("number", "category", "date"):
            raise InputError(f"'{self.column}' cannot become '{self.to}'. Choose number, category or date.")

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _column(table, self.column)
        if self.to == "category":
            return _replace(table, self.column, _as_text(series, table), keep_codes=False)
        if series.dtype.kind in ("biuf" if self.to == "number" else "M"):
            return _replace(table, self.column, series, keep_codes=False)
        options = Options(types={str(self.column): self.to}, decimal=self.decimal, date_order=self.date_order)
        changed = convert(str(self.column), _as_text(series, table), options)
        if changed.isna().all():
            raise InputError(f"No value of '{self.column}' reads as a {self.to}. Leave its type as it is.")
        return _replace(table, self.column, changed, keep_codes=False)

    def describe(self) -> str:
        blanks = "" if self.to == "category" else ", with anything else left blank"
        return f"Treat '{self.column}' as a {self.to}{blanks}"


@dataclass(frozen=True)
class MergeLevels:
    """Give several levels one value. Numbers merged into a word make the column categories."""

    column: Hashable
    levels: tuple[Value, ...]
    into: Value

    def __post_init__(self) -> None:
        _freeze(self, "levels")
        if not self.levels or not str(self.into).strip():
            raise InputError(f"Merging in '{self.column}' needs levels and a name for the result. Give both.")

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _column(table, self.column)
        chosen = series.isin(_like(series, self.levels))
        if not chosen.any():
            raise InputError(f"'{self.column}' has none of the levels {listed(self.levels)}. Choose among its values.")
        if series.dtype.kind in "iuf" and not isinstance(self.into, str):
            merged = pd.Series(np.where(chosen, self.into, series), series.index)
            return _replace(table, self.column, merged, keep_codes=True)
        return _replace(table, self.column, _as_text(series, table).mask(chosen, _text(self.into)), keep_codes=False)

    def describe(self) -> str:
        return f"In '{self.column}', merge {', '.join(map(_shown, self.levels))} into {_shown(self.into)}"


@dataclass(frozen=True)
class Cut:
    """Add a column that is 1 at or above the threshold and 0 below it."""

    column: Hashable
    threshold: float

    @property
    def new_column(self) -> str:
        return f"{self.column} >= {_text(self.threshold)}"

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _numbers(table, self.column)
        above = (series >= self.threshold).astype(int).where(series.notna())
        if above.nunique() < 2:
            span = f"{_text(series.min())} and at most {_text(series.max())}"
            raise InputError(
                f"{_text(self.threshold)} does not divide '{self.column}'. Choose a threshold above {span}."
            )
        return _add(table, self.new_column, above)

    def describe(self) -> str:
        return f"Add '{self.new_column}': 1 where this holds, 0 where it does not"


@dataclass(frozen=True)
class Log:
    """Add the natural logarithm of a column plus a constant."""

    column: Hashable
    plus: float = 0

    @property
    def new_column(self) -> str:
        shift = f" {'+' if self.plus > 0 else '-'} {_text(abs(self.plus))}" if self.plus else ""
        return f"log({self.column}{shift})"

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _numbers(table, self.column)
        if not series.min() + self.plus > 0:
            raise InputError(
                f"'{self.column}' goes down to {_text(series.min())}, and only positive numbers have a logarithm. "
                f"Add more than {_text(-series.min())} first, or leave out those rows."
            )
        return _add(table, self.new_column, np.log(series + self.plus))

    def describe(self) -> str:
        return f"Add '{self.new_column}', the natural logarithm"


@dataclass(frozen=True)
class Winsorise:
    """Add a column in which this share of the values at each end is pulled in to the nearest value left."""

    column: Hashable
    share: float

    def __post_init__(self) -> None:
        if not 0 < self.share < 0.5:
            raise InputError(f"'{self.column}' cannot be winsorised by {self.share}. Choose a share between 0 and 0.5.")

    @property
    def new_column(self) -> str:
        return f"{self.column} (winsorised {100 * self.share:g}%)"

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _numbers(table, self.column)
        ordered = np.sort(series.dropna())
        # Rounded first, because 0.29 * 100 falls just short of 29.
        pulled = min(int(round(self.share * len(ordered), 6)), (len(ordered) - 1) // 2)
        return _add(table, self.new_column, series.clip(ordered[pulled], ordered[-1 - pulled]))

    def describe(self) -> str:
        return f"Add '{self.new_column}', with the lowest and highest {100 * self.share:g}% pulled in"


@dataclass(frozen=True)
class MarkMissing:
    """Make codes such as -99 blank."""

    column: Hashable
    codes: tuple[Value, ...]

    def __post_init__(self) -> None:
        _freeze(self, "codes")
        if not self.codes:
            raise InputError(f"No missing code is given for '{self.column}'. Give at least one.")

    def apply(self, table: pd.DataFrame) -> pd.DataFrame:
        series = _column(table, self.column)
        return _replace(table, self.column, series.mask(series.isin(_like(series, self.codes))), keep_codes=True)

    def describe(self) -> str:
        return f"In '{self.column}', treat {', '.join(map(_shown, self.codes))} as blank"


Step = KeepRows | ChangeType | MergeLevels | Cut | Log | Winsorise | MarkMissing


def prepare(table: pd.DataFrame, steps: Iterable[Step]) -> tuple[pd.DataFrame, tuple[int, ...]]:
    """The table after all the steps, and the number of rows left after each."""
    rows_left = []
    for step in steps:
        table = step.apply(table)
        rows_left.append(len(table))
    return table, tuple(rows_left)


def named_levels(step: Step) -> tuple[Value, ...]:
    """The levels by which a step picks rows. Other data may spell them otherwise, and the step would not notice."""
    if isinstance(step, KeepRows) and step.operator in ("in", "not in"):
        return step.values
    return step.levels if isinstance(step, MergeLevels) else ()


def with_present_levels(step: Step, table: pd.DataFrame) -> Step:
    """The step without the levels that this table lacks, which changes nothing that it does here."""
    if not named_levels(step):
        return step
    found = _column(table, step.column).drop_duplicates()
    present = tuple(level for level in named_levels(step) if found.isin(_like(found, [level])).any())
    return replace(step, **{"values" if isinstance(step, KeepRows) else "levels": present})  # type: ignore[arg-type]


def suspected_missing_codes(series: pd.Series) -> tuple[int, ...]:
    """Codes such as -99 and 9999 that stand apart from the column's other values."""
    if series.dtype.kind not in "iuf":
        return ()
    values = series.to_numpy(float, na_value=np.nan)
    values = values[np.isfinite(values)]
    is_code = np.isin(values, _USUAL_CODES)
    others = values[~is_code]
    if not is_code.any() or not len(others) or others.min() == others.max():
        return ()
    codes, counts = np.unique(values[is_code], return_counts=True)
    return tuple(int(code) for code, count in zip(codes, counts, strict=True) if _stands_apart(code, count, others))


def _stands_apart(code: float, count: int, others: np.ndarray) -> bool:
    low, high = others.min(), others.max()
    if code == -1:
        # Scales and changes run through -1, so it counts only beside a long range that is never negative.
        return bool(low > 1 or (low >= 0 and high >= 20 and count > 2 * np.sum(others == 1) + 2))
    gap = max(low - code, code - high)
    # One 99 above a long tail is a value; a heap of them needs less of a gap.
    return bool((code < 0 <= low) or gap > max(2, (high - low) / (2 if count < 3 else 10)))


def _freeze(step: Step, field: str) -> None:
    """Store plain values in a tuple, so that a step from JSON or from NumPy is equal and hashable."""
    given = getattr(step, field)
    values = given if pd.api.types.is_list_like(given) else [given]
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    object.__setattr__(step, field, tuple(v if isinstance(v, str | int | float) else str(v) for v in plain))


def _column(table: pd.DataFrame, name: Hashable) -> pd.Series:
    if name not in table:
        raise InputError(f"The table has no column '{name}'. Remove the step that uses it, or choose another column.")
    return table[name]


def _numbers(table: pd.DataFrame, name: Hashable) -> pd.Series:
    series = answers(table, _column(table, name).name)
    if series.dtype.kind not in "biuf" or series.isna().all():
        raise InputError(f"'{name}' holds no numbers. Change its type to number first, or choose another column.")
    return series.astype(float)


def _like(series: pd.Series, values: Sequence[Value]) -> list:
    """The values in the column's own type, since settings hold dates, and sometimes numbers, as text."""
    try:
        if series.dtype.kind == "M":
            return list(pd.to_datetime([_text(value) for value in values], format="ISO8601").tz_localize(series.dt.tz))
        if series.dtype.kind in "biuf":
            return [float(value) for value in values]
    except (ValueError, TypeError) as error:
        wanted = "dates, as in 2024-01-31" if series.dtype.kind == "M" else "numbers"
        raise InputError(f"'{series.name}' cannot be compared with {listed(values)}. Give {wanted}.") from error
    return [*values, *map(_text, values)]


def _as_text(series: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Codes become their labels, unless two codes share one."""
    labels = table.attrs.get("value_labels", {}).get(series.name, {})
    if len(set(labels.values())) < len(labels):
        labels = {code: f"{label} ({_text(code)})" for code, label in labels.items()}
    if series.dtype.kind == "M" or (series.dtype == "str" and not labels):
        return series.astype("str")
    return series.map({value: labels.get(value, _text(value)) for value in series.dropna().unique()}).astype("str")


def _replace(table: pd.DataFrame, name: Hashable, values: pd.Series, *, keep_codes: bool) -> pd.DataFrame:
    changed = table.copy(deep=False)
    changed[name] = values
    if not keep_codes:
        for declared in ("value_labels", "measures"):
            changed.attrs.get(declared, {}).pop(name, None)
    return changed


def _add(table: pd.DataFrame, name: Hashable, values: pd.Series) -> pd.DataFrame:
    if name in table:
        raise InputError(f"The table already has a column '{name}'. Remove the repeated step.")
    return _replace(table, name, values, keep_codes=False)


def _text(value: object) -> str:
    return str(float(value) + 0.0).removesuffix(".0") if isinstance(value, float) else str(value)


def _shown(value: Value) -> str:
    return f"'{value}'" if isinstance(value, str) else _text(value)
