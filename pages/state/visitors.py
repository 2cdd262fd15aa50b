"""Whose workspace is whose. A cookie ties it to one browser, so a refresh keeps it and an address reveals nothing."""

import threading
import time
from collections.abc import Hashable
from functools import cache

import streamlit as st

from ice_core.base.errors import Busy, InputError
from ice_core.base.files import MEGABYTE
from ice_core.result import Result, open_study
from ice_core.server.access import VISITOR_HEADER
from ice_core.server.hosting import HOSTING
from pages.state.values import Draft
from pages.state.workspace import Notice, Workspace

MOST_VISITORS = 1000


class Store:
    """Workspaces in memory only."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._kept: dict[str, tuple[float, Workspace]] = {}

    def open(self, token: str, held: Workspace | None) -> Workspace:
        """`held` is what an open page still has, should the store have let it go."""
        with self._lock:
            found = self._kept.pop(token, (0, held or Workspace()))[1]
            self._kept[token] = time.monotonic(), found
        return found

    def tidy(self) -> None:
        """Forget idle work. A full store also lets the least recently used go, though an open page keeps its own."""
        with self._lock:
            oldest, total, count = time.monotonic() - 60 * HOSTING.keep_minutes, 0, 0
            for token, (seen, kept) in reversed(list(self._kept.items())):
                # Visitors who have loaded nothing take no one's place.
                total, count = total + kept.size(), count + (kept.draft is not None)
                full = count > MOST_VISITORS or (total > HOSTING.total_bytes and not HOSTING.shared)
                if seen < oldest:
                    kept.forget()
                if seen < oldest or (count > 1 and full):
                    del self._kept[token]

    def make_room(self, space: Workspace, needs: int, what: str) -> None:
        """On a shared server, refuse what would not fit. Only the visitor's own earlier work gives way to it."""
        if not HOSTING.shared:
            return
        with self._lock:
            before = space.results, space.replaced, space.notice
            while space.size() + needs > HOSTING.visitor_bytes and len(space.results) > 1:
                space.results = space.results[1:]
            if space.size() + needs > HOSTING.visitor_bytes and space.replaced is not None:
                gone = f"To make room, your earlier work on {space.replaced.draft.name} was let go."
                space.replaced, space.notice = None, Notice(f"{gone} Upload its file again to have it back.")
            held = space.size()
            others = sum(kept.size() for _, kept in self._kept.values() if kept is not space)
            if held + needs <= min(HOSTING.visitor_bytes, HOSTING.total_bytes - others):
                return
            space.results, space.replaced, space.notice = before
        if held + needs <= HOSTING.visitor_bytes:
            raise Busy("The server's memory is full with other visitors' work. Nothing has changed; try again later.")
        raise InputError(
            f"{what} needs about {needs / MEGABYTE:,.0f} MB beside the {held / MEGABYTE:,.0f} MB that you hold, and "
            f"this server allows each visitor {HOSTING.visitor_bytes / MEGABYTE:,.0f} MB. Use fewer rows, columns or "
            "draws, or run ICE Explorer on your own machine."
        )


STORE = Store()


def read_only() -> bool:
    """Whether this server shows one saved study, and takes no other data and no other run."""
    return HOSTING.study is not None


def shown_study() -> tuple[Result, str]:
    """The study of a read-only server, which all its visitors share, and its file's name."""
    assert HOSTING.study is not None
    return _opened(HOSTING.study), HOSTING.study.name


_opened = cache(open_study)


def workspace() -> Workspace:
    token, held = st.context.headers.get(VISITOR_HEADER), st.session_state.get("workspace")
    found = STORE.open(token, held) if token else held or Workspace()
    st.session_state["workspace"] = found
    return found


def require_same_table(shown: Hashable) -> Draft:
    """Tabs share a workspace, so a click may come from a page that shows a table which has since been replaced."""
    draft = workspace().draft
    if draft is None or draft.table_key != shown:
        raise InputError("The data are no longer those that this tab showed. Here they are as they now stand.")
    return draft
