"""The ordinary regression estimate, to set beside the product's own."""

import numpy as np

from ice_core.data.study import Study


def regression_estimate(study: Study) -> tuple[float, float]:
    """Weighted least squares with fixed effects for strata or panel units, and a cluster-robust standard error."""
    roles, root = study.roles, np.sqrt(study.weight)
    absorbed = study.groups(*(name for name in (roles.strata, roles.unit) if name is not None))
    periods = study.groups(roles.time) if roles.is_panel else np.zeros(len(study), int)
    data = np.column_stack([study.y, study.w, study.x, periods[:, None] == np.arange(1, periods.max() + 1)])
    for values in data.T:
        values -= (np.bincount(absorbed, study.weight * values) / np.bincount(absorbed, study.weight))[absorbed]
    both, others = data[:, :2] * root[:, None], data[:, 2:] * root[:, None]
    slopes, _, rank, _ = np.linalg.lstsq(others, both, rcond=1e-6)
    y, w = (both - others @ slopes).T
    if w @ w <= 1e-10 * (both[:, 1] @ both[:, 1]):  # The covariates leave none of the treatment to regress on.
        return np.nan, np.nan
    slope = w @ y / (w @ w)
    scores = np.bincount(study.cluster, w * (y - slope * w))
    used = rank + 2 + (0 if roles.is_panel else absorbed.max())
    small_sample = len(scores) / (len(scores) - 1) * (len(y) - 1) / max(len(y) - used, 1)
    return float(slope), float(np.sqrt(small_sample * (scores @ scores)) / (w @ w))
