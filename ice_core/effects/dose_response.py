"""The outcome along the dose: the learned curve, and the data's own averages to hold against it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ice_core.base.arrays import Floats
from ice_core.designs.dose import PartiallyLinear, on_models_scale
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import Estimate, tail
from ice_core.effects.trends import quantile_bands, table_of
from ice_core.models.dose_curve import low_end
from ice_core.sampler.nuisances import target_weights
from ice_core.sampler.residual_noise import Side, residual_noise

POINTS = 40
CURVED = 0.9  # The probability of a bend from which the pages speak of one.
FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class DoseResponse:
    bands: pd.DataFrame  # dose, units, and the adjusted mean outcome with its interval; `line` is a straight one
    curve: pd.DataFrame  # dose, and the mean outcome were all to get it, with its interval
    effects: pd.DataFrame  # dose, and the average effect of the last step up to it, with its interval
    line_fits: bool
    curve_fits: bool  # Whether no band lies clearly off the curve.


def dose_response(averages: Averages, level: float) -> DoseResponse:
    averages.design.require("dose response")
    study, bootstrap, rng = averages.study, averages.bootstrap, averages.posterior.work.rng("dose")
    each, everyone = cast(Sequence[PartiallyLinear], averages.cross_fitted), target_weights(study, study.estimated)
    model, residual = each[0], averages.residual

    def noise(weights: Floats) -> Floats:
        return residual_noise(residual, [Side(weights, study.estimated)], bootstrap, None, rng)

    free = model.w - averages.propensity
    free = free - everyone @ free
    contrast = everyone * free / (everyone @ free**2)
    slope = everyone @ averages.held_out_effect / model.step + contrast @ residual
    residual = residual - everyone @ residual - free * (contrast @ residual)
    above, start = model.w - everyone @ model.w, float(everyone @ study.y)
    line, bend = (
        start + slope * above,
        np.mean([one.bend.basis(model.w) @ one.bend.coefficient for one in each], axis=0),
    )
    bands = quantile_bands(study.w, int(np.clip(len(study) // 60, 3, 10)))
    weights = np.array([target_weights(study, band) for band in bands])
    on_curve, on_line, off = weights @ (line + bend - everyone @ bend), weights @ line, weights @ residual
    noises = np.array([noise(one) for one in weights])
    averaged = [Estimate.of(mean, mean + row, level) for mean, row in zip(on_curve + off, noises, strict=True)]

    def fits(gaps: Floats, alarms: float) -> bool:
        return bool((np.abs(gaps) <= -ndtri(alarms / len(bands)) * noises.std(1)).all())

    doses = np.unique(np.quantile(study.w, np.linspace(0.01, 0.99, POINTS), method="lower"))
    at = on_models_scale(doses, study.w)
    slopes, starts = slope + noise(contrast), start + noise(everyone)
    (height, height_draws), (rise, rise_draws) = _bend_at(each, at, everyone, bootstrap.draws, rng)
    # All doses within the first step have that step's effect, but for a floor's if that is read over a longer stretch.
    (lowest, typical), step = low_end(study.w), study.roles.step
    reached, own = np.maximum(doses, lowest + step), (doses > lowest) | (typical <= lowest + step)
    effects = _table(reached, slope * model.step + rise, slopes * model.step + rise_draws, level)
    centred = at - everyone @ model.w
    return DoseResponse(
        table_of(averaged, dose=weights @ study.w, line=on_line, units=[int(band.sum()) for band in bands]),
        _table(doses, start + slope * centred + height, starts + np.outer(centred, slopes) + height_draws, level),
        effects[own].drop_duplicates("dose", ignore_index=True),
        fits(on_curve + off - on_line, tail(level)) and bool(np.mean([one.bend.p_curved for one in each]) < CURVED),
        fits(off, FALSE_ALARMS / 2),
    )


def _bend_at(
    each: Sequence[PartiallyLinear], at: Floats, everyone: Floats, draws: int, rng: np.random.Generator
) -> list[tuple[Floats, Floats]]:
    """The bend's height at these doses, then its rise over the last step, each as a mean and draws."""
    means, drawn = [], np.zeros((2, len(at), draws))
    for turn, one in enumerate(each):
        bend, served = one.bend, slice(turn, None, len(each))
        bases = np.stack([bend.basis(at) - everyone @ bend.basis(one.w), bend.last_step(at, one.step, one.w)])
        means.append(bases @ bend.coefficient)
        if len(bend.coefficient):
            count = len(range(draws)[served])
            drawn[:, :, served] = (
                bases @ rng.multivariate_normal(bend.coefficient, bend.covariance, count, check_valid="ignore").T
            )
    return list(zip(np.mean(means, axis=0), drawn, strict=True))


def _table(doses: Floats, means: Floats, draws: Floats, level: float) -> pd.DataFrame:
    return table_of([Estimate.of(mean, row, level) for mean, row in zip(means, draws, strict=True)], dose=doses)
