"""The donors behind one unit's imputation."""

import numpy as np
import pandas as pd

from ice_core.sampler.posterior import Posterior


def donors_of(posterior: Posterior, unit: int) -> pd.DataFrame:
    """Under the table's index, most used first. What `share` leaves short of 1 came from the arm at large.

    `distance` is the root mean square gap over the covariates, in their SDs.
    """
    study, sampler = posterior.study, posterior.sampler
    arm_weight = sampler.imputer.arm_weight
    share = sampler.matcher.shares(1 - study.arm[unit], unit, lambda size: size / (size + arm_weight), posterior.work)
    used = np.flatnonzero(share)
    used = used[np.argsort(-share[used], kind="stable")]
    distance = np.sqrt(np.sum((study.x[used] - study.x[unit]) ** 2, axis=1, dtype=float) / max(study.x.shape[1], 1))
    columns = {"share": share[used], "distance": distance, "outcome": study.y[used]}
    return pd.DataFrame(columns, index=study.table.index[study.rows[used]])
