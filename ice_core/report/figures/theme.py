"""One look for every figure. The colours are Okabe and Ito's, which hold under colour blindness."""

import html
import textwrap

import plotly.graph_objects as go

TREATED, CONTROL, EXPECTED, INK, MUTED, GRID = "#D55E00", "#0072B2", "#009E73", "#22303C", "#8A96A3", "#E8ECF0"
EXPECTED_BAND = "rgba(0, 158, 115, 0.18)"
ARMS = (("Control", CONTROL), ("Treated", TREATED))
CONFIG = {"displaylogo": False, "showSendToCloud": False, "modeBarButtonsToRemove": ["lasso2d", "select2d"]}


def text(value: object, width: int = 90) -> str:
    """Users' text for Plotly, which would otherwise read it as HTML."""
    lines = textwrap.wrap(str(value), width, max_lines=3, placeholder="…")
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def figure(x_title: str, y_title: str, height: int = 380) -> go.Figure:
    axis = {
        "gridcolor": GRID,
        "zeroline": False,
        "automargin": True,
        "separatethousands": True,
        "exponentformat": "none",
    }
    return go.Figure(
        layout={
            "template": "none",
            "height": height,
            "font": {"size": 14, "color": INK, "family": "Source Sans, Source Sans Pro, Arial, sans-serif"},
            "margin": {"l": 10, "r": 10, "t": 40, "b": 10},
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
            "xaxis": axis | {"title": {"text": text(x_title), "standoff": 10}},
            "yaxis": axis | {"title": {"text": text(y_title, height // 9), "standoff": 10}},
            "plot_bgcolor": "white",
            "paper_bgcolor": "white",
        }
    )


def zero_line(chart: go.Figure, axis: str) -> go.Figure:
    """Mark no effect, and keep it in view."""
    return chart.update_layout({f"{axis}axis": {"zeroline": True, "zerolinecolor": INK, "rangemode": "tozero"}})
