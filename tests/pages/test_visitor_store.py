import pandas as pd
import pytest

from pages.common import visitors
from pages.common.workspace import Data


def fill(store, token):
    table = pd.DataFrame({"a": range(100)})
    space = store.open(token, None)
    space.load(Data(token, table, table))
    return space


def test_a_full_store_lets_the_least_recent_go(monkeypatch):
    monkeypatch.setattr(visitors, "MOST_VISITORS", 2)
    store = visitors.Store()
    spaces = {token: fill(store, token) for token in "abc"}
    store.open("a", None)
    store.tidy()
    assert [store.open(token, None) is spaces[token] for token in "abc"] == [True, False, True]


def test_work_is_forgotten_after_the_stated_time(monkeypatch):
    store = visitors.Store()
    fill(store, "a")
    monkeypatch.setattr(visitors, "KEEP_HOURS", -1)
    store.tidy()
    assert store.open("a", None).data is None


def test_only_tokens_that_this_server_signed_are_taken():
    assert visitors._issued_here(visitors._signed("token"))
    assert not any(visitors._issued_here(cookie) for cookie in (None, "", "token", "token.00", "é.é"))


@pytest.mark.parametrize(("origin", "passed"), [(b"http://localhost:8501", True), (b"http://other.example", False)])
def test_a_socket_from_another_site_never_reaches_streamlit(origin, passed):
    seen = []

    async def inner(scope, receive, send):
        seen.append("passed")

    async def send(message):
        seen.append(message["type"])

    scope = {"type": "websocket", "headers": [(b"host", b"localhost:8501"), (b"origin", origin)]}
    with pytest.raises(StopIteration):  # Nothing here waits, so one step runs it to its end.
        visitors.SameOrigin(inner)(scope, None, send).send(None)
    assert seen == ["passed" if passed else "websocket.close"]
