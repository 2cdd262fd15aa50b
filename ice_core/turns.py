"""Whose work runs next: a bounded queue that takes its owners in turn, and keeps long work out of short work's way."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ice_core.errors import Busy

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
