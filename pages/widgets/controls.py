"""Widgets whose values live in the workspace, so that neither a page switch nor a refresh loses them."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.data.columns import column_name
from ice_core.server.hosting import HOSTING
from pages.state.visitors import STORE, workspace
from pages.state.workspace import Upload
from pages.widgets.display import refusals


def kept(widget: Callable[..., Any], label: str, name: str, default: Any, **options: Any) -> Any:
    return _bound(widget, label, name, workspace().choices.get(name, default), **options)


def _bound(widget: Callable[..., Any], label: str, name: str, value: Any, /, **options: Any) -> Any:
    if name not in st.session_state or st.session_state[name] != value:
        st.session_state[name] = value
    return widget(
        label, key=name, on_change=lambda: workspace().choices.update({name: st.session_state[name]}), **options
    )


def one(
    label: str,
    name: str,
    among: Sequence[Any],
    default: Any = None,
    widget: Callable[..., Any] | None = None,
    **options: Any,
) -> Any:
    """With no default, nothing is chosen until the user chooses."""
    value = workspace().choices.get(name, default)
    value = value if value in among else default if default in among else None
    start = {"index": None} if default is None and widget is not st.segmented_control else {}
    return _bound(widget or st.selectbox, label, name, value, options=among, **start, **options)


def several(label: str, name: str, among: Sequence[Any], default: Sequence[Any] = (), **options: Any) -> list[Any]:
    allowed = set(among)
    values = [
        value
        for value in workspace().choices.get(name, default)
        if value in allowed or options.get("accept_new_options")
    ]
    return _bound(
        st.multiselect, label, name, values, options=list(dict.fromkeys([*among, *values])), wrap=True, **options
    )


def uploader(label: str, key: str, receive: Callable[[Upload], object], hint: str | None = None) -> None:
    """Every upload comes through here."""
    if not HOSTING.uploads:
        st.info("This is a demonstration, so uploads are off. To use your own data, install ICE Explorer.")
        return
    arrived = f"{key} arrived"
    file = st.file_uploader(label, key=key, on_change=st.session_state.update, args=({arrived: True},), help=hint)
    if st.session_state.pop(arrived, False) and file is not None:
        with refusals():
            STORE.make_room(workspace(), 2 * file.size, f"'{file.name}'")
            receive(Upload(file.name, file.getvalue()))


def kept_upload(label: str, name: str) -> Upload | None:
    """The last file given. The uploader itself empties whenever its page is left."""
    choices = workspace().choices
    uploader(label, f"{name} uploader", lambda upload: choices.update({name: upload}))
    return choices.get(name)


def labelled(table: pd.DataFrame) -> Callable[[Hashable], str]:
    """For lists of columns: the name, and the file's label for it."""
    return lambda name: str(name) if column_name(table, name) == str(name) else f"{name}: {column_name(table, name)}"


def view(name: str, titles: Sequence[str]) -> str:
    """A row of buttons that picks which part of a page is worked out and shown."""
    return one("Show", name, titles, titles[0], st.segmented_control, required=True, label_visibility="collapsed")
