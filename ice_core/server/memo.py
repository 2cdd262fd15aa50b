"""Answers that were already worked out, kept within a number and a size."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import Cache, LRUCache

from ice_core.base.files import MEGABYTE
from ice_core.server.hosting import HOSTING
from ice_core.server.jobs import SHORT_SECONDS, Job
from ice_core.server.memory import size_of

Value = TypeVar("Value")
MOST_BYTES = 1000 * MEGABYTE
LEAST_ANSWERS, MOST_ANSWERS = 8, 300  # One page may need several at once, so a few stay whatever their size.


class Memo:
    """The most recently used are kept. Whoever asks for an answer that is under way waits for it."""

    def __init__(self, *, shared: bool = False) -> None:
        room = min(MOST_BYTES, (HOSTING.total_bytes if shared else HOSTING.visitor_bytes) / 4) / 2

        def counted_size(entry: tuple[Any, int]) -> float:
            return min(max(entry[1], room / MOST_ANSWERS), room / LEAST_ANSWERS)

        self._lock = threading.RLock()
        # Answers that took long have room of their own, or coming back to a page would refit.
        self._quick: LRUCache[Hashable, tuple[Any, int]] = LRUCache(room, counted_size)
        self._slow: LRUCache[Hashable, tuple[Any, int]] = LRUCache(room, counted_size)
        self._running: dict[Hashable, tuple[Job[Any], int]] = {}
        self._gates: dict[Hashable, threading.Lock] = {}

    def _stores(self) -> tuple[Any, ...]:
        """With every job that has finished filed under its size."""
        for key in [key for key, (job, _) in self._running.items() if job.finished()]:
            job = self._running.pop(key)[0]
            (self._slow if job.seconds > SHORT_SECONDS else self._quick)[key] = job, size_of(job)
        return self._running, self._quick, self._slow

    def __contains__(self, key: Hashable) -> bool:
        with self._lock:
            return any(key in store for store in self._stores())

    def get_or(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            gate = self._gates.setdefault(key, threading.Lock())
        try:
            with gate:
                with self._lock:
                    for store in self._stores():
                        if key in store:
                            return store[key][0]
                value = compute()
                with self._lock:
                    if isinstance(value, Job):
                        self._running[key] = value, 0
                    else:
                        self._quick[key] = value, size_of(value)
                return value
        finally:
            self._gates.pop(key, None)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            for store in self._stores():
                store.pop(key, None)

    def cancel(self, visitor: Hashable, only: Hashable = None) -> None:
        with self._lock:
            running = [job for key, (job, _) in self._running.items() if only in (None, key)]
        for job in running:
            job.cancel(visitor)

    def size(self) -> int:
        with self._lock:
            # Read through the base class, so that measuring does not count as use.
            kept = [store for store in self._stores() if store is not self._running]
            return sum(Cache.__getitem__(store, key)[1] for store in kept for key in store)
