"""Download buttons. A small file is made on the click; a large one first, where it can be watched and cancelled."""

from collections.abc import Callable
from typing import Literal

import pandas as pd
import streamlit as st

from ice_core.base.work import Work
from ice_core.report.documents.spreadsheets import as_csv
from ice_core.server.hosting import HOSTING, MEGABYTE
from ice_core.server.memo import Memo
from pages.state.visitors import workspace
from pages.widgets.waiting import awaited

QUICK_ROWS = 100_000


def offer(
    label: str, name: str, content: Callable[[Work], bytes | str], *, slow: bool = False, primary: bool = False
) -> None:
    """`content` runs in the background, where the session is out of reach."""
    kind: Literal["primary", "secondary"] = "primary" if primary else "secondary"
    if not slow:
        st.download_button(label, lambda: content(Work()), name, on_click="ignore", type=kind)
        return
    space = workspace()
    seen = space.result and (*space.result.seen_groups, space.result.outcomes, space.result.stakes)
    # Any choice might change a file, and a stale one must never be offered.
    key = name, space.result, repr(space.choices), seen
    if key not in space.file:
        st.button(label, key=f"prepare {name}", type=kind, on_click=_start, args=(key,))
    elif (made := awaited(space.file, "file", f"Preparing {name}", content, large=HOSTING.shared)) is not None:
        size = f"{len(made) / MEGABYTE:,.1f} MB"
        st.download_button(f"Save {name} ({size})", lambda: made, name, on_click="ignore", type="primary")


def _start(key: tuple[object, ...]) -> None:
    """Only the latest file is kept."""
    space = workspace()
    for job in space.file.jobs():
        job.cancel(space.visitor)
    space.file = Memo()
    space.file.get_or(key, bool)


def csv(label: str, name: str, rows: Callable[[], pd.DataFrame], count: int = 0) -> None:
    offer(label, name, lambda work: as_csv(rows(), work), slow=count > QUICK_ROWS)
