import pandas as pd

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
