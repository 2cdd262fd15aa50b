"""Progress and cancellation."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from made_up import encouraged, panel, quick, simple, with_blanks
from threadpoolctl import threadpool_info

import ice_core as ice
from ice_core.base.work import one_blas_thread


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (with_blanks(simple()), {"adjustment": "learned"}),
        (simple(), {"as_published": True}),
        (encouraged(), {"instrument": "z"}),
        (panel(), {"unit": "state", "time": "year"}),
    ],
    ids=["learned", "as published", "instrument", "panel"],
)
def test_progress_rises_from_zero_to_one_with_a_label(table, options):
    heard = []
    quick(table, progress=lambda done, label: heard.append((round(done, 9), label)), threads=2, **options)
    fractions, labels = zip(*heard, strict=True)
    assert list(fractions) == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1) and all(labels)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("at", [0, 0.3, 0.8])
def test_cancelling_stops_the_run_where_it_is(at, threads):
    heard = [0.0]
    with pytest.raises(ice.Cancelled):
        quick(
            simple(),
            adjustment="learned",
            threads=threads,
            progress=lambda done, _: heard.append(done),
            cancel=lambda: heard[-1] >= at,
        )
    assert heard[-1] < at + 0.15


def test_a_finished_fit_no_longer_calls_back():
    calls = count()
    fit = quick(simple(), adjustment="none", progress=lambda *_: next(calls), cancel=lambda: next(calls) < 0)
    before = next(calls)
    fit.average()
    fit.donors(0)
    assert next(calls) == before + 1


def test_blas_is_limited_and_restored_whichever_thread_starts_or_ends_a_run():
    def threads():
        return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}

    with one_blas_thread():
        pass
    before, first, second = threads(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert threads() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert threads() == before
        with one_blas_thread():
            assert threads() == {1}
