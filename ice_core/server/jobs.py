"""Long work in the background, with progress that can be read and a way to stop it.

A bounded queue takes the work's owners in turn, and keeps long work out of short work's way.
"""

import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

from ice_core.base.errors import Busy, Cancelled
from ice_core.base.work import Work
from ice_core.estimation import estimate
from ice_core.report.text.assessments import assess
from ice_core.report.text.voice import Voice
from ice_core.server.hosting import HOSTING
from ice_core.simulation.village import COVARIATES, village_study

WORKERS = 6
MOST_SHORT = 2  # Running at once. More would only share the same cores.
MOST_WAITING, MOST_WAITING_EACH = 200, 8
SHORT_SECONDS = 3  # Work that has run for longer counts as long, whatever it was taken for.


@dataclass(eq=False)
class Turn:
    run: Callable[[], None]
    owner: Hashable
    large: bool = False
    started: float = math.inf

    @property
    def long(self) -> bool:
        return self.large or time.monotonic() - self.started > SHORT_SECONDS


class Queue:
    def __init__(self, most_long: int) -> None:
        self._most_long = most_long
        self._changed = threading.Condition()
        self._waiting: list[Turn] = []
        self._running: list[Turn] = []
        for number in range(WORKERS):
            threading.Thread(target=self._work, name=f"ice-job-{number}", daemon=True).start()

    def add(self, turn: Turn) -> None:
        with self._changed:
            if sum(other.owner == turn.owner for other in self._waiting) >= MOST_WAITING_EACH:
                raise Busy("Much of your work is still waiting for its turn. Try again in a moment.")
            if len(self._waiting) >= MOST_WAITING:
                raise Busy("The server's queue is full. Nothing has changed; try again in a minute.")
            self._waiting.append(turn)
            self._changed.notify()

    def withdraw(self, turn: Turn) -> bool:
        """False if it has already started."""
        with self._changed:
            waiting = turn in self._waiting
            if waiting:
                self._waiting.remove(turn)
            return waiting

    def place(self, turn: Turn) -> int | None:
        """From 1, among work of its own size. None once it has started."""
        with self._changed:
            line = [other for other in self._in_order() if other.large == turn.large]
            return line.index(turn) + 1 if turn in line else None

    def _in_order(self) -> list[Turn]:
        """Everyone's first piece of work comes before anyone's second."""
        before, rank = Counter(turn.owner for turn in self._running), {}
        for turn in self._waiting:
            rank[turn] = before[turn.owner]
            before[turn.owner] += 1
        return sorted(self._waiting, key=rank.__getitem__)

    def _may_start(self, turn: Turn) -> bool:
        long = sum(other.long for other in self._running)
        room = long < self._most_long if turn.large else len(self._running) - long < MOST_SHORT
        return room and sum(other.owner == turn.owner for other in self._running) <= self._most_long

    def _work(self) -> None:
        while True:
            self._take_one()

    def _take_one(self) -> None:
        with self._changed:
            while (turn := next(filter(self._may_start, self._in_order()), None)) is None:
                self._changed.wait(0.5 if self._waiting else None)  # Room also appears as short work turns long.
            self._waiting.remove(turn)
            self._running.append(turn)
            turn.started = time.monotonic()
            self._changed.notify()
        try:
            turn.run()
        finally:
            with self._changed:
                self._running.remove(turn)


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
        assess(fit, Voice.of(fit))
        fit.with_rho(0.5).units()

    thread = threading.Thread(target=small_run, name="ice-warm-up", daemon=True)
    thread.start()
    return thread
