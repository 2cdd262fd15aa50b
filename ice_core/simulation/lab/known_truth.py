"""A simulated table that carries its truth as columns, so that the truth survives filtering, saving and sharing."""

import numpy as np
import pandas as pd

from ice_core.data.columns import is_number
from ice_core.designs.design import ATE
from ice_core.fit import Fit
from ice_core.simulation.truth import Simulated

UNTREATED, TREATED = "true_y0", "true_y1"


def with_truth(study: Simulated) -> pd.DataFrame:
    seen, treated = study.table.y, study.table.w == 1
    both = {UNTREATED: seen - study.effect * treated, TREATED: seen + study.effect * ~treated}
    table = study.table.assign(**both)
    table.attrs["simulated"] = True
    return table


def true_effects(fit: Fit) -> pd.Series | None:
    """None unless the columns are the truth of this very analysis, which another outcome or design would undo."""
    study, roles = fit.study, fit.study.roles
    plain = roles.weights is None and fit.design.estimands[0] == ATE
    if not plain or not all(name in study.table and is_number(study.table[name]) for name in (UNTREATED, TREATED)):
        return None
    untreated, treated = (study.values(name).to_numpy(float, na_value=np.nan) for name in (UNTREATED, TREATED))
    if not np.allclose(study.y, np.where(study.w, treated, untreated)) or not np.isfinite(treated - untreated).all():
        return None
    return study.frame({"effect": treated - untreated}).effect
