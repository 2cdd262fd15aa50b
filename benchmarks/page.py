"""Print a benchmark's table, and put it in its marked section of the docs."""

import argparse
import os
import platform
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"

Row = dict[str, str]


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run that prints and leaves the page alone")
    return parser


def publish(
    section: str, command: str, rows: Sequence[Row], *, quick: bool, peers: Sequence[str] = (), note: str = ""
) -> None:
    """`command` is what follows `python -m benchmarks.`; `peers` are the packages whose versions matter."""
    command += " --quick" if quick else ""
    source = f"`python -m benchmarks.{command}` on {hardware()}; {software(peers)}."
    text = "\n\n".join(filter(None, (markdown(rows), note, source))) + "\n"
    print(text, flush=True)
    if not quick:
        (page,) = (page for page in DOCS.glob("*.md") if f"<!-- {section} -->" in page.read_text("utf-8"))
        page.write_text(with_section(page.read_text("utf-8"), section, text), "utf-8")


def with_section(page: str, section: str, text: str) -> str:
    start, end = f"<!-- {section} -->\n", f"<!-- /{section} -->"
    return page[: page.index(start)] + f"{start}\n{text}\n" + page[page.index(end) :]


def markdown(rows: Sequence[Row]) -> str:
    names = list(rows[0])
    lines = [names, ["---"] + ["---:"] * (len(names) - 1), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def hardware() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", details.read_text()) if details.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def software(peers: Sequence[str]) -> str:
    packages = (f"{name} {version(name)}" for name in ("numpy", "pandas", "numba", *peers))
    return ", ".join([f"Python {platform.python_version()}", *packages])
