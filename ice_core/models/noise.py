"""Where the outcome is noisier, and whether outliers may be winsorised without biasing a mean."""

from dataclasses import replace

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.models.sample import Sample
from ice_core.models.terms import quick_fit

CLEAR = 2.0  # Standard errors by which evidence must stand out before a fit departs from least squares.


def reweight_for_noise(sample: Sample, predicted: Floats, work: Work) -> tuple[Sample, Floats]:
    """The sample reweighted for fitting, and each row's relative noise SD in either arm (2, n).

    `predicted` holds held-out predictions. Outliers are pulled in only if both arms' tails are
    symmetric, since a skewed outcome's tail is part of its mean.
    """
    residual = sample.y - predicted
    scale = _scale(sample, residual, predicted, work)
    own = scale[0] + sample.w * (scale[1] - scale[0])
    weighted, standard = replace(sample, root_weight=1 / own), residual / own
    spread = 1.4826 * np.median(np.abs(standard - np.median(standard)))
    winsorised, above = np.clip(standard, -2 * spread, 2 * spread), sample.w > sample.w.mean()
    inside = np.mean(winsorised == standard)
    if sample.coarse or winsorised.std() >= 0.88 * inside * standard.std():
        return weighted, scale
    if not all(_balanced(standard[arm], winsorised[arm]) for arm in (above, ~above)):
        return weighted, scale
    # One Newton step of Huber's estimator, as an outcome that least squares can fit.
    return replace(weighted, y=predicted + own * winsorised / inside), scale


def _balanced(standard: Floats, winsorised: Floats) -> bool:
    """Whether what winsorising cuts from the two tails cancels."""
    cut = standard - winsorised
    return bool(
        abs(cut.sum()) <= CLEAR * np.sqrt(cut @ cut) and abs(np.sign(cut).sum()) <= 2.5 * np.sqrt(np.sum(cut != 0))
    )


def _scale(sample: Sample, residual: Floats, predicted: Floats, work: Work) -> Floats:
    # Square roots of absolute residuals are nearly normal, whatever the tails.
    size = np.sqrt(np.abs(residual))
    size = size / (size.mean() + 1e-12)
    x = np.column_stack([sample.x, (predicted - predicted.mean()) / (predicted.std() + 1e-12)])
    _, (at_control, slope) = quick_fit(replace(sample, x=x, y=size), "noise", work)
    found = at_control + slope * sample.w
    gain = (size - 1) ** 2 - (size - found) ** 2
    if gain.mean() <= CLEAR * gain.std() / np.sqrt(len(gain)):
        return np.ones((2, len(size)))
    two_arms = np.isin(sample.w, (0, 1)).all()
    return np.clip(np.stack([at_control, at_control + slope] if two_arms else [found, found]), 0.55, 2.5) ** 2
