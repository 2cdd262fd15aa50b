"""Every chart. Large studies are binned or thinned first, so that a chart's size does not grow with the table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Floats, Ints
from ice_core.effects.dose_response import table_of
from ice_core.effects.estimates import Estimate
from ice_core.report.figures.theme import ARMS, EXPECTED, EXPECTED_BAND, INK, MUTED, figure, text, zero_line
from ice_core.report.text.voice import Voice

MOST_INTERVALS = 600
MOST_POINTS = 1500


def evenly(count: int, most: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def edges_for(values: Floats) -> Floats:
    low, high = np.quantile(values, [0.002, 0.998])
    pad = (high - low) * 0.01 or abs(high) * 0.1 or 1
    return np.linspace(low - pad, high + pad, 51)


def bars_of(values: Floats, edges: Floats, name: str, colour: str) -> go.Bar:
    """The outermost bars hold everything beyond them."""
    share = np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / len(values)
    middles, hover = (edges[1:] + edges[:-1]) / 2, "%{y:.1%} near %{x:,.3~r}<extra></extra>"
    return go.Bar(x=middles, y=share, name=name, marker_color=colour, opacity=0.75, hovertemplate=hover)


def histogram(x_title: str, y_title: str, *bars: go.Bar, height: int = 340) -> go.Figure:
    chart = figure(x_title, y_title, height).add_traces(bars)
    return chart.update_layout(barmode="overlay", bargap=0.05, yaxis_tickformat=".0%")


def with_intervals(rows: pd.DataFrame, at: object, factor: float, along: str, **style: object) -> go.Scatter:
    """Points at `at`, with the rows' mean, low and high on the axis `along`."""
    mean, low, high = (factor * rows[name].to_numpy() for name in ("mean", "low", "high"))
    error = {"array": high - mean, "arrayminus": mean - low, "width": 0, "thickness": 2.5}
    hover = f"%{{{along}:,.3~r}} (%{{customdata[0]:,.3~r}} to %{{customdata[1]:,.3~r}})<extra></extra>"
    place = {along: mean, "y" if along == "x" else "x": at, f"error_{along}": error}
    return go.Scatter(
        mode="markers", marker_size=10, customdata=np.column_stack([low, high]), hovertemplate=hover, **place, **style
    )


def band(rows: pd.DataFrame, at: object, factor: float, name: str) -> list[go.Scatter]:
    edge = {"x": at, "mode": "lines", "line_width": 0, "hoverinfo": "skip"}
    return [
        go.Scatter(y=factor * rows.low, showlegend=False, **edge),
        go.Scatter(y=factor * rows.high, fill="tonexty", fillcolor=EXPECTED_BAND, name=name, **edge),
    ]


def effect_distribution(units: pd.DataFrame, voice: Voice) -> go.Figure:
    own, expected = (voice.factor * units[name].to_numpy() for name in ("effect", "expected"))
    edges = edges_for(np.concatenate([own, expected]))
    upper, lower = (
        bars_of(own, edges, "Each unit's own effect", MUTED),
        bars_of(expected, edges, "Expected for units like it", EXPECTED),
    )
    chart = histogram(voice.axis, "Share of units", upper.update(yaxis="y2"), lower, height=400)
    chart.update_layout(yaxis2=chart.layout.yaxis, yaxis_domain=[0, 0.46]).update_layout(yaxis2_domain=[0.54, 1])
    return zero_line(chart, "x")


def sorted_intervals(units: pd.DataFrame, arm: Ints, kind: str, voice: Voice) -> go.Figure:
    """`kind` is "effect" or "expected". Each point's custom data is its unit's position in `units`."""
    rank = evenly(len(units), MOST_INTERVALS)
    shown = np.argsort(units[kind].to_numpy(), kind="stable")[rank]
    mean, low, high = (voice.factor * units[kind + end].to_numpy()[shown] for end in ("", "_low", "_high"))
    thinned = f" ({len(shown)} evenly spaced of {len(units):,})" if len(shown) < len(units) else ""
    chart = figure(f"Units, from lowest effect to highest{thinned}", voice.axis, 420)
    for number, (name, colour) in enumerate(ARMS):
        if (at := arm[shown] == number).any():
            ends = np.column_stack([low[at], high[at], np.full(at.sum(), np.nan)]).ravel()
            line = {"color": colour, "width": 1}
            chart.add_scatter(
                x=np.repeat(rank[at] + 1, 3),
                y=ends,
                mode="lines",
                line=line,
                opacity=0.3,
                hoverinfo="skip",
                showlegend=False,
            )
            chart.add_scatter(
                x=rank[at] + 1,
                y=mean[at],
                mode="markers",
                name=name,
                marker={"color": colour, "size": 6, "symbol": ("circle", "diamond")[number]},
                unselected={"marker": {"opacity": 1}},
                selected={"marker": {"size": 14, "color": INK}},
                customdata=shown[at, None].tolist(),
                hovertemplate="%{y:,.3~r}. Click for details.<extra></extra>",
            )
    return zero_line(chart, "y").update_layout(clickmode="event+select", xaxis_showgrid=False)


