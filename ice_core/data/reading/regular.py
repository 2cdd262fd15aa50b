"""The quick way through a large, regular text file.

The usual reader studies the file's two ends. Columns that are plain numbers there go straight to pandas' parser,
without becoming text first. Any surprise in between sends the whole file the usual way, so the table is the same.
"""

import io
import re
import warnings

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from ice_core.base.errors import InputError
from ice_core.data.reading import limits, numbers
from ice_core.data.reading.columns import type_columns
from ice_core.data.reading.delimited import split_text
from ice_core.data.reading.grid import TextColumn
from ice_core.data.reading.layout import find_columns
from ice_core.data.reading.records import Content, InputFile

_END_BYTES = 2**16
_LARGE_BYTES = 2**22
_SCAN_BYTES = 2**18


def read_regular(data: Content, infile: InputFile) -> dict[str, np.ndarray | pd.Series] | None:
    """Each column's values by name, or None if the file is small or not regular."""
    trial = InputFile(infile.name, infile.options, infile.most_bytes)
    if len(data) <= _LARGE_BYTES or (studied := _study_ends(data, trial)) is None:
        return None
    columns, separator = studied
    plain = [c for c in columns if c.name not in infile.options.types and numbers.plain_numbers(c.cells) is not None]
    points = any(numbers.proves_decimal_point(column.cells) for column in plain)
    # Without either sign, a 1.000 among whole numbers might be a thousand.
    if not plain or infile.options.decimal == "," or not (points or separator == ","):
        return None
    names, numeric = [column.name for column in columns], {column.name for column in plain}
    table = _parse(data, separator, columns, numeric, infile)
    if table is None:
        return None
    infile.assumed += trial.assumed
    texts = [TextColumn.of(name, table[name], first_row=2) for name in names if name not in numeric]
    typed = type_columns(texts, infile, separator=separator, plain_points=points)
    return {name: numbers.narrowed(table[name].to_numpy()) if name in numeric else typed[name] for name in names}


def _study_ends(data: Content, trial: InputFile) -> tuple[list[TextColumn], str] | None:
    """The columns and the separator, if the ends are UTF-8 with a header on top and nothing to leave out."""
    head, tail = data[: data.find(b"\n", _END_BYTES) + 1], data[data.rfind(b"\n", 0, -_END_BYTES) + 1 :]
    if not head or len(head) + len(tail) > len(data) or re.search(rb'[,;|\t] "', head):
        return None
    try:
        grid = split_text(head + tail, trial)
        columns = find_columns(grid, trial)
    except InputError:
        return None
    whole = len(columns) == grid.cells.num_columns and len(columns[0].rows) == grid.cells.num_rows - 1
    usual = all(assumption.keyword in (None, "separator", "header_row") for assumption in trial.assumed)
    on_top = columns[0].rows[0] == 2 and trial.options.header_row != 0
    if whole and usual and on_top and grid.separator and grid.separator != " ":
        return columns, grid.separator
    return None


def _parse(
    data: Content, separator: str, columns: list[TextColumn], numeric: set[str], infile: InputFile
) -> pd.DataFrame | None:
    names = [column.name for column in columns]
    lines, separators, padded = _scan(data, separator)
    if padded or separators != lines * (len(names) - 1):
        return None
    limits.check_shape(lines - 1, len(names), infile)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            table = pd.read_csv(
                # Given a path, pandas reads with several threads.
                infile.path or io.BytesIO(data),
                sep=separator,
                header=0,
                names=names,
                dtype={c.name: "str" for c in columns if c.name not in numeric and not _is_wordy(c)} or None,
                keep_default_na=False,
                na_values={name: ["", "NA"] if name in numeric else [""] for name in names},
                compression=None,
            )
    except ValueError:
        return None
    aligned = len(table) == lines - 1 and isinstance(table.index, pd.RangeIndex)
    textual = all(table[name].dtype == "str" for name in names if name not in numeric)
    return table if aligned and textual and _as_promised([table[name].to_numpy() for name in numeric]) else None


def _is_wordy(column: TextColumn) -> bool:
    """Such a column needs no type stated, and pandas is a third slower when one is."""
    return pc.any(pc.match_substring_regex(column.cells, r"^(true|false)$|\d", ignore_case=True)).as_py() is False


def _scan(data: Content, separator: str) -> tuple[int, int, int]:
    """Count lines, separators, and the cells that a parser would misread: those with leading zeros."""
    octets = np.frombuffer(data, np.uint8)
    lines, separators, padded = int(data[-1:] != b"\n"), 0, 0
    # In blocks that stay in the processor's cache.
    for start in range(0, len(octets), _SCAN_BYTES):
        block = octets[start : start + _SCAN_BYTES + 2]
        is_separator = block == ord(separator)
        lines += int(np.count_nonzero(block[:_SCAN_BYTES] == ord("\n")))
        separators += int(np.count_nonzero(is_separator[:_SCAN_BYTES]))
        # Line ends, tabs, spaces and the quotation mark are the lowest bytes.
        opens_cell = is_separator[:-2] | (block[:-2] <= ord('"'))
        padded += int(np.count_nonzero(opens_cell & (block[1:-1] == ord("0")) & (block[2:] - ord("0") < 10)))
    return lines, separators, padded


def _as_promised(columns: list[np.ndarray]) -> bool:
    """Whether these are all numbers of ordinary length, and no row is blank in all of them."""
    if any(values.dtype.kind not in "if" or numbers.too_long(values) for values in columns):
        return False
    blank = np.flatnonzero(np.isnan(columns[0]))
    for values in columns[1:]:
        blank = blank[np.isnan(values[blank])]
    return not len(blank)
