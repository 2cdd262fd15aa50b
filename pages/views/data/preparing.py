"""The Data page's preparation steps."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.base.errors import InputError, Question
from ice_core.data.columns import categories, is_number, level_name
from ice_core.data.preparation import (
    OPERATORS,
    ChangeType,
    Cut,
    KeepRows,
    Log,
    MarkMissing,
    MergeLevels,
    Step,
    Winsorise,
)
from pages.state.values import Draft
from pages.state.visitors import require_same_table, workspace
from pages.widgets.controls import labelled
from pages.widgets.display import literal, text

MOST_LEVELS = 1000


def _levels(label: str, table: pd.DataFrame, name: str) -> tuple[Any, ...]:
    levels = categories(table[name])[1][:MOST_LEVELS]
    chosen = st.multiselect(
        label, levels, format_func=lambda level: level_name(table, name, level), accept_new_options=True
    )
    return tuple(str(level) if isinstance(level, pd.Timestamp) else level for level in chosen)


def _value(label: str, values: pd.Series) -> Any:
    if values.dtype.kind == "M":
        day = st.date_input(label, None, min_value=values.min(), max_value=values.max())
        return day and day.isoformat()
    return st.number_input(label, value=None, format="%g") if is_number(values) else st.text_input(label) or None


def _keep_rows(table: pd.DataFrame, name: str) -> Step | None:
    test = st.selectbox("Keep rows where it", list(OPERATORS), format_func=OPERATORS.__getitem__)
    if test in ("missing", "not missing"):
        return KeepRows(name, test)
    labels = ("From", "To") if test == "between" else ("Value",)
    values = (
        _levels("Values", table, name)
        if test in ("in", "not in")
        else tuple(_value(label, table[name]) for label in labels)
    )
    return KeepRows(name, test, values) if values and None not in values else None


def _merge(table: pd.DataFrame, name: str) -> Step | None:
    levels, into = _levels("Levels to merge", table, name), st.text_input("Into")
    return MergeLevels(name, levels, into) if levels and into else None


def _cut(table: pd.DataFrame, name: str) -> Step | None:
    threshold = st.number_input("1 from this value up", value=None, format="%g")
    return None if threshold is None else Cut(name, threshold)


def _mark(table: pd.DataFrame, name: str) -> Step | None:
    codes = _levels("Values that mean missing", table, name)
    return MarkMissing(name, codes) if codes else None


FORMS: dict[str, Callable[[pd.DataFrame, str], Step | None]] = {
    "Filter rows": _keep_rows,
    "Change type": lambda _, name: ChangeType(name, st.selectbox("To", ["number", "category", "date"])),
    "Merge levels": _merge,
    "Cut at a threshold": _cut,
    "Take the logarithm": lambda _, name: Log(name, st.number_input("First add", value=0.0, format="%g")),
    "Winsorise": lambda _, name: Winsorise(name, st.number_input("Percent at each end", 0.1, 25.0, 1.0) / 100),
    "Mark values as missing": _mark,
}


def _attempt(shown: Hashable, steps: tuple[Step, ...]) -> None:
    try:
        require_same_table(shown)
        workspace().set_steps(steps)
    except InputError as error:
        st.session_state["refused step"] = error, steps


def steps_form(draft: Draft) -> None:
    applied, shown = draft.analysis.steps, draft.table_key
    for place, (step, left) in enumerate(zip(applied, draft.rows_left, strict=True)):
        with st.container(horizontal=True, vertical_alignment="center"):
            text(f"{place + 1}. {step.describe()} ({left:,} of {len(draft.dataset.raw):,} rows left)")
            without = applied[:place] + applied[place + 1 :]
            st.button("Remove", key=f"remove {place}", on_click=_attempt, args=(shown, without))
    first, second, third = st.columns(3)
    kind = first.selectbox("Step", list(FORMS))
    name = second.selectbox("Column", list(draft.table.columns), None, labelled(draft.table))
    with third:
        new = None if name is None else FORMS[kind](draft.table, name)
    st.button("Add step", disabled=new is None, on_click=_attempt, args=(shown, (*applied, new)))
    error, steps = st.session_state.pop("refused step", (None, ()))
    if error is not None:
        st.error(literal(error.plain))
    if isinstance(error, Question):
        for label, value in error.choices.items():
            settled = replace(steps[-1], **{error.keyword: value})
            st.button(literal(label), on_click=_attempt, args=(shown, (*steps[:-1], settled)))
