"""Cells as text, before anyone knows which row is the header or what a column holds."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

PADDING = " \t\r\n\0\u00a0\u202f\u200b\u3000\ufeff"


@dataclass(frozen=True)
class Grid:
    """A sheet or a delimited file. `uneven` maps the number of each row of another width to its width."""

    cells: pa.Table
    separator: str | None = None
    uneven: dict[int, int] = field(default_factory=dict)
    has_fractions: frozenset[int] = frozenset()


@dataclass(frozen=True)
class TextColumn:
    """One column's cells, with the row numbers that a person sees in the file.

    `has_fractions` says that a workbook stored some of them as numbers, so their points are decimal points.
    """

    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray | range
    has_fractions: bool = False

    @classmethod
    def of(cls, name: str, values: pd.Series, first_row: int = 1) -> "TextColumn":
        cells = pa.table({name: values.astype("str")}).column(0)
        return cls(name, cells, range(first_row, first_row + len(values)), values.dtype == float)


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without stray spaces, and null where nothing else was there."""
    bare = pc.utf8_trim(cells, PADDING)
    return pc.if_else(pc.equal(bare, ""), None, bare)


def rows_equal_to(cells: pa.Table, wanted: list[str]) -> np.ndarray:
    """Positions of the rows that read `wanted`. Few survive the first column, so the rest cost little."""
    found = np.arange(cells.num_rows)
    for column, text in zip(cells.columns, wanted, strict=True):
        if not len(found):
            break
        candidates = column if len(found) == len(column) else column.take(found)
        found = found[pc.equal(trimmed(candidates).fill_null(""), text).to_numpy()]
    return found


def as_lists(cells: pa.Table) -> list[list[str]]:
    columns = [[(cell or "").strip(PADDING) for cell in column.to_pylist()] for column in cells.columns]
    return [list(row) for row in zip(*columns, strict=True)]
