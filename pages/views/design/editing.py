"""How the Design page's controls change the draft. A click acts on what its own tab showed, whatever others did."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from ice_core.analysis import Analysis
from ice_core.carry_over import on_table
from pages.state.visitors import require_same_table, workspace
from pages.widgets.controls import OnEdit

SHOWN = "design shown"


def note_shown() -> None:
    if (draft := workspace().draft) is not None:
        st.session_state[SHOWN] = draft.table_key, draft.analysis


def restore_shown() -> None:
    """Only what this page shows is put back. Subgroups or notes that another tab has added stay."""
    space, (table_key, shown) = workspace(), st.session_state.get(SHOWN, (None, None))
    draft = require_same_table(table_key)
    if draft.analysis != shown:
        analysis = replace(draft.analysis, roles=shown.roles, method=shown.method, confirmed=shown.confirmed)
        analysis = analysis.with_question(
            higher_is_better=shown.question.higher_is_better, id_column=shown.question.id_column
        )
        if draft.analysis.roles.outcome != shown.roles.outcome:
            analysis = analysis.with_question(target=shown.question.target).with_stakes(
                value=shown.question.stakes.value
            )
        space.draft = replace(draft, analysis=on_table(analysis, draft.table))
        direction = shown.question.higher_is_better
        space.ask(lambda one: one.with_question(higher_is_better=direction), of_result=False, about_outcome=True)


def as_shown(action: OnEdit) -> OnEdit:
    def on_edit(value: Any) -> None:
        restore_shown()
        action(value)
        note_shown()

    return on_edit


def editing(change: Callable[[Analysis, Any], Analysis]) -> OnEdit:
    return as_shown(lambda value: workspace().edit(lambda analysis: change(analysis, value)))


def role(name: str) -> OnEdit:
    return editing(lambda analysis, value: analysis.with_roles(**{name: value}))


def setting(name: str) -> OnEdit:
    return editing(lambda analysis, value: analysis.with_method(**{name: value}))


def question(name: str, *, about_outcome: bool = False) -> OnEdit:
    def ask(value: Any) -> None:
        workspace().ask(lambda one: one.with_question(**{name: value}), of_result=False, about_outcome=about_outcome)

    return as_shown(ask)
