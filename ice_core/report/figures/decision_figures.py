"""The charts of who benefits and whom to treat. None grows with the table."""

from collections.abc import Mapping
from itertools import islice

import plotly.graph_objects as go

from ice_core.decisions.targeting import Targeting
from ice_core.effects.estimates import Estimate
from ice_core.effects.trends import table_of
from ice_core.report.figures.effect_figures import forest
from ice_core.report.figures.theme import EXPECTED, EXPECTED_BAND, INK, MUTED, figure, text, zero_line
from ice_core.report.text.targeting_text import gain_axis, gain_voice, spent_axis
from ice_core.report.text.voice import Voice

MOST_SLOPES = 15
HOVER = "%{y:,.3~r} at %{x:.0%}<extra></extra>"


def slopes(named: Mapping[str, Estimate], voice: Voice) -> go.Figure:
    """The first of them, which belong to the covariates ranked highest."""
    title = f"Change in the effect on {voice.outcome}{voice.suffix and ' (points)'}"
    return forest(dict(islice(named.items(), MOST_SLOPES)), voice).update_xaxes(title_text=text(title))


def gain_curve(found: Targeting, voice: Voice) -> go.Figure:
    factor, everyone = gain_voice(found, voice).factor, found.everyone.mean
    chart = _curve(found, [gain.targeted for gain in found.curve], factor, gain_axis(found, voice), "By expected gain")
    for name, start, line in (
        ("At random", 0, {"color": INK, "dash": "dash"}),
        ("Everyone", everyone, {"color": MUTED, "dash": "dot"}),
    ):
        chart.add_scatter(
            x=[0, 1], y=[factor * start, factor * everyone], mode="lines", line=line, name=name, hoverinfo="skip"
        )
    return chart


def advantage_curve(found: Targeting, voice: Voice) -> go.Figure:
    advantages = [gain.advantage for gain in found.curve]
    return _curve(found, advantages, gain_voice(found, voice).factor, "Gain beyond picking at random", "Difference")


def _curve(found: Targeting, estimates: list[Estimate], factor: float, title: str, name: str) -> go.Figure:
    chart, rows = figure(spent_axis(found), title, 420), factor * table_of(estimates)[["mean", "low", "high"]]
    at = [gain.spent for gain in found.curve]
    chart.add_scatter(
        x=at + at[::-1],
        y=[*rows.low, *rows.high[::-1]],
        mode="none",
        fill="toself",
        fillcolor=EXPECTED_BAND,
        name="95% interval",
        hoverinfo="skip",
        legendrank=2000,
    )
    chart.add_scatter(
        x=at, y=rows["mean"], mode="lines", line={"color": EXPECTED, "width": 3}, name=name, hovertemplate=HOVER
    )
    chart.add_vline(found.gain.spent, line={"color": MUTED, "width": 1}, annotation_text="Your limit")
    return zero_line(chart, "y").update_xaxes(tickformat=".0%", range=[0, 1])
