"""Between objects and the JSON document, by the schema. Only what the schema lists is ever built."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ice_core.report.saving.archive import Reader, Writer
from ice_core.report.saving.frames import pack_table, unpack_table
from ice_core.report.saving.schema import RECORDS
from ice_core.report.saving.values import Json, Unsavable, pack, unpack

BY_NAME = {record.name: record for record in RECORDS}
BY_HOLDER = {record.holder: record for record in RECORDS}


class Unknown(Exception):
    """A record or field that only a later release can have written."""


class Packer:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.tables: dict[int, Json] = {}  # Both stages of an instrument hold the same table.

    def __call__(self, value: Any) -> Json:
        if isinstance(value, np.ndarray):
            return {"is": "array", "file": self.writer.array(_narrowed(value)), "dtype": value.dtype.name}
        if isinstance(value, pd.DataFrame):
            if id(value) not in self.tables:
                content, about = pack_table(value)
                self.tables[id(value)] = {"is": "table", "file": self.writer.table(content), **about}
            return self.tables[id(value)]
        record = BY_HOLDER.get(type(value)) or (BY_HOLDER.get(value) if callable(value) else None)
        if record is None:
            raise Unsavable(f"a value of the type {type(value).__name__}")
        return {"is": record.name} | {name: pack(part, self) for name, part in record.fields_of(value).items()}


def _narrowed(values: np.ndarray) -> np.ndarray:
    """In single precision where that loses nothing, so that a widened copy of the covariates takes no room."""
    if values.dtype != np.float64:
        return values
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values) else values


class Unpacker:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.array = cache(lambda name, dtype: reader.array(name).astype(dtype, copy=False))
        self.tables: dict[str, pd.DataFrame] = {}

    def __call__(self, packed: Json) -> Any:
        if packed["is"] == "array":
            if np.dtype(packed["dtype"]).kind not in "biuf":
                raise ValueError("an array does not hold numbers")
            return self.array(packed["file"], packed["dtype"])
        if packed["is"] == "table":
            if (key := repr(packed)) not in self.tables:
                self.tables[key] = unpack_table(self.reader.content(packed["file"]), packed)
            return self.tables[key]
        record = BY_NAME.get(packed["is"])
        if record is None or packed.keys() - {"is", *record.paths}:
            raise Unknown
        return record.restore({name: unpack(part, self) for name, part in packed.items() if name != "is"})
