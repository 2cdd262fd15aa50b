"""Tables as CSV files and Excel workbooks in which text stays text: never a formula, a link or a number."""

import codecs
import io
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import xlsxwriter

from ice_core.base.arrays import blocks
from ice_core.base.work import Work

FORMULA = r"^(\s*[=+\-@]|[\t\r])"
ROWS_AT_ONCE = 50_000


def _guarded(values: pd.Series) -> pd.Series:
    """Text that starts like a formula gets a leading apostrophe."""
    return values if values.dtype.kind in "biuf" else values.astype(str).str.replace(FORMULA, r"'\1", regex=True)


def as_csv(table: pd.DataFrame, work: Work | None = None) -> bytes:
    header = _guarded(pd.Series([str(name) for name in table.columns])).tolist()
    safe = pa.table([pa.array(_guarded(values)) for _, values in table.items()], header)
    content = io.BytesIO()
    content.write(codecs.BOM_UTF8)  # For Excel.
    with pyarrow.csv.CSVWriter(content, safe.schema) as writer:
        for rows, _ in (work or Work()).split(list(blocks(len(table), ROWS_AT_ONCE))):
            writer.write_table(safe[rows])
    return content.getvalue()


MOST_ROWS = 1_048_575  # Excel's limit, less the header.
MOST_CELLS_IN_MEMORY = 2_000_000  # Past this, rows go through a temporary file, or they would take gigabytes.
ROWS_BETWEEN_REPORTS = 2000


def as_excel(tables: Mapping[str, pd.DataFrame], work: Work | None = None) -> bytes:
    """One sheet a table. A table too long for one goes on in further sheets."""
    content, parts = io.BytesIO(), []
    for name, table in tables.items():
        for number, rows in enumerate(blocks(max(len(table), 1), MOST_ROWS), 1):
            parts.append((name if number == 1 else f"{name} {number}", table.iloc[rows]))
    cells, done = max(sum(table.size for table in tables.values()), 1), 0
    with xlsxwriter.Workbook(
        content, {"constant_memory" if cells > MOST_CELLS_IN_MEMORY else "in_memory": True}
    ) as book:
        for name, table in parts:
            _Sheet(book, name).fill(table, (work or Work()).stage(done / cells, (done + table.size) / cells))
            done += table.size
    return content.getvalue()


class _Sheet:
    def __init__(self, book: Any, name: str) -> None:
        self.sheet, self.bold = book.add_worksheet(name), book.add_format({"bold": True})
        self.wrapped = book.add_format({"text_wrap": True, "valign": "top"})

    def fill(self, table: pd.DataFrame, work: Work) -> None:
        prose = table.shape[1] == 1
        self.sheet.freeze_panes(1, 0)
        for place, (name, values) in enumerate(table.items()):
            longest = max(len(str(value)) for value in (name, *(() if values.dtype.kind == "f" else values.head(200))))
            self.sheet.set_column(place, place, min(max(longest + 2, 12), 100), self.wrapped if prose else None)
            self.sheet.write_string(0, place, str(name), self.bold)
        for row, values in enumerate(table.itertuples(index=False, name=None), 1):
            if row % ROWS_BETWEEN_REPORTS == 0:
                work.report(row / len(table))
            for place, value in enumerate(values):
                self._cell(row, place, value)

    def _cell(self, row: int, place: int, value: object) -> None:
        if isinstance(value, bool):
            self.sheet.write_boolean(row, place, value)
        elif isinstance(value, float | int) and math.isfinite(value):
            self.sheet.write_number(row, place, value)
        elif str(value).startswith("<r>"):  # XlsxWriter would copy it into the file as markup.
            self.sheet.write_rich_string(row, place, "<", "r", str(value)[2:])
        elif not pd.isna(value):
            self.sheet.write_string(row, place, str(value))
