"""Save one study of each design in the current format, with its answers: `python tests/sharing/keep_saved_files.py`.

Run it once for each new version of the format. The files of a released version must never be made again.
"""

import sys
from pathlib import Path

import numpy as np
from sharing_studies import DESIGNS, answers, fitted, people

from ice_core.data import preparation as steps
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.report import saving
from ice_core.report.context import Context, Origin

# Stored to pin each step's record. They are not applied.
STEPS = (
    steps.KeepRows("a", "between", (-9, 9)),
    steps.ChangeType("kind", "category"),
    steps.MergeLevels("kind", ("farm", "shop"), "work"),
    steps.Cut("a", 0.5),
    steps.Log("weight", 1),
    steps.Winsorise("y", 0.05),
    steps.MarkMissing("a", (-99,)),
)
BRIEFED = Context(names={"y": "the score"}, outcomes=("b",), stakes=Stakes(True, 2.0, 0.5, None, 0.3, None, ("a",)))


def context():
    origin = Origin("people.csv", "", "people.csv", None, {"decimal": ","}, STEPS, (120,) * 7, people().head(5))
    return Context(origin, "A title", "Notes", False, "school", ((Split("a", cuts=(0.0,)),),), {"against": "b"})


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{saving.VERSION}")
    if folder.exists():
        sys.exit(f"{folder} exists, and stands for files that users hold. Raise the version instead.")
    folder.mkdir()
    for design in DESIGNS:
        saving.save(fitted(design), folder / f"{design}.ice", context() if design == "published" else None)
    saving.save(fitted("clusters"), folder / "briefed.ice", BRIEFED)
    stored = {f"{design} {name}": value for design in DESIGNS for name, value in answers(fitted(design)).items()}
    np.savez_compressed(folder / "answers.npz", **stored)
