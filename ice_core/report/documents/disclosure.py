"""What keeps individuals out of the brief: no figure in it stands for fewer than ten of them."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Floats, Ints
from ice_core.report.figures import effect_figures
from ice_core.report.text.voice import Voice

LEAST_UNITS = 10
MOST_BARS = 20


def large_enough(sizes: Mapping[str, int]) -> list[str]:
    """The groups that may be shown. Those withheld must reach the limit together, or subtraction would give them."""
    shown = sorted((name for name in sizes if sizes[name] >= LEAST_UNITS), key=sizes.__getitem__)
    if 0 < sum(sizes.values()) - sum(sizes[name] for name in shown) < LEAST_UNITS:
        shown = shown[1:]
    return [name for name in sizes if name in shown]


def _round_width(values: Floats) -> float:
    """1, 2 or 5 times a power of ten, so that no bar's edge is anyone's value."""
    low, high = np.quantile(values, [0.05, 0.95])
    wanted = max((high - low) / np.clip(len(values) // 30, 2, MOST_BARS), abs(high) / 50) or 1
    power = 10.0 ** math.floor(math.log10(wanted))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= wanted * (1 - 1e-9))


def safe_bars(values: Floats, who: Ints) -> tuple[Floats, Floats, float]:
    """Middles, shares and the width of bars that each hold enough individuals. The outermost hold all beyond them."""
    width = _round_width(values)
    bars = pd.Series(np.floor(values / width))

    def full(bars: pd.Series) -> pd.Index:
        heads = pd.Series(who).groupby(bars).nunique()
        return heads.index[heads >= LEAST_UNITS]

    shown = full(bars)
    shares = bars.clip(shown.min(), shown.max()).value_counts(normalize=True)[shown]
    return (shown.to_numpy(float) + 0.5) * width, shares.to_numpy(float), width


def effect_distribution(units: pd.DataFrame, who: Ints, voice: Voice) -> go.Figure | None:
    """The Effects page's chart, with bars wide enough to hide in. None if there can be no such bars."""
    chart = effect_figures.effect_distribution(units, voice)
    for trace, kind in zip(chart.data, ("effect", "expected"), strict=True):
        middles, shares, width = safe_bars(voice.factor * units[kind].to_numpy(), who)
        if not len(middles):
            return None
        trace.x, trace.y, trace.width = middles.tolist(), shares.tolist(), 0.95 * width
    return chart.update_xaxes(ticklabelstandoff=6)
