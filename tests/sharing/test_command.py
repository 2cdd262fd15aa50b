import os
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sharing_studies import LINEAR, estimate, people

import ice_core as ice
from ice_core import cli
from ice_core.cli.serve import app_path
from ice_core.data.preparation import KeepRows, Log, prepare
from ice_core.report import folder, saving
from ice_core.report.context import Context, Origin
from ice_core.report.script import script
from ice_core.server.hosting import HOSTING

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
    again = saving.open_study("again/study.ice")
    assert again.fit.units().equals(fit.units())
    assert (again.context.title, again.context.origin.steps) == (name, steps)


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
    saving.save(estimate(people(), **LINEAR), "study.ice")
    assert (exit_code(""), sys.argv[3:]) == (0, [])
    for arguments in ("--port 8700 --no-browser", "--port 8700 open study.ice --no-browser"):
        assert (exit_code(arguments), sys.argv[3:]) == (0, ["--server.port", "8700", "--server.headless", "true"])
    assert os.path.samefile(HOSTING.study, "study.ice")


def test_the_core_never_imports_streamlit():
    code = "import sys, ice_core.cli; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=app_path().parent).returncode == 0
