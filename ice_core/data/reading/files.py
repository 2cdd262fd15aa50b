"""The reader's two entry points."""

import math
import mmap
import os
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import pandas as pd

from ice_core.base.errors import InputError
from ice_core.data.reading import limits
from ice_core.data.reading.formats import READERS
from ice_core.data.reading.records import Content, InputFile, Options, Reading, listed

_PACKED = ("gz", "bz2", "xz")
EXTENSIONS = [*READERS, *_PACKED]


def read_table(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    name: str | None = None,
    sheet: str | int | None = None,
    most_bytes: float = math.inf,
    **keywords: Any,
) -> pd.DataFrame:
    """Read a path, bytes or a binary file as a table. `name` gives the format where no path does.

    The further keywords are those of `read_file`. Raises InputError, or a Question where one keyword settles it.
    """
    is_path = isinstance(source, str | os.PathLike)
    name = name or Path(str(source if is_path else getattr(source, "name", ""))).name
    if not name:
        raise InputError("The file's format is not known without its name. Pass name=, such as name='survey.csv'.")
    infile = InputFile(name, Options(sheet=sheet, **keywords), most_bytes)
    if isinstance(source, str | os.PathLike):
        infile.path = Path(source).absolute()
        return _read(_load(infile.path), infile).table
    return _read(source if isinstance(source, bytes) else source.read(limits.MAX_BYTES + 1), infile).table


def read_file(data: bytes, name: str, *, most_bytes: float = math.inf, **keywords: Any) -> Reading:
    """Read a file's bytes, and say what was assumed.

    Keywords: sheet, separator, encoding, header_row, keep_notes, decimal, date_order and types. `most_bytes` lowers the
    limit on the file's size, and the other limits with it.
    """
    return _read(data, InputFile(name, Options(**keywords), most_bytes))


def _read(data: Content, infile: InputFile) -> Reading:
    limits.check_bytes(len(data), infile)
    reader = READERS[_extension(infile)]
    unpacked = limits.unpack(data, infile)
    if not unpacked:
        raise infile.refusal("is empty. Export the data again.")
    if unpacked is not data:
        infile.path = None
    table = reader(unpacked, infile)
    if unknown := [column for column in infile.options.types if column not in table]:
        infile.note(f"The type given for {listed(unknown)} was not used: the table has no such column.")
    return Reading(table, infile.sheets, tuple(infile.assumed))


def _load(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            # Mapping spares a copy of a large file. Empty files and pipes cannot be mapped.
            if path.stat().st_size:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"'{path}' cannot be opened ({error.strerror}). Check the path.") from error


def _extension(infile: InputFile) -> str:
    path = PurePath(infile.name.lower())
    extension = path.suffix[1:]
    if extension in _PACKED:
        extension = PurePath(path.stem).suffix[1:] or "csv"
    if extension not in READERS:
        raise infile.refusal(f"is not in a format that can be read. Save it as one of: {', '.join(READERS)}.")
    return extension
