"""Delimited text as people save it."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from ice_core.base.errors import InputError, Question
from ice_core.data.reading import read_file, read_table

CLEAN = pd.DataFrame(
    {
        "région": ["São Tomé", "None", "NA", "Zürich", "Zürich"],
        "age": [34, 41, 29, 55, 62],
        "income": [1200.5, 35000.25, np.nan, -980.1, 12.0],
    }
)
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)


def read(text, **keywords):
    return read_file(text.encode(), "t.csv", **keywords)


def column(cells, **keywords):
    return read("x\tid\n" + "".join(f"{cell}\t{i}\n" for i, cell in enumerate(cells)), **keywords).table["x"]


def question(call, *arguments, **keywords):
    with pytest.raises(Question) as caught:
        call(*arguments, **keywords)
    return caught.value


def said(reading):
    return " ".join(assumption.sentence for assumption in reading.assumed)


SAVED = {
    "windows": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": TEXT.replace("\n", "\r").encode(),
    "european": CLEAN.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "utf-16": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "spaces between": CLEAN.to_csv(index=False, sep=" ", na_rep="NA").encode(),
    "padded": TEXT.replace(",", ", ").replace("Zürich", '"Zürich"').encode(),
    "gzipped": gzip.compress(TEXT.encode()),
    "titled": f"Survey, wave 2\n\nExported,2024-01-31\n{TEXT},,\n\n".encode(),
    "grouped": f"Place,Person,Person\n{TEXT}".encode(),
    "units": f"{HEADER}\n,years,USD\n{BODY}".encode(),
    "totals": f"{TEXT}Total,221,35232.65\n\nSource: a survey, of 2024, wave 2, final\n".encode(),
    "joined": f"{HEADER}\n{BODY}".replace("NA,", f"{HEADER}\n   \nNA,").encode(),
    "empty column": TEXT.replace("\n", ",\n").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way):
    pd.testing.assert_frame_equal(read_table(SAVED[way], name="t.CSV"), CLEAN)


def test_paths_and_file_objects_are_read(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(SAVED["gzipped"])
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv.gz"), CLEAN)
    pd.testing.assert_frame_equal(read_table(io.BytesIO(TEXT.encode()), name="t.txt"), CLEAN)
    with pytest.raises(InputError, match=r"absent\.csv.*Check the path"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1\u00a0000,25"], [1234.5, 1234, 1000.25]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["$1,200.50", "($3.00)", "-$4", "7"], [1200.5, -3, -4, 7]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["−3", "4-", "\uff11\uff12", "1e3"], [-3, -4, 12, 1000]),
        (["1", "NA", "#DIV/0!", ".", "inf"], [1, np.nan, np.nan, np.nan, np.inf]),
        (["TRUE", "false", "True"], [1, 0, 1]),
    ],
)
def test_numbers_are_read_as_written(cells, expected):
    np.testing.assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120"],
        ["0x1F", "0x20"],
        ["12345678901234567891", "12345678901234567892"],
        ["1.2.10", "1.3.11"],
        ["AA", "Aa", "aa"],
    ],
)
def test_codes_stay_as_typed(cells):
    assert column(cells).tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-01-31", "2020/4/3"],
        ["31/01/2020", "03/04/2020"],
        ["1/31/20", "4/3/20"],
        ["31.01.2020", "3.4.2020"],
        ["31 Jan 2020", "03apr2020"],
        ["Friday, January 31, 2020", "Apr 3rd 2020"],
        ["1/31/2020 12:00 AM", "2020-04-03T02:00:00+02:00"],
    ],
)
def test_dates_are_read_in_the_usual_spellings(cells):
    assert column(cells).tolist() == [pd.Timestamp("2020-01-31"), pd.Timestamp("2020-04-03")]


def test_day_numbers_are_offered_as_dates():
    text = "id,date\n1,43861\n2,43924\n"
    offer = read(text).assumed[-1]
    assert read(text, types=offer.choices["Dates"]).table["date"][0] == pd.Timestamp("2020-01-31")


@pytest.mark.parametrize(
    ("cells", "answers"),
    [
        (["1,234", "5,678"], [1234, 1.234]),
        (["03/04/2020", "05/06/2020"], [pd.Timestamp("2020-04-03"), pd.Timestamp("2020-03-04")]),
    ],
)
def test_an_ambiguity_is_asked_and_each_answer_settles_it(cells, answers):
    asked = question(column, cells)
    assert "'x'" in asked.prompt
    assert [column(cells, **{asked.keyword: value})[0] for value in asked.choices.values()] == answers


def test_the_rest_of_the_file_settles_an_ambiguity():
    assert read("a;b\n1.234;0,5\n2.500;1,5\n").table["a"].tolist() == [1234, 2500]
    assert read('a,b\n"1,234",0.5\n"2,500",1.5\n').table["a"].tolist() == [1234, 2500]
    assert read("a,b\n03/04/2020,25/12/2020\n").table["a"][0] == pd.Timestamp("2020-04-03")
    assert question(read, "a;b\n1.234;1\n2.500;2\n").keyword == "decimal"


def test_ticked_boxes_beside_decimal_points_are_not_taken_for_numbers():
    assert question(read, 'a,b\n"1,3",0.5\n"2,4",1.5\n').keyword == "types"


def test_stray_words_are_pointed_out_by_row_and_answers_add_up():
    text = "a,b\n1,5\nrefused,6\n3,7\n4,8\n5,lost\n6,9\n"
    first = question(read, text)
    assert "'refused' in row 3" in first.prompt
    second = question(read, text, types=next(iter(first.choices.values())))
    table = read(text, types=second.choices["Text"]).table
    np.testing.assert_array_equal(table["a"], [1, np.nan, 3, 4, 5, 6])
    assert table["b"].tolist() == ["5", "6", "7", "8", "lost", "9"]


@pytest.mark.parametrize("cells", [["$1", "$2", "€3"], ["10%", "20%", "0.3"]])
def test_mixed_units_are_asked_about(cells):
    assert "in row 4" in question(column, cells).prompt


def test_spellings_are_merged_unless_the_user_keeps_them():
    cells = ["Yes", "yes ", "Yes", "No", "No"]
    assert column(cells).tolist() == ["Yes", "Yes", "Yes", "No", "No"]
    assert column(cells, types={"x": "verbatim"})[1] == "yes"


def test_names_are_unique_and_never_blank():
    assert list(read(",a,a, b \n0,1,2,3\n1,4,5,6\n").table) == ["column 1", "a", "a (2)", "b"]
    assert list(read("country,2019,2020\nPeru,1,2\nChad,3,4\n").table) == ["country", "2019", "2020"]


def test_row_names_from_r_do_not_shift_the_columns():
    table = read('"age" "score"\n"1" 34 2.5\n"2" 41 3.5\n"3" 29 1.5\n').table
    assert table["age"].tolist() == [34, 41, 29]


def test_a_file_without_names_is_asked_about():
    text = "7,34,2.5\n8,41,3.5\n"
    assert question(read, text).keyword == "header_row"
    assert read(text, header_row=0).table["column 2"].tolist() == [34, 41]


def test_what_is_left_out_is_counted_and_can_be_kept():
    text = f"Survey,,\n{TEXT}\nTotal,221,35232.65\n"
    assert all(part in said(read(text)) for part in ("1 row above", "1 blank row", "row 9: 'Total'"))
    assert len(read(text, keep_notes=True).table) == 6


def test_a_total_without_a_label_is_left_out():
    text = "a,b\n1,0.5\n2,1.5\n3,2.5\n4,3.5\n10,8\n"
    assert read(text).table["a"].tolist() == [1, 2, 3, 4]
    assert len(read(text, keep_notes=True).table) == 5


def test_a_thin_last_row_or_a_category_called_total_is_data():
    assert len(read(TEXT + "Lima,,\n").table) == 6
    assert len(read("kind,n\nTotal,1\nPartial,2\nTotal,3\n").table) == 3


def test_each_offered_value_gives_the_same_table_again():
    data = SAVED["european"] + b"Total;221;1,5\n"
    for assumption in read_file(data, "t.csv").assumed:
        if assumption.keyword:
            assert assumption.value in assumption.choices.values()
            again = read_table(data, name="t.csv", **{assumption.keyword: assumption.value})
            pd.testing.assert_frame_equal(again, CLEAN)


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b"", "t.csv", "empty"),
        (b"a,b\n", "t.csv", "no rows"),
        (b"a,b\n1,2\n3,4,5\n6,7\n8,9\n", "t.csv", "3 cells in row 3"),
        (b'a,b\n1,x\n2,"y\n3,z\n', "t.csv", "quotation mark.*row 3"),
        (b'a, b\n1, x\n2, "y\n3, z\n', "t.csv", "quotation mark.*row 3"),
        (b"a,b\n1,2\n", "t.pdf", "format"),
        (SAVED["gzipped"][:-9], "t.csv.gz", "damaged"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(data, name, cause):
    with pytest.raises(InputError, match=f"'{name}'.*{cause}"):
        read_file(data, name)
