"""Effects along a covariate, and the bands and tables that other trends share."""

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate


def quantile_bands(values: Floats, count: int) -> list[Bools]:
    """Up to `count` stretches of nearly equal size. Equal values stay together, and NaN is in none."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    edges = (
        distinct
        if len(distinct) <= count
        else np.unique(np.quantile(known, np.arange(1, count + 1) / count, method="lower"))
    )
    band = np.searchsorted(edges, values)
    return [band == k for k in range(len(edges))]


def table_of(estimates: list[Estimate], **columns: object) -> pd.DataFrame:
    ends = {name: [getattr(estimate, name) for estimate in estimates] for name in ("mean", "low", "high")}
    return pd.DataFrame(columns | ends)


def along(averages: Averages, values: Floats, level: float) -> pd.DataFrame:
    """A smooth of the effect: corrected averages of bands of `values`, each shared with its neighbours."""
    values = np.where(averages.headline_units, values, np.nan)
    bands = quantile_bands(values, int(np.clip(np.sum(~np.isnan(values)) // 70, 3, 9)))
    at = np.array([np.median(values[band]) for band in bands])
    drawn = list(averages.posterior.work.map(averages.draws, bands))
    means, draws = np.array([mean for mean, _ in drawn]), np.array([draws for _, draws in drawn])
    if len(bands) > 4:
        # Only inner bands are smoothed, towards the line between their neighbours, so a straight trend stays.
        after = (at[1:-1] - at[:-2]) / (at[2:] - at[:-2])
        smoother = np.eye(len(bands))
        for k, share in enumerate(after, 1):
            smoother[k, k - 1 : k + 2] = (1 - share) / 2, 0.5, share / 2
        means, draws = (
            smoother @ means,
            np.where(np.isnan(draws), np.nan, smoother @ np.nan_to_num(draws, nan=means[:, None])),
        )
    estimates = [Estimate.of(mean, row, level) for mean, row in zip(means, draws, strict=True)]
    return table_of(estimates, value=at, units=[int(band.sum()) for band in bands])
