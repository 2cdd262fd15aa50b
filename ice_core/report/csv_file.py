"""A table as a CSV file whose text a spreadsheet will not run."""

import codecs
import io

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ice_core.arrays import blocks
from ice_core.work import Work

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
