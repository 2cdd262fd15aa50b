"""What only a real browser shows: clicks that overtake a rerun, several tabs, and a server that goes away."""

import json
from pathlib import Path

import pytest

from benchmarks import serving
from benchmarks.chromium import Visitor
from ice_core.result import open_study
from ice_core.simulation.village import village_study

KEPT = "localStorage.getItem('ice-explorer recipe')"


@pytest.fixture
def study_file(tmp_path):
    village_study(seed=1).to_csv(tmp_path / "villages.csv", index=False)
    return tmp_path / "villages.csv"


def designed(visitor, path):
    visitor.upload(path).go("Design").choose("Treatment", "invited").choose("Outcome", "attendance")
    return visitor.choose("Covariates", "distance_km").click("Higher")


def test_one_click_after_typing_downloads_what_was_typed(visit):
    visitor = visit().press("Did training raise earnings?").go("Share").click("Plain words")

    def download(box, typed, button):
        visitor.main.get_by_role("textbox", name=box).fill(typed)
        with visitor.page.expect_download() as saved:
            visitor.main.get_by_role("button", name=button, exact=True).click(delay=80)
        visitor.settle()
        return Path(saved.value.path()).read_bytes()

    assert b"A first note" in download("Notes for the reader", "A first note", "Download the brief")
    assert b"take-home pay" in download("1978", "take-home pay", "Download the brief")
    assert open_study(download("Title", "A late title", "Study file")).question.title == "A late title"


def test_two_downloads_in_quick_succession_both_arrive(visit):
    visitor, names = visit().press("Does taking part raise assets?").go("Share"), []
    visitor.page.on("download", lambda saved: names.append(saved.suggested_filename))
    with visitor.page.expect_download(lambda saved: saved.suggested_filename == "tables.xlsx"):
        for label in ("Excel workbook", "Recipe"):
            visitor.main.get_by_role("button", name=label, exact=True).click()
    visitor.settle()
    assert sorted(names) == ["recipe.json", "tables.xlsx"]


def test_an_upload_right_after_a_budget_change_arrives(visit, tmp_path):
    village_study(seed=3, subdistricts=20).to_csv(tmp_path / "new.csv", index=False)
    visitor = visit().press("Do invitations fill meetings?").go("Targeting").click("Rank a new table")
    visitor.choose("Limit", "A budget").sees("To spend a budget")
    visitor.page.route("**/upload_file/**", lambda route: (visitor.page.wait_for_timeout(700), route.continue_()))
    for box, amount in (("Cost of treating one unit", "2"), ("Budget", "40")):
        visitor.main.get_by_role("spinbutton", name=box).fill(amount)
        visitor.page.keyboard.press("Enter")
    visitor.upload(tmp_path / "new.csv").sees("The limit reaches 20 of these 80 units")


def test_run_in_one_tab_ignores_the_outcome_chosen_in_another(visit, study_file):
    first = designed(visit(), study_file)
    first.another_tab().open("design").choose("Outcome", "missing_funds")
    first.press("Run").sees("raised “attendance”").go("Design")
    assert first.main.get_by_role("combobox", name="Outcome").first.input_value() == "attendance"


def test_after_a_restart_one_upload_restores_the_work_until_it_is_forgotten(browser, study_file):
    with serving.server() as host:
        visitor = designed(Visitor(browser, host.address).open(), study_file).press("Run").sees("On average")
        answer, kept = visitor.main.get_by_role("heading", level=3).inner_text(), visitor.page.evaluate(KEPT)
    assert (json.loads(kept)["roles"]["covariates"], "V001" in kept) == (["distance_km"], False)
    with serving.server(port=host.port):
        visitor.page.locator("[data-test-connection-state=CONNECTED]").wait_for()
        visitor.go("Checks").sees("The server was restarted").sees("Upload villages.csv").go("Data").upload(study_file)
        assert visitor.sees("On average").main.get_by_role("heading", level=3).inner_text() == answer
        visitor.page.get_by_role("button", name="Forget my work").click()
        assert visitor.settle().page.evaluate(KEPT) is None
        assert "restarted" not in visitor.open().text()
    visitor.context.close()
