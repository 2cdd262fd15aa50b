"""The zip around a study: JSON documents, and the arrays and tables that they name."""

import hashlib
import io
import json
import math
import zipfile
from typing import Any

import numpy as np
import pandas as pd

from ice_core.report.saving.values import Json, Unsavable, pack, unpack
from ice_core.storage.frames import TooLarge, pack_table, unpack_table

MOST_BYTES = 8 * 2**30  # Unpacked, over all members.
MOST_JSON_BYTES = 256 * 2**20
MOST_DEFLATED_BYTES = 2**18  # Large arrays of measurements shrink little, and slowly.


class Writer:
    """Members are named by their content, so one that is needed twice is stored once."""

    def __init__(self, archive: zipfile.ZipFile, most_bytes: float) -> None:
        self.archive, self.most_bytes, self.size = archive, most_bytes, 0

    def document(self, name: str, tree: Any) -> None:
        text = json.dumps(pack(tree, self._member), allow_nan=False).encode()
        if len(text) > MOST_JSON_BYTES:
            raise TooLarge
        self._add(name, text, deflate=True)

    def _member(self, value: Any) -> Json:
        if isinstance(value, pd.DataFrame):
            table, about = pack_table(value)
            return {"is": "table", "file": self._by_content("tables/{}.parquet", table), **about}
        if not isinstance(value, np.ndarray):
            raise Unsavable(f"a value of the type {type(value).__name__}")
        content = io.BytesIO()
        np.save(content, _narrowed(value), allow_pickle=False)
        return {"is": "array", "file": self._by_content("arrays/{}.npy", content.getvalue()), "dtype": value.dtype.name}

    def _by_content(self, pattern: str, content: bytes) -> str:
        name = pattern.format(hashlib.sha256(content).hexdigest()[:20])
        if name not in self.archive.NameToInfo:
            self._add(name, content, deflate=len(content) <= MOST_DEFLATED_BYTES)
        return name

    def _add(self, name: str, content: bytes, *, deflate: bool) -> None:
        self.size += len(content)
        if self.size > self.most_bytes:  # Never write what could not be opened.
            raise TooLarge
        self.archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED)


class Reader:
    def __init__(self, archive: zipfile.ZipFile, most_bytes: float) -> None:
        if sum(member.file_size for member in archive.infolist()) > most_bytes:
            raise TooLarge
        self.archive, self.most_bytes = archive, most_bytes
        self._read: dict[str, Any] = {}

    def document(self, name: str) -> Any:
        """With its arrays and tables in place. Any other object that names its kind stays a dict."""
        if self.archive.getinfo(name).file_size > MOST_JSON_BYTES:
            raise TooLarge
        return unpack(json.loads(self.content(name)), self._member)

    def _member(self, packed: Json) -> Any:
        if packed["is"] not in ("array", "table"):
            return {name: unpack(part, self._member) for name, part in packed.items()}
        if (key := repr(packed)) not in self._read:
            if packed["is"] == "table":
                self._read[key] = unpack_table(self.content(packed["file"]), packed, self.most_bytes)
            elif np.dtype(packed["dtype"]).kind in "biuf":
                self._read[key] = self.array(packed["file"]).astype(packed["dtype"], copy=False)
        return self._read[key]

    def content(self, name: str) -> bytearray:
        """Read to the end, where the zip's checksum is verified."""
        content = bytearray()
        with self.archive.open(name) as member:
            while piece := member.read(2**24):
                content += piece
        return content

    def array(self, name: str) -> np.ndarray:
        """Only plain numbers, and only as many as the member really holds, whatever its header claims."""
        content = self.content(name)
        header = io.BytesIO(content[:10_000])
        np.lib.format.read_magic(header)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(header)
        if dtype.kind not in "biuf":
            raise ValueError(f"{name} does not hold numbers")
        values = np.frombuffer(content, dtype, math.prod(shape), header.tell())
        return values.reshape(shape, order="F" if by_column else "C")


def _narrowed(values: np.ndarray) -> np.ndarray:
    """In single precision where that loses nothing."""
    if values.dtype != np.float64:
        return values
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    return narrow if np.array_equal(narrow, values) else values
