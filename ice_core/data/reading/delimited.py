"""CSV, TSV and other delimited text, split into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ice_core.data.reading import limits
from ice_core.data.reading.grid import Grid
from ice_core.data.reading.records import InputFile

# On a tie the earlier wins: commas turn up inside values far more often than tabs or semicolons do.
SEPARATORS = {"Tabs": "\t", "Semicolons": ";", "Bars": "|", "Commas": ",", "Spaces": " "}
ENCODINGS = {
    "Unicode (UTF-8)": "utf-8-sig",
    "Unicode (UTF-16)": "utf-16",
    "Western European (Windows)": "cp1252",
    "Western European (Mac)": "mac-roman",
    "Central European": "cp1250",
    "Cyrillic": "cp1251",
    "Chinese": "gb18030",
    "Japanese": "cp932",
    "Korean": "cp949",
}
_SAMPLE_CHARACTERS = 2**21
_SAMPLE_ROWS = 200


def split_text(data: bytes, infile: InputFile) -> Grid:
    text = _decode(data, infile)
    try:
        separator = _find_separator(text[:_SAMPLE_CHARACTERS], infile)
        sample = _sample(text[:_SAMPLE_CHARACTERS], separator)
        width, lines = _table_width(sample), text.count("\n") or text.count("\r")
        limits.check_shape(lines - _SAMPLE_ROWS, width, infile)
        grid = _parse(_evened(text, separator, sample, width, infile), separator, width)
        if grid.cells.num_rows < lines + (text[-1] not in "\r\n"):
            _check_quotes(text, separator, infile)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise infile.damaged(error) from error
    return grid


def _decode(data: bytes, infile: InputFile) -> str:
    import chardet

    candidates = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = (
        infile.options.encoding or chardet.detect(data, include_encodings=candidates, max_bytes=len(data))["encoding"]
    )
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise infile.refusal(
            f"is not readable text ({error}). Save it as 'CSV UTF-8', or pass its encoding=."
        ) from error
    if not text or text.isspace():
        raise infile.refusal("is empty. Export the data again.")
    if infile.options.encoding or not str(encoding).lower().startswith("utf"):
        infile.note(f"Letters are read as {encoding}.", "encoding", infile.options.encoding or "cp1252", ENCODINGS)
    return text


def _records(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(text: str, separator: str) -> list[list[str]]:
    """The first rows that hold anything. An open quote ends the sample; it is reported later, by its row."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice((row for row in _records(text, separator) if "".join(row).strip()), _SAMPLE_ROWS))
    return rows


def _find_separator(text: str, infile: InputFile) -> str:
    """The separator that splits the most rows into the same number of cells."""
    samples = {separator: _sample(text, separator) for separator in SEPARATORS.values()}
    agreeing = {
        separator: max(Counter(len(row) for row in sample if len(row) > 1).values(), default=0) / max(len(sample), 1)
        for separator, sample in samples.items()
    }
    # Spaces separate words too, so they count only where nothing else splits the rows.
    by_spaces = agreeing.pop(" ")
    best = max(agreeing, key=lambda separator: agreeing[separator])
    if agreeing[best] <= 0.25:
        best = " " if by_spaces > 0.6 and len(samples[" "][0]) > 1 else ","
    separator = infile.options.separator or best
    label = next((label.lower() for label, value in SEPARATORS.items() if value == separator), repr(separator))
    infile.note(f"Columns are separated by {label}.", "separator", separator, SEPARATORS)
    return separator


def _table_width(sample: list[list[str]]) -> int:
    """The usual width of a row, or the header's if it is wider: some programs leave out trailing blanks."""
    widths = Counter(len(row) for row in sample if len(row) > 1)
    if widths.total() <= len(sample) / 4:
        return 1
    usual = widths.most_common(1)[0][0]
    return next(len(row) for row in sample if len(row) >= usual)


def _evened(text: str, separator: str, sample: list[list[str]], width: int, infile: InputFile) -> str:
    if separator == " " or f'{separator} "' in text[:_SAMPLE_CHARACTERS]:
        text = _without_padding(text, separator)
    if _lacks_name_for_row_names(sample, width):
        infile.note("The header is one name short, so the first column is taken to hold row names, as R writes them.")
        return f'"row name"{separator}{text.lstrip()}'
    return text


def _lacks_name_for_row_names(sample: list[list[str]], width: int) -> bool:
    if width < 3 or len(sample[0]) != width - 1 or not all(sample[0]):
        return False
    body = sample[1:-1] or sample[1:]
    impute_covariates = all(len(row) == width for row in body) and any(row[-1].strip() for row in body)
    return (
        impute_covariates and len({row[0] for row in body}) == len(body) and any(re.match(r"[-\d]", c) for c in body[0])
    )


def _without_padding(text: str, separator: str) -> str:
    """Arrow takes every space literally, so columns aligned with spaces are written again without them."""
    tidy = io.StringIO()
    csv.writer(tidy, delimiter=separator, quoting=csv.QUOTE_ALL).writerows(_records(text, separator))
    return tidy.getvalue()


def _parse(text: str, separator: str, width: int) -> Grid:
    uneven: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = next(_records(row.text, separator), [])
        return "skip"

    names = [str(position) for position in range(width)]
    cells = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        # Arrow numbers the rows that it sets aside only when it reads with one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    widths = {number: len(row) for number, row in uneven.items() if len(row) < width or "".join(row[width:]).strip()}
    return Grid(_put_back(cells, uneven) if uneven else cells, separator, widths)


def _put_back(cells: pa.Table, uneven: dict[int, list[str]]) -> pa.Table:
    """Return the rows of another width to their places, padded or cut to fit."""
    columns = [[row[i] or None if i < len(row) else None for row in uneven.values()] for i in range(cells.num_columns)]
    is_uneven = np.zeros(cells.num_rows + len(uneven), bool)
    is_uneven[np.array(list(uneven)) - 1] = True
    order = np.where(is_uneven, cells.num_rows + is_uneven.cumsum(), (~is_uneven).cumsum()) - 1
    return pa.concat_tables([cells, pa.table(columns, schema=cells.schema)]).take(order)


def _check_quotes(text: str, separator: str, infile: InputFile) -> None:
    """Some cell spans lines. That is either meant, or a stray quote that has swallowed the rows after it."""
    row = 1
    try:
        for _ in _records(text, separator, strict=True):
            row += 1
    except csv.Error as error:
        raise infile.refusal(
            f'has a quotation mark (") in row {row:,} that is not closed. Remove it or close it.'
        ) from error
