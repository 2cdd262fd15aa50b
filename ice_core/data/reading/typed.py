"""Bring a table from a format with types of its own to the same few types as any other."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ice_core.base.wording import counted
from ice_core.data.reading.columns import type_columns
from ice_core.data.reading.grid import TextColumn
from ice_core.data.reading.numbers import narrowed, too_long
from ice_core.data.reading.records import InputFile, listed
from ice_core.data.reading.spellings import unique_names

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def tidy_table(
    table: pd.DataFrame,
    infile: InputFile,
    labels: Mapping | None = None,
    value_labels: Mapping | None = None,
    measures: Mapping | None = None,
) -> pd.DataFrame:
    if table.empty:
        raise infile.refusal("has no rows of data. Export the data again.")
    names = unique_names(table.columns, infile)
    columns = {name: _standard(table.iloc[:, i].reset_index(drop=True)) for i, name in enumerate(names)}
    texts = [TextColumn.of(name, v) for name, v in columns.items() if v.dtype == "str" or name in infile.options.types]
    tidy = pd.DataFrame(columns | type_columns(texts, infile, default="text"))
    renamed = list(zip(table.columns, names, strict=True))
    codes = {new: _usable_codes((value_labels or {}).get(old, {}), tidy[new]) for old, new in renamed}
    tidy.attrs = {
        "labels": {new: labels[old] for old, new in renamed if labels and labels.get(old)},
        "value_labels": {name: labelled for name, labelled in codes.items() if labelled},
    }
    if kinds := {new: kind for old, new in renamed if (kind := (measures or {}).get(old)) in ("nominal", "ordinal")}:
        tidy.attrs["measures"] = kinds
    return tidy


def declared_missing(values: pd.Series, codes: Sequence, ranges: Sequence[Sequence]) -> pd.Series:
    """Which values the file itself calls missing."""
    missing = values.isin([*codes, *(low for low, high in ranges if low == high)])
    for low, high in ranges:
        if low != high and values.dtype.kind in "if":
            missing |= values.between(low, high)
    return missing


def blank_declared(table: pd.DataFrame, missing: Mapping[str, pd.Series], infile: InputFile) -> None:
    counts = {name: int(cells.sum()) for name, cells in missing.items() if cells.any()}
    for name in counts:
        table[name] = table[name].mask(missing[name])
    if counts:
        infile.note(f"Blanked {counted(sum(counts.values()), 'value')} declared missing, in {listed(list(counts))}.")


def note_nested(names: Sequence[str], infile: InputFile) -> None:
    if names:
        infile.note(f"Left out {counted(len(names), 'column')} without one plain value a row: {listed(names)}.")


def _usable_codes(labels: Mapping, values: pd.Series) -> dict[object, str]:
    """Whole codes as integers, and without labels such as that of Stata's .a, which no number matches."""
    return {
        int(code) if isinstance(code, float) and code.is_integer() else code: label
        for code, label in labels.items()
        if isinstance(code, str) == (values.dtype == "str")
    }


def _standard(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.CategoricalDtype):
        # Only an ordered factor says more than its text does.
        if values.cat.ordered:
            return values.cat.rename_categories(str)
        values = values.astype(object)
    kind = "string" if isinstance(values.dtype, pd.StringDtype) else infer_dtype(values.dropna())
    if kind == "integer" and too_long(values.dropna().to_numpy(float)):
        return values.astype("str")
    if kind in _NUMERIC:
        return pd.Series(narrowed(values.to_numpy(float, na_value=np.nan)))
    if kind in ("date", "datetime", "datetime64"):
        moments = values if kind == "datetime64" else pd.to_datetime(values, errors="coerce")
        return moments.dt.tz_localize(None).dt.as_unit("us")
    return values.astype("str")
