import os
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import dosed
from small_studies import LINEAR, estimate, people

import ice_core as ice
from ice_core import cli
from ice_core.analysis import Analysis, ResearchQuestion, Source
from ice_core.data.preparation import KeepRows, Log, prepare
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.report import folder
from ice_core.report.context import Context, Origin
from ice_core.report.script import script
from ice_core.result import open_study
from ice_core.server.hosting import HOSTING
from ice_core.settings import Method, Roles
from ice_core.storage.recipe import as_recipe, read_recipe

RUN = "run people.csv --treatment w --outcome y --covariates a b kind --draws 100 --adjustment linear --out results"


@pytest.fixture(autouse=True)
def data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["analysis.py"])
    people().to_csv("people.csv", index_label="person")


def exit_code(arguments):
    try:
        cli.main(arguments.split())
    except SystemExit as stop:
        return stop.code
    return 0


def test_command_script_and_api_give_identical_numbers(tmp_path, capsys):
    options = "--matching propensity regression --pool 5 9 --rho 0.5 --seed 4 --id person --prior p003 1 2"
    assert exit_code(f"{RUN} {options}") == 0
    matching, priors = [ice.Matching("propensity", (5, 9)), "regression"], [ice.UnitPrior(3, 1, 2)]
    direct = estimate(ice.read_table("people.csv"), matching=matching, priors=priors, rho=0.5, seed=4, **LINEAR)
    for other in (ice.load("results/study.ice"), runpy.run_path("results/analysis.py")["fit"]):
        assert other.units().equals(direct.units())
        assert other.average() == direct.average()
    written = pd.read_csv("results/individual_effects.csv", index_col="Unit")
    np.testing.assert_allclose(written.loc[people().index, "Own effect"], direct.units().effect, rtol=1e-9)
    assert sorted(os.listdir("results")) == sorted(folder.FILES)
    assert "100% Done" in capsys.readouterr().err


def test_the_script_repeats_reading_and_steps_and_runs_no_users_text(tmp_path, monkeypatch):
    name = "y'''\")\nraise SystemExit #"
    people().rename(columns={"y": name}).to_csv("it's.csv", sep=";", decimal=",", index=False)
    raw = ice.read_table("it's.csv", decimal=",")
    steps = (KeepRows("kind", "not in", ("=1+1", name)), KeepRows("a", "<", np.inf), Log("weight", 1))
    fit = estimate(prepare(raw, steps)[0], outcome=raw.columns[3], covariates=["log(weight + 1)"], as_published=True)
    context = Context(Origin(name, file="it's.csv", reading={"decimal": ","}, steps=steps), name, name)
    (tmp_path / "analysis.py").write_text(script(fit, context), "utf-8")
    monkeypatch.setattr(sys, "argv", ["analysis.py", "again"])
    runpy.run_path("analysis.py", run_name="__main__")
    again = open_study("again/study.ice")
    assert again.fit.units().equals(fit.units())
    assert (again.question.title, again.analysis.steps) == (name, steps)


def test_earlier_output_is_replaced_only_when_asked(tmp_path, capsys):
    (tmp_path / "results").mkdir()
    (brief := tmp_path / "results" / folder.BRIEF).write_text("earlier")
    assert (exit_code(RUN), brief.read_text()) == (1, "earlier")
    assert "(--overwrite)" in capsys.readouterr().err
    assert exit_code(f"{RUN} --overwrite --quiet") == 0
    assert brief.read_text("utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (f"{RUN} --outcome yy", 1, "no column 'yy'"),
        (f"{RUN} --treatment kind --covariates a", 1, "kind"),
        (f"{RUN} --matching none --caliper 1", 1, "--caliper"),
        (f"{RUN} --out people.csv", 1, "no folder"),
        ("run people.csv", 2, "--treatment"),
        ("open people.csv", 1, "no study file"),
    ],
)
def test_refusals_have_a_cause_and_an_exit_code_and_write_nothing(arguments, code, said, capsys):
    assert exit_code(arguments) == code
    assert said in capsys.readouterr().err
    assert os.listdir() == ["people.csv"]


def test_the_dashboard_starts_with_its_options(monkeypatch):
    monkeypatch.setattr(runpy, "run_module", lambda *given, **keywords: None)
    monkeypatch.setattr(HOSTING, "study", None)
    estimate(people(), **LINEAR).save("study.ice")
    assert (exit_code(""), sys.argv[3:]) == (0, [])
    for arguments in ("--port 8700 --no-browser", "--port 8700 open study.ice --no-browser"):
        assert (exit_code(arguments), sys.argv[3:]) == (0, ["--server.port", "8700", "--server.headless", "true"])
    assert os.path.samefile(HOSTING.study, "study.ice")


def test_a_script_that_the_first_release_wrote_still_runs(monkeypatch):
    kept = Path(__file__).parents[1] / "storage" / "version_1"
    shutil.copy(kept / "people.csv", "people.csv")
    monkeypatch.setattr(sys, "argv", ["analysis.py", "again"])
    runpy.run_path(str(kept / "analysis.py.txt"), run_name="__main__")
    asked = open_study("again/study.ice").question
    assert (asked.title, asked.target, asked.stakes.share, len(asked.subgroups[0][0].levels)) == (
        "Does it work?",
        True,
        0.3,
        2,
    )


