"""Waiting where the user can see it and stop it."""

import logging
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.server.hosting import HOSTING
from ice_core.server.jobs import Job, warm_up
from ice_core.server.memo import Memo
from pages.state.values import KeptResult
from pages.state.visitors import workspace
from pages.widgets.display import literal

Value = TypeVar("Value")
PATIENCE = 0.6  # Seconds for which a page simply waits for its work, before progress bars appear.
UNEXPECTED = (
    "Something went wrong inside ICE Explorer. Your data, choices and earlier results are unchanged. "
    "The terminal that started it has the details."
)
LARGE_ROWS = 50_000
SERVER = "the server"  # The owner of work that no visitor has asked for yet.
_SHARED = Memo(shared=True)


def start_clock() -> None:
    st.session_state["patient until"] = time.monotonic() + PATIENCE


def soon_finished(job: Job[Any]) -> bool:
    return job.finished(max(st.session_state["patient until"] - time.monotonic(), 0.02))


def failure_of(job: Job[Any]) -> str | None:
    error = job.future.exception()
    if error is None or isinstance(error, InputError):
        return None if error is None else error.plain
    logging.getLogger(__name__).error("%s failed", job.title, exc_info=error)
    return (
        "This machine ran out of memory. Use fewer rows, covariates or draws."
        if isinstance(error, MemoryError)
        else UNEXPECTED
    )


@st.fragment(run_every=1.0 if HOSTING.shared else 0.3)
def progress(job: Job[Any]) -> None:
    visitor = workspace().visitor
    if job.finished() or job.cancelled_by(visitor):
        st.rerun()
    label = "Preparing for first use, which takes some seconds once" if warm_up().is_alive() else job.label
    if (place := job.place) is not None:
        label = f"Waiting: number {place} in the queue"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(job.fraction, literal(f"{job.title}. {label}"))
        if st.button("Cancel", key=f"cancel {id(job)}"):
            job.cancel(visitor)
            st.rerun()


def joined(memo: Memo, key: Hashable, visitor: Hashable, start: Callable[[], Job[Value]]) -> Job[Value]:
    """The job that answers this key, started afresh if those who wanted it earlier have stopped it."""
    if (job := memo.get_or(key, start)).stopped:
        memo.forget(key)
        job = memo.get_or(key, start)
    job.join(visitor)
    return job


def worked_out(
    result: KeptResult, key: Hashable, title: str, task: Callable[[Work], Value], *, own: bool = False
) -> Value | None:
    """An answer about a result, kept with it. `own` is for one that rests on the visitor's upload."""
    seed, large = result.fit.method.seed, HOSTING.shared and len(result.fit.study) > LARGE_ROWS
    memo = result.own if own else result.memo
    return awaited(memo, key, title, lambda work: task(replace(work, seed=seed)), large=large)


def for_everyone(key: Hashable, title: str, task: Callable[[Work], Value]) -> Value | None:
    """An answer that holds no one's data, worked out once for all visitors."""
    return awaited(_SHARED, key, title, task)


def ahead_of_need(key: Hashable, title: str, task: Callable[[Work], Value]) -> Job[Value]:
    """Start what `for_everyone` will be asked for."""
    return joined(_SHARED, key, SERVER, partial(Job, title, task, SERVER))


def awaited(
    memo: Memo, key: Hashable, title: str, task: Callable[[Work], Value], *, large: bool = False
) -> Value | None:
    """None while it is under way, or if it was stopped or refused. `large` work waits in a line of its own."""
    visitor = workspace().visitor
    start = partial(Job, title, task, visitor, large=large)
    if (job := memo.get_or(key, start)).cancelled_by(visitor):
        st.info(literal(f"{title}: cancelled."))
        st.button("Start again", key=f"again {id(job)}", on_click=job.join, args=(visitor,))
    elif not soon_finished(job := joined(memo, key, visitor, start)):
        progress(job)
    elif (failure := failure_of(job)) is not None:
        st.error(literal(failure))
    else:
        return job.future.result()
    return None
