"""R's data frames, from bare vectors and their attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ice_core.data.reading.child_process import run_in_child_process
from ice_core.data.reading.records import Content, InputFile
from ice_core.data.reading.spellings import unique_names
from ice_core.data.reading.typed import blank_declared, declared_missing, note_nested, tidy_table


def read_r(data: Content, infile: InputFile) -> pd.DataFrame:
    answer = run_in_child_process("r_frame", data, infile.options.sheet, infile)
    if not answer["sheets"]:
        raise infile.refusal("holds no data frame. In R, save one with saveRDS(as.data.frame(x), file).")
    if answer["sheet"] != "":
        infile.note_sheet(answer["sheets"], answer["sheet"])
    try:
        vectors = _flat_vectors(answer, infile)
        table = pd.DataFrame({name: _column(values, about) for name, (values, about) in vectors.items()})
        abouts = {name: about for name, (_, about) in vectors.items()}
        blank_declared(table, {name: _missing(table[name], about) for name, about in abouts.items()}, infile)
        labels = {name: str(about["label"][0]) for name, about in abouts.items() if len(about.get("label", ()))}
        value_labels = {name: _value_labels(about["labels"]) for name, about in abouts.items() if "labels" in about}
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
        raise infile.damaged(error) from error
    return tidy_table(table, infile, labels, value_labels)


def _flat_vectors(answer: Mapping[str, Any], infile: InputFile) -> dict[str, tuple[np.ndarray, dict]]:
    names, vectors = list(answer["names"]), answer["vectors"]
    if answer["row_names"].dtype.kind == "U":
        names, vectors = ["row name", *names], [(answer["row_names"], {}), *vectors]
    named = dict(zip(unique_names(names, infile), vectors, strict=True))
    nested = [name for name, (values, _) in named.items() if getattr(values, "size", None) != answer["shape"][0]]
    note_nested(nested, infile)
    return {name: (np.ma.ravel(values), about) for name, (values, about) in named.items() if name not in nested}


def _column(values: np.ndarray, about: Mapping[str, Any]) -> pd.Series:
    classes = set(about.get("class", ()))
    if "factor" in classes:
        levels = pd.Series(about["levels"])
        labelled = levels.reindex(np.ma.filled(values, 0) - 1).to_numpy()
        return pd.Series(pd.Categorical(labelled, levels.dropna().unique(), ordered="ordered" in classes))
    if "integer64" in classes:
        integers = np.ma.getdata(values).view(np.int64)
        return pd.Series(integers, dtype="Int64").mask(integers == np.iinfo(np.int64).min)
    # Going through a mask also replaces R's NA, a signalling NaN that makes arithmetic warn.
    column = pd.Series(values.astype(np.int8) if values.dtype == bool else values)
    column = column.where(column.notna())
    if classes & {"Date", "POSIXct"}:
        return pd.to_datetime(column * (86400.0 if "Date" in classes else 1.0), unit="s")
    return column


def _missing(values: pd.Series, about: Mapping[str, Any]) -> pd.Series:
    """The codes that haven carries over from SPSS."""
    return declared_missing(values, about.get("na_values", ()), [about["na_range"]] if "na_range" in about else [])


def _value_labels(labels: Any) -> dict[object, str]:
    """rdata gives a named vector as an xarray, with the names as its coordinate."""
    names = labels.coords[labels.dims[0]].values
    return {code: str(name) for code, name in zip(labels.values.tolist(), names, strict=True) if pd.notna(code)}
