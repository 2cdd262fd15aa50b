"""Workbooks and the formats that carry their own types."""

import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import rdata
from rdata.conversion import convert_python_to_r_data
from rdata.conversion.to_r import ConverterFromPythonToR

from ice_core.base.errors import InputError, Question
from ice_core.data.reading import read_file, read_table


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def test_a_sheet_is_found_under_its_title_with_its_types():
    day = datetime.date(2020, 4, 3)
    rows = [
        ["Survey"],
        [],
        [None, "id", "stored", "typed", "day"],
        [None, "007", 1.234, "1,5", day],
        [None, "010", 5.678, "2,5", day],
    ]
    table = read_table(workbook(data=rows), name="t.xlsx")
    assert table.to_dict("list") == {
        "id": ["007", "010"],
        "stored": [1.234, 5.678],
        "typed": [1.5, 2.5],
        "day": [pd.Timestamp(day)] * 2,
    }


def test_sheets_are_listed_and_chosen():
    data = workbook(notes=[["Read me"]], wave=[["a", "b"], [1, 2]])
    with pytest.raises(Question, match="sheet='wave'"):
        read_file(data, "t.xlsx")
    reading = read_file(data, "t.xlsx", sheet="wave")
    assert (reading.sheets, reading.table["b"][0]) == (("notes", "wave"), 2)
    with pytest.raises(InputError, match="no sheet 'other'"):
        read_file(data, "t.xlsx", sheet="other")


def test_open_document_sheets_are_read():
    cell = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'
    rows = (
        [cell.replace(' office:value="{}"', "").format("string", name) for name in "ab"],
        [cell.format("float", v, v) for v in (1.5, 2)],
    )
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:spreadsheet><table:table table:name="s">{body}</table:table></office:spreadsheet>'
        )
    assert read_table(saved.getvalue(), name="t.ods").to_dict("list") == {"a": [1.5], "b": [2]}


def test_stata_keeps_codes_and_labels_and_blanks_tagged_values(tmp_path):
    source = pd.DataFrame({"arm": [0, 1, "a"], "zip": ["007", "12", ""]})
    labels = {"arm": {0: "Control", 1: "Audit", "a": "Refused"}}
    pyreadstat.write_dta(
        source,
        tmp_path / "t.dta",
        column_labels={"arm": "Arm"},
        variable_value_labels=labels,
        missing_user_values={"arm": ["a"]},
    )
    table = read_table(tmp_path / "t.dta")
    pd.testing.assert_frame_equal(table, pd.DataFrame({"arm": [0, 1, np.nan], "zip": ["007", "12", None]}))
    assert table.attrs == {"labels": {"arm": "Arm"}, "value_labels": {"arm": {0: "Control", 1: "Audit"}}}


def test_spss_user_missing_values_are_blank_and_counted(tmp_path):
    source, ranges = pd.DataFrame({"x": [1.0, 9, 95, 2]}), {"x": [9, {"lo": 90, "hi": 99}]}
    pyreadstat.write_sav(source, tmp_path / "t.zsav", compress=True, missing_ranges=ranges)
    reading = read_file((tmp_path / "t.zsav").read_bytes(), "t.zsav")
    np.testing.assert_array_equal(reading.table["x"], [1, np.nan, np.nan, 2])
    assert "2 values" in reading.assumed[0].sentence


def test_sas_transport_files_are_read(tmp_path):
    source = pd.DataFrame({"x": [1.5, np.nan], "place": ["None", "Lima"]})
    pyreadstat.write_xport(source, tmp_path / "t.xpt")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xpt"), source)


def test_r_frames_keep_factors_dates_and_labels(tmp_path):
    source = pd.DataFrame(
        {
            "arm": pd.Categorical(["b", None, "a"]),
            "day": [0.0, np.nan, 18355.0],
            "score": [1.0, 2.0, 9.0],
            "count": pd.array([1, None, 3], "Int32"),
            "flag": pd.array([True, None, False], "boolean"),
        }
    )
    saved = convert_python_to_r_data({"note": "not a table", "study": source}, file_type="rda")
    _, day, score, *_ = saved.object.value[1].value[0].value
    to_r = ConverterFromPythonToR()
    day.attributes = to_r.convert_to_r_attributes({"class": "Date"})
    score.attributes = to_r.convert_to_r_attributes({"labels": 1.0, "label": "Score", "na_values": 9.0})
    codes = score.attributes.value[0]
    codes.attributes = to_r.convert_to_r_attributes({"names": "Low"})
    day.info.attributes = score.info.attributes = codes.info.attributes = True
    rdata.unparser.unparse_file(tmp_path / "t.RData", saved, file_type="rda")
    table = read_table(tmp_path / "t.RData")
    expected = {
        "arm": ["b", None, "a"],
        "day": pd.to_datetime(["1970-01-01", None, "2020-04-03"]),
        "score": [1, 2, np.nan],
        "count": [1, np.nan, 3],
        "flag": [1, np.nan, 0],
    }
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))
    assert table.attrs == {"labels": {"score": "Score"}, "value_labels": {"score": {1: "Low"}}}


def test_parquet_comes_to_the_same_few_types():
    source = pd.DataFrame(
        {"n": pd.array([1, None], "Int8"), "ok": [True, False], "id": [2**60, 2**60 + 1], "many": [[1], [2]]}
    )
    reading = read_file(source.to_parquet(), "t.parquet")
    expected = pd.DataFrame({"n": [1, np.nan], "ok": [1, 0], "id": [str(2**60), str(2**60 + 1)]})
    pd.testing.assert_frame_equal(reading.table, expected)
    assert "'many'" in reading.assumed[0].sentence


@pytest.mark.parametrize("name", ["t.xlsx", "t.sav", "t.parquet"])
def test_a_file_of_another_format_is_refused(name):
    with pytest.raises(InputError, match=f"'{name}' cannot be read"):
        read_file(b"a,b\n1,2\n", name)
