"""What stands above every page: what the last change did beyond what was asked, and a recipe without its data."""

import streamlit as st

from ice_core.carry_over import lost
from ice_core.examples import example_for
from pages.state.visitors import workspace
from pages.state.workspace import Notice
from pages.views.data.uploading import apply_recipe, reopen_example
from pages.widgets.display import literal

MOST_LISTED = 12


def go_back() -> None:
    if (replaced := workspace().replaced) is not None:
        workspace().go_back(replaced)


def _undo() -> None:
    space = workspace()
    if space.notice is not None and space.notice.undo is not None:
        space.go_back(space.notice.undo)


def _take_instead() -> None:
    space = workspace()
    if space.notice is not None and space.notice.instead is not None:
        undo, (_, draft) = space.snapshot(), space.notice.instead
        gone = lost(draft.to_carry_over, draft.analysis)
        space.draft, space.notice = draft, Notice("The steps and choices are replaced.", gone, undo)


def last_change() -> None:
    if (notice := workspace().notice) is None:
        return
    with st.container(border=True):
        listed = [f"- {literal(part[0].upper() + part[1:])}" for part in notice.lost]
        if listed:
            st.warning("\n".join([literal(f"{notice.text} Left out:"), *listed[:MOST_LISTED]]))
        if rest := listed[MOST_LISTED:]:
            st.expander(f"And {len(rest):,} more").markdown("\n".join(rest))
        with st.container(horizontal=True, vertical_alignment="center"):
            if not listed:
                st.markdown(literal(notice.text))
            if notice.undo is not None:
                st.button("Undo", on_click=_undo)
            if notice.instead is not None:
                st.button(notice.instead[0], on_click=_take_instead)
            st.button("Dismiss", on_click=lambda: setattr(workspace(), "notice", None))


def _discard_recipe() -> None:
    space = workspace()
    space.browser_forgets = space.recipe is not None and space.recipe.from_browser
    space.recipe = None


def waiting_recipe(*, on_data_page: bool) -> None:
    if (waiting := workspace().recipe) is None or workspace().opening is not None:
        return
    source = waiting.analysis.source
    example, data = example_for(source), source.file or source.name or "the data"
    if waiting.from_browser:
        said = (
            "The server was restarted, or your work lay idle for too long, so your data are no longer in its memory. "
            f"This browser kept your steps and choices, and no rows. "
            f"{'Reopen' if example else 'Upload'} {data} to go on."
        )
    else:
        said = f"The recipe is ready. Now upload the data to apply it to: {data}, or a table with the same columns."
    with st.container(border=True):
        st.info(literal(said))
        with st.container(horizontal=True, vertical_alignment="center"):
            if example is not None and st.button("Reopen the example", type="primary"):
                reopen_example()
            loaded = None if waiting.from_browser else workspace().draft
            if loaded is not None and st.button(literal(f"Apply what fits to {loaded.name}")):
                apply_recipe(loaded.dataset)
            if not on_data_page:
                st.page_link("pages/data.py", label="Go to Data →")
            st.button("Discard the recipe", on_click=_discard_recipe)
