"""The charts that belong to one kind of study: a dose, a panel or an instrument."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Floats
from ice_core.data.columns import column_name
from ice_core.designs.panel_time import clock
from ice_core.effects.dose_response import DoseResponse
from ice_core.fit import Fit
from ice_core.report.figures.effect_figures import band, bars_of, histogram, with_intervals
from ice_core.report.figures.theme import EXPECTED, INK, MUTED, TREATED, figure, zero_line
from ice_core.report.text.voice import Voice


def _along_dose(fit: Fit, rows: pd.DataFrame, factor: float, axis: str, name: str) -> go.Figure:
    chart = figure(column_name(fit.study.table, fit.study.arms.column), axis).add_traces(
        band(rows, rows.dose, factor, "95% band")
    )
    line, hover = {"color": EXPECTED, "width": 3}, "%{y:,.3~r} at %{x:,.3~r}<extra></extra>"
    chart.add_scatter(x=rows.dose, y=factor * rows["mean"], mode="lines", line=line, name=name, hovertemplate=hover)
    return chart.update_layout(legend_traceorder="normal")


def dose_response(found: DoseResponse, fit: Fit) -> go.Figure:
    axis = f"{column_name(fit.study.table, fit.study.roles.outcome)}, adjusted"
    points = with_intervals(found.bands, found.bands.dose, 1, "y", marker_color=INK, name="Average near this dose")
    return _along_dose(fit, found.curve, 1, axis, "Learned curve").add_trace(points)


def dose_effects(found: DoseResponse, fit: Fit, voice: Voice) -> go.Figure:
    return zero_line(_along_dose(fit, found.effects, voice.factor, voice.axis, "Effect of the last step"), "y")


def since_treatment(fit: Fit) -> str:
    unit = clock(fit.study).unit
    named = f" (in “{column_name(fit.study.table, fit.study.roles.time)}”)" * (unit == "Time")
    return f"{unit} since treatment began{named}"


def event_study(rows: pd.DataFrame, fit: Fit, voice: Voice) -> go.Figure:
    chart = figure(since_treatment(fit), voice.axis)
    for part, name, colour in (
        (rows[rows.period < 0], "Before: should be near zero", MUTED),
        (rows[rows.period >= 0], "After, with 95% intervals", TREATED),
    ):
        chart.add_trace(with_intervals(part, part.period, voice.factor, "y", marker_color=colour, name=name))
    return zero_line(chart, "y").update_xaxes(tickvals=rows.period)


def complier_chances(chance: Floats) -> go.Figure:
    bars = bars_of(chance, np.linspace(0, 1, 26), "Units", EXPECTED)
    return histogram("Probability of being a complier", "Share of units", bars, height=300).update_xaxes(
        tickformat=".0%"
    )
