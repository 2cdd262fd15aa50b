"""Long work in the background, with progress that can be read and a way to stop it."""

import os
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from functools import cache
from typing import Generic, TypeVar

from ice_core.errors import Cancelled
from ice_core.estimation import estimate
from ice_core.hosting import HOSTING
from ice_core.report.verdicts import verdicts
from ice_core.report.voice import Voice
from ice_core.simulation.village import COVARIATES, village_study
from ice_core.turns import Queue, Turn
from ice_core.work import Work

Value = TypeVar("Value")


@cache
def _queue() -> Queue:
    return Queue(most_long=1 if HOSTING.shared else 2)


class Job(Generic[Value]):
    """Several visitors may wait for one job. It stops when the last of them cancels."""

    def __init__(self, title: str, task: Callable[[Work], Value], owner: Hashable, *, large: bool = False) -> None:
        self.title, self.fraction, self.label, self.stopped = title, 0.0, "Starting", False
        self.seconds = 0.0  # That it has run for, as of its last report or its end.
        self.future: Future[Value] = Future()
        self._task: Callable[[Work], Value] | None = task
        self._wanted = {owner: True}
        self._turn = Turn(self._run, owner, large)
        _queue().add(self._turn)

    def _run(self) -> None:
        task, self._task = self._task, None  # It may hold a whole table, and the job outlives it.
        assert task is not None
        threads = max((os.cpu_count() or 1) // 2, 1) if HOSTING.shared else None
        try:
            work = Work(threads=threads, progress=self._hear, cancel=lambda: self.stopped)
            work.check()
            value = task(work)
            self._hear(1.0, self.label)
            self.future.set_result(value)
        except Exception as error:
            self.future.set_exception(error)

    def _hear(self, fraction: float, label: str) -> None:
        self.fraction, self.label = max(self.fraction, min(fraction, 1.0)), label
        self.seconds = time.monotonic() - self._turn.started

    @property
    def place(self) -> int | None:
        return _queue().place(self._turn)

    def join(self, visitor: Hashable) -> None:
        self._wanted[visitor] = True

    def cancel(self, visitor: Hashable) -> None:
        self._wanted[visitor] = False
        if not any(list(self._wanted.values())) and not self.finished():
            self.stopped = True
            if _queue().withdraw(self._turn):
                self._task = None
                self.future.set_exception(Cancelled())

    def cancelled_by(self, visitor: Hashable) -> bool:
        return not self._wanted.get(visitor, True)

    def finished(self, patience: float = 0) -> bool:
        return bool(wait([self.future], patience).done)

    def value(self) -> Value | None:
        """None unless it has succeeded."""
        return self.future.result() if self.future.done() and self.future.exception() is None else None


@cache
def warm_up() -> threading.Thread:
    """Compile the default run's loops, or load them from the cache, while the user is still choosing."""

    def small_run() -> None:
        fit = estimate(village_study(subdistricts=20), "invited", "attendance", COVARIATES, draws=100, threads=1)
        verdicts(fit, Voice.of(fit))
        fit.with_rho(0.5).units()

    thread = threading.Thread(target=small_run, name="ice-warm-up", daemon=True)
    thread.start()
    return thread
