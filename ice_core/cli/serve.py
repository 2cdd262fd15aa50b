"""Starting the dashboard's server: for one person, for one saved study, or for a class."""

import argparse
import getpass
import ipaddress
import os
import runpy
import sys
from pathlib import Path

from ice_core.base.errors import InputError
from ice_core.base.files import MEGABYTE
from ice_core.server.hosting import HOSTING

PHRASE_VARIABLE = "ICE_EXPLORER_PASS_PHRASE"  # Not an option, which anyone on the machine could read.
SHORTEST_PHRASE = 12
CLASS_PORT = 8501


def app_path() -> Path:
    """An installed wheel carries the dashboard inside the package; a checkout has it beside it."""
    package = Path(__file__).resolve().parents[1]
    return next(path for path in (package / "_dashboard" / "app.py", package.parent / "app.py") if path.exists())


def _start(*settings: tuple[str, object]) -> None:
    sys.argv = ["streamlit", "run", str(app_path())]
    sys.argv += [part for name, value in settings for part in (f"--{name}", str(value))]
    runpy.run_module("streamlit", run_name="__main__")


def for_one(options: argparse.Namespace) -> None:
    port = [("server.port", options.port)] if "port" in options else []
    _start(*port, *([("server.headless", "true")] if "no_browser" in options else []))


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number from 1.")
    return int(text)


def add_class_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"The pass phrase is asked for, or taken from the environment variable {PHRASE_VARIABLE}."
    add = parser.add_argument
    listening = "the IP address to listen on, such as 0.0.0.0 for all (default: this machine only)"
    add("--host", type=ipaddress.ip_address, default="127.0.0.1", metavar="ADDRESS", help=listening)
    add("--name", action="append", default=[], help="a host name under which a reverse proxy serves it")
    add("--demo", action="store_true", help="turn uploads off; behind a proxy, no pass phrase is then needed")
    add("--visitor-memory", type=_positive, default=500, metavar="MB", help="for each visitor's work (default: 500)")
    add("--memory", type=_positive, default=1500, metavar="MB", help="for all visitors' work (default: 1500)")
    add("--keep", type=_positive, default=60, metavar="MINUTES", help="how long idle work is kept (default: 60)")


def _pass_phrase(options: argparse.Namespace) -> str | None:
    needed = not options.host.is_loopback or (options.name and not options.demo)
    phrase = os.environ.pop(PHRASE_VARIABLE, "").strip()
    if needed and not phrase and sys.stdin.isatty():
        phrase = getpass.getpass("Choose a pass phrase for visitors: ").strip()
    if needed and not phrase:
        raise InputError(f"A server that other machines can reach needs a pass phrase. Set {PHRASE_VARIABLE}.")
    if 0 < len(phrase) < SHORTEST_PHRASE:
        raise InputError(f"The pass phrase needs at least {SHORTEST_PHRASE} characters. Three or four words will do.")
    return phrase or None


def for_many(options: argparse.Namespace) -> None:
    HOSTING.pass_phrase, HOSTING.shared, HOSTING.uploads = _pass_phrase(options), True, not options.demo
    HOSTING.visitor_bytes = min(options.visitor_memory, options.memory) * MEGABYTE
    HOSTING.total_bytes, HOSTING.keep_minutes = options.memory * MEGABYTE, options.keep
    host, port = options.host, getattr(options, "port", CLASS_PORT)
    # Visitors reach an open server under names that it cannot know. The pass phrase guards it instead.
    names = ["localhost", "127.0.0.1", str(host), *options.name] if host.is_loopback else ["*"]
    shown = "this machine's name or address" if host.is_unspecified else str(host)
    gate = "A pass phrase is required." if HOSTING.pass_phrase else "There is no pass phrase."
    print(f"Serving on {shown}, port {port}. {gate} Uploads are {'on' if HOSTING.uploads else 'off'}.", flush=True)
    if not host.is_loopback:
        print("Traffic is not encrypted. For confidential data, serve through a reverse proxy with TLS.", flush=True)
    _start(
        ("server.address", host),
        ("server.port", port),
        ("server.headless", "true"),
        ("logger.hideWelcomeMessage", "true"),  # For that message, Streamlit looks up its own public address.
        ("server.maxUploadSize", max(min(int(HOSTING.upload_bytes / MEGABYTE), 500), 1)),
        *(("server.allowedHosts", name) for name in names),
    )
