"""The Data page's ways in: a data file with the reader's questions and assumptions, a recipe, or a saved study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from ice_core.base.errors import Question
from ice_core.base.files import MEGABYTE
from ice_core.data.reading import EXTENSIONS, MAX_BYTES, Assumption
from ice_core.data.reading.records import Options
from ice_core.examples import example_for
from ice_core.result import Result, open_study
from ice_core.server.hosting import HOSTING
from ice_core.server.jobs import Job
from ice_core.server.memory import size_of
from ice_core.storage import recipe, study_file
from pages.state.loading import earlier_reading, example_dataset, read_dataset, recipe_fits, take_dataset, take_study
from pages.state.values import Dataset, Upload
from pages.state.visitors import STORE, workspace
from pages.state.workspace import Opening, WaitingRecipe
from pages.widgets.controls import guarded, pick, uploader
from pages.widgets.display import literal, text
from pages.widgets.runs import start_run
from pages.widgets.waiting import failure_of, progress, soon_finished

MOST_ASSUMPTIONS = 40


def study_uploader() -> None:
    label = "Upload a study, one row a unit: CSV, Excel, Stata, SPSS, SAS, R or Parquet. Or a saved .ice file or recipe"
    hint = f"A data file may have {MAX_BYTES // MEGABYTE} MB, and be {', '.join(EXTENSIONS)}."
    uploader(label, "upload", _receive, hint)
    _follow_opening()


def _receive(upload: Upload) -> None:
    space, name = workspace(), upload.name.lower()
    if name.endswith(study_file.EXTENSION):
        _open(upload, Options(), lambda: open_study(upload.content, f"'{upload.name}'", HOSTING.visitor_bytes))
    elif name.endswith(recipe.EXTENSION):
        space.recipe, space.opening = WaitingRecipe(recipe.read_recipe(upload.content, f"'{upload.name}'")), None
        if space.draft is not None and space.draft.preset is None and recipe_fits(space, space.draft.dataset):
            apply_recipe(space.draft.dataset)
        st.rerun()
    else:
        _read(upload, earlier_reading(space, upload.name), inherited=True)


def apply_recipe(dataset: Dataset) -> None:
    """Apply the waiting recipe to data that are already loaded, and read them again if it reads them otherwise."""
    space = workspace()
    assert space.recipe is not None
    asked, used = space.recipe.analysis.source.reading, dataset.source.reading
    if dataset.upload is not None and (reading := replace(used, **asked.given())) != used:
        _read(dataset.upload, reading, inherited=True)
        st.switch_page("pages/data.py")
    else:
        _take(dataset)


def reopen_example() -> None:
    waiting = workspace().recipe
    if waiting is not None and (example := example_for(waiting.analysis.source)) is not None:
        _take(example_dataset(example.key))


def _take(dataset: Dataset) -> None:
    if take_dataset(workspace(), dataset):
        start_run()
    st.rerun()


def _read(upload: Upload, reading: Options, *, inherited: bool = False) -> None:
    _open(upload, reading, lambda: read_dataset(upload, reading, inherited=inherited))


def _open(upload: Upload, reading: Options, read: Callable[[], Dataset | Result]) -> None:
    space = workspace()

    def task(_: object) -> Dataset | Result:
        found = read()
        held = found.raw if isinstance(found, Dataset) else (found.fit, found.fit.study.table, found.raw)
        STORE.make_room(space, size_of(held), f"'{upload.name}'")
        return found

    if space.opening is not None:
        space.opening.job.cancel(space.visitor)
    space.opening = Opening(upload, Job(f"Reading {upload.name}", task, space.visitor), reading)


def _answer(upload: Upload, reading: Options, keyword: str, value: Any) -> None:
    _read(upload, replace(reading, **{keyword: value}))


def _change(upload: Upload, reading: Options, assumed: Assumption, choice: str) -> None:
    value = assumed.choices.get(choice)
    if assumed.keyword == "sheet":  # Another table, which has its own answers.
        earlier = workspace().earlier.get((upload.digest, value))
        reading = Options() if earlier is None else earlier.source.reading
    _answer(upload, reading, str(assumed.keyword), value)


def _follow_opening() -> None:
    space = workspace()
    if (opening := space.opening) is None:
        return
    upload, job = opening.upload, opening.job
    if job.cancelled_by(space.visitor):
        space.opening = None
    elif not soon_finished(job):
        progress(job)
    elif isinstance(question := job.future.exception(), Question):
        st.warning(literal(question.prompt))
        with st.container(horizontal=True):
            for label, value in question.choices.items():
                st.button(
                    literal(label), on_click=guarded, args=(_answer, upload, opening.reading, question.keyword, value)
                )
    elif (failure := failure_of(job)) is not None:
        st.error(literal(failure + (f" {space.draft.name} is still loaded." if space.draft else "")))
    elif isinstance(found := job.future.result(), Result):
        take_study(space, found, upload.name, upload.digest)
        if space.draft is not None and recipe_fits(space, space.draft.dataset):
            _take(space.draft.dataset)
        st.switch_page("pages/effects.py")
    else:
        _take(found)


def assumptions(dataset: Dataset) -> None:
    """What the reader decided, each with its alternatives."""
    upload, reading = dataset.upload, dataset.source.reading
    if upload is None or not dataset.assumed:
        return
    with st.expander(f"How the file was read ({len(dataset.assumed)})", expanded=True):
        for place, assumed in enumerate(dataset.assumed[:MOST_ASSUMPTIONS]):
            left, right = st.columns([3, 1], vertical_alignment="center")
            with left:
                text(assumed.sentence)
            if assumed.keyword is not None and assumed.choices:
                now = next((name for name, value in assumed.choices.items() if value == assumed.value), None)
                change = partial(_change, upload, reading, assumed)
                with right:
                    key, names = f"assumed {assumed.keyword} {place}", list(assumed.choices)
                    pick("Change", key, names, now, change, optional=now is None, label_visibility="collapsed")
        if rest := dataset.assumed[MOST_ASSUMPTIONS:]:
            st.dataframe({"Also": [assumed.sentence for assumed in rest]})
