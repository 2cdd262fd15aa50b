"""Fit a simulated study, and time things."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd

import ice_core as ice
from ice_core.simulation.truth import Simulated

Result = TypeVar("Result")


def fit_with_units(study: Simulated, **settings: Any) -> tuple[ice.Fit, pd.DataFrame]:
    fit = ice.estimate(study.table, **study.keywords | settings)
    return fit, fit.units()


def timed(job: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The least time in seconds, since other load on the machine only ever adds to it, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
