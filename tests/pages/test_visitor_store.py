import pandas as pd
import pytest

from ice_core.analysis import Source
from ice_core.base.errors import Busy, InputError
from ice_core.server.hosting import HOSTING
from ice_core.server.jobs import Job
from ice_core.server.memo import Memo
from pages.state import visitors
from pages.state.values import Dataset, Draft


def fill(store, token):
    table = pd.DataFrame({"a": range(100)})
    space = store.open(token, None)
    space.load(Draft.blank(Dataset(table, Source(token), token)))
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
    space = fill(store, "a")
    monkeypatch.setattr(HOSTING, "keep_minutes", -1)
    store.tidy()
    assert (space.draft, store.open("a", None).draft) == (None, None)


def test_a_shared_server_refuses_what_would_not_fit_and_takes_it_once_others_have_left(monkeypatch):
    store = visitors.Store()
    first, second = fill(store, "a"), fill(store, "b")
    held = first.size()
    for name, value in {"shared": True, "visitor_bytes": 3 * held, "total_bytes": 3 * held}.items():
        monkeypatch.setattr(HOSTING, name, value)
    with pytest.raises(InputError, match="allows each visitor"):
        store.make_room(first, 3 * held, "This run")
    with pytest.raises(Busy, match="other visitors"):
        store.make_room(first, 2 * held, "This run")
    assert None not in (first.draft, second.draft)
    second.forget()
    store.make_room(first, 2 * held, "This run")


def test_a_full_memo_lets_quick_answers_go_before_one_that_took_long(monkeypatch):
    monkeypatch.setattr(HOSTING, "visitor_bytes", 4 * 10_000)
    memo, slow = Memo(), Job("Slow", lambda _: bytes(1000), "a")
    slow.future.result()
    slow.seconds = 60
    memo.get_or("slow", lambda: slow)
    for key in range(20):
        memo.get_or(key, lambda: bytes(1000))
    assert ("slow" in memo, 0 in memo, memo.size() <= 11_000) == (True, False, True)
