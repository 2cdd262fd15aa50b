"""A table as Parquet, with a description of all that Parquet would lose: labels, exact types and attrs."""

import io
import json
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ice_core.data.reading import MAX_ROWS
from ice_core.report.saving.values import Json, Unsavable, pack, unpack


class TooLarge(Exception):
    """Past a limit, which was noticed before the memory was spent."""


def pack_table(table: pd.DataFrame) -> tuple[bytes, Json]:
    """The Parquet file has the columns, then the index's levels, named by position."""
    index = table.index
    counted = isinstance(index, pd.RangeIndex)
    levels = [] if counted else [index.get_level_values(k).to_series() for k in range(index.nlevels)]
    packed = [_pack_column(values) for values in (*(values for _, values in table.items()), *levels)]
    stored = pd.DataFrame({str(k): values.reset_index(drop=True) for k, (values, _) in enumerate(packed)}, copy=False)
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pandas(stored, preserve_index=False, nthreads=1), content)
    return content.getvalue(), {
        "labels": _pack_labels(table.columns),
        "columns": [about for _, about in packed],
        "index_names": pack(tuple(index.names)),
        "index_range": [index.start, index.stop, index.step] if counted else None,
        "index_frequency": getattr(index, "freqstr", None) if isinstance(index, pd.DatetimeIndex) else None,
        "attrs": pack(table.attrs),
    }


def unpack_table(content: bytearray, about: Json, most_bytes: float) -> pd.DataFrame:
    file = pq.ParquetFile(pa.BufferReader(content))
    sizes = (file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups))
    rows = file.metadata.num_rows
    if rows > MAX_ROWS or max(sum(sizes), 8 * rows * file.metadata.num_columns) > most_bytes:
        raise TooLarge
    stored, labels = file.read().to_pandas(), _unpack_labels(about["labels"])
    columns = [_unpack_column(stored[str(k)], one) for k, one in enumerate(about["columns"])]
    table = pd.DataFrame(dict(enumerate(columns[: len(labels)])), copy=False)
    table.columns, table.index = labels, _index(columns[len(labels) :], about)
    table.attrs = unpack(about["attrs"])
    return table


def _index(levels: list[pd.Series], about: Json) -> pd.Index:
    names = list(unpack(about["index_names"]))
    if about["index_range"] is not None:
        return pd.RangeIndex(*about["index_range"], name=names[0])
    if len(levels) > 1:
        return pd.MultiIndex.from_arrays(levels, names=names)
    index = pd.Index(levels[0], dtype=levels[0].dtype, tupleize_cols=False).set_names(names)
    return index if about["index_frequency"] is None else pd.DatetimeIndex(index, freq=about["index_frequency"])


def _pack_labels(labels: pd.Index) -> Json:
    return {"values": pack(tuple(labels)), "names": pack(tuple(labels.names)), "dtype": _dtype_name(labels.dtype)}


def _unpack_labels(about: Json) -> pd.Index:
    values, names = list(unpack(about["values"])), list(unpack(about["names"]))
    if len(names) > 1:
        return pd.MultiIndex.from_tuples(values, names=names)
    return pd.Index(values, dtype=about["dtype"], name=names[0], tupleize_cols=False)


def _dtype_name(dtype: Any) -> str:
    return f"string[{dtype.storage}]" if str(dtype) == "string" else str(dtype)


def _pack_column(values: pd.Series) -> tuple[pd.Series, Json]:
    about = {"dtype": _dtype_name(values.dtype)}
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = {"levels": _pack_labels(values.cat.categories), "ordered": bool(values.cat.ordered)}
        return values.cat.codes, about | {"stored": "codes"} | levels
    if values.dtype != object and values.dtype.kind != "c" and not isinstance(values.dtype, pd.SparseDtype):
        return values, about | {"stored": "values"}
    quoted = lru_cache(100_000)(json.dumps)  # Most cells of such a column are a few texts, repeated.
    try:
        cells = [quoted(cell) if type(cell) is str else json.dumps(pack(cell)) for cell in values.tolist()]
    except Unsavable as error:
        raise Unsavable(f"{error} in the column '{values.name}'") from None
    return pd.Series(cells, dtype="str"), about | {"stored": "json"}


def _unpack_column(stored: pd.Series, about: Json) -> pd.Series:
    if about["stored"] == "codes":
        return pd.Series(pd.Categorical.from_codes(stored, _unpack_labels(about["levels"]), about["ordered"]))
    if about["stored"] == "json":
        codes, texts = pd.factorize(stored)
        cells = np.fromiter((unpack(json.loads(text)) for text in texts), object, len(texts))
        stored = pd.Series(cells[codes], dtype=object)
    return stored if _dtype_name(stored.dtype) == about["dtype"] else stored.astype(about["dtype"])