RECIPE = Analysis(
    Source("people.csv", file="people.csv"),
    (KeepRows("a", "<", 2), Log("weight", 1)),
    Roles("w", "y", ("a", "b", "log(weight + 1)")),
    Method(adjustment="linear", draws=100),
    ResearchQuestion(
        False,
        "person",
        names=(("y", "the wait"),),
        subgroups=((Split("kind", ("farm", "shop")),),),
        outcomes=("visits",),
        compare=True,
        stakes=Stakes(share=0.3),
        target=True,
        title="Monthly",
    ),
)


def test_a_recipe_does_on_other_data_all_that_the_pages_do():
    Path("recipe.json").write_text(as_recipe(RECIPE), "utf-8")
    people(160).to_csv("next.csv", index_label="person")
    assert exit_code("run next.csv --recipe recipe.json --out results --quiet") == 0
    table = prepare(ice.read_table("next.csv"), RECIPE.steps)[0]
    direct = estimate(table, covariates=RECIPE.roles.covariates, **LINEAR)
    assert ice.load("results/study.ice").units().equals(direct.units())
    brief = Path("results/brief.html").read_text("utf-8")
    assert all(words in brief for words in ("Monthly", "the wait", "Groups that the analyst chose", "Treating the 30%"))
    ranked = direct.target(higher_is_better=False, share=0.3).ranked()
    assert pd.read_csv("results/ranked_list.csv").Unit.tolist() == table.person[ranked.index].tolist()
    assert pd.read_csv("results/arms_and_outcomes.csv").outcome.tolist() == ["y", "visits"]
    assert read_recipe(Path("results/recipe.json").read_bytes()).question == RECIPE.question
    assert exit_code(f"{RUN} --overwrite --quiet") == 0
    assert sorted(os.listdir("results")) == sorted(folder.FILES)


def test_options_change_a_recipe_and_what_belonged_to_its_outcome_goes_with_a_warning(capsys):
    Path("recipe.json").write_text(as_recipe(RECIPE.with_method(priors=(ice.UnitPrior(3, 1, 2),))), "utf-8")
    assert exit_code("run --recipe recipe.json --outcome curved --pool 7 --out results --quiet") == 0
    analysis, warned = open_study("results/study.ice").analysis, capsys.readouterr().err
    assert (analysis.method.priors, analysis.method.matching[0].pool, analysis.question.target) == ((), 7, False)
    assert all(words in warned for words in ("the prior of 1", "which direction", "Whom to treat"))


@pytest.mark.parametrize(("column", "said"), [("b", "the covariate 'b'"), ("weight", "Add 'log(weight + 1)'")])
def test_a_recipe_that_would_give_another_estimate_is_refused(column, said, capsys):
    Path("recipe.json").write_text(as_recipe(RECIPE), "utf-8")
    people().drop(columns=column).to_csv("next.csv", index_label="person")
    assert exit_code("run next.csv --recipe recipe.json --out results") == 1
    assert (said in capsys.readouterr().err, os.path.exists("results")) == (True, False)


def test_a_respelt_level_is_refused_and_stakes_that_cannot_be_used_are_named(capsys):
    Path("recipe.json").write_text(
        as_recipe(replace(RECIPE, steps=(*RECIPE.steps, KeepRows("kind", "in", ("farm", "store")))))
    )
    assert exit_code("run --recipe recipe.json --out results") == 1
    assert "the level 'store' in the filter on 'kind'" in capsys.readouterr().err
    Path("recipe.json").write_text(as_recipe(RECIPE.with_stakes(share=50)))
    assert exit_code("run --recipe recipe.json --out results --quiet") == 0
    assert "Whom to treat could not be worked out. The share must" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ("--repeats 3 --outcome-type continuous --pool root", {"repeats": 3, "outcome_type": "continuous"}),
        ("--as-published", {"as_published": True}),
        ("--as-published --matching both_scores", {"as_published": True, "matching": "both_scores"}),
    ],
)
def test_defaults_that_depend_on_other_settings_reach_the_script_and_the_recipe(options, keywords):
    assert exit_code(f"{RUN.replace('--adjustment linear', '')} {options}") == 0
    direct = estimate(ice.read_table("people.csv"), **keywords)
    recipe = read_recipe(Path("results/recipe.json").read_bytes(), "The recipe")
    assert (recipe.roles, recipe.method) == (direct.study.roles, direct.method)
    assert runpy.run_path("results/analysis.py")["fit"].average() == direct.average()


def test_a_step_and_a_lottery_reach_the_result(tmp_path, capsys):
    dosed().to_csv(data := tmp_path / "doses.csv", index=False)
    options = ["--treatment", "w", "--outcome", "y", "--dose", "--step", "0.5", "--randomised", "--quiet"]
    cli.main(["run", str(data), *options, "--out", str(tmp_path / "out")])
    assert "each further 0.5 of" in capsys.readouterr().out
    assert "randomised=True" in (tmp_path / "out" / "analysis.py").read_text("utf-8")
