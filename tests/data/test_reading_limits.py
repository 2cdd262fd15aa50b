"""Limits, the quick way through large files, and bytes that nobody meant to save."""

import contextlib
import gzip
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ice_core.base.errors import InputError
from ice_core.data.reading import formats, limits, read_file, read_table, regular

TABLE = pd.DataFrame({"a": range(300), "b": 0.5, "c": "some words"})
SAMPLE = b'Title\n\nid;sum;day;place\n1;"1.200,5";31/01/2020;Lima\n2;7 %;01/02/2020;lima \n3;NA;;Oslo\nTotal;3;;\n'


def saved_as(name):
    saved = io.BytesIO()
    if name.endswith("xlsx"):
        TABLE.to_excel(saved, index=False)
    elif name.endswith("parquet"):
        TABLE.to_parquet(saved)
    else:
        TABLE.to_csv(saved, index=False, compression="gzip")
    return saved.getvalue()


@pytest.mark.parametrize("name", ["t.csv.gz", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_BYTES", 100, "larger than"),
        ("MAX_UNPACKED_BYTES", 4000, "unpacks to"),
        ("MAX_ROWS", 299, "299 rows"),
        ("MAX_COLUMNS", 2, "2 columns"),
        ("MAX_CELLS", 899, "899 cells"),
    ],
)
def test_a_file_past_a_limit_is_refused(monkeypatch, name, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"'{name}'.*{cause}"):
        read_file(saved_as(name), name)


def test_packed_r_files_are_measured_before_they_are_parsed(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        read_file(gzip.compress(bytes(2000)), "t.rds")


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(saved)
    with pytest.raises(InputError, match=r"t\.xlsx"):
        read_file(saved.getvalue(), "t.xlsx")


def outcome(data):
    try:
        reading = read_file(data, "t.csv")
    except InputError as error:
        return str(error)
    return reading.table.to_csv(), reading.table.dtypes.tolist(), sorted(a.sentence for a in reading.assumed)


@pytest.mark.parametrize(
    ("middle", "stays_quick"),
    [
        (b"5,NA,lima ,2020-01-31", True),
        (b"5,,Lima,never", True),
        (b"007,2.5,Lima,2020-01-31", False),
        (b"5,refused,Lima,2020-01-31", False),
        (b"12345678901234567,2.5,Lima,2020-01-31", False),
        (b"5,2.5", False),
        (b"5,2.5,Lima,2020-01-31,extra", False),
        (b",,,", False),
        (b"", False),
        (b'5,2.5,"Lima,2020-01-31', False),
        (b"5,2.5,Z\xfcrich,2020-01-31", False),
    ],
)
def test_the_quick_way_gives_what_the_usual_way_gives(monkeypatch, middle, stays_quick):
    half = b"1,0.25,Lima,2020-01-31\n2,10.5,Oslo,2021-02-13\n" * 40
    data = b"n,x,place,day\n" + half + middle + b"\n" + half
    usual = outcome(data)
    monkeypatch.setattr(regular, "_LARGE_BYTES", 0)
    monkeypatch.setattr(regular, "_END_BYTES", 200)
    monkeypatch.setattr(regular, "_SCAN_BYTES", 7)
    if stays_quick:
        monkeypatch.delattr(formats, "split_text")
    assert outcome(data) == usual


@st.composite
def mutated(draw, original):
    data = bytearray(original)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 3))] = draw(
            st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b";"])
        )
    return bytes(data)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    st.tuples(st.binary() | st.text('ab1.,;"\n -/%').map(str.encode) | mutated(SAMPLE), st.just("t.csv"))
    | st.sampled_from(["t.csv.gz", "t.parquet"]).flatmap(lambda name: st.tuples(mutated(saved_as(name)), st.just(name)))
)
def test_any_bytes_give_a_table_or_a_refusal(file):
    with contextlib.suppress(InputError):
        table = read_table(file[0], name=file[1])
        assert isinstance(table.index, pd.RangeIndex)
        assert len(table) and table.columns.is_unique and all(table.columns)
