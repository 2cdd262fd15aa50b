"""About how much memory a run will take, known before it starts."""

import pandas as pd

from ice_core.data.columns import is_number
from ice_core.sampler.posterior import DRAWS
from ice_core.server.hosting import MEGABYTE
from ice_core.settings import Method, Roles

# In bytes. Rough estimates, not calibrated against measured peaks.
FIXED, PER_DRAW, PER_ROW, PER_CELL, PER_BLANK_CELL = 50 * MEGABYTE, 25_000, 700, 40, 120


def run_bytes(table: pd.DataFrame, roles: Roles, method: Method) -> int:
    covariates = [table[name] for name in roles.covariates if name in table]
    width = sum(1 if is_number(values) else min(values.head(20_000).nunique(), 200) for values in covariates)
    per_cell = PER_BLANK_CELL if any(values.hasnans for values in covariates) else PER_CELL
    stages = 1 if roles.instrument is None else 2
    return FIXED + stages * (PER_DRAW * (method.draws or DRAWS) + len(table) * (PER_ROW + per_cell * width))
