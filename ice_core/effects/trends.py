"""Effects along something: a covariate, the dose, or time since treatment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ice_core.base.arrays import Bools, Floats
from ice_core.designs.panel import event_time
from ice_core.designs.panel_models import mean_gap, two_way
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail
from ice_core.sampler.nuisances import target_weights
from ice_core.sampler.residual_noise import Side, cells_in, residual_noise

MOST_LEADS, MOST_LAGS = 8, 15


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
    values = np.where(averages.study.estimated, values, np.nan)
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


def by_event_time(averages: Averages, level: float) -> pd.DataFrame:
    """A panel's average effect in each period since treatment. Earlier ones are placebos, left out of the fit."""
    study, posterior = averages.study, averages.posterior
    averages.design.require("event study")
    since, found = event_time(study), []
    for period in range(-MOST_LEADS, MOST_LAGS + 1):
        rows = since == period
        if period < 0 and rows.any():
            earlier = two_way(study, study.x, (study.w == 0) & ~rows)
            if (rows := rows & earlier.known).any():
                gap, rng = study.y - earlier.predicted, posterior.work.rng("placebo", -period)
                mean, noise = mean_gap(study, averages.bootstrap, earlier, gap, gap, rows, rng)
                found.append(
                    (period, rows, (mean, mean + noise * (1 if cells_in(averages.bootstrap, rows) > 2 else np.nan)))
                )
        elif rows.any():
            found.append((period, rows, averages.draws(rows)))
    estimates = [Estimate.of(*drawn, level) for _, _, drawn in found]
    return table_of(estimates, period=[one[0] for one in found], units=[int(one[1].sum()) for one in found])


@dataclass(frozen=True)
class DoseResponse:
    bands: pd.DataFrame  # dose, units, and the adjusted mean outcome with its interval; `line` is the fitted one
    line_fits: bool


def dose_response(averages: Averages, level: float) -> DoseResponse:
    averages.design.require("dose response")
    study, model, bootstrap = averages.study, averages.cross_fitted[0], averages.bootstrap
    slope, _ = averages.draws(study.estimated)
    above = study.w - np.average(study.w, weights=study.weight)
    line = np.average(study.y, weights=study.weight) + slope * above
    off_line = model.residual + (np.average(model.effect, weights=study.weight) * model.step - slope) * above
    bands = quantile_bands(study.w, int(np.clip(len(study) // 60, 3, 10)))
    rng, estimates, departures = averages.posterior.work.rng("dose"), [], []
    for band in bands:
        side = Side(target_weights(study, band), study.estimated)
        noise = residual_noise(model.residual, [side], bootstrap, None, rng)
        mean = float(side.weights @ (line + off_line))
        estimates.append(Estimate.of(mean, mean + noise, level))
        departures.append(abs(side.weights @ off_line) / (noise.std() + 1e-300))
    columns = {
        name: [np.average(v[band], weights=study.weight[band]) for band in bands]
        for name, v in (("dose", study.w), ("line", line))
    }
    fits = bool(max(departures) < -ndtri(tail(level) / len(bands)))
    return DoseResponse(table_of(estimates, **columns, units=[int(band.sum()) for band in bands]), fits)
