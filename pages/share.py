"""Take the analysis away: a brief, tables, charts, the study file and a script."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import streamlit as st

from ice_core.report import exports, folder, saving
from ice_core.report.brief import render
from ice_core.report.charts import charts
from ice_core.report.context import Context, Grouping
from ice_core.report.disclosure import LEAST_UNITS
from ice_core.report.findings import find
from ice_core.report.groupings import Group, all_groups, describe
from ice_core.report.saving.values import is_savable
from ice_core.report.script import script
from ice_core.report.theme import CONFIG
from ice_core.report.workbook import as_excel
from ice_core.work import Work
from pages.common import display
from pages.common.background import worked_out
from pages.common.choices import kept, one, several
from pages.common.downloads import QUICK_ROWS, csv, offer
from pages.common.loading import REQUESTED
from pages.common.results import current
from pages.common.unit_views import Units, units_of
from pages.common.visitors import workspace
from pages.common.workspace import Result

QUICK_WORKBOOK_ROWS = 5000  # The units' draws take about as long.


def chosen_subgroups(result: Result) -> tuple[Grouping, ...]:
    """Among those that came with the study file, and those that the user has looked at since."""
    seen = result.seen_groups
    known = {describe(result.fit.study.table, grouping): grouping for grouping in (*result.subgroups, *seen)}
    usual = [name for name, grouping in known.items() if grouping in (result.subgroups or seen[-1:])]
    hint = "None" if known else "Build some on the Subgroups page first"
    return tuple(
        known[name] for name in several("Your subgroups", "shared subgroups", list(known), usual, placeholder=hint)
    )


def context_form(result: Result) -> Context:
    left, right = st.columns(2)
    with left:
        title = kept(st.text_input, "Title", "brief title", "", placeholder="Optional")
        subgroups = chosen_subgroups(result)
    with right:
        notes = kept(st.text_area, "Notes for the reader", "brief notes", "", height=152, placeholder="Optional")
    choices = {name: value for name, value in workspace().choices.items() if is_savable(value)}
    spoken = Context(result.origin, title, notes, result.higher_is_better, result.id_column, subgroups)
    return replace(spoken, choices=choices | {REQUESTED: result.request.method})


def brief_button(units: Units, context: Context) -> None:
    key = "findings", units.fit.rho, units.voice, context.subgroups
    found = worked_out(
        units.result, key, "Preparing the brief", lambda work: find(units.fit, units.voice, context.subgroups, work)
    )
    if found is not None:
        offer("Download the brief", folder.BRIEF, lambda _: render(found, context.title, context.notes), primary=True)
    display.aside(
        "One HTML file that opens offline and prints on a few pages. It holds no individual's row, point or name, "
        f"and no group of fewer than {LEAST_UNITS} units."
    )


def table_buttons(units: Units, groups: dict[str, Group], id_column: Hashable | None) -> None:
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


def study_buttons(units: Units, context: Context) -> None:
    large = len(units.fit.study.table) > QUICK_ROWS
    st.markdown("**The whole study**")
    with st.container(horizontal=True):
        offer("Study file", folder.STUDY, lambda _: saving.as_bytes(units.fit, context), slow=large)
        offer("Python script", folder.SCRIPT, lambda _: script(units.fit, context))
    st.markdown("The study file **contains all your data**, with the preparation, settings, subgroups and results.")
    st.caption(
        "Upload it on the Data page to go on, or show it read-only with `ice-explorer open study.ice`. "
        "The script repeats the analysis from your data file, with the same numbers."
    )


def chart_view(units: Units, groups: dict[str, Group]) -> None:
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
    st.markdown("**A brief for a policymaker**")
    context = context_form(result)
    brief_button(units, context)
groups = worked_out(
    result, ("shared", context.subgroups), "Averaging", lambda _: all_groups(result.fit, context.subgroups)
)
left, right = st.columns(2, border=True)
with right:
    study_buttons(units, context)
if groups is not None:
    with left:
        table_buttons(units, groups, context.id_column)
    with st.container(border=True):
        chart_view(units, groups)
