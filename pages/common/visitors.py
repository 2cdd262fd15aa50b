"""Whose workspace is whose. A cookie ties it to one browser, so a refresh keeps it and an address reveals nothing."""

import hmac
import os
import secrets
import threading
import time
from functools import cache
from pathlib import Path

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ice_core.cli import STUDY_VARIABLE
from ice_core.report.saving import Saved, open_study
from pages.common.workspace import Workspace

KEEP_HOURS = 4
MOST_VISITORS = 50
MOST_BYTES = 6_000_000_000
_KEY = secrets.token_bytes(32)
# Browsers share cookies between the ports of a host, so two servers must not use one name.
COOKIE = f"ice_{secrets.token_hex(4)}"


def _signed(token: str) -> str:
    return f"{token}.{hmac.digest(_KEY, token.encode(), 'sha256').hex()}"


def _issued_here(cookie: object) -> bool:
    return isinstance(cookie, str) and hmac.compare_digest(cookie.encode(), _signed(cookie.partition(".")[0]).encode())


class VisitorCookie:
    """Gives each browser a random token with its first page. Scripts cannot read it, and other sites do not send it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{COOKIE}={_signed(secrets.token_urlsafe(24))}; Path=/; HttpOnly; SameSite=Lax"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        new = scope["type"] == "http" and not _issued_here(HTTPConnection(scope).cookies.get(COOKIE))
        await self.app(scope, receive, with_cookie if new else send)


class SameOrigin:
    """Turns away sockets opened by other sites. Streamlit would too, but only after looking up its public address."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = HTTPConnection(scope).headers if scope["type"] == "websocket" else Headers()
        if "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host"):
            await send({"type": "websocket.close", "code": 1008})
        else:
            await self.app(scope, receive, send)


class Store:
    """Workspaces in memory only. The least recently used go first when it is full."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[str, tuple[float, Workspace]] = {}

    def open(self, token: str, held: Workspace | None) -> Workspace:
        """`held` is what an open page still has, should the store have let it go."""
        with self._lock:
            found = self._kept.pop(token, (0, held or Workspace()))[1]
            self._kept[token] = time.monotonic(), found
        return found

    def tidy(self) -> None:
        with self._lock:
            oldest, total, count = time.monotonic() - 3600 * KEEP_HOURS, 0, 0
            for token, (seen, kept) in reversed(list(self._kept.items())):
                # Visitors who have loaded nothing take no one's place.
                total, count = total + kept.size(), count + (kept.data is not None)
                if seen < oldest or (count > 1 and (count > MOST_VISITORS or total > MOST_BYTES)):
                    del self._kept[token]


STORE = Store()


def read_only() -> bool:
    """Whether this server shows one saved study, and takes no other data and no other run."""
    return bool(os.environ.get(STUDY_VARIABLE))


def shown_study() -> tuple[Saved, str]:
    """The study of a read-only server, which all its visitors share, and its file's name."""
    path = Path(os.environ[STUDY_VARIABLE])
    return _opened(path), path.name


_opened = cache(open_study)


def workspace() -> Workspace:
    token, held = st.context.cookies.get(COOKIE), st.session_state.get("workspace")
    found = STORE.open(str(token), held) if _issued_here(token) else held or Workspace()
    st.session_state["workspace"] = found
    return found
