"""Files that earlier code saved. Those of version 1 come from commit 80a7440 or before."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from small_studies import DESIGNS, EVERY_STEP, answers

import ice_core as ice
from ice_core import designs
from ice_core.data.preparation import Log, MarkMissing
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.report.text.groups import all_groups
from ice_core.result import open_study

VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def without_a_learner(monkeypatch):
    for design in designs.DESIGNS:
        monkeypatch.setattr(design, "fit", None)
    monkeypatch.setattr("ice_core.models.shapes.Products.__call__", None)
    monkeypatch.setattr("ice_core.models.single_index.SingleIndexBasis.__call__", None)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("design", DESIGNS)
def test_effects_and_averages_are_as_saved_whatever_becomes_of_the_learner(version, design, without_a_learner):
    folder = Path(__file__).with_name(f"version_{version}")
    stored, result = np.load(folder / "answers.npz"), open_study(folder / f"{design}.ice")
    for fit in (result.fit, ice.load(result.study_file())):
        for name, value in answers(fit).items():
            np.testing.assert_allclose(value, stored[f"{design} {name}"], rtol=1e-4, atol=1e-4, err_msg=name)


def test_a_study_from_the_first_dashboard_opens_whole(without_a_learner):
    result = open_study(VERSION_1 / "dashboard.ice")
    analysis, asked = result.analysis, result.question
    assert analysis.steps == (Log("weight"), MarkMissing("a", (-99,)))
    assert (analysis.source.file, result.raw.a.min(), result.rows_left) == ("people.csv", -99, (200, 200))
    assert (analysis.method.weigh_by_balance, analysis.method.priors) == (True, (ice.UnitPrior(7, 2, 1),))
    assert (asked.title, asked.notes, asked.id_column) == ("Does it work?", "Second wave.", "person")
    assert (asked.target, asked.stakes) == (True, Stakes(True, cost=0.25, share=0.3))
    found = {name: group.estimate for name, group in all_groups(result.fit, asked.subgroups).items()}
    found["b above 1"] = result.fit.average(result.fit.study.table.b > 1)
    saved = json.loads((VERSION_1 / "dashboard.json").read_text())
    assert {name: pytest.approx([one.mean, one.low, one.high], abs=1e-4) for name, one in found.items()} == saved


def test_every_step_and_part_of_the_question_survives_the_migration():
    result = open_study(VERSION_1 / "published.ice")
    source, asked = result.analysis.source, result.question
    assert (result.analysis.steps, source.reading.given(), len(result.raw)) == (EVERY_STEP, {"decimal": ","}, 5)
    assert (asked.title, asked.higher_is_better, asked.subgroups) == ("A title", False, ((Split("a", cuts=(0.0,)),),))
    asked = open_study(VERSION_1 / "briefed.ice").question
    assert (asked.names, asked.outcomes, asked.compare) == ((("y", "the score"),), ("b",), True)
    assert asked.stakes == Stakes(True, 2.0, 0.5, None, 0.3, None, ("a",))


def test_a_refit_by_another_release_says_so_also_once_saved_again():
    fit = ice.load(open_study(VERSION_1 / "learned.ice").study_file())
    with pytest.warns(ice.StudyWarning, match="saved by ICE Explorer 0.1.0"):
        assert fit.predict(fit.study.table).expected.corr(fit.units().expected) > 0.5
    assert "saved by ICE Explorer 0.1.0" in ice.brief(fit)


def test_costs_and_answers_that_only_the_first_dashboards_controls_held_are_kept():
    with zipfile.ZipFile(VERSION_1 / "dashboard.ice") as source, zipfile.ZipFile(edited := io.BytesIO(), "w") as target:
        document = json.loads(source.read("study.json"))
        document["context"]["stakes"] = None
        document["context"]["choices"]["of"] += [["real values b (98, 99)", True], ["no cluster w None", True]]
        for name in source.namelist():
            target.writestr(name, json.dumps(document) if name == "study.json" else source.read(name))
    analysis = open_study(edited.getvalue()).analysis
    assert (analysis.question.target, analysis.question.stakes) == (False, Stakes(True, cost=0.25, share=0.3))
    assert analysis.confirmed == (
        "'b' really holds 98 and 99",
        f"'{analysis.roles.assigned}' was assigned unit by unit",
    )
