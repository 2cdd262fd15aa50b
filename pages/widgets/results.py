"""How every result page begins."""

from collections.abc import Hashable

import streamlit as st

from ice_core.report.text.voice import PUBLISHED, Voice
from pages.state.visitors import workspace
from pages.state.workspace import Result
from pages.widgets.display import literal


def current(title: str) -> tuple[Result, Voice]:
    """The result to show. Without one, the page says what to do and ends."""
    st.title(title, anchor=False)
    space = workspace()
    result = space.result
    if result is None:
        loaded = space.data is not None
        st.info(
            "No results yet. " + ("Choose the columns and press Run." if loaded else "Load a study or try an example.")
        )
        st.page_link(f"pages/{'design' if loaded else 'data'}.py", label=f"Go to {'Design' if loaded else 'Data'} →")
        st.stop()
    if space.data is None or result.request.data != space.data.key:
        st.warning(
            literal(f"These results are from other data than those now loaded: {result.data_name}, as it was when run.")
        )
        st.page_link("pages/design.py", label="Run on the current data →")
    elif result.request != space.request:
        st.warning("These results are from other settings than the Design page now shows.")
        st.page_link("pages/design.py", label="Run with the current settings →")
    if result.fit.method.as_published:
        st.warning(literal(PUBLISHED))
    better, names = result.higher_is_better, own_names()
    return result, result.own.get_or(("voice", better, *names.items()), lambda: Voice.of(result.fit, better, names))


def own_names() -> dict[Hashable, str]:
    return workspace().choices.setdefault("names", {})
