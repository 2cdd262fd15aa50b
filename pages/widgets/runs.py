"""Running the draft, and following the run from any page."""

from collections.abc import Hashable
from dataclasses import replace

import streamlit as st

from ice_core.base.files import MEGABYTE
from ice_core.base.work import Work
from ice_core.estimation import run
from ice_core.fit import Fit
from ice_core.server.jobs import Job
from ice_core.server.memo import Memo
from ice_core.server.memory import run_bytes
from pages.state.values import Draft
from pages.state.visitors import STORE, workspace
from pages.state.workspace import Running
from pages.widgets.waiting import failure_of, joined, progress, soon_finished

LARGE_BYTES = 130 * MEGABYTE
_EXAMPLE_RUNS = Memo(shared=True)


def _key(draft: Draft) -> Hashable:
    return draft.table_key, draft.analysis.roles, draft.analysis.method


def run_job(draft: Draft, visitor: Hashable) -> Job[tuple[Fit, Memo]]:
    """A fit, with a place for its answers. On an example, everyone with the same settings gets the same."""
    table, roles, method = draft.table, draft.analysis.roles, draft.analysis.method

    def task(work: Work) -> tuple[Fit, Memo]:
        return run(table, roles, method, work), Memo()

    def start() -> Job[tuple[Fit, Memo]]:
        return Job("Running the analysis", task, visitor, large=run_bytes(table, roles, method) > LARGE_BYTES)

    return joined(_EXAMPLE_RUNS, _key(draft), visitor, start) if draft.public else start()


def start_run() -> None:
    """Settings that were run before come back at once."""
    space = workspace()
    draft, space.failure = space.draft, None
    assert draft is not None
    space.stop()
    if (known := next((result for result in space.results if result.is_fit_of(draft)), None)) is not None:
        space.show(replace(known, analysis=draft.analysis))
        st.switch_page("pages/effects.py")
    ready = draft.public and _key(draft) in _EXAMPLE_RUNS
    needs = 0 if ready else run_bytes(draft.table, draft.analysis.roles, draft.analysis.method)
    STORE.make_room(space, needs, "This run")
    space.running = Running(run_job(draft, space.visitor), draft, needs)
    if soon_finished(space.running.job):
        follow_run()
    st.rerun()


def follow_run() -> None:
    """On every page: the run's progress, and then its result or why it failed."""
    space = workspace()
    if (running := space.running) is None:
        return
    if running.job.cancelled_by(space.visitor):
        space.running = None
        st.toast("The run was cancelled. Nothing has changed.")
    elif not running.job.finished():
        progress(running.job)
    else:
        space.running, space.failure = None, failure_of(running.job)
        if space.failure is not None:
            st.switch_page("pages/design.py")
        space.finish(running, *running.job.future.result())
        st.switch_page("pages/effects.py")
