"""Threads, random streams, progress and cancellation for one run.

Work is cut into pieces that depend on the data alone, and each piece has its own random stream,
so a result never depends on the number of threads.
"""

import os
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from ice_core.base.errors import Cancelled, InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float, str], None]
SECONDS_BETWEEN_CHECKS = 0.05


@dataclass(frozen=True)
class Work:
    """A stage of a run. It covers the stretch of the progress bar from `start` to `stop`."""

    seed: int = 0
    threads: int | None = None
    progress: Progress | None = None
    cancel: Callable[[], bool] | None = None
    label: str = ""
    start: float = 0.0
    stop: float = 1.0

    def __post_init__(self) -> None:
        if self.threads is not None and not (isinstance(self.threads, Integral) and self.threads >= 1):
            raise InputError(f"threads must be a whole number from 1, not {self.threads!r}.")

    def rng(self, name: str, *numbers: int) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64([self.seed, zlib.crc32(name.encode()), *numbers]))

    def stage(self, start: float, stop: float, label: str | None = None) -> "Work":
        span = self.stop - self.start
        part = replace(self, label=label or self.label, start=self.start + span * start, stop=self.start + span * stop)
        part.report(0.0)
        return part

    def split(self, items: Sequence[Item]) -> Iterator[tuple[Item, "Work"]]:
        """Each item in turn, with an equal stretch of this stage."""
        for done, item in enumerate(items):
            yield item, self.stage(done / len(items), (done + 1) / len(items))

    def silent(self) -> "Work":
        """The same streams and threads without the caller's callbacks, for a result to keep."""
        return Work(self.seed, self.threads)

    def check(self) -> None:
        if self.cancel is not None and self.cancel():
            raise Cancelled

    def report(self, done: float) -> None:
        self.check()
        if self.progress is not None:
            self.progress(self.start + (self.stop - self.start) * done, self.label)

    @property
    def _threads(self) -> int:
        return self.threads or min(os.cpu_count() or 1, 8)

    def branches(self, job: Callable[[int, "Work"], Result], count: int) -> list[Result]:
        """`job(number, work)` several times at once, each with random streams and stages of its own.

        Progress is reported from the caller's thread alone, and when one job fails the others stop.
        """
        at_once, done, stopped = min(self._threads, count), np.zeros(count), threading.Event()
        heard: SimpleQueue[tuple[int, float | None]] = SimpleQueue()  # None once a job has ended.

        def run(number: int) -> Result:
            seed, threads = int(self.rng("branch", number).integers(2**62)), -(-self._threads // at_once)
            work = Work(seed, threads, lambda share, _: heard.put((number, share)), stopped.is_set)
            try:
                work.check()
                return job(number, work)
            finally:
                heard.put((number, None))

        with one_blas_thread(), ThreadPoolExecutor(at_once) as pool:
            running = [pool.submit(run, number) for number in range(count)]
            results: dict[int, Result] = {}
            try:
                while len(results) < count:
                    with suppress(Empty):
                        number, share = heard.get(timeout=SECONDS_BETWEEN_CHECKS)
                        if share is None:
                            results[number] = running[number].result()
                        done[number] = max(done[number], 1 if share is None else share)
                    self.report(float(done.mean()))
            finally:
                stopped.set()
        return [results[number] for number in range(count)]

    def map(self, job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield `job(item)` in order, from several threads."""

        def checked(item: Item) -> Result:
            self.check()
            return job(item)

        threads = min(self._threads, len(items))
        with one_blas_thread(), ThreadPoolExecutor(max(threads, 1)) as pool:
            for done, result in enumerate((pool.map if threads > 1 else map)(checked, items), 1):
                self.report(done / len(items))
                yield result


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be limited.

    return ThreadpoolController()


class _BlasLimit(threading.Thread):
    """A thread of its own, since threadpoolctl ignores any but the one that set a limit, and runs end in any order."""

    def __init__(self) -> None:
        super().__init__(name="ice-blas-limit", daemon=True)
        self.blas, self.in_force, self.lifted = _blas(), threading.Event(), threading.Event()

    def run(self) -> None:
        try:
            with self.blas.limit(limits=1, user_api="blas"):
                self.in_force.set()
                self.lifted.wait()
        finally:
            self.in_force.set()


_blas_lock = threading.Lock()
_blas_holds: list[_BlasLimit] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS sums in another order on more threads. Its limit is process-wide, so the last run out restores it."""
    with _blas_lock:
        _blas_holds.append(limit := _blas_holds[0] if _blas_holds else _BlasLimit())
        if len(_blas_holds) == 1:
            limit.start()
            limit.in_force.wait()
    try:
        yield
    finally:
        with _blas_lock:
            _blas_holds.pop()
            if not _blas_holds:
                limit.lifted.set()
                limit.join()
