"""The SUTVA page's check that one unit's treatment does not reach another."""

from typing import Any

import streamlit as st

from ice_core.checks.spillover import Spillover
from ice_core.data.columns import is_number
from ice_core.report.figures import check_figures
from ice_core.report.text import sutva, tables
from ice_core.report.text.voice import Voice
from pages.state.values import KeptResult
from pages.widgets import display
from pages.widgets.controls import kept, kept_upload, labelled, one
from pages.widgets.waiting import worked_out

WAYS = ["Those in the same group", "Those within a distance", "Those in a table of links"]


def spillovers(result: KeptResult, voice: Voice) -> str | None:
    """Shows the check, and returns the sentence that opens the page."""
    fit, way = result.fit, one("Who are a unit's neighbours?", "neighbours", WAYS, WAYS[0], st.radio, horizontal=True)
    asked = dict(zip(WAYS, (_by_group, _by_distance, _by_links), strict=True))[way](result)
    if None in asked.values():
        return (
            "The analysis assumes that one unit's treatment does not affect another. "
            "To test that, say who is near whom."
        )

    def task(_: object) -> Spillover:
        links = {"links": upload.table()} if (upload := asked.get("links")) else {}
        return fit.spillover(**asked | links)

    key = tuple(value.digest if name == "links" else value for name, value in asked.items())
    if (
        found := worked_out(result, ("spillover", way, key), "Looking for spillovers", task, own="links" in asked)
    ) is None:
        return None
    slopes = {name: slope for name, slope in (("Controls", found.control), ("Treated", found.treated)) if slope}
    if slopes:
        display.chart(check_figures.spillover(found, voice))
        st.markdown("**The change in the outcome as neighbours go from none treated to all treated**")
        display.table(
            tables.group_table(
                slopes,
                found.bands.groupby("arm").units.sum().rename({"control": "Controls", "treated": "Treated"}),
                voice,
            )
        )
        display.aside(
            "This is a spillover only if the treated share among neighbours was as good as random, given the "
            "covariates."
        )
    if found.alone:
        display.aside(f"Units with no neighbour, left out of this check: {found.alone:,}.")
    return sutva.spillover_verdict(found, voice)


def _by_group(result: KeptResult) -> dict[str, Any]:
    table, roles = result.fit.study.table, result.fit.study.roles
    offered = [name for name in table if name not in (roles.treatment, roles.outcome, result.id_column)]
    return {
        "group": one(
            "Column that names the groups",
            "neighbour group",
            offered,
            roles.cluster,
            format_func=labelled(table),
            width=420,
        )
    }


def _by_distance(result: KeptResult) -> dict[str, Any]:
    table = result.fit.study.table
    offered = [name for name in table if is_number(table[name])]
    degrees = kept(st.checkbox, "They are latitude and longitude", "degrees", False)
    with st.container(horizontal=True):
        labels = ("Latitude", "Longitude") if degrees else ("First coordinate", "Second coordinate")
        first, second = (
            one(label, f"coordinate {place}", offered, format_func=labelled(table))
            for place, label in enumerate(labels)
        )
        label = "Radius (km)" if degrees else "Radius, in the coordinates' units"
        radius = kept(st.number_input, label, "radius", None, value=None, min_value=0.0, format="%g")
    return {"coordinates": None if None in (first, second) else (first, second), "radius": radius, "degrees": degrees}


def _by_links(result: KeptResult) -> dict[str, Any]:
    table = result.fit.study.table
    upload = kept_upload("A table whose first two columns name two linked units", "links", result.data)
    id_column = one(
        "The study's column with those IDs",
        "link ids",
        list(table.columns),
        result.id_column,
        format_func=labelled(table),
        width=420,
    )
    return {"links": upload, "id_column": id_column}
