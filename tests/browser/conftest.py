import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from driving import Visitor, launch
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The product's own command, started from another folder."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    folder = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-c", "from ice_core.cli import main; main()", "--port", str(port), "--no-browser"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, stdout=log, stderr=log
        )
    address = f"http://127.0.0.1:{port}"
    for _ in range(300):
        try:
            urllib.request.urlopen(f"{address}/_stcore/health").close()
            break
        except OSError:
            time.sleep(0.2)
    yield address
    process.kill()
    process.wait()
    assert "Traceback" not in (output := (folder / "log").read_text()), output


@pytest.fixture(scope="session")
def browser():
    if shutil.which("chromium") is None and not os.environ.get("CI"):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser, server):
    visitors = []

    def new(path=""):
        visitors.append(Visitor(browser, server).open(path))
        return visitors[-1]

    yield new
    for visitor in visitors:
        visitor.context.close()
        assert [url for url in visitor.requests if not url.startswith((server, "data:", "blob:"))] == []