def along_covariate(
    values: pd.Series, effects: Floats, smooth: pd.DataFrame, name: str, kind: str, voice: Voice
) -> go.Figure:
    shown, at = evenly(len(values), MOST_POINTS), smooth.value
    if values.dtype.kind == "M":
        at = pd.to_datetime(at, unit="D")
    chart, marker = figure(name, voice.axis, 420), {"color": MUTED, "size": 5, "opacity": 0.55}
    chart.add_scatter(
        x=values.iloc[shown],
        y=voice.factor * effects[shown],
        mode="markers",
        name=kind,
        marker=marker,
        hoverinfo="skip",
    )
    chart.add_traces(band(smooth, at, voice.factor, "95% band for that average"))
    line, hover = {"color": EXPECTED, "width": 3}, "%{y:,.3~r}<extra></extra>"
    chart.add_scatter(
        x=at,
        y=voice.factor * smooth["mean"],
        mode="lines+markers",
        line=line,
        name="Smoothed average effect",
        hovertemplate=hover,
    )
    return zero_line(chart, "y").update_layout(legend_traceorder="normal")


def forest(
    estimates: Mapping[str, Estimate],
    voice: Voice,
    overall: Estimate | None = None,
    what: str = "each group's average",
) -> go.Figure:
    names = [text(name, 56) for name in estimates]
    chart = figure(
        f"{voice.axis}: {what}, with its 95% interval",
        "",
        130 + sum(34 + 14 * name.count("<br>") for name in names),
    )
    rows = list(range(len(names)))
    chart.add_trace(
        with_intervals(table_of(list(estimates.values())), rows, voice.factor, "x", marker_color=INK, showlegend=False)
    )
    if overall is not None:
        line = {"color": EXPECTED, "dash": "dash"}
        chart.add_scatter(
            x=[voice.factor * overall.mean] * 2,
            y=[-0.5, len(rows) - 0.5],
            mode="lines",
            line=line,
            name="Overall",
            showlegend=True,
            hoverinfo="skip",
        )
    return zero_line(chart, "x").update_yaxes(
        tickvals=rows, ticktext=names, range=[len(rows) - 0.5, -0.5], showgrid=False, ticklabelstandoff=8
    )


def posterior(draws: Floats, voice: Voice, what: str) -> go.Figure:
    values = voice.factor * draws
    bars = bars_of(values, edges_for(values), what, MUTED)
    return zero_line(histogram(f"{voice.axis}: {what}", "Probability", bars, height=300), "x")


def own_posterior(draws: Mapping[float, Floats], voice: Voice) -> go.Figure:
    """One unit's own effect at each of these values of rho."""
    edges = edges_for(voice.factor * np.concatenate(list(draws.values())))
    bars = [
        bars_of(voice.factor * values, edges, f"If rho is {rho:g}", colour)
        for (rho, values), colour in zip(draws.items(), (MUTED, EXPECTED), strict=False)
    ]
    return zero_line(histogram(f"{voice.axis}: this unit", "Probability", *bars, height=300), "x")


def donors(found: pd.DataFrame, own_outcome: float, donor_arm: int, outcome: str) -> go.Figure:
    shown = found.head(MOST_POINTS // 5)
    chart, size = (
        figure("Distance from this unit (covariate SDs)", outcome, 300),
        4 + 10 * np.sqrt(shown.share / shown.share.max()),
    )
    marker, hover = (
        {"color": ARMS[donor_arm][1], "size": size, "opacity": 0.6},
        "Supplies %{customdata:.1%}<extra></extra>",
    )
    chart.add_scatter(
        x=shown.distance,
        y=shown.outcome,
        mode="markers",
        name="Donors, sized by use",
        marker=marker,
        customdata=shown.share,
        hovertemplate=hover,
    )
    return chart.add_scatter(
        x=[0], y=[own_outcome], mode="markers", name="This unit", marker={"color": INK, "size": 14, "symbol": "star"}
    )


def unit_probabilities(actual: Floats, if_alike: Floats, title: str) -> go.Figure:
    edges = np.linspace(0, 1, 26)
    alike = bars_of(if_alike, edges, "If the versions were alike", INK)
    outline = go.Scatter(
        x=alike.x, y=alike.y, name=alike.name, mode="lines", line={"shape": "hvh", "color": INK}, hoverinfo="skip"
    )
    return (
        histogram(title, "Share of units", bars_of(actual, edges, "In these data", EXPECTED))
        .add_trace(outline)
        .update_xaxes(tickformat=".0%")
    )
