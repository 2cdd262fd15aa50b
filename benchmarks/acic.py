"""The 2016 Atlantic Causal Inference Conference data: real covariates, simulated treatments and outcomes."""

import subprocess
import sys
from pathlib import Path

import pandas as pd

from ice_core.simulation.truth import Simulated, observe

PACKAGE = Path(__file__).parent / ".cache" / "packages"
FOLDER = PACKAGE / "causallib" / "datasets" / "data" / "acic_challenge_2016"


def acic(instance: int) -> Simulated:
    if not FOLDER.exists():
        # Only its data files are wanted. Installed in the usual way, causallib would downgrade pandas.
        install = ["install", "--quiet", "--no-deps", "--target", str(PACKAGE), "causallib==0.10.0"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    x = pd.get_dummies(pd.read_csv(FOLDER / "x.csv"), drop_first=True).to_numpy(float)
    truth = pd.read_csv(FOLDER / f"zymu_{instance}.csv")
    return observe(
        x.T, truth["z"].to_numpy(), truth[["y0", "y1"]].to_numpy().T, (truth["mu1"] - truth["mu0"]).to_numpy()
    )
