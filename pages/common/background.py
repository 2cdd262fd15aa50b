"""Waiting where the user can see it and stop it."""

import logging
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

import streamlit as st

from ice_core.errors import InputError
from ice_core.estimation import run
from ice_core.jobs import Job, warm_up
from ice_core.work import Work
from pages.common.display import explain, literal
from pages.common.visitors import workspace
from pages.common.workspace import Memo, Request, Result

Value = TypeVar("Value")
PATIENCE = 0.6  # Seconds for which work is simply waited for, before a progress bar appears.
UNEXPECTED = (
    "Something went wrong inside ICE Explorer. Your data, choices and earlier results are unchanged. "
    "The terminal that started it has the details."
)
_SHARED = Memo()


def failure_of(job: Job[Any]) -> str | None:
    error = job.future.exception()
    if error is None or isinstance(error, InputError):
        return None if error is None else explain(error)
    logging.getLogger(__name__).error("%s failed", job.title, exc_info=error)
    return (
        "This machine ran out of memory. Use fewer rows, covariates or draws."
        if isinstance(error, MemoryError)
        else UNEXPECTED
    )


@st.fragment(run_every=0.3)
def progress(job: Job[Any]) -> None:
    if job.finished() or job.cancelled:
        st.rerun()
    label = "Preparing for first use, which takes some seconds once" if warm_up().is_alive() else job.label
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(job.fraction, literal(f"{job.title}. {label}"))
        if st.button("Cancel", key=f"cancel {id(job)}"):
            job.cancel()
            st.rerun()


def start_run(request: Request) -> None:
    """Settings that were run before come back at once."""
    space = workspace()
    data, space.failure, space.request = space.data, None, request
    assert data is not None
    space.stop()
    known = next((result for result in space.results if result.request == request), None)
    better, id_column = space.higher_is_better, space.choices.get("id")
    if known is not None:
        known.higher_is_better, known.id_column = better, id_column
        space.show(known)
        st.switch_page("pages/effects.py")

    def task(work: Work) -> Result:
        return Result(request, data.name, run(data.table, request.roles, request.method, work), better, id_column)

    space.running = Job("Running the analysis", task)
    space.running.finished(PATIENCE)
    st.rerun()


def follow_run() -> None:
    """On every page: the run's progress, and then its result or why it failed."""
    space = workspace()
    if (job := space.running) is None:
        return
    if job.cancelled:
        space.running = None
        st.toast("The run was cancelled. Nothing has changed.")
    elif not job.finished():
        progress(job)
    else:
        space.running, space.failure = None, failure_of(job)
        if space.failure is None:
            space.show(job.future.result())
        st.switch_page("pages/design.py" if space.failure else "pages/effects.py")


def worked_out(result: Result, key: Hashable, title: str, task: Callable[[Work], Value]) -> Value | None:
    """An answer about a result, kept with it. None while it is under way, or if it was stopped or refused."""
    seed = result.fit.method.seed
    return awaited(result.memo, key, title, lambda work: task(replace(work, seed=seed)))


def for_everyone(key: Hashable, title: str, task: Callable[[Work], Value]) -> Value | None:
    """An answer that holds no one's data, worked out once for all visitors."""
    return awaited(_SHARED, key, title, task)


def awaited(memo: Memo, key: Hashable, title: str, task: Callable[[Work], Value]) -> Value | None:
    job = memo.get_or(key, lambda: Job(title, task))
    if job.cancelled:
        st.info(literal(f"{title}: cancelled."))
        st.button("Start again", key=f"again {id(job)}", on_click=memo.pop, args=(key, None))
    elif not job.finished(PATIENCE):
        progress(job)
    elif (failure := failure_of(job)) is not None:
        st.error(literal(failure))
    else:
        return job.future.result()
    return None
