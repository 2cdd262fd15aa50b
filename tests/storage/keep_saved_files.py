"""Save one study of each design in the current format, with its answers. docs/formats.md has the command.

Run it once for each new version of the format. The files of a released version must never be made again.
"""

import sys
from pathlib import Path

import numpy as np
from small_studies import DESIGNS, answers, fitted

from ice_core.storage.study_file import VERSION

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{VERSION}")
    if folder.exists():
        sys.exit(f"{folder} exists, and stands for files that users hold. Raise the version instead.")
    folder.mkdir()
    for design in DESIGNS:
        fitted(design).save(folder / f"{design}.ice")
    stored = {f"{design} {name}": value for design in DESIGNS for name, value in answers(fitted(design)).items()}
    np.savez_compressed(folder / "answers.npz", **stored)
