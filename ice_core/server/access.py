"""Who may reach the dashboard. This stands in front of Streamlit, and sees every request and socket."""

import hmac
import secrets
from functools import partial
from urllib.parse import parse_qs, quote

from cachetools import TTLCache
from starlette.datastructures import MutableHeaders
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ice_core.server.hosting import HOSTING

# Browsers share cookies between the ports of a host, so two servers must not use one name.
COOKIE = f"ice_{secrets.token_hex(4)}"
MOST_WRONG_A_MINUTE = 40  # From one address, which a whole class may share.
LONGEST_FORM = 4096
VISITOR_HEADER = "x-ice-visitor"  # How the pages learn whose browser this is. Only this module may set it.
GATE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>ICE Explorer</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<body style="font: 18px/1.5 sans-serif; color: #22303C; max-width: 26rem; margin: 15vh auto; padding: 1rem">
<h1>ICE Explorer</h1><form method="post"><p><label for="phrase">{message}</label></p>
<input id="phrase" name="phrase" type="password" required autofocus style="font: inherit; padding: .4rem">
<button style="font: inherit; padding: .5rem 1rem; color: white; background: #0B5C8A; border: 0">Enter</button>
</form></body></html>"""


def _gate(message: str, status: int) -> Response:
    return HTMLResponse(GATE.format(message=message), status, {"cache-control": "no-store"})


class AccessMiddleware:
    """A signed cookie for one browser. Scripts cannot read it, and other sites do not send it."""

    def __init__(self, app: ASGIApp) -> None:
        sessions = partial(SessionMiddleware, _Gatekeeper(app), secrets.token_urlsafe(32), COOKIE, max_age=None)
        self._plain, self._secure = sessions(), sessions(https_only=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._secure if scope.get("scheme") == "https" else self._plain)(scope, receive, send)


class _Gatekeeper:
    """Gives each browser its cookie: with its first page, or for the pass phrase where there is one."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._wrong: TTLCache[object, str] = TTLCache(10_000, ttl=60)  # The address of each wrong try.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        connection = HTTPConnection(scope)
        visitor = connection.session.get("visitor")
        locked = HOSTING.pass_phrase is not None and visitor is None and scope["path"] != "/_stcore/health"
        if scope["type"] == "websocket":
            # Streamlit would turn other sites away too, but only after looking up its own public address.
            origin, host = connection.headers.get("origin"), connection.headers.get("host")
            if locked or (origin is not None and origin.partition("://")[2] != host):
                return await send({"type": "websocket.close", "code": 1008})
        elif locked:
            return await (await self._admit(Request(scope, receive)))(scope, receive, send)
        elif not HOSTING.uploads and "/upload_file/" in scope["path"]:
            return await PlainTextResponse("Uploads are off on this server.", 403)(scope, receive, send)
        elif scope["path"].startswith("/media/"):  # Compressing a large download takes longer than sending it.
            del MutableHeaders(scope=scope)["accept-encoding"]
        if visitor is None and HOSTING.pass_phrase is None and scope["type"] == "http":
            connection.session["visitor"] = secrets.token_urlsafe(24)
        inner = dict(scope)  # Streamlit keeps a session of its own under the same key.
        MutableHeaders(scope=inner)[VISITOR_HEADER] = visitor or ""
        await self.app(inner, receive, send)

    async def _admit(self, request: Request) -> Response:
        """The form posts to the address that was asked for, so that a link to a lesson survives it."""
        length = request.headers.get("content-length", "")
        if request.method != "POST" or not length.isdecimal() or int(length) > LONGEST_FORM:
            return _gate("Type the pass phrase that you were given.", 401)
        typed = parse_qs((await request.body()).decode(errors="replace")).get("phrase", [""])[0].strip()
        address = request.client.host if request.client else ""
        if list(self._wrong.values()).count(address) >= MOST_WRONG_A_MINUTE:
            return _gate("Too many wrong tries. Wait a minute, then type the pass phrase.", 429)
        if not hmac.compare_digest(typed.encode(), str(HOSTING.pass_phrase).encode()):
            self._wrong[object()] = address
            return _gate("That is not the pass phrase. Type it again.", 401)
        query = request.scope["query_string"].decode("latin-1")
        here = "/" + quote(request.scope["path"].lstrip("/")) + (f"?{query}" if query else "")
        request.session["visitor"] = secrets.token_urlsafe(24)
        return RedirectResponse(here, 303)
