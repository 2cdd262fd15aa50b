"""The `ice-explorer` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ice_core.base.errors import InputError
from ice_core.cli import run, serve, simulate
from ice_core.server.hosting import HOSTING
from ice_core.storage import study_file

REFUSED, INTERRUPTED = 1, 130  # argparse itself exits with 2.


def _port(text: str) -> int:
    if not text.isdigit() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is no port. Give a number from 1 to 65535.")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    # With no defaults, these hold whether they come before `open` or after it.
    server = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    server.add_argument("--port", type=_port, help="the port to listen on (default: the first free one from 8501)")
    server.add_argument("--no-browser", action="store_true", help="do not open a browser")
    about = "With no command, open the ICE Explorer dashboard on this machine."
    parser = argparse.ArgumentParser(prog="ice-explorer", description=about, parents=[server])
    parser.set_defaults(action=serve.for_one)
    commands = parser.add_subparsers(title="commands")
    opening = commands.add_parser("open", parents=[server], help="show a saved study, read-only")
    opening.add_argument("study", metavar="STUDY", type=Path, help=f"a {study_file.EXTENSION} file")
    opening.set_defaults(action=_open)
    running = commands.add_parser("run", help="analyse a file and write the brief, tables and study file")
    run.add_options(running)
    running.set_defaults(action=run.run)
    simulating = commands.add_parser("simulate", help="run the paper's simulation study, or a slice of it")
    simulate.add_options(simulating)
    simulating.set_defaults(action=simulate.run)
    sharing = commands.add_parser("serve", parents=[server], help="serve the dashboard to a class, or as a demo")
    serve.add_class_options(sharing)
    sharing.set_defaults(action=serve.for_many)
    return parser


def _open(options: argparse.Namespace) -> None:
    study_file.read_study(options.study)  # A refusal belongs here, before a browser opens.
    HOSTING.study = options.study.resolve()
    serve.for_one(options)


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.action(options)
    except InputError as error:
        print(f"ice-explorer: {run.in_options(str(error))}", file=sys.stderr)
        sys.exit(REFUSED)
    except KeyboardInterrupt:
        print("ice-explorer: stopped.", file=sys.stderr)
        sys.exit(INTERRUPTED)
