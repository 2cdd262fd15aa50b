"""One function a family of formats, each from bytes to a table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from ice_core.base.errors import InputError, Question
from ice_core.base.wording import counted
from ice_core.data.reading import limits
from ice_core.data.reading.child_process import run_in_child_process
from ice_core.data.reading.columns import type_columns
from ice_core.data.reading.dates import may_be_day_numbers
from ice_core.data.reading.delimited import split_text
from ice_core.data.reading.grid import Grid
from ice_core.data.reading.layout import find_columns, without_bare_total
from ice_core.data.reading.r_frames import read_r
from ice_core.data.reading.records import Content, InputFile, listed
from ice_core.data.reading.regular import read_regular
from ice_core.data.reading.typed import blank_declared, declared_missing, note_nested, tidy_table


def read_text(data: Content, infile: InputFile) -> pd.DataFrame:
    return _as_table(read_regular(data, infile) or _from_grid(split_text(bytes(data), infile), infile), infile)


def read_workbook(data: Content, infile: InputFile) -> pd.DataFrame:
    limits.check_archive(data, infile)
    answer = run_in_child_process("workbook", data, infile.options.sheet, infile)
    infile.note_sheet(answer["sheets"], answer["sheet"])
    rows, width = answer["shape"]
    if len(infile.sheets) > 1 and (rows < 1 or (width < 2 and infile.options.sheet is None)):
        prompt = f"Sheet '{answer['sheet']}' of '{infile.name}' does not look like a table. Which sheet holds the data?"
        raise Question(
            prompt, "sheet", {sheet: sheet for sheet in infile.sheets if rows > 0 or sheet != answer["sheet"]}
        )
    cells = pa.table({str(i): pa.array(column, pa.string()) for i, column in enumerate(answer["columns"])})
    grid = Grid(cells, has_fractions=frozenset(i for i, has in enumerate(answer["has_fractions"]) if has))
    return _as_table(_from_grid(grid, infile), infile)


def read_statistical(reader: str, data: Content, infile: InputFile) -> pd.DataFrame:
    answer = run_in_child_process("statistical", data, reader, infile)
    table, tags = answer["table"], answer["missing_tags"]
    ranges = {name: [(span["lo"], span["hi"]) for span in spans] for name, spans in answer["missing_ranges"].items()}
    missing = {name: declared_missing(table[name], tags.get(name, ()), ranges.get(name, ())) for name in tags | ranges}
    blank_declared(table, missing, infile)
    value_labels = {}
    for name, labels in answer["value_labels"].items():
        gone = declared_missing(pd.Series(list(labels)), tags.get(name, ()), ranges.get(name, ()))
        value_labels[name] = {code: labels[code] for code, is_gone in zip(labels, gone, strict=True) if not is_gone}
    return tidy_table(table, infile, answer["labels"], value_labels, answer["measures"])


def read_parquet(data: Content, infile: InputFile) -> pd.DataFrame:
    try:
        table = _parquet_table(data, infile)
    except InputError:
        raise
    # Arrow raises its own errors, OSError, UnicodeError or OverflowError, by where the damage lies.
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise infile.damaged(error) from error
    return tidy_table(table, infile)


def _parquet_table(data: Content, infile: InputFile) -> pd.DataFrame:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    meta, schema = file.metadata, file.schema_arrow
    limits.check_shape(meta.num_rows, meta.num_columns, infile)
    limits.check_unpacked(sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups)), infile)
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    note_nested(nested, infile)
    batches, size = [], 0
    # A repeated text is stored once, so the stated size can be far below the real one.
    for batch in file.iter_batches(4096, columns=[name for name in schema.names if name not in nested]):
        batch.validate(full=True)
        batches.append(batch)
        size += batch.nbytes
        limits.check_unpacked(size, infile)
    table = pa.Table.from_batches(batches) if batches else pa.table({})
    return table.to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _from_grid(grid: Grid, infile: InputFile) -> dict[str, np.ndarray | pd.Series]:
    return type_columns(find_columns(grid, infile), infile, separator=grid.separator)


def _as_table(columns: dict[str, np.ndarray | pd.Series], infile: InputFile) -> pd.DataFrame:
    blanks = {
        name: int(np.count_nonzero(pd.isna(values))) for name, values in columns.items() if values.dtype.kind in "fM"
    }
    if names := [name for name, count in blanks.items() if count]:
        infile.note(
            f"{counted(sum(blanks.values()), 'blank')}, counting words such as NA and #N/A, in {listed(names)}."
        )
    for name, values in columns.items():
        if may_be_day_numbers(name, values):
            infile.note_type(f"'{name}' is read as numbers, but may be a spreadsheet's dates.", name, "number", "date")
    table = without_bare_total(pd.DataFrame(columns, copy=False), infile)
    table.attrs = {"labels": {}, "value_labels": {}}
    return table


READERS: dict[str, Callable[[Content, InputFile], pd.DataFrame]] = {
    **dict.fromkeys(["csv", "tsv", "tab", "txt", "dat"], read_text),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], read_workbook),
    "dta": partial(read_statistical, "read_dta"),
    **dict.fromkeys(["sav", "zsav"], partial(read_statistical, "read_sav")),
    "por": partial(read_statistical, "read_por"),
    "sas7bdat": partial(read_statistical, "read_sas7bdat"),
    "xpt": partial(read_statistical, "read_xport"),
    **dict.fromkeys(["rds", "rdata", "rda"], read_r),
    "parquet": read_parquet,
}
