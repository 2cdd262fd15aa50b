"""The lab's comparison charts."""

from itertools import cycle

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Ints
from ice_core.report.figures.effect_figures import MOST_POINTS, evenly
from ice_core.report.figures.theme import ARMS, CONTROL, EXPECTED, INK, MUTED, TREATED, figure, text, zero_line
from ice_core.report.text.voice import Voice
from ice_core.simulation.lab import words
from ice_core.simulation.lab.grid import DEFAULT, LEVELS

_COLOURS = (CONTROL, TREATED, "#E69F00", "#CC79A7", "#56B4E9", MUTED)
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "triangle-down", "x", "cross")
STYLES = dict(zip(LEVELS["method"], zip(cycle(_COLOURS), cycle(_SYMBOLS)), strict=False)) | {
    DEFAULT: (EXPECTED, "star")
}
AIMS = {"bias": 0.0, "calibration": 0.95}


def _marks(method: str) -> dict[str, object]:
    colour, symbol = STYLES[method]
    marker = {"color": colour, "symbol": symbol, "size": 10}
    return {"mode": "markers", "name": words.level("method", method), "marker": marker}


def comparison(table: pd.DataFrame, factor: str, target: str, metric: str) -> go.Figure:
    """One metric: a band for each level of `factor`, and in it a mark for each method."""
    rows = table[table.score == f"{target}_{metric}"]
    levels, methods = (list(dict.fromkeys(rows[name])) for name in (factor, "method"))
    side_by_side, share = factor != "method" and len(methods) > 1, metric in words.SHARES
    band = 12 + 11 * len(methods) if side_by_side else 30
    chart = figure(words.METRICS[metric], "", 80 + band * len(levels))
    for place, method in enumerate(methods):
        own, colour = rows[rows.method == method], STYLES[method][0]
        limits = (0, 1) if share else (0 if metric == "loss" else -np.inf, np.inf)
        low, high = (np.clip(own.value + way * own.margin.fillna(0), *limits) for way in (-1, 1))
        chart.add_scatter(
            x=own.value,
            y=own[factor].map(levels.index) + side_by_side * 0.8 * ((place + 0.5) / len(methods) - 0.5),
            **_marks(method),
            error_x={"array": high - own.value, "arrayminus": own.value - low, "width": 0, "color": colour},
            hovertemplate="%{x:.1%}" if share else "%{x:,.3~r}",
        )
    if metric in AIMS:
        line, ends = {"color": INK, "dash": "dot", "width": 1}, [-0.5, len(levels) - 0.5]
        chart.add_scatter(x=[AIMS[metric]] * 2, y=ends, mode="lines", line=line, showlegend=False, hoverinfo="skip")
    names = [text(words.level(factor, value), 22) for value in levels]
    chart.update_yaxes(
        tickvals=list(range(len(levels))), ticktext=names, range=[len(levels) - 0.5, -0.5], ticklabelstandoff=8
    )
    chart.update_layout(showlegend=False, margin_t=25, yaxis_showgrid=False)
    return chart.update_xaxes(tickformat=".0%" if share else None, rangemode="normal" if share else "tozero")


def legend(table: pd.DataFrame) -> go.Figure:
    """One for all four metrics."""
    chart = figure("", "", 90).update_xaxes(visible=False).update_yaxes(visible=False)
    for method in table.method.unique():
        chart.add_scatter(x=[None], y=[None], **_marks(method))
    return chart.update_layout(showlegend=True, legend={"y": 1, "yanchor": "top", "maxheight": 90}, margin_t=0)


def against_truth(estimated: pd.Series, truth: pd.Series, arm: Ints, voice: Voice) -> go.Figure:
    chart, shown = figure("True effect", "Each unit's own effect, estimated", 420), evenly(len(truth), MOST_POINTS)
    x, y = (voice.factor * values.to_numpy()[shown] for values in (truth, estimated))
    for number, (name, colour) in enumerate(ARMS):
        at, marker = arm[shown] == number, {"color": colour, "size": 5, "opacity": 0.6}
        chart.add_scatter(x=x[at], y=y[at], mode="markers", name=name, marker=marker, hoverinfo="skip")
    ends = [x.min(), x.max()]
    chart.add_scatter(x=ends, y=ends, mode="lines", name="Exactly right", line_color=EXPECTED, hoverinfo="skip")
    return zero_line(chart, "y")
