"""Answers that were already worked out, kept within a number and a size."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ice_core.data.study import Study
from ice_core.fit import Fit
from ice_core.server.hosting import HOSTING, MEGABYTE
from ice_core.server.jobs import SHORT_SECONDS, Job

Value = TypeVar("Value")
MOST_ANSWERS, MOST_BYTES = 300, 1000 * MEGABYTE
BYTES_PER_UNIT, BYTES_PER_CELL, BYTES_PER_DRAW = 300, 12, 4 * 2048


def size_of(value: object, depth: int = 3) -> int:
    """Roughly, in bytes: the arrays, tables and files near its surface. A fit's table is not its own."""
    if isinstance(value, np.ndarray | pd.Series):
        return int(value.nbytes)
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage().sum())
    if isinstance(value, bytes):
        return len(value)
    if isinstance(value, Study):
        return int(value.x.nbytes)
    if isinstance(value, Fit):
        study, models = value.study, len(value.posterior.models)
        each = BYTES_PER_UNIT * len(study) + BYTES_PER_CELL * study.x.size * models
        return each + BYTES_PER_DRAW * value.posterior.bootstrap.draws
    if isinstance(value, Job):
        return size_of(value.value(), depth)
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return sum(size_of(part, depth - 1) for part in parts) if depth else 0


class Memo:
    """The most recently used are kept. Whoever asks for an answer that is under way waits for it."""

    def __init__(self, *, shared: bool = False) -> None:
        self._most_bytes = min(MOST_BYTES, HOSTING.total_bytes / 4 if shared else HOSTING.visitor_bytes / 4)
        self._lock = threading.RLock()
        self._kept: dict[Hashable, Any] = {}
        self._sizes: dict[Hashable, int] = {}
        self._under_way: dict[Hashable, threading.Lock] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._kept

    def get_or(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            gate = self._under_way.setdefault(key, threading.Lock())
        try:
            with gate:
                with self._lock:
                    if key in self._kept:
                        self._kept[key] = self._kept.pop(key)
                        return self._kept[key]
                value = compute()
                self._keep(key, value)
                return value
        finally:
            self._under_way.pop(key, None)

    def _keep(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._kept[key] = value
            most = self._most_bytes
            # One page may need several answers at once, so the latest few stay whatever their size.
            for old in sorted(list(self._kept)[:-8], key=self._took_long):
                if len(self._kept) > MOST_ANSWERS or (self.size() > most and self._sizes.get(old, 0) > most / 1000):
                    self.forget(old)

    def _took_long(self, key: Hashable) -> bool:
        """Such answers go last, or coming back to a page would refit."""
        return isinstance(job := self._kept[key], Job) and job.seconds > SHORT_SECONDS

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._kept.pop(key, None)
            self._sizes.pop(key, None)

    def jobs(self) -> list[Job[Any]]:
        with self._lock:
            return [value for value in self._kept.values() if isinstance(value, Job)]

    def size(self) -> int:
        with self._lock:
            for key in self._kept.keys() - self._sizes.keys():
                if not isinstance(value := self._kept[key], Job) or value.finished():
                    self._sizes[key] = size_of(value)
            return sum(self._sizes.values())
