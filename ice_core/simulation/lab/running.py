"""Doing a plan's fits: in this process, in worker processes, or on a Dask cluster. All give the same rows."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import pandas as pd

from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.simulation.lab.grid import Plan, Run
from ice_core.simulation.lab.scoring import Row, as_table, measure

MOST_SUBMITTED = 2000  # Enough to feed a large cluster, and few enough not to swamp its scheduler.
RESUME = "The finished fits are kept: give the same command again to go on."


def run_here(plan: Plan, work: Work) -> pd.DataFrame:
    """On one thread of this process, which leaves the other cores to other visitors."""
    rows, done, total = [], 0.0, plan.seconds
    for number, run in enumerate(plan.runs(), 1):
        work.stage(done / total, 1, f"Fit {number:,} of {plan.size:,}")
        rows.append(measure(run, replace(work, threads=1, progress=None)))
        done += run.seconds
    return as_table(rows)


def as_finished(runs: Sequence[Run], executor: Executor) -> Generator[tuple[Run, Row], None, None]:
    """The longest start first, so that no worker is left alone with a long one at the end."""
    waiting = iter(sorted(runs, key=lambda run: -run.seconds))
    pending: dict[Future[Row], Run] = {}
    try:
        while True:
            pending |= {executor.submit(measure, run): run for run in islice(waiting, MOST_SUBMITTED - len(pending))}
            if not pending:
                return
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                yield pending.pop(future), future.result()
    finally:
        for future in pending:
            future.cancel()


def _end_with_parent() -> None:
    """Ctrl-C ends a worker without a traceback, and a parent that is killed leaves none behind."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def watch() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    # Spawned, since forking a process that has BLAS threads can deadlock.
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        try:
            yield pool
        except BrokenProcessPool as error:
            raise InputError(f"A worker died, perhaps for lack of memory. Try fewer --workers. {RESUME}") from error
