"""The reader's two entry points."""

import mmap
import os
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import pandas as pd

from ice_core.data.reading import limits
from ice_core.data.reading.formats import READERS
from ice_core.data.reading.records import Content, Job, Options, Reading, listed
from ice_core.errors import InputError

_PACKED = ("gz", "bz2", "xz")
EXTENSIONS = [*READERS, *_PACKED]


def read_table(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    *,
    name: str | None = None,
    sheet: str | int | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Read a path, bytes or a binary file as a table. `name` gives the format where no path does.

    The further keywords are those of `read_file`. Raises InputError, or a Question where one keyword settles it.
    """
    is_path = isinstance(source, str | os.PathLike)
    name = name or Path(str(source if is_path else getattr(source, "name", ""))).name
    if not name:
        raise InputError("The file's format is not known without its name. Pass name=, such as name='survey.csv'.")
    job = Job(name, Options(sheet=sheet, **keywords))
    if isinstance(source, str | os.PathLike):
        job.path = Path(source).absolute()
        return _read(_load(job.path), job).table
    return _read(source if isinstance(source, bytes) else source.read(limits.MAX_BYTES + 1), job).table


def read_file(data: bytes, name: str, **keywords: Any) -> Reading:
    """Read a file's bytes, and say what was assumed.

    Keywords: sheet, separator, encoding, header_row, keep_notes, decimal, date_order and types.
    """
    return _read(data, Job(name, Options(**keywords)))


def _read(data: Content, job: Job) -> Reading:
    limits.check_bytes(len(data), job)
    reader = READERS[_extension(job)]
    unpacked = limits.unpack(data, job)
    if not unpacked:
        raise job.refusal("is empty. Export the data again.")
    if unpacked is not data:
        job.path = None
    table = reader(unpacked, job)
    if unknown := [column for column in job.options.types if column not in table]:
        job.note(f"The type given for {listed(unknown)} was not used: the table has no such column.")
    return Reading(table, job.sheets, tuple(job.assumed))


def _load(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            # Mapping spares a copy of a large file. Empty files and pipes cannot be mapped.
            if path.stat().st_size:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read(limits.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"'{path}' cannot be opened ({error.strerror}). Check the path.") from error


def _extension(job: Job) -> str:
    path = PurePath(job.name.lower())
    extension = path.suffix[1:]
    if extension in _PACKED:
        extension = PurePath(path.stem).suffix[1:] or "csv"
    if extension not in READERS:
        raise job.refusal(f"is not in a format that can be read. Save it as one of: {', '.join(READERS)}.")
    return extension
