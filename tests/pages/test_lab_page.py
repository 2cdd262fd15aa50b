import pytest
from clicking import Dashboard

from ice_core.base.work import Work
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.simulation.lab.grid import LEVELS, Plan, Slice
from ice_core.simulation.lab.running import run_here


@pytest.fixture
def lab():
    return Dashboard().go("simulation_lab").view("Open a larger run")


def test_a_runs_results_can_be_compared_by_every_factor(lab):
    varied = {"outcome": (1, 2), "assignment": ("random", "linear"), "rows": (60, 100), "covariates": (5, 7)}
    part = Slice(**varied, effects=("standard", "opposed"), method=("propensity", "none"), pool=("5", "10%"))
    lab.upload("results.csv", as_csv(run_here(Plan(part.specs(), draws=100), Work())))
    for factor in LEVELS:
        lab.set("Compare by", factor)
        assert len(lab.app.dataframe[0].value) == (2 if factor in ("method", "pool") else 4)


def test_another_file_is_refused_with_the_cause(lab):
    assert "its first line names other columns" in lab.upload("other.csv", b"a,b\n1,2\n").text
