"""The `ice-explorer` command."""

import argparse
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path


def app_path() -> Path:
    """An installed wheel carries the dashboard inside the package; a checkout has it beside it."""
    package = Path(__file__).resolve().parent
    return next(path for path in (package / "_dashboard" / "app.py", package.parent / "app.py") if path.exists())


def _port(text: str) -> int:
    if not text.isdigit() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is no port. Give a number from 1 to 65535.")
    return int(text)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="ice-explorer", description="Open the ICE Explorer dashboard on this machine."
    )
    parser.add_argument("--port", type=_port, help="the port to listen on (default: the first free one from 8501)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    options = parser.parse_args(arguments)
    sys.argv = ["streamlit", "run", str(app_path())]
    sys.argv += ["--server.port", str(options.port)] if options.port else []
    sys.argv += ["--server.headless", "true"] if options.no_browser else []
    runpy.run_module("streamlit", run_name="__main__")
