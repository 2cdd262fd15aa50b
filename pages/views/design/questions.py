"""The Design page's questions about what may be mistakes. A run waits for their answers."""

from dataclasses import replace

import streamlit as st

from ice_core.data.preparation import MarkMissing
from ice_core.data.suspicions import Suspicion, about_assignment, about_values
from pages.state.values import Draft
from pages.state.visitors import workspace
from pages.views.design.editing import as_shown, editing
from pages.widgets.controls import guarded
from pages.widgets.display import literal


def settled(draft: Draft) -> bool:
    """Put each suspicion to the user. True once all have an answer."""
    table, roles = draft.table, draft.analysis.roles
    plain = replace(roles, covariates=(), exact=())
    found = [
        *draft.memo.get_or(("assignment", plain), lambda: list(about_assignment(table, plain))),
        *draft.memo.get_or(("values", roles), lambda: list(about_values(table, roles))),
    ]
    unanswered = [one for one in found if one.confirmation not in draft.analysis.confirmed]
    for one in unanswered:
        _ask(one, draft)
    return not unanswered


def _ask(suspicion: Suspicion, draft: Draft) -> None:
    def apply(remedy: dict | MarkMissing) -> None:
        if isinstance(remedy, MarkMissing):
            workspace().set_steps((*draft.analysis.steps, remedy))
        else:
            workspace().edit(lambda analysis: analysis.with_roles(**remedy))

    confirm = editing(lambda analysis, answer: replace(analysis, confirmed=(*analysis.confirmed, answer)))
    with st.container(border=True):
        st.markdown(literal(f"{suspicion.seen} {suspicion.question}"))
        with st.container(horizontal=True):
            for label, remedy in suspicion.remedies.items():
                key = f"{label} {suspicion.confirmation}"
                st.button(literal(label), key=key, on_click=guarded, args=(as_shown(apply), remedy))
            key = f"deny {suspicion.confirmation}"
            st.button(suspicion.denial, key=key, on_click=guarded, args=(confirm, suspicion.confirmation))
