"""Long work in the background, with progress that can be read and a way to stop it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import Generic, TypeVar

from ice_core.estimation import estimate
from ice_core.report.verdicts import verdicts
from ice_core.report.voice import Voice
from ice_core.simulation.village import COVARIATES, village_study
from ice_core.work import Work

Value = TypeVar("Value")
_POOL = ThreadPoolExecutor(3, thread_name_prefix="ice-job")


class Job(Generic[Value]):
    def __init__(self, title: str, task: Callable[[Work], Value]) -> None:
        self.title, self.fraction, self.label = title, 0.0, "Waiting for its turn"
        self._stop = threading.Event()
        self.future: Future[Value] = _POOL.submit(self._run, task)

    def _run(self, task: Callable[[Work], Value]) -> Value:
        work = Work(progress=self._hear, cancel=self._stop.is_set)
        work.report(0)
        return task(work)

    def _hear(self, fraction: float, label: str) -> None:
        self.fraction, self.label = max(self.fraction, min(fraction, 1.0)), label

    def cancel(self) -> None:
        self._stop.set()

    @property
    def cancelled(self) -> bool:
        return self._stop.is_set()

    def finished(self, patience: float = 0) -> bool:
        return bool(wait([self.future], patience).done)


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
