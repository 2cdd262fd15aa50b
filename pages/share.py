"""Take the analysis away: a brief, tables, charts, the study file and a script."""

from collections.abc import Hashable
from functools import partial

import streamlit as st

from ice_core.base.work import Work
from ice_core.report import folder
from ice_core.report.context import Context
from ice_core.report.documents import exports
from ice_core.report.documents.spreadsheets import as_excel
from ice_core.report.figures.charts import charts
from ice_core.report.figures.theme import CONFIG
from ice_core.report.script import script
from ice_core.report.text import methods
from ice_core.report.text.groups import GroupAverage, all_groups
from ice_core.server.hosting import HOSTING
from ice_core.storage.recipe import as_recipe
from pages.state.values import KeptResult
from pages.views.share import brief_view
from pages.widgets import display
from pages.widgets.controls import one
from pages.widgets.downloads import csv, offer
from pages.widgets.results import current
from pages.widgets.units import Units, units_of
from pages.widgets.waiting import worked_out

QUICK_WORKBOOK_ROWS = 5000  # The units' draws take about as long.


def table_buttons(units: Units, groups: dict[str, GroupAverage], id_column: Hashable | None) -> None:
    fit, voice, count = units.fit, units.voice, len(units.answers)
    slow = count > QUICK_WORKBOOK_ROWS

    def workbook(work: Work) -> bytes:
        return as_excel(exports.sheets(fit, groups, voice, id_column), work)

    st.markdown("**Tables and draws**")
    with st.container(horizontal=True):
        offer("Excel workbook", folder.WORKBOOK, workbook, slow=slow)
        csv("Individual effects (CSV)", folder.UNITS, lambda: exports.individual_effects(fit, voice, id_column), count)
        csv("Averages (CSV)", folder.AVERAGES, lambda: exports.average_effects(fit, groups, voice))
        offer("Units' draws (Parquet)", folder.UNIT_DRAWS, partial(exports.unit_draws, fit, id_column), slow=slow)
        offer("Averages' draws (Parquet)", folder.AVERAGE_DRAWS, lambda _: exports.average_draws(fit, groups))
    display.aside("All but the averages have a row for each individual: keep them as safe as the data.")


def study_buttons(result: KeptResult) -> None:
    large = len(result.fit.study.table) > QUICK_WORKBOOK_ROWS
    st.markdown("**The whole study**")
    with st.container(horizontal=True):
        offer("Study file", folder.STUDY, partial(result.study_file, HOSTING.visitor_bytes), slow=large)
        offer("Recipe", folder.RECIPE, lambda _: as_recipe(result.analysis))
        offer("Python script", folder.SCRIPT, lambda _: script(result.fit, Context.of(result.analysis)))
    st.markdown("The study file **contains all your data**, with the preparation, settings, subgroups and results.")
    st.caption(
        "Upload it on the Data page to go on, or show it read-only with `ice-explorer open study.ice`. The recipe "
        "holds your choices and no rows: upload it with next month's data, or give it to `ice-explorer run --recipe`. "
        "The script repeats the analysis from your data file, with the same numbers."
    )


def chart_view(units: Units, groups: dict[str, GroupAverage]) -> None:
    offered = charts(units.fit, units.answers, groups, units.voice)
    st.markdown("**Charts**")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = one("Chart", "shared chart", list(offered), next(iter(offered)), width=360)
        kind = one("Format", "chart format", ["PNG", "SVG"], "PNG", st.radio, horizontal=True)
    picture = {"format": kind.lower(), "filename": title, "scale": 3 if kind == "PNG" else 1}
    # The app hides the default download button, but not one that is asked for by name.
    config = CONFIG | {"displayModeBar": True, "modeBarButtons": [["toImage"]], "toImageButtonOptions": picture}
    st.plotly_chart(offered[title](), theme=None, config=config, key=f"shared {kind}")
    display.aside(
        f"The camera at the top right saves it as {kind}. Unlike the brief's, these charts can show single units."
    )


result, voice = current("Share")
units = units_of(result, voice)
with st.container(border=True):
    brief_view(result)
with st.expander("A paragraph for your methods section"):
    st.code(methods.paragraph(units.fit, voice), language=None, wrap_lines=True)
groups = worked_out(
    result,
    ("shared", result.question.subgroups),
    "Averaging",
    lambda _: all_groups(result.fit, result.question.subgroups),
)
left, right = st.columns(2, border=True)
with right:
    study_buttons(result)
if groups is not None:
    with left:
        table_buttons(units, groups, result.id_column)
    with st.container(border=True):
        chart_view(units, groups)
