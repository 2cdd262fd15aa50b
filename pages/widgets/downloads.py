"""Download buttons. The file is made after the click, so that it holds whatever was typed just before.

Streamlit's own button would ask for the file of the page as it was, which the typing has just withdrawn.
"""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from ice_core.base.files import MEGABYTE
from ice_core.base.work import Work
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.server.hosting import HOSTING
from ice_core.server.memo import Memo
from pages.state.visitors import workspace
from pages.widgets import browser
from pages.widgets.waiting import awaited

QUICK_ROWS = 100_000
MOST_SENT_BYTES = 30 * MEGABYTE  # A larger file is fetched with a second click, since it would stall the page's socket.
WANTED = "wanted file"  # Its name, and then also the state of things that it is made from.


def offer(
    label: str, name: str, content: Callable[[Work], bytes | str] | None, *, slow: bool = False, primary: bool = False
) -> None:
    """`content` runs in the background, where the session is out of reach. While it is None, a click waits for it."""
    st.button(label, key=f"download {name}", type="primary" if primary else "secondary", on_click=_want, args=(name,))
    space, wanted = workspace(), st.session_state.get(WANTED, {})
    if wanted.get("name") != name or content is None:
        return
    now = space.draft, space.result, repr(space.looks), list(space.uploads.values())
    if wanted.setdefault("made from", now) != now:  # A stale file must never be offered.
        drop_wanted()
        return
    made = awaited(space.file, name, f"Preparing {name}", content, large=slow and HOSTING.shared)
    if made is not None and len(made) <= MOST_SENT_BYTES:
        browser.save(name, made.encode() if isinstance(made, str) else made)
        drop_wanted()
    elif made is not None:
        size = f"{len(made) / MEGABYTE:,.1f} MB"
        st.download_button(f"Save {name} ({size})", lambda: made, name, on_click="ignore", type="primary")


def _want(name: str) -> None:
    drop_wanted()
    st.session_state[WANTED] = {"name": name}


def drop_wanted() -> None:
    """Only the latest file is kept."""
    if st.session_state.pop(WANTED, None):
        space = workspace()
        space.file.cancel(space.visitor)
        space.file = Memo()


def csv(label: str, name: str, rows: Callable[[], pd.DataFrame], count: int = 0) -> None:
    offer(label, name, lambda work: as_csv(rows(), work), slow=count > QUICK_ROWS)
