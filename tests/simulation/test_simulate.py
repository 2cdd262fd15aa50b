import shlex

import pandas as pd
import pytest
from distributed import LocalCluster

from ice_core import cli
from ice_core.base.work import Work
from ice_core.cli.simulate import command_line
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.simulation.lab.folder import read_results
from ice_core.simulation.lab.grid import Plan, Slice
from ice_core.simulation.lab.running import run_here

PART = Slice(outcome=(1,), assignment=("random",), rows=(100,), method=("propensity", "none", "default"))
PLAN = Plan(PART.specs(), replications=2, draws=100)


def simulate(folder, *more):
    cli.main([*shlex.split(command_line(PART, PLAN))[1:-1], str(folder), *more])
    return (folder / "results.csv").read_bytes()


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return folder, simulate(folder, "--workers", "2")


def test_the_page_and_the_command_give_the_same_rows(whole):
    here = run_here(PLAN, Work())
    for content in (whole[1], as_csv(here)):
        pd.testing.assert_frame_equal(read_results(content, "results.csv"), here, check_exact=True)


def test_an_interrupted_run_resumes_to_the_same_file(whole, tmp_path, capsys):
    (tmp_path / "settings.json").write_bytes((whole[0] / "settings.json").read_bytes())
    (tmp_path / "results.csv").write_bytes(b"\n".join(whole[1].split(b"\n")[:5])[:-20])
    assert simulate(tmp_path, "--workers", "1") == whole[1]
    assert "3 of 6 fits already done" in capsys.readouterr().err


def test_a_dask_cluster_gives_the_same_file(whole, tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert simulate(tmp_path, "--dask", cluster.scheduler_address) == whole[1]


def test_other_settings_are_refused_and_the_folder_stays(whole, capsys):
    with pytest.raises(SystemExit, match="1"):
        simulate(whole[0], "--seed", "7")
    assert "seed was 0 and is now 7" in capsys.readouterr().err
    assert (whole[0] / "results.csv").read_bytes() == whole[1]
