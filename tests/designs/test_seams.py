import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
NAMES = r"(Panel|Dose|Instrument|TwoArms|Amounts|Adoption|Aipw|PartiallyLinear|CrossFitted|TwoWayImputation)"
TESTS_THE_DESIGN = re.compile(
    rf"roles\.dose|\.(instrument|unit|time|first_stage) is (not )?None|is_panel|is_dose|\.amount\b|== ATE|\.effect == "
    rf"|isinstance\(.*\b{NAMES}\b|\.rule == |design (is|==) "
)


def test_a_new_design_and_a_new_procedure_work_on_every_page():
    """In a process of its own, since listing them must come before anything reads the lists."""
    paths = os.pathsep.join([str(ROOT), str(ROOT / "tests" / "support")])
    toys = [sys.executable, Path(__file__).with_name("toys.py")]
    done = subprocess.run(toys, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_other_code_asks_the_design_and_seldom_tests_it():
    sources = [path for folder in ("ice_core", "pages") for path in (ROOT / folder).rglob("*.py")]
    lines = [line for path in sources if path.parent.name != "designs" for line in path.read_text("utf-8").splitlines()]
    assert len(found := list(filter(TESTS_THE_DESIGN.search, lines))) <= 15, found
