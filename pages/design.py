"""Say what each column is, choose the method, and run."""

import streamlit as st

from ice_core.report import folder
from ice_core.storage.recipe import as_recipe
from pages.state.visitors import workspace
from pages.views.design.editing import as_shown, note_shown, restore_shown
from pages.views.design.matching_form import matching_form
from pages.views.design.method_form import method_form
from pages.views.design.questions import settled
from pages.views.design.roles_form import is_complete, roles_form
from pages.widgets.controls import guarded
from pages.widgets.display import aside, literal
from pages.widgets.downloads import offer
from pages.widgets.runs import start_run

st.title("Design", anchor=False)
space, pressed = workspace(), st.session_state.pop("run pressed", False)
if (draft := space.draft) is None:
    st.info("There are no data yet. Load a study or try an example.")
    st.page_link("pages/data.py", label="Go to Data →")
    st.stop()

analysis = draft.analysis
note_shown()
roles_form(draft)
matching_form(draft)
method_form(draft)
with st.container():
    complete = is_complete(draft)
    ready = complete and settled(draft)
    if space.failure:
        st.error(literal(space.failure))
with st.container(horizontal=True):
    press = as_shown(lambda _: st.session_state.update({"run pressed": True}))
    st.button(
        "Run",
        type="primary",
        disabled=not ready or space.running is not None,
        width=160,
        on_click=guarded,
        args=(press, None),
    )
    offer("Download the recipe", folder.RECIPE, lambda _: as_recipe(analysis), first=restore_shown)
if not ready:
    aside("Answer the question above to run." if complete else "Choose the treatment, its arms and the outcome.")
elif pressed:
    space.notice = None
    start_run()
