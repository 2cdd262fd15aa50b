"""The zip around a study: one JSON document, and the arrays and tables that it names."""

import hashlib
import io
import json
import math
import zipfile

import numpy as np

from ice_core.report.saving.values import Json
from ice_core.server.hosting import HOSTING

MOST_BYTES = 8 * 2**30  # Unpacked, over all members.
MOST_JSON_BYTES = 256 * 2**20
MOST_DEFLATED_BYTES = 2**18  # Large arrays of measurements shrink little, and slowly.


def most_bytes() -> float:
    return min(MOST_BYTES, HOSTING.visitor_bytes)


class TooLarge(Exception):
    """Past a limit, which was noticed before the memory was spent."""


class Writer:
    """Members are named by their content, so one that several records hold is stored once."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive, self.size = archive, 0

    def document(self, name: str, content: Json) -> None:
        text = json.dumps(content, allow_nan=False).encode()
        if len(text) > MOST_JSON_BYTES:
            raise TooLarge
        self._add(name, text, deflate=True)

    def table(self, content: bytes) -> str:
        return self._by_content("tables/{}.parquet", content)

    def array(self, values: np.ndarray) -> str:
        content = io.BytesIO()
        np.save(content, values, allow_pickle=False)
        return self._by_content("arrays/{}.npy", content.getvalue())

    def _by_content(self, pattern: str, content: bytes) -> str:
        name = pattern.format(hashlib.sha256(content).hexdigest()[:20])
        if name not in self.archive.NameToInfo:
            self._add(name, content, deflate=len(content) <= MOST_DEFLATED_BYTES)
        return name

    def _add(self, name: str, content: bytes, *, deflate: bool) -> None:
        self.size += len(content)
        if self.size > most_bytes():  # Never write what could not be opened.
            raise TooLarge
        self.archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED)


class Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        if sum(member.file_size for member in archive.infolist()) > most_bytes():
            raise TooLarge
        self.archive = archive

    def document(self, name: str) -> Json:
        if self.archive.getinfo(name).file_size > MOST_JSON_BYTES:
            raise TooLarge
        return json.loads(self.content(name))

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
