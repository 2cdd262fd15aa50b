"""How close a method's answers come to the truth. `units` is a table in the form of `Fit.units()`."""

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.simulation.truth import Simulated


def root_pehe(units: pd.DataFrame, study: Simulated) -> float:
    """The root mean squared error of the expected effects."""
    return float(np.sqrt(np.mean((units["expected"] - study.expected[units.index]) ** 2)))


def expected_coverage(units: pd.DataFrame, study: Simulated) -> float:
    return _coverage(units, "expected", study.expected)


def own_coverage(units: pd.DataFrame, study: Simulated) -> float:
    return _coverage(units, "effect", study.effect)


def _coverage(units: pd.DataFrame, name: str, truth: Floats) -> float:
    # An interval that ends at the truth, as it can for a discrete outcome, must not miss it by rounding.
    true, slack = truth[units.index], 1e-9
    return float(np.mean((units[f"{name}_low"] - slack <= true) & (true <= units[f"{name}_high"] + slack)))
