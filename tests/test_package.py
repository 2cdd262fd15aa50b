import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_the_dashboard_inside_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    wanted = (
        "_dashboard/app.py",
        "_dashboard/pages/data.py",
        "_dashboard/.streamlit/config.toml",
        "examples/nhefs.csv.gz",
    )
    assert {f"ice_core/{name}" for name in wanted} <= set(names)
    assert all(name.startswith(("ice_core/", "ice_explorer-")) for name in names)


def test_the_core_loads_without_streamlit():
    code = "import sys, ice_core, ice_core.cli; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_server_keeps_to_this_machine():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    assert config["server"]["address"] == "127.0.0.1"
    assert not config["browser"]["gatherUsageStats"]


def test_the_first_run_after_an_install_gives_the_numbers_of_later_ones(tmp_path):
    code = """
import ice_core as ice
from ice_core.examples import EXAMPLES
table = next(example for example in EXAMPLES if example.key == "k401").table()
print(ice.estimate(table, "eligible", "net_assets", ["income", "age", "married"]).average())
"""
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=variables) for _ in range(2))
    assert first == later != b""
