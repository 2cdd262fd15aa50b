"""About how much memory a run will take, and how much its result and answers hold."""

from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd

from ice_core.base.files import MEGABYTE
from ice_core.data.columns import is_number
from ice_core.data.study import Study
from ice_core.designs import design_for
from ice_core.fit import Fit
from ice_core.models.model_error import MOST_TABLE_CELLS
from ice_core.sampler.posterior import DRAWS
from ice_core.server.jobs import Job
from ice_core.settings import Method, Roles

# In bytes. Rough estimates, not calibrated against measured peaks.
FIXED, PER_DRAW, PER_ROW, PER_CELL, PER_BLANK_CELL = 50 * MEGABYTE, 25_000, 700, 40, 120
BYTES_PER_UNIT, BYTES_PER_CELL, BYTES_PER_DRAW = 300, 12, 4 * 2048


def run_bytes(table: pd.DataFrame, roles: Roles, method: Method) -> int:
    covariates = [table[name] for name in roles.covariates if name in table]
    width = sum(1 if is_number(values) else min(values.head(20_000).nunique(), 200) for values in covariates)
    per_cell = PER_BLANK_CELL if any(values.hasnans for values in covariates) else PER_CELL
    draws = method.draws or DRAWS
    errors = 2 * cells if (cells := 2 * len(table) * draws) <= MOST_TABLE_CELLS else 0
    stages = 1 + design_for(roles).offers("two stages")
    return FIXED + stages * (PER_DRAW * draws + errors + len(table) * (PER_ROW + per_cell * width))


def size_of(value: object, depth: int = 3) -> int:
    """Roughly, in bytes: the arrays, tables and files near its surface. A fit's table is not its own."""
    if isinstance(value, np.ndarray | pd.Series):
        return int(value.nbytes)
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, Study):
        return int(value.x.nbytes)
    if isinstance(value, Fit):
        study, models = value.study, len(value.posterior.nuisances)
        each = BYTES_PER_UNIT * len(study) + BYTES_PER_CELL * study.x.size * models
        errors = [getattr(getattr(one, "error", None), "loadings", None) for one in value.posterior.nuisances]
        return len(value.stages) * (each + BYTES_PER_DRAW * value.posterior.bootstrap.draws + size_of(errors))
    if isinstance(value, Job):
        return size_of(value.value(), depth)
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return sum(size_of(part, depth - 1) for part in parts) if depth else 0
