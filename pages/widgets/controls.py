"""Widgets that show a value held elsewhere and report each edit, so that no widget's own state ever counts.

`bound`, `pick` and `pick_several` serve any value. `kept`, `one` and `several` are for what only chooses the view.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.base.errors import InputError
from ice_core.data.columns import column_name
from ice_core.server.hosting import HOSTING
from pages.state.values import Upload
from pages.state.visitors import STORE, workspace
from pages.state.workspace import Notice
from pages.widgets.display import refusals

OnEdit = Callable[[Any], object]


def guarded(action: Callable[..., object], *arguments: object) -> None:
    """For a callback, which runs before there is a page to show a refusal on."""
    try:
        action(*arguments)
    except InputError as error:
        workspace().notice = Notice(f"Nothing has changed. {error.plain}")


def bound(widget: Callable[..., Any], label: str, key: str, value: Any, on_edit: OnEdit, /, **options: Any) -> Any:
    if key not in st.session_state or st.session_state[key] != value:  # Setting it needlessly would undo typing.
        st.session_state[key] = value
    return widget(label, key=key, on_change=lambda: guarded(on_edit, st.session_state[key]), **options)


def pick(
    label: str,
    key: str,
    among: Sequence[Any],
    value: Any,
    on_edit: OnEdit,
    widget: Callable[..., Any] | None = None,
    *,
    optional: bool = True,
    **options: Any,
) -> Any:
    """The value is always offered, so that the form shows all that the analysis holds."""
    among = among if value is None or value in among else [*among, value]
    return bound(
        widget or st.selectbox,
        label,
        key,
        value,
        on_edit,
        options=among,
        **{"index": None} if optional else {},
        **options,
    )


def pick_several(
    label: str, key: str, among: Sequence[Any], values: Sequence[Any], on_edit: OnEdit, **options: Any
) -> list[Any]:
    offered = list(dict.fromkeys([*among, *values]))
    return bound(
        st.multiselect, label, key, list(values), lambda new: on_edit(tuple(new)), options=offered, wrap=True, **options
    )


def _look(name: str, value: object) -> None:
    workspace().looks[name] = value


def kept(widget: Callable[..., Any], label: str, name: str, default: Any, **options: Any) -> Any:
    return bound(widget, label, name, workspace().looks.get(name, default), partial(_look, name), **options)


def one(
    label: str,
    name: str,
    among: Sequence[Any],
    default: Any = None,
    widget: Callable[..., Any] | None = None,
    **options: Any,
) -> Any:
    """With no default, nothing is chosen until the user chooses."""
    value = workspace().looks.get(name, default)
    value = value if value in among else default if default in among else None
    optional = default is None and widget is not st.segmented_control
    return pick(label, name, among, value, partial(_look, name), widget, optional=optional, **options)


def several(label: str, name: str, among: Sequence[Any], default: Sequence[Any] = (), **options: Any) -> list[Any]:
    allowed, any_value = set(among), options.get("accept_new_options")
    values = [value for value in workspace().looks.get(name, default) if any_value or value in allowed]
    return pick_several(label, name, among, values, partial(_look, name), **options)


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


def kept_upload(label: str, name: str, data: Hashable = None) -> Upload | None:
    """The last file given for these `data`. The uploader itself empties whenever its page is left.

    Draw it before any wait: a file on its way is lost if its uploader leaves the page.
    """
    uploads = workspace().uploads
    uploader(label, f"{name} uploader", lambda upload: uploads.update({name: (data, upload)}))
    given_for, upload = uploads.get(name, (None, None))
    return upload if given_for == data else None


def labelled(table: pd.DataFrame) -> Callable[[Hashable], str]:
    """For lists of columns: the name, and the file's label for it."""
    return lambda name: str(name) if column_name(table, name) == str(name) else f"{name}: {column_name(table, name)}"


def view(name: str, titles: Sequence[str]) -> str:
    """A row of buttons that picks which part of a page is worked out and shown."""
    return one("Show", name, titles, titles[0], st.segmented_control, required=True, label_visibility="collapsed")
