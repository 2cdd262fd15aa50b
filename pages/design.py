"""Say what each column is, choose the method, and run."""

from dataclasses import replace

import streamlit as st

from pages.state.visitors import workspace
from pages.state.workspace import Request
from pages.views.design.method_form import method_form
from pages.views.design.roles_form import roles_form, settled
from pages.widgets.display import aside, literal
from pages.widgets.waiting import start_run

st.title("Design", anchor=False)
space = workspace()
if space.data is None:
    st.info("There are no data yet. Load a study or try an example.")
    st.page_link("pages/data.py", label="Go to Data →")
    st.stop()

refused_before, request = space.request, None
roles = roles_form(space.data)
method, exact = method_form(space.data, roles)
if roles is not None:
    request = Request(space.data.key, replace(roles, exact=exact), method)
space.request = request
if request != refused_before:
    space.failure = None
if (
    (result := space.result) is not None
    and request is not None
    and result.request.roles.outcome == request.roles.outcome
):
    result.higher_is_better, result.id_column = space.higher_is_better, space.choices.get("id")

ready = roles is not None and settled(space.data, roles)
if space.failure:
    st.error(literal(space.failure))
if st.button("Run", type="primary", disabled=not ready or space.running is not None, width=160) and request:
    start_run(request)
if not ready:
    aside("Choose the treatment, its arms and the outcome." if roles is None else "Answer the question above to run.")
