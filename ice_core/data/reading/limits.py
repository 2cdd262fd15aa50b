"""How large a file may be, checked before the memory is spent."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable

from ice_core.base.files import MEGABYTE
from ice_core.data.reading.records import Content, InputFile

MAX_BYTES = 500 * MEGABYTE
MAX_UNPACKED_BYTES = 1000 * MEGABYTE
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 125_000_000

_REMEDY = "Keep only the rows and columns that the study needs, and save it again."
_UNPACKERS: dict[bytes, Callable] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\x00": lzma.open}


def check_bytes(size: int, infile: InputFile) -> None:
    if size > (most := min(MAX_BYTES, infile.most_bytes)):
        raise infile.refusal(f"is larger than the limit of {most / MEGABYTE:,.0f} MB. {_REMEDY}")


def check_unpacked(size: int, infile: InputFile) -> None:
    if size > (most := min(MAX_UNPACKED_BYTES, 2 * infile.most_bytes)):
        raise infile.refusal(f"unpacks to more than the limit of {most / MEGABYTE:,.0f} MB. {_REMEDY}")


def check_shape(rows: int, columns: int, infile: InputFile) -> None:
    for count, limit, noun in zip(
        (rows, columns, rows * columns), shape_limits(infile), ("rows", "columns", "cells"), strict=True
    ):
        if count > limit:
            raise infile.refusal(f"has more than the limit of {limit:,} {noun}. {_REMEDY}")


def shape_limits(infile: InputFile) -> tuple[int, int, int]:
    return MAX_ROWS, MAX_COLUMNS, int(min(MAX_CELLS, infile.most_bytes / 4))


def check_archive(data: Content, infile: InputFile) -> None:
    """Refuse a zipped workbook whose parts are too large."""
    if data[:2] == b"PK":
        try:
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise infile.damaged(error) from error
        check_unpacked(sum(part.file_size for part in parts), infile)


def unpack(data: Content, infile: InputFile) -> Content:
    """Undo gzip, bzip2 or xz, which R applies without saying so in the file's name."""
    opener = next((opener for magic, opener in _UNPACKERS.items() if data[: len(magic)] == magic), None)
    if opener is None:
        return data
    try:
        with opener(io.BytesIO(data)) as stream:
            # Measure first and keep nothing, so that a refusal costs no memory.
            while stream.read(MEGABYTE):
                check_unpacked(stream.tell(), infile)
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise infile.damaged(error) from error
