"""How every result page begins, and how it changes the result's question."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.analysis import Analysis
from ice_core.base.errors import InputError
from ice_core.decisions.held_out import held_out
from ice_core.report.text import sentences, tables
from ice_core.report.text.headline import caution
from ice_core.report.text.voice import PUBLISHED, Voice
from pages.state.values import KeptResult
from pages.state.visitors import workspace
from pages.widgets.controls import OnEdit, bound
from pages.widgets.display import literal
from pages.widgets.waiting import worked_out

MOST_ROWS_SHOWN = 1000
DIRECTIONS = {"Higher": True, "Lower": False, "Neither": None}
KINDS = {"effect": "Each unit's own effect", "expected": "Expected for units like it"}


def current(title: str) -> tuple[KeptResult, Voice]:
    """The result to show. Without one, the page says what to do and ends."""
    st.title(title, anchor=False)
    result, draft = workspace().result, workspace().draft
    if result is None:
        st.info(
            "No results yet. " + ("Choose the columns and press Run." if draft else "Load a study or try an example.")
        )
        st.page_link(f"pages/{'design' if draft else 'data'}.py", label=f"Go to {'Design' if draft else 'Data'} →")
        st.stop()
    with st.container():  # Always there, so that what follows keeps its place in Streamlit's tree.
        if draft is None or (result.data, result.analysis.steps) != draft.table_key:
            name = result.analysis.source.name
            st.warning(literal(f"These results are from other data than those now loaded: {name}, as it was when run."))
            st.page_link("pages/design.py", label="Run on the current data →")
        elif not result.is_fit_of(draft):
            st.warning("These results are from other settings than the Design page now shows.")
            st.page_link("pages/design.py", label="Run with the current settings →")
        if result.fit.method.as_published:
            st.warning(literal(PUBLISHED))
        if note := sentences.other_release(result.fit):
            st.info(literal(note))
    words = "voice", result.question.higher_is_better, result.question.names
    return result, result.own.get_or(words, lambda: Voice.of_result(result))


def asking(result: KeptResult, change: Callable[[Analysis, Any], Analysis], *, about_outcome: bool = False) -> OnEdit:
    """What a control does that changes this result's question."""
    fitted = id(result.fit.averages)  # Not the fit itself, which an idle page would then keep in memory.

    def on_edit(value: Any) -> None:
        space = workspace()
        if space.result is None or id(space.result.fit.averages) != fitted:
            raise InputError("Another tab has replaced the result that this one showed. Here is the new one.")
        space.ask(lambda analysis: change(analysis, value), of_result=True, about_outcome=about_outcome)

    return on_edit


def answering(result: KeptResult, field: str, *, about_outcome: bool = False) -> OnEdit:
    """The same, for a control that sets one field of the question."""
    return asking(result, lambda analysis, value: analysis.with_question(**{field: value}), about_outcome=about_outcome)


def direction_name(higher_is_better: bool | None) -> str:
    return next(name for name, value in DIRECTIONS.items() if value == higher_is_better)


def in_brief(label: str, result: KeptResult, field: str, **options: Any) -> None:
    """Nothing gets into the brief by being looked at."""
    on_edit = answering(result, field, about_outcome=field == "target")
    bound(st.checkbox, label, f"brief {field}", getattr(result.question, field), on_edit, **options)


def names_of(result: KeptResult) -> pd.Series:
    return result.memo.get_or(("names", result.id_column), lambda: tables.unit_names(result.fit, result.id_column))


def why_no_decisions(result: KeptResult) -> str | None:
    """Why this result cannot say who benefits or whom to treat."""
    try:
        held_out(result.fit.averages)
    except InputError as error:
        return error.plain
    return None


def warn_of_flaw(result: KeptResult) -> None:
    with st.container():
        if said := worked_out(result, "caution", "Running the checks", lambda _: caution(result.fit)):
            st.warning(literal(said))
