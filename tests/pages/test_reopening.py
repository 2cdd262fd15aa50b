from dataclasses import replace
from pathlib import Path

import pytest
from clicking import Dashboard
from small_studies import LINEAR, estimate, people

import ice_core as ice
from ice_core.effects.splits import Split
from ice_core.report.context import Context
from ice_core.server.hosting import HOSTING

SETTINGS = {
    "arms": {"treatment": "kind", "treated": ["farm"], "control": ["shop"], "covariates": ["a"], "exact": ["year"]},
    "pools": {
        "matching": [
            ice.Matching("propensity", (5, 9), caliper=2.0, prior=3.0),
            ice.Matching("subclassification", subclasses=4),
        ],
        "priors": [ice.UnitPrior("p007", 2, 0.5)],
        "seed": 5,
    },
}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    def start(fit, context=None):
        (tmp_path / "study.ice").write_bytes((context or Context()).result(fit).study_file())
        monkeypatch.setattr(HOSTING, "study", tmp_path / "study.ice")
        return Dashboard().go("effects")

    return start


def test_a_read_only_study_shows_its_result_and_offers_no_run(opened):
    fit = estimate(people(), rho=0.3, **LINEAR)
    board = opened(fit, Context(title="Kept", subgroups=((Split("a", cuts=(0.0,)),),)))
    assert "If rho is 0.3" in board.text
    board.go("share")
    assert (board.widget("Title").value, board.widget("Your subgroups").value) == ("Kept", ["a cut at 0"])
    assert (b"Kept" in board.download("Download the brief"), len(board.app.error), len(board.app.warning)) == (
        True,
        0,
        0,
    )
    assert (len(board.go("design").app.button), "read-only" in board.text) == (0, True)


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_design_page_shows_the_settings_that_were_saved_and_changes_none(settings):
    fit = estimate(people(), **SETTINGS[settings], **LINEAR)
    board = Dashboard().upload("study.ice", Context().result(fit).study_file()).go("design")
    assert board.widget("Covariates").value == list(fit.study.roles.covariates)
    assert board.widget("Matching methods").value == [one.method for one in fit.method.matching]
    analysis = board.set("Seed", 8).space.draft.analysis
    assert (analysis.roles, analysis.method) == (fit.study.roles, replace(fit.method, seed=8))


def test_a_study_from_another_release_says_what_is_worked_out_again():
    content = (Path(__file__).parents[1] / "storage" / "version_1" / "dashboard.ice").read_bytes()
    board = Dashboard().upload("old.ice", content)
    for page in ("effects", "subgroups", "checks", "targeting", "share"):
        assert "saved by ICE Explorer 0.1.0" in board.go(page).text
        assert (len(board.app.error), len(board.app.warning)) == (0, 0)
    assert "Add 'log(weight)'" in board.go("data").text
