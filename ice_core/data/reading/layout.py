"""Find the table in a grid: its header, and the titles, notes, totals and blanks around it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ice_core.base.errors import Question
from ice_core.base.wording import counted
from ice_core.data.reading import limits
from ice_core.data.reading.grid import Grid, TextColumn, as_lists, rows_equal_to, trimmed
from ice_core.data.reading.numbers import BLANK_WORDS
from ice_core.data.reading.records import InputFile, listed
from ice_core.data.reading.spellings import unique_names

_EDGE_ROWS = 100
_VALUE = re.compile(r"[^\w]{0,3}\d[\d\W]*(?:[eET][\d\W]+Z?)?")
_TOTAL = re.compile(
    r"(?:(?:grand|overall) )?(?:totals?|totale|totaal|totaux|sum|suma|summe|gesamt|insgesamt|mean|average)\W*"
    r"(?:general|général|\(.*\))?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[*#]|\w+: |(?:notes?|sources?)\b", re.IGNORECASE)
Row = list[str]


@dataclass(frozen=True)
class Pattern:
    """What the first rows say about a row of data: how many cells it fills, and where its numbers and dates are."""

    widest: int
    value_columns: list[int]

    @classmethod
    def of(cls, rows: list[Row]) -> "Pattern":
        # The later half is past any titles, even in a short file.
        columns = [[cell for cell in column if cell] for column in zip(*rows[len(rows) // 2 :], strict=True)]
        valued = [i for i, cells in enumerate(columns) if cells and 2 * sum(map(_is_value, cells)) >= len(cells)]
        return cls(max(map(_filled, rows)), valued)

    def values(self, row: Row) -> int:
        return sum(_is_value(row[i]) for i in self.value_columns)

    def misplaced_words(self, row: Row) -> int:
        return sum(bool(row[i]) for i in self.value_columns) - self.values(row)

    def is_sparse(self, row: Row) -> bool:
        return 2 * _filled(row) <= self.widest

    def is_data(self, row: Row) -> bool:
        return not self.is_sparse(row) and self.values(row) > self.misplaced_words(row)


def find_columns(grid: Grid, infile: InputFile) -> list[TextColumn]:
    blank = rows_equal_to(grid.cells, [""] * grid.cells.num_columns)
    cells, rows = _without(grid.cells, np.arange(1, grid.cells.num_rows + 1), blank)
    if len(rows) < (1 if infile.options.header_row == 0 else 2):
        raise infile.refusal("has no rows of data under a header. Export the data again.")
    head = as_lists(cells[:_EDGE_ROWS])
    pattern = Pattern.of(head)
    start = _first_row_under_header(head, rows, pattern, infile)
    header = head[start - 1] if start else [""] * cells.num_columns
    cells, rows = cells[start:], rows[start:]
    if len(blank):
        infile.note(f"Left out {counted(len(blank), 'blank row')}.")
    cells, rows = _without_asides(cells, rows, header, pattern, infile)
    if not len(rows):
        raise infile.refusal("has no rows of data under its header. Export the data again, or pass header_row=.")
    limits.check_shape(len(rows), cells.num_columns, infile)
    _check_widths(grid, rows, infile)
    used = [i for i, name in enumerate(header) if name or trimmed(cells.column(i)).null_count < len(rows)]
    if len(used) < len(header):
        infile.note(f"Left out {counted(len(header) - len(used), 'column')} with no name and no values.")
    names = unique_names([header[i] for i in used], infile)
    return [
        TextColumn(name, cells.column(i), rows, i in grid.has_fractions) for name, i in zip(names, used, strict=True)
    ]


def without_bare_total(table: pd.DataFrame, infile: InputFile) -> pd.DataFrame:
    """Leave out a last row that no word marks as a total, but that adds up the rows above in several columns."""
    sums = [name for name, column in table.items() if column.dtype.kind in "if" and _ends_in_sum(column.to_numpy())]
    if len(sums) < 2:
        return table
    _note_asides(f"the last row, which is the sum of the others in {listed(sums)}", infile)
    return table if infile.options.keep_notes else table.iloc[:-1]


def _ends_in_sum(values: np.ndarray) -> bool:
    first = values[:-1][:_EDGE_ROWS]
    # Among a few small counts one can be the sum of the rest by chance.
    if np.count_nonzero(first > 0) < 4 or not np.nanmax(first) < values[-1] < np.inf:
        return False
    return bool(np.isclose(values[:-1].sum(where=np.isfinite(values[:-1])), values[-1], rtol=1e-6))


def _note_asides(what: str, infile: InputFile) -> None:
    keep = infile.options.keep_notes
    choices = {"Leave out totals and notes": False, "Keep them as data": True}
    infile.note(f"{'Kept' if keep else 'Left out'} {what}.", "keep_notes", keep, choices)


def _first_row_under_header(head: list[Row], rows: np.ndarray, pattern: Pattern, infile: InputFile) -> int:
    starts = {0: 0} | {int(number): position + 1 for position, number in enumerate(rows[:_EDGE_ROWS])}
    number = infile.options.header_row
    if number is None:
        position = _guess_header(head, rows, pattern)
        number = int(rows[position])
        if pattern.is_data(head[position]) and not _has_numbered_names(head[position]):
            raise Question(
                f"Row {number} of '{infile.name}' looks like data ({_shown(head[position])}). Is it the header?",
                "header_row",
                {"No, the file has no column names": 0, f"Yes, row {number} holds the names": number},
            )
    if number not in starts:
        raise infile.refusal(
            f"has no names in row {number}. Pass a header_row= among its first {_EDGE_ROWS} filled rows."
        )
    start = starts[number]
    choices = {f"Row {n}: {_shown(row)}": int(n) for n, row in zip(rows, head[: start + 5], strict=False)}
    sentence = f"Column names are in row {number}." if start else "The file has no column names."
    above = f" Left out {counted(start - 1, 'row')} above it." if start > 1 else ""
    infile.note(sentence + above, "header_row", number, choices | {"No column names": 0})
    return start


def _guess_header(head: list[Row], rows: np.ndarray, pattern: Pattern) -> int:
    """The row with the most distinct words before the data begin; failing that, the first well-filled row."""
    is_data = [pattern.is_data(row) for row in head]
    begin = next((i for i in range(len(head)) if all(is_data[i : i + 3])), None)
    if begin is None:
        begin = is_data.index(True) if any(is_data) else 0
    words = [len({cell for cell in row if cell and not _is_value(cell)}) for row in head[:begin]]
    after_gap = np.diff(rows[:begin], prepend=0) > 1
    best = max(range(begin), key=lambda i: (words[i], after_gap[i]), default=None)
    if best is not None and 2 * _filled(head[best]) >= pattern.widest and _filled(head[best]) > 1:
        return best
    return next(i for i, row in enumerate(head) if not pattern.is_sparse(row))


def _has_numbered_names(row: Row) -> bool:
    """Years as column names, or the 0, 1, 2 that pandas writes."""
    values = [cell for cell in row if _is_value(cell)]
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in values) and values == sorted(set(values))
    return len(values) > 1 and (years or values == [str(i) for i in range(max(len(values), 3))])


def _without_asides(
    cells: pa.Table, rows: np.ndarray, header: Row, pattern: Pattern, infile: InputFile
) -> tuple[pa.Table, np.ndarray]:
    """Leave out units under the header, repeats of the header, and totals and notes at the foot."""
    units = _count_unit_rows(as_lists(cells[:4]), pattern)
    foot = _count_foot_rows(cells, rows, pattern)
    repeats = rows_equal_to(cells, header) if pattern.value_columns else np.arange(0)
    asides = np.unique(np.concatenate([np.arange(units), repeats, np.arange(len(rows) - foot, len(rows))]))
    if not len(asides):
        return cells, rows
    shown = "; ".join(f"row {rows[i]:,}: {_shown(as_lists(cells[i : i + 1])[0])}" for i in asides[:4])
    _note_asides(f"{counted(len(asides), 'row')} of headings, totals or notes ({shown})", infile)
    return (cells, rows) if infile.options.keep_notes else _without(cells, rows, asides)


def _count_unit_rows(first: list[Row], pattern: Pattern) -> int:
    for count, row in enumerate(first):
        words = pattern.misplaced_words(row)
        if any(map(_is_value, row)) or not (words > 1 or words == _filled(row)):
            return count
    return 0


def _count_foot_rows(cells: pa.Table, rows: np.ndarray, pattern: Pattern) -> int:
    tail = as_lists(cells[-_EDGE_ROWS:])
    after_gap = (np.diff(rows[-len(tail) :], prepend=np.inf) > 1).tolist() if tail else []
    foot = 0
    doubtful: list[Row] = []
    for count, row in enumerate(reversed(tail[1:]), 1):
        if _is_total(row, cells):
            foot, doubtful = count, []
        elif _may_be_note(row, pattern):
            doubtful.append(row)
            if after_gap[-count]:
                foot, doubtful = count, []
        else:
            break
    # A nearly empty last row may be a unit with nothing recorded, so it takes a sign of prose to leave it out.
    prose = any(
        pattern.misplaced_words(row) or re.search(r"[:*]|`|\S+ \S+ \S+ ", " ".join(row).strip()) for row in doubtful
    )
    return foot + len(doubtful) if prose and pattern.value_columns else foot


def _may_be_note(row: Row, pattern: Pattern) -> bool:
    if pattern.is_sparse(row):
        return not pattern.values(row) or _first_cell(row).endswith((":", "="))
    # The commas of an unquoted sentence spread it over the columns.
    return pattern.misplaced_words(row) > 0 and _NOTE.match(_first_cell(row)) is not None


def _is_total(row: Row, cells: pa.Table) -> bool:
    """A row that opens with a word such as Total, which is not one of its column's categories."""
    label = _first_cell(row)
    if not _TOTAL.fullmatch(label) or any(cell and not _is_value(cell) for cell in row if cell != label):
        return False
    return pc.sum(pc.equal(trimmed(cells.column(row.index(label))), label)).as_py() == 1


def _check_widths(grid: Grid, rows: np.ndarray, infile: InputFile) -> None:
    uneven = rows[np.isin(rows, list(grid.uneven))].tolist()
    for number in uneven:
        if grid.uneven[number] > grid.cells.num_columns:
            raise infile.refusal(
                f"has {grid.uneven[number]} cells in row {number:,}, but {counted(grid.cells.num_columns, 'column')}. "
                f"Put quotation marks around any value that holds {grid.separator!r}, or pass another separator=."
            )
    if uneven:
        infile.note(f"Filled {counted(len(uneven), 'short row')} with blanks at the end, first row {uneven[0]:,}.")


def _without(cells: pa.Table, rows: np.ndarray, positions: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    if not len(positions):
        return cells, rows
    keep = np.ones(len(rows), bool)
    keep[positions] = False
    return cells.filter(keep), rows[keep]


def _is_value(cell: str) -> bool:
    return cell in BLANK_WORDS or (len(cell) < 50 and _VALUE.fullmatch(cell) is not None)


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _first_cell(row: Row) -> str:
    return next(filter(None, row))


def _shown(row: Row) -> str:
    return listed([cell for cell in row if cell], 3)
