"""The brief: one HTML page that needs nothing else, and holds no individual's row, point or name."""

import json
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ice_core.base.errors import InputError
from ice_core.base.release import release
from ice_core.decisions.targeting import Targeting
from ice_core.effects.splits import Split
from ice_core.fit import Fit
from ice_core.report.context import Context
from ice_core.report.documents.disclosure import LEAST_UNITS
from ice_core.report.documents.findings import Findings, find
from ice_core.report.text import methods
from ice_core.report.text.assessments import summary
from ice_core.report.text.voice import Names
from ice_core.settings import several

CHART_WIDTH, CHART_SHRINK = 670, 0.8  # The width of the text on an A4 or Letter page.


def brief(
    fit: Fit,
    title: str = "",
    notes: str = "",
    *,
    higher_is_better: bool | None = None,
    subgroups: Sequence[Split | Sequence[Split]] = (),
    names: Names | None = None,
    outcomes: Sequence[Hashable] | None = None,
    targeting: Targeting | None = None,
) -> str:
    """The page, as text. Each of `subgroups` is a split, or several to be crossed."""
    if not isinstance(fit, Fit):
        raise InputError(f"brief() takes the result of estimate() or load(), not {type(fit).__name__}.")
    groupings = [several(one) for one in several(subgroups)]
    if not all(groupings) or not all(isinstance(split, Split) for grouping in groupings for split in grouping):
        raise InputError("subgroups takes a list of Split, such as [Split('age', cuts=(40,))].")
    if not isinstance(targeting, Targeting | None) or not isinstance(names, Mapping | None):
        raise InputError("targeting takes the result of fit.target(), and names a dict from columns to words.")
    if targeting and higher_is_better not in (None, targeting.stakes.higher_is_better):
        raise InputError("The brief and its targeting disagree on higher_is_better. Give both the same.")
    context = Context(
        higher_is_better=higher_is_better,
        subgroups=tuple(groupings),
        names=names or {},
        outcomes=None if outcomes is None else several(outcomes),
        stakes=targeting.stakes if targeting else None,
    )
    return render(find(context.result(fit)), title, notes)


def render(findings: Findings, title: str = "", notes: str = "") -> str:
    return _template().render(
        found=findings,
        title=(title or "").strip() or findings.question,
        notes=(notes or "").strip(),
        checks_summary=summary(findings.checks),
        printable=_printable,
        plotly=get_plotlyjs(),
        least=LEAST_UNITS,
        source=methods.SOURCE,
        release=release(),
    )


def _printable(chart: go.Figure) -> Any:
    """At a fixed width, since a printer does not wait for a chart to lay itself out again."""
    drawn = json.loads(chart.to_json())
    drawn["layout"] |= {"width": CHART_WIDTH, "height": round(CHART_SHRINK * drawn["layout"]["height"])}
    drawn["layout"]["font"]["size"] = 11
    return drawn


@cache
def _template() -> jinja2.Template:
    text = Path(__file__).with_name("brief.html.jinja").read_text("utf-8")
    return jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).from_string(text)
