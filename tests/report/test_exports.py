import io

import numpy as np
import pandas as pd
from python_calamine import load_workbook
from small_studies import LINEAR, estimate, fitted, people

from ice_core.report.documents import exports, spreadsheets
from ice_core.report.text.groups import all_groups
from ice_core.report.text.voice import Voice


def read_back(content):
    book = load_workbook(io.BytesIO(content))
    return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def test_text_stays_text_in_excel():
    texts = ["=1+1", "007", "https://example.org", "1e5", "<r>x</r>", "{=A1}"]
    rows = read_back(spreadsheets.as_excel({"One": pd.DataFrame({"=A1": texts, "n": [1.5, np.nan, 2, 3, 4, 5]})}))[
        "One"
    ]
    assert [row[0] for row in rows] == ["=A1", *texts]
    assert [row[1] for row in rows[1:3]] == [1.5, ""]


def test_a_table_past_excels_limit_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr(spreadsheets, "MOST_ROWS", 4)
    monkeypatch.setattr(spreadsheets, "MOST_CELLS_IN_MEMORY", 4)
    sheets = read_back(spreadsheets.as_excel({"Units": pd.DataFrame({"n": range(9)})}))
    assert list(sheets) == ["Units", "Units 2", "Units 3"]
    assert [row[0] for rows in sheets.values() for row in rows[1:]] == [*range(9)]


def test_effects_stand_under_the_users_ids_even_if_the_index_repeats():
    table = people().reset_index(names="person").set_axis([0, 1] * 60)
    table.iloc[5, table.columns.get_loc("y")] = np.nan
    fit = estimate(table, **LINEAR)
    shown = exports.individual_effects(fit, Voice.of(fit), "person")
    assert shown.Unit.tolist() == table.dropna(subset="y").person.tolist()
    assert shown["Own effect"].tolist() == fit.units().effect.tolist()


def test_draws_agree_with_the_intervals():
    fit = fitted("instrument")
    draws, units = pd.read_parquet(io.BytesIO(exports.unit_draws(fit))).set_index("Unit"), fit.units()
    assert draws.index.tolist() == units.index.tolist()
    assert abs((draws.ge(units.effect_low, axis=0) & draws.le(units.effect_high, axis=0)).mean(axis=None) - 0.95) < 0.01
    averages = pd.read_parquet(io.BytesIO(exports.average_draws(fit, all_groups(fit, ()))))
    np.testing.assert_array_equal(averages.Compliers, fit.compliers().draws)


def test_the_published_sampler_is_labelled_in_every_table():
    fit = fitted("published")
    for table in exports.sheets(fit, all_groups(fit, ()), Voice.of(fit), None).values():
        assert "As published" in table.to_csv()
