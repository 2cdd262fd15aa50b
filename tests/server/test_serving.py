"""The `serve` command, on loopback."""

import base64
import runpy
import sys
from dataclasses import asdict

import pytest
import requests
from starlette.datastructures import Headers
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.remote import Remote
from benchmarks.serving import server
from ice_core import cli
from ice_core.cli.serve import PHRASE_VARIABLE
from ice_core.server import access
from ice_core.server.hosting import HOSTING
from ice_core.simulation.catalogue import simulate

PHRASE = "four words will do"
QUESTION = "Did any voucher help?"


@pytest.fixture
def serve(monkeypatch):
    """The settings that the command would start Streamlit with. Nothing listens."""
    for name, value in asdict(HOSTING).items():
        monkeypatch.setattr(HOSTING, name, value)
    monkeypatch.setattr(runpy, "run_module", lambda *given, **keywords: None)
    monkeypatch.setattr(sys, "argv", ["ice-explorer"])

    def start(*arguments, phrase=""):
        monkeypatch.setenv(PHRASE_VARIABLE, phrase)
        cli.main(["serve", *arguments])
        return dict(zip(sys.argv[3::2], sys.argv[4::2], strict=True))

    return start


def test_it_keeps_to_loopback_unless_told(serve):
    assert serve()["--server.address"] == "127.0.0.1"
    assert serve("--host", "0.0.0.0", phrase=PHRASE)["--server.address"] == "0.0.0.0"
    assert HOSTING.pass_phrase == PHRASE


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [("--host 0.0.0.0", ""), ("--host :: --demo", ""), ("--name class.example", ""), ("--host 0.0.0.0", "short")],
)
def test_other_machines_get_no_server_without_a_sound_pass_phrase(serve, capsys, arguments, phrase):
    with pytest.raises(SystemExit, match="1"):
        serve(*arguments.split(), phrase=phrase)
    assert ("pass phrase" in capsys.readouterr().err, sys.argv) == (True, ["ice-explorer"])


@pytest.fixture(scope="module")
def address():
    with server("serve", "--visitor-memory", "100", **{PHRASE_VARIABLE: PHRASE}) as host:
        yield host.address
        assert host.tracebacks() == 0


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def test_the_gate_opens_to_the_phrase_alone_and_keeps_a_lessons_link(address, http):
    link = f"{address}/learn?lesson=rho"
    refused = [http.get(link), http.post(link, {"phrase": "not the phrase"}), http.get(f"{address}/media/file")]
    assert [(answer.status_code, "pass phrase" in answer.text) for answer in refused] == [(401, True)] * 3
    admitted = http.post(link, {"phrase": PHRASE})
    assert (admitted.status_code, admitted.url) == (200, link)


def test_only_cookies_that_this_server_signed_are_taken(address, http):
    http.post(address, {"phrase": PHRASE})
    ((name, signed),) = http.cookies.items()
    http.cookies.clear()
    other = base64.b64encode(b'{"visitor": "other"}').decode() + signed[signed.index(".") :]
    answers = [http.get(address, cookies={name: cookie}).status_code for cookie in (signed, other, "", signed[:-4])]
    assert answers == [200, 401, 401, 401]


def test_the_pages_learn_the_visitor_from_the_cookie_alone():
    seen = []

    async def pages(scope, receive, send):
        seen.append(Headers(scope=scope).getlist(access.VISITOR_HEADER))

    scope = {"type": "websocket", "path": "/", "headers": [(access.VISITOR_HEADER.encode(), b"someone else")]}
    with pytest.raises(StopIteration):  # Nothing in it waits, so it needs no event loop.
        access.AccessMiddleware(pages)(scope, None, None).send(None)
    assert seen == [[""]]


def test_a_socket_needs_the_cookie_and_this_site(address, http):
    http.post(address, {"phrase": PHRASE})
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in http.cookies.items())}
    for headers, origin in (({}, address), (cookie, "http://other.example")):
        stream = f"ws{address.removeprefix('http')}/_stcore/stream"
        with pytest.raises(InvalidStatus), connect(stream, additional_headers=headers, origin=origin, proxy=None):
            pass


def test_visitors_share_an_example_but_not_what_they_do_with_it(address):
    first, second = Remote(address, PHRASE), Remote(address, PHRASE)
    for visitor in (first, second):
        visitor.go("")
        visitor.press(QUESTION)
    assert first.text() == second.text() != ""
    first.go("subgroups")
    first.set("Show", "Your own groups")
    first.press("Add these groups")
    for visitor in (first, second):
        visitor.go("share")
    assert [len(visitor.find("Your subgroups")[1].options) for visitor in (first, second)] == [1, 0]
    first.press("Forget my work")
    for visitor in (first, second):
        visitor.go("effects")
    assert ["No results yet" in visitor.text() for visitor in (first, second)] == [True, False]


def test_a_run_past_the_cap_is_refused_and_the_data_stay(address):
    study, visitor = simulate("plain", rows=60_000), Remote(address, PHRASE)
    visitor.go("")
    visitor.upload("large.parquet", study.table.to_parquet())
    visitor.go("design")
    for label, value in {"Treatment": "w", "Outcome": "y", "Covariates": study.keywords["covariates"]}.items():
        visitor.set(label, value)
    visitor.press("Run")
    assert "allows each visitor 100 MB" in visitor.errors()[0]
    assert "60,000 rows" in visitor.text()


def test_a_demo_takes_no_uploads(http):
    with server("serve", "--demo") as host:
        visitor = Remote(host.address)
        visitor.go("")
        assert ("uploads are off" in visitor.text(), list(visitor.each("file_uploader"))) == (True, [])
        assert "Uploads are off" in http.put(f"{host.address}/_stcore/upload_file/a/b", b"a,b").text
