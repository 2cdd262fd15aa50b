import csv

import pytest

from ice_core.simulation.village import village_study

NAME = "![x](http://127.0.0.1:9/x.png) <b>$a_1$</b> :smile: -> *y*"


@pytest.fixture
def study_file(tmp_path):
    path = tmp_path / "villages.csv"
    village_study(seed=1).to_csv(path, index=False, sep=";", decimal=",")
    return path


def run(visitor, treatment, outcome, *covariates):
    visitor.press("Next: choose treatment and outcome").choose("Treatment", treatment).choose("Outcome", outcome)
    return visitor.choose("Covariates", *covariates)


def test_from_upload_to_every_page(visit, study_file):
    visitor = visit().upload(study_file).sees("600 rows").sees("semicolons")
    run(visitor, "invited", "attendance", "distance_km", "mountainous").press("Run").sees("raised “attendance”")
    visitor.click("Unit by unit")
    point = visitor.main.locator(".scatterlayer .point").nth(30)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    visitor.page.mouse.move(*middle, steps=5)
    visitor.main.locator(".hovertext").wait_for()
    visitor.page.mouse.click(*middle)
    visitor.sees("itself, the effect is").sees("donors")
    visitor.go("Subgroups").click("Your own groups").sees("distance_km above")
    visitor.go("Checks").sees("No check found a problem").click("Balance.").sees("What to do")
    visitor.go("SUTVA").sees("do not have the same effect")
    visitor.click("Spillovers").choose("Column that names the groups", "subdistrict").sees("probability of a spillover")
    visitor.go("Targeting").sees("Targeting").go("Share").sees("Download the brief")


def test_a_cluster_is_asked_about_before_the_run(visit, study_file):
    visitor = run(visit().upload(study_file), "audit", "missing_funds").sees("Was it given to whole groups?")
    assert visitor.main.get_by_role("button", name="Run", exact=True).is_disabled()
    visitor.press("Yes, by subdistrict").press("Run").sees("150 clusters")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Did any voucher help?", "number needed to treat"),
        ("Attendance as a dose", "straight line"),
        ("Invitations as an instrument", "Exclusion restriction"),
        ("Did the laws change homicide?", "before treatment"),
    ],
)
def test_one_click_finishes_each_design(visit, question, expected):
    visit().press(question).sees(expected).go("Checks").sees("Simulation error")


def test_a_refresh_keeps_the_work_and_another_visitor_sees_none_of_it(visit, study_file):
    first = run(visit().upload(study_file), "invited", "attendance").press("Run").sees("On average")
    first.page.reload()
    first.sees("On average").go("Design")
    assert first.main.get_by_role("combobox", name="Outcome").first.input_value() == "attendance"
    second = visit("effects").sees("No results yet")
    assert "villages.csv" not in second.page.inner_text("body")


def test_users_text_stays_text(visit, tmp_path):
    table = village_study().rename(columns={"attendance": NAME})
    table["village"] = "=1+" + table.village
    table.to_csv(tmp_path / "odd.csv", index=False)
    visitor = run(visit().upload(tmp_path / "odd.csv"), "invited", NAME).press("Run").sees("On average")
    assert f"“{NAME}”" in visitor.text()
    assert "<b>$a_1$</b>" in visitor.main.locator(".xtitle").first.text_content()
    assert visitor.main.locator("img, .katex, h3 a[href^=http]").count() == 0
    with visitor.click("Unit by unit").page.expect_download() as download:
        visitor.main.get_by_role("button", name="Download all units").click()
    with open(download.value.path(), encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][0] == "'=1+V001"


def test_a_run_can_be_cancelled_and_the_earlier_result_stays(visit):
    visitor = (
        visit().press("Does taking part raise assets?").sees("Among compliers").go("Design").click("Model and sampler")
    )
    visitor.main.get_by_role("spinbutton", name="Draws").fill("20000")
    visitor.page.keyboard.press("Enter")
    visitor.settle().main.get_by_role("button", name="Run", exact=True).click()
    visitor.main.get_by_role("button", name="Cancel").click()
    visitor.settle().go("Effects").sees("from other settings").sees("Among compliers")
