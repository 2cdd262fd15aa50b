"""What the lessons' pictures share. They use the dashboard's theme, sized for a projector."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from ice_core.effects.estimates import Estimate
from ice_core.report.figures.effect_figures import forest
from ice_core.report.figures.theme import EXPECTED, INK, text
from ice_core.teaching.course import VOICE

HEIGHT = 330
TRUTH = {"color": EXPECTED, "size": 17, "symbol": "star", "line": {"color": "white", "width": 1}}


def projected(chart: go.Figure) -> go.Figure:
    return chart.update_layout(height=HEIGHT, font_size=16, showlegend=True, dragmode=False)


def intervals(estimates: Mapping[str, Estimate], span: tuple[float, float]) -> go.Figure:
    """The axis is fixed, so that moving a control moves the intervals and not the scale."""
    chart = forest(estimates, VOICE).update_traces(
        name="Estimate, with its 95% interval", showlegend=True, marker_size=12, error_x_thickness=4
    )
    chart.update_xaxes(title_text=VOICE.axis, range=span)
    return projected(chart.update_yaxes(ticktext=[text(name, 24) for name in estimates]))


def with_truths(chart: go.Figure, truths: Sequence[float]) -> go.Figure:
    """A copy of `intervals`, with a star above each row."""
    rows, hover = [row - 0.2 for row in range(len(truths))], "%{x:.1f}<extra></extra>"
    return go.Figure(chart).add_scatter(
        x=truths, y=rows, mode="markers", name="Truth", marker=TRUTH, hovertemplate=hover
    )


def upright(at: float, top: float, name: str, colour: str = INK, dash: str = "solid") -> go.Scatter:
    """A line that marks one value on a histogram."""
    line = {"color": colour, "width": 3, "dash": dash}
    return go.Scatter(x=[at, at], y=[0, top], mode="lines", name=name, line=line, hoverinfo="skip")
