"""Download buttons. The file is made after the click, so that it holds whatever was typed just before.

Streamlit's own button would ask for the file of the page as it was, which the typing has just withdrawn.
"""

from collections.abc import Callable
from typing import Literal

import pandas as pd
import streamlit as st

from ice_core.base.files import MEGABYTE
from ice_core.base.work import Work
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.server.hosting import HOSTING
from pages.state.visitors import workspace
from pages.widgets import browser
from pages.widgets.controls import guarded
from pages.widgets.display import literal
from pages.widgets.waiting import awaited

QUICK_ROWS = 100_000
MOST_SENT_BYTES = 30 * MEGABYTE  # A larger file is fetched with a second click, since it would stall the page's socket.
WANTED = "wanted files"  # By name: the state of things that each is made from, once that is known.


def offer(
    label: str,
    name: str,
    content: Callable[[Work], bytes | str] | None,
    *,
    slow: bool = False,
    primary: bool = False,
    first: Callable[[], None] = lambda: None,
) -> None:
    """`content` runs in the background, where the session is out of reach. While it is None, a click waits for it.

    `first` runs on the click. If it refuses, no file is made.
    """
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    st.button(label, key=f"download {name}", type=kind, on_click=guarded, args=(_want, name, first))
    space, wanted = workspace(), st.session_state.get(WANTED, {})
    if name not in wanted or content is None:
        return
    now = space.draft, space.result, repr(space.looks), list(space.uploads.values())
    if wanted[name] not in (None, now):  # A stale file must never be offered.
        st.toast(literal(f"{name} is out of date, since a choice changed. Ask for it again if you need it."))
        _drop(name)
        return
    wanted[name] = now
    made = awaited(space.file, name, f"Preparing {name}", content, large=slow and HOSTING.shared)
    if made is not None and len(made) <= MOST_SENT_BYTES:
        browser.save(name, made.encode() if isinstance(made, str) else made)
        _drop(name)
    elif made is not None:
        size = f"{len(made) / MEGABYTE:,.1f} MB"
        st.download_button(f"Save {name} ({size})", lambda: made, name, on_click="ignore", type="primary")


def _want(name: str, first: Callable[[], None]) -> None:
    first()
    _drop(name)
    st.session_state.setdefault(WANTED, {})[name] = None


def _drop(name: str) -> None:
    st.session_state.get(WANTED, {}).pop(name, None)
    workspace().file.cancel(workspace().visitor, name)
    workspace().file.forget(name)


def drop_wanted() -> None:
    for name in list(st.session_state.get(WANTED, {})):
        _drop(name)


def csv(label: str, name: str, rows: Callable[[], pd.DataFrame], count: int = 0) -> None:
    offer(label, name, lambda work: as_csv(rows(), work), slow=count > QUICK_ROWS)
