import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks import serving
from benchmarks.chromium import Visitor, launch


@pytest.fixture(scope="session")
def server():
    with serving.server() as host:
        yield host.address
        assert host.tracebacks() == 0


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
