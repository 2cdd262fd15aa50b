"""The Share page's form for the brief."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import TypeVar

import streamlit as st

from ice_core.report import folder
from ice_core.report.context import Context, Grouping
from ice_core.report.documents.brief import render
from ice_core.report.documents.disclosure import LEAST_UNITS
from ice_core.report.documents.findings import find
from ice_core.report.saving.values import is_savable
from ice_core.report.text.groups import describe
from pages.state.visitors import workspace
from pages.state.workspace import Result
from pages.views.data.loading import REQUESTED
from pages.views.effects.unit_views import Units
from pages.widgets import display
from pages.widgets.controls import kept, several
from pages.widgets.downloads import offer
from pages.widgets.results import own_names
from pages.widgets.waiting import worked_out

Value = TypeVar("Value")


def _chosen_subgroups(result: Result) -> tuple[Grouping, ...]:
    """Among those that came with the study file, and those that the user has looked at since."""
    seen = result.seen_groups
    known = {describe(result.fit.study.table, grouping): grouping for grouping in (*result.subgroups, *seen)}
    usual = [name for name, grouping in known.items() if grouping in (result.subgroups or seen[-1:])]
    hint = "None" if known else "Build some on the Subgroups page first"
    return tuple(
        known[name] for name in several("Your subgroups", "shared subgroups", list(known), usual, placeholder=hint)
    )


def _included(label: str, page: str, seen: Value | None) -> Value | None:
    if seen is None:
        st.checkbox(label, disabled=True, help=f"Look at this on the {page} page first.")
    return seen if seen is not None and kept(st.checkbox, label, f"brief {page}", True) else None


def _names_form(result: Result) -> dict[Hashable, str]:
    roles, names = result.fit.study.roles, own_names()
    columns = [one for one in (roles.treatment, roles.instrument, roles.outcome) if one is not None]

    def typed(column: Hashable) -> None:
        names[column] = st.session_state[f"words for {column}"].strip()

    with st.expander("Plain words for the columns, such as “an audit” or “missing road funds”"):
        cells = (cell for _ in count() for cell in st.columns(2))
        for column, cell in zip(dict.fromkeys([*columns, *(result.outcomes or ())]), cells, strict=False):
            key = f"words for {column}"
            if st.session_state.get(key) != names.get(column, ""):  # Setting it needlessly would undo typing.
                st.session_state[key] = names.get(column, "")
            cell.text_input(display.literal(column), key=key, max_chars=100, on_change=typed, args=(column,))
    return {column: words for column, words in names.items() if words}


def _context_form(result: Result) -> Context:
    left, right = st.columns(2)
    with left:
        title = kept(st.text_input, "Title", "brief title", "", placeholder="Optional")
        subgroups = _chosen_subgroups(result)
    with right:
        notes = kept(st.text_area, "Notes for the reader", "brief notes", "", height=152, placeholder="Optional")
    with st.container(horizontal=True, gap="medium"):
        outcomes = _included("Other arms and outcomes", "Effects", result.outcomes)
        stakes = _included("Whom to treat", "Targeting", result.stakes)
    names = _names_form(result)
    choices = {name: value for name, value in workspace().choices.items() if is_savable(value)}
    spoken = Context(result.origin, title, notes, result.higher_is_better, result.id_column, subgroups)
    choices |= {REQUESTED: result.request.method}
    return replace(spoken, choices=choices, names=names, outcomes=outcomes, stakes=stakes)


def brief_view(units: Units) -> Context:
    """Shows the form and the download, and returns what goes with everything else that is shared."""
    st.markdown("**A brief for a policymaker**")
    result, context = units.result, _context_form(units.result)
    key = "findings", units.fit.rho, units.voice, context.subgroups, context.outcomes, context.stakes
    task = partial(find, units.fit, context, known=result.memo.get_or("comparisons", dict))
    found = worked_out(result, (*key, *context.names.items()), "Preparing the brief", task)
    if found is not None:
        offer("Download the brief", folder.BRIEF, lambda _: render(found, context.title, context.notes), primary=True)
    display.aside(
        "One HTML file that opens offline and prints on a few pages. It holds no individual's row, point or name, "
        f"and no group of fewer than {LEAST_UNITS} units."
    )
    return context
