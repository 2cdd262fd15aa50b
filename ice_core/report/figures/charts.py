"""The charts of a result that can be taken away as pictures."""

from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
import plotly.graph_objects as go

from ice_core.fit import Fit
from ice_core.report.figures import design_figures, effect_figures
from ice_core.report.text.groups import GroupAverage, headline_rows
from ice_core.report.text.voice import Voice


def charts(
    fit: Fit, units: pd.DataFrame, groups: Mapping[str, GroupAverage], voice: Voice
) -> dict[str, Callable[[], go.Figure]]:
    """Each by its title, drawn only when called."""
    study = fit.study
    one_by_one = partial(effect_figures.sorted_intervals, units, study.arm[study.table_order], voice=voice)
    offered: dict[str, Callable[[], go.Figure]] = {
        "Average effects": lambda: effect_figures.forest(
            {name: group.estimate for name, group in groups.items()}, voice
        ),
        "Distribution of effects": lambda: effect_figures.effect_distribution(units[headline_rows(fit)], voice),
        "Own effects, unit by unit": partial(one_by_one, "effect"),
        "Expected effects, unit by unit": partial(one_by_one, "expected"),
    }
    if fit.design.offers("event study"):
        offered["Over time"] = lambda: design_figures.event_study(fit.by_event_time(), fit, voice)
    if fit.design.offers("dose response"):
        offered["Dose and response"] = lambda: design_figures.dose_response(fit.dose_response(), fit)
        offered["Effect at each dose"] = lambda: design_figures.dose_effects(fit.dose_response(), fit, voice)
    return {title: partial(_labelled, draw) if fit.method.as_published else draw for title, draw in offered.items()}


def _labelled(draw: Callable[[], go.Figure]) -> go.Figure:
    title = {"text": "As published: not for decisions", "x": 0.99, "xanchor": "right", "font": {"size": 14}}
    return draw().update_layout(title=title)
