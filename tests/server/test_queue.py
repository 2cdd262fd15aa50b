import threading

import pytest

from ice_core.base.errors import Busy, Cancelled
from ice_core.server import jobs
from ice_core.server.jobs import Job, Queue, Turn

WAIT = 30


class Held:
    """Work that runs until it is released."""

    def __init__(self, queue, owner, large=True):
        self.started, self.release = threading.Event(), threading.Event()
        self.turn = Turn(self.run, owner, large)
        queue.add(self.turn)

    def run(self):
        self.started.set()
        self.release.wait(WAIT)


@pytest.fixture
def busy():
    queue = Queue(most_long=1)
    first = Held(queue, "early")
    assert first.started.wait(WAIT)
    yield queue, first
    first.release.set()


def test_everyones_first_run_comes_before_anyones_second(busy):
    queue, first = busy
    waiting = [Held(queue, owner) for owner in "aaab"]
    assert [queue.place(one.turn) for one in (first, *waiting)] == [None, 1, 3, 4, 2]


def test_a_large_run_holds_up_large_runs_alone(busy):
    queue, first = busy
    large, small = Held(queue, "a"), Held(queue, "b", large=False)
    assert small.started.wait(WAIT)
    assert not large.started.is_set()
    first.release.set()
    assert large.started.wait(WAIT)


def test_the_queue_is_bounded_for_each_and_for_all(busy, monkeypatch):
    queue, _ = busy
    monkeypatch.setattr(jobs, "MOST_WAITING", jobs.MOST_WAITING_EACH + 1)
    waiting = [Held(queue, "a") for _ in range(jobs.MOST_WAITING_EACH)]
    with pytest.raises(Busy, match="your work"):
        Held(queue, "a")
    Held(queue, "b")
    with pytest.raises(Busy, match="queue is full"):
        Held(queue, "c")
    assert queue.withdraw(waiting[0].turn)
    assert queue.place(Held(queue, "c").turn) == 3


def test_shared_work_stops_only_when_the_last_visitor_cancels():
    def task(work):
        while True:
            work.check()
            threading.Event().wait(0.01)

    job = Job("Shared", task, "a")
    job.join("b")
    job.cancel("a")
    assert (job.stopped, job.cancelled_by("a"), job.cancelled_by("b")) == (False, True, False)
    job.cancel("b")
    assert isinstance(job.future.exception(WAIT), Cancelled)
