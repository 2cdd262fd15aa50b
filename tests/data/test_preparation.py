import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from ice_core.base.errors import InputError, Question
from ice_core.data.preparation import (
    ChangeType,
    Cut,
    KeepRows,
    Log,
    MarkMissing,
    MergeLevels,
    Winsorise,
    prepare,
    suspected_missing_codes,
)

NAN = np.nan


@pytest.fixture
def table():
    columns = {
        "x": [0, 1, 3, 100, NAN],
        "arm": [1, 2, 3, 1, 2],
        "place": ["a", "b", "c", None, "a"],
        "typed": ["1,200.5", "7", "lost", None, "007"],
        "day": pd.to_datetime(["2020-01-01", "2020-06-01", "2021-01-01", None, "2022-01-01"]),
    }
    table = pd.DataFrame(columns, index=[10, 20, 30, 40, 50])
    table.attrs = {"labels": {"x": "Income"}, "value_labels": {"arm": {1: "None", 2: "Letter", 3: "Visit"}}}
    return table


@pytest.mark.parametrize(
    ("step", "kept"),
    [
        (KeepRows("x", ">=", [3]), [30, 40]),
        (KeepRows("x", "between", [1, 3]), [20, 30]),
        (KeepRows("x", "missing"), [50]),
        (KeepRows("arm", "in", np.array([1, 3])), [10, 30, 40]),
        (KeepRows("place", "not in", ["a"]), [20, 30]),
        (KeepRows("day", "<", ["2020-12-31"]), [10, 20]),
    ],
)
def test_filters_keep_the_right_rows(table, step, kept):
    assert step.apply(table).index.tolist() == kept
    assert step.apply(table).attrs == table.attrs


@pytest.mark.parametrize(
    ("step", "name", "expected"),
    [
        (ChangeType("typed", "number"), "typed", [1200.5, 7, NAN, NAN, 7]),
        (ChangeType("arm", "category"), "arm", ["None", "Letter", "Visit", "None", "Letter"]),
        (ChangeType("x", "category"), "x", ["0", "1", "3", "100", None]),
        (MergeLevels("place", ["b", "c"], "other"), "place", ["a", "other", "other", None, "a"]),
        (MergeLevels("arm", [2, 3], 2), "arm", [1, 2, 2, 1, 2]),
        (MergeLevels("arm", [2, 3], "Any"), "arm", ["None", "Any", "Any", "None", "Any"]),
        (Cut("x", 3), "x >= 3", [0, 0, 1, 1, NAN]),
        (Log("x", 1), "log(x + 1)", np.log([1, 2, 4, 101, NAN])),
        (Winsorise("x", 0.25), "x (winsorised 25%)", [1, 1, 3, 3, NAN]),
        (MarkMissing("x", [100]), "x", [0, 1, 3, NAN, NAN]),
    ],
)
def test_a_step_gives_the_right_column_and_survives_saving(table, step, name, expected):
    before = table.copy()
    result = step.apply(table)
    pd.testing.assert_series_equal(result[name], pd.Series(expected, table.index, name=name))
    pd.testing.assert_frame_equal(table, before)
    assert table.attrs == before.attrs and result.attrs["labels"] == {"x": "Income"}
    assert {type(step)(**json.loads(json.dumps(dataclasses.asdict(step))))} == {step}
    assert step.column in step.describe()


def test_dates_survive_a_round_trip_through_categories(table):
    result, _ = prepare(table, [ChangeType("day", "category"), ChangeType("day", "date")])
    pd.testing.assert_series_equal(result["day"], table["day"])


def test_rows_are_counted_after_each_step(table):
    assert prepare(table, [KeepRows("x", ">", [0]), Log("x"), KeepRows("log(x)", ">", [0])])[1] == (3, 3, 2)


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        (KeepRows, ("absent", "missing")),
        (KeepRows, ("x", ">", [1000])),
        (KeepRows, ("x", ">", ["many"])),
        (KeepRows, ("x", "between", [1])),
        (KeepRows, ("place", "<", ["b"])),
        (ChangeType, ("place", "number")),
        (MergeLevels, ("place", ["z"], "y")),
        (Cut, ("x", 0)),
        (Log, ("x",)),
        (Log, ("place",)),
        (Winsorise, ("x", 5)),
    ],
)
def test_a_bad_step_is_refused_by_column(table, kind, arguments):
    with pytest.raises(InputError, match=f"'{arguments[0]}'"):
        kind(*arguments).apply(table)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*range(18, 90), -99, 999], (-99, 999)),
        ([1, 2, 3, 4, 5, 98, 99, -9], (-9, 98, 99)),
        ([*range(0, 50_000, 100), -9], (-9,)),
        ([*range(18, 100)], ()),
        ([*range(-120, 120)], ()),
        ([-1, 0, 1], ()),
        (["a", "99"], ()),
    ],
)
def test_only_codes_that_stand_apart_are_suspected(values, expected):
    assert suspected_missing_codes(pd.Series(values)) == expected


def test_an_ambiguous_change_of_type_is_asked():
    table = pd.DataFrame({"x": ["1,234", "5,678"]})
    with pytest.raises(Question, match="decimal"):
        ChangeType("x", "number").apply(table)
    assert ChangeType("x", "number", decimal=",").apply(table)["x"].tolist() == [1.234, 5.678]
