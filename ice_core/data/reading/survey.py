"""Decide from one column's cells whether it holds numbers, dates or text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ice_core.base.errors import Question
from ice_core.base.wording import counted
from ice_core.data.reading import numbers
from ice_core.data.reading.dates import date_readings, day_number_dates
from ice_core.data.reading.grid import TextColumn, trimmed
from ice_core.data.reading.records import InputFile

_READERS: dict[str, Callable[[pd.Series], dict[str, pd.Series]]] = {
    "number": numbers.number_readings,
    "date": date_readings,
}
_TRUTH = {"true": "1", "false": "0"}


@dataclass
class Survey:
    """A column as its distinct texts, so that each is examined once however many rows have it.

    `readings` holds their values under each of two conventions, such as the two decimal marks.
    """

    column: TextColumn
    as_typed: pa.Array
    places: np.ndarray
    texts: pd.Series
    counts: pd.Series
    kind: str = "text"
    readings: dict[str, pd.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, column: TextColumn) -> "Survey":
        as_typed, tallies = pc.value_counts(column.cells).flatten()
        places, texts = pd.Series(trimmed(as_typed), dtype="str").factorize()
        counts = np.bincount(places + 1, tallies, len(texts) + 1)[1:].astype(int)
        return cls(column, as_typed, places, pd.Series(texts), pd.Series(counts))

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's place among `texts`, or -1 for a blank."""
        return self.places[pc.index_in(self.column.cells, self.as_typed).to_numpy()]

    def evidence(self) -> set[str]:
        """The conventions without which some cell cannot be read."""
        (one, first), (other, second) = self.readings.items()
        only = {one: first.notna() & second.isna(), other: second.notna() & first.isna()}
        return {convention for convention, cells in only.items() if cells.any()}

    def ambiguous(self) -> pd.Series:
        first, second = self.readings.values()
        return self.texts[first.notna() & second.notna() & (first != second)]

    def values(self, convention: str) -> pd.Series:
        """Under the convention, or under the other for a cell that allows only that."""
        first, second = self.readings.values()
        return self.readings[convention].fillna(first).fillna(second)

    def by_row(self, values: pd.Series) -> pd.Series:
        if values.dtype == "str" and pa.array(values).cast(self.as_typed.type).equals(self.as_typed.drop_null()):
            return pd.Series(self.column.cells, dtype="str")
        return pd.Series(values.array.take(self.codes, allow_fill=True))

    def locate(self, texts: pd.Series) -> str:
        """Where the first few of these texts stand in the file."""
        found = np.flatnonzero(np.isin(self.codes, texts.index))
        shown = ", ".join(f"'{self.texts[self.codes[i]][:40]}' in row {self.column.rows[i]:,}" for i in found[:3])
        return shown if len(found) <= 3 else f"{shown} and {len(found) - 3:,} more"


def survey_column(column: TextColumn, wanted: str | None, infile: InputFile) -> Survey:
    survey = Survey.of(column)
    if wanted in ("text", "verbatim"):
        if wanted == infile.options.types.get(column.name):
            infile.note_type(
                f"'{column.name}' is kept as text.", column.name, wanted, "number" if wanted == "text" else "text"
            )
        survey.kind = wanted
        return survey
    texts = survey.texts[~survey.texts.isin(numbers.BLANK_WORDS)]
    if len(texts) and wanted != "date" and texts.str.lower().isin(_TRUTH).all():
        infile.note_type(f"In '{column.name}', true is read as 1 and false as 0.", column.name, "number", "text")
        texts = texts.str.lower().replace(_TRUTH)
    for kind in [wanted] if wanted else _READERS:
        if _adopt(survey, kind, texts, wanted is not None, infile):
            break
    return survey


def _adopt(survey: Survey, kind: str, texts: pd.Series, forced: bool, infile: InputFile) -> bool:
    """Give the survey this kind if its texts bear it out, asking where a few do not."""
    name = survey.column.name
    candidates = texts[texts.str.contains(r"[0-9０-９]|^[-+]?[Ii][Nn][Ff]")]  # noqa: RUF001
    if not forced and len(texts) and candidates.empty:
        return False
    readings = _READERS[kind](candidates)
    if kind == "date" and forced:
        readings = {order: dates.fillna(day_number_dates(candidates)) for order, dates in readings.items()}
    readable = candidates[pd.DataFrame(readings).notna().any(axis=1)]
    if kind == "number" and not forced:
        if len(readable) > len(texts) / 2 and numbers.look_like_codes(readable):
            infile.note_type(f"'{name}' is kept as text, so that its codes lose no digits.", name, "text", kind)
            return False
        readable = _in_one_unit(readable, survey)
    strays = texts.drop(readable.index)
    if len(strays) and not forced:
        _ask_about_strays(survey, kind, readable, strays, infile)
        return False
    survey.kind = kind
    survey.readings = {key: values[readable.index].reindex(survey.texts.index) for key, values in readings.items()}
    _note_changes(survey, readable, strays, forced, infile)
    return True


def _in_one_unit(texts: pd.Series, survey: Survey) -> pd.Series:
    """Leave out euros among dollars and 0.5 among percentages. A sum of money may go without its sign."""
    signs = numbers.signs(texts)
    if not (signs == "%").any():
        signs = signs[signs != ""]
    if signs.empty:
        return texts
    usual = survey.counts[signs.index].groupby(signs).sum().idxmax()
    return texts.drop(signs.index[signs != usual])


def _ask_about_strays(survey: Survey, kind: str, readable: pd.Series, strays: pd.Series, infile: InputFile) -> None:
    """Ask, unless the other cells are so many and so varied that the column is plainly text."""
    name = survey.column.name
    good, bad = survey.counts[readable.index].sum(), survey.counts[strays.index].sum()
    if bad <= good / 10 or (len(strays) <= 5 and (bad < good or len(readable) >= 20)):
        text, blanked = infile.options.type_choices(name, "text", kind).values()
        raise Question(
            f"Column '{name}' holds {kind}s, except for {survey.locate(strays)}. Is it {kind}s or text?",
            "types",
            {f"{kind.capitalize()}s, with anything else left blank": blanked, "Text": text},
        )
    if good >= bad:
        infile.note_type(f"'{name}' mixes {kind}s with other values, and is kept as text.", name, "text", kind)


def _note_changes(survey: Survey, readable: pd.Series, strays: pd.Series, forced: bool, infile: InputFile) -> None:
    name, kind = survey.column.name, survey.kind
    changes = []
    if len(strays):
        changes.append(
            f"{counted(survey.counts[strays.index].sum(), 'other cell')} left blank ({survey.locate(strays)})"
        )
    if kind == "number" and (signs := sorted(set(numbers.signs(readable).unique()) - {""})):
        changes.append(f"{' and '.join(signs)} taken off and the figures left as written")
    if kind == "date" and readable.str.contains(r"^\d\d?\D+(?:\d\d?\D)?\d\d(?: |$)").any():
        changes.append("two-digit years placed in 1969 to 2068")
    if kind == "date" and readable.str.contains(r":\d\d(?:\.\d+)? ?[-+]\d\d").any():
        changes.append("times moved to UTC")
    if changes or forced:
        infile.note_type(", with ".join([f"'{name}' is read as {kind}s", *changes]) + ".", name, kind, "text")
