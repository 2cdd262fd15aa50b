"""The Simulation lab's views."""

import math
from collections.abc import Hashable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from ice_core.analysis import Analysis, Source
from ice_core.base.wording import counted
from ice_core.cli.simulate import command_line
from ice_core.server.hosting import HOSTING
from ice_core.simulation.lab import figures, summary, words
from ice_core.simulation.lab.folder import RESULTS, read_results
from ice_core.simulation.lab.grid import DEFAULT, LEVELS, NO_POOL, POOLED, Plan, Run, Slice, Spec
from ice_core.simulation.lab.known_truth import TREATED, UNTREATED, with_truth
from ice_core.simulation.lab.running import run_here
from pages.state.loading import take_preset
from pages.state.values import Dataset
from pages.state.visitors import read_only, workspace
from pages.widgets import display, downloads
from pages.widgets.controls import kept, kept_upload, one, several
from pages.widgets.runs import start_run
from pages.widgets.waiting import awaited

MOST_MINUTES, MOST_MINUTES_SHARED = 30, 2
FIRST_SLICE, REPLICATIONS, DRAWS = Slice(rows=(100,)), 3, (200, 500, 2000)


def _whole_number(label: str, name: str, usual: int, least: int, most: int) -> int:
    return kept(st.number_input, label, f"lab {name}", usual, min_value=least, max_value=most)


def _slice_form() -> tuple[Slice, Plan]:
    chosen, cells = {}, [*st.columns([2, 1]), *st.columns(2), *st.columns(3)]
    for (factor, title), cell in zip(words.FACTORS.items(), cells, strict=True):
        with cell:
            usual, shown = getattr(FIRST_SLICE, factor), partial(words.level, factor)
            chosen[factor] = tuple(several(title, f"lab {factor}", LEVELS[factor], usual, format_func=shown))
    left, middle, right = st.columns(3)
    with left:
        replications = _whole_number("Replications", "replications", REPLICATIONS, 1, 1000)
    with middle:
        draws = one("Draws", "lab draws", DRAWS, DRAWS[1])
    with right:
        seed = _whole_number("Seed", "seed", 0, 0, 10**6)
    part = Slice(**chosen)
    return part, Plan(part.specs(), replications, seed, draws)


def run_slice() -> None:
    memo, looks = workspace().memo, workspace().looks
    started: Plan | None = looks.get("lab plan")
    if started is None:
        display.text(
            "Lam (2013) compared ways of matching on simulated data, where every unit's true effect is known. "
            "Run a slice of that study. Choose several levels of anything to compare them."
        )
    with st.expander("What to simulate", expanded=started is None):
        part, plan = _slice_form()
        seconds, most = plan.seconds, MOST_MINUTES_SHARED if HOSTING.shared else MOST_MINUTES
        wait = counted(math.ceil(seconds / 60), "minute") if seconds > 90 else f"{5 * math.ceil(seconds / 5)} seconds"
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Run", type="primary", disabled=seconds > 60 * most, width=160):
                looks["lab plan"] = plan
                st.rerun()
            display.aside(f"{counted(plan.size, 'fit')}, about {wait}.")
        if seconds > 60 * most:
            st.info(f"This page runs up to {most} minutes of work. Choose less, or use the command below.")
        st.code(command_line(part, plan), language=None, wrap_lines=True)
    if started is None:
        return
    if started != plan:
        st.warning("These results are from other settings than those now chosen. Press Run to replace them.")
    if (results := awaited(memo, started, "Simulating", partial(run_here, started), large=True)) is not None:
        _comparison(results, started)


def open_results() -> None:
    st.markdown("The whole study, or a slice with many replications, runs from the command line:")
    st.code("ice-explorer simulate --out results", language=None)
    if (upload := kept_upload(f"Upload the {RESULTS} that it writes", "lab results")) is not None:
        key, task = ("lab results", upload.digest), lambda _: read_results(upload.content, upload.name)
        if (results := awaited(workspace().memo, key, f"Reading {upload.name}", task)) is not None:
            _comparison(results, key)


def _comparison(results: pd.DataFrame, key: Hashable) -> None:
    memo, answer = workspace().memo, st.container()
    for reason, count in summary.refusals(results).head(3).items():
        st.warning(display.literal(f"{counted(count, 'fit')} refused, and left out with their data sets: {reason}"))
    factors = memo.get_or((key, "factors"), lambda: summary.varied(results))
    with st.container(horizontal=True, gap="large"):
        target = one(
            "Score", "lab target", list(words.TARGETS), "ice", st.radio, format_func=words.TARGETS.get, horizontal=True
        )
        factor = one("Compare by", "lab factor", factors, "method", format_func=words.FACTORS.get, width=240)
    by_method, table = (memo.get_or((key, by), partial(summary.compare, results, by)) for by in ("method", factor))
    if table.empty or by_method.empty:
        st.info("No data set was analysed by every method at every level, so there is nothing to compare fairly.")
        return
    with answer:
        display.lead(words.finding(by_method, target))
    if factor != "method":
        display.chart(figures.legend(table))
    for metric, cell in zip(words.METRICS, [*st.columns(2), *st.columns(2)], strict=True):
        with cell:
            display.chart(figures.comparison(table, factor, target, metric))
    display.aside(words.basis(table, summary.held(results, factor)))
    display.table(words.readable(table, factor, target))
    display.aside("Monte Carlo standard errors are in brackets.")
    downloads.csv("Download every fit's scores (CSV)", "results.csv", lambda: results, len(results))


def one_data_set() -> None:
    display.text(
        "Send one simulated data set to the analysis pages. The Effects page then sets the estimates against the "
        "truth. With the same seed and replication, these are the very data of a comparison."
    )
    chosen: dict[str, Any] = {}
    cells = [cell for _ in range(3) for cell in st.columns(3)]
    for (factor, title), cell in zip(words.FACTORS.items(), cells, strict=False):
        with cell:
            usual = DEFAULT if factor == "method" else getattr(Slice, factor)[0]
            off = factor == "pool" and chosen["method"] not in POOLED
            shown = partial(words.level, factor)
            value = one(title, f"lab one {factor}", LEVELS[factor], usual, format_func=shown, disabled=off)
            chosen[factor] = NO_POOL if off else value
    with cells[-2]:
        replication = _whole_number("Replication", "replication", 1, 1, 1000)
    with cells[-1]:
        run = Run(Spec(**chosen), replication, _whole_number("Seed", "seed", 0, 0, 10**6), Plan.draws)
    with st.container(horizontal=True):
        if st.button("Analyse these data", type="primary", disabled=read_only()):
            _analyse(run)
        downloads.csv("Download them (CSV)", "simulated.csv", lambda: with_truth(run.data()))
    display.aside(
        f"The columns {UNTREATED} and {TREATED} hold each unit's two outcomes; the analysis does not use them. "
        "These data take the place of those now loaded, which you can undo."
    )


def _analyse(run: Run) -> None:
    study, source = run.data(), Source("Simulated data", words.data_set(run.spec))
    take_preset(workspace(), Dataset(with_truth(study), source, run), Analysis(roles=study.roles, method=run.method()))
    start_run()
