"""The Data page's ways in: an upload, with the reader's questions and assumptions, or an example."""

from dataclasses import replace

import streamlit as st

from ice_core.data.reading import EXTENSIONS, read_file
from ice_core.errors import InputError, Question
from ice_core.examples import EXAMPLES, Analysis, Example
from ice_core.jobs import Job
from ice_core.settings import Method
from pages.common.background import PATIENCE, failure_of, progress, start_run
from pages.common.display import aside, literal, say
from pages.common.roles_form import choices_for
from pages.common.visitors import workspace
from pages.common.workspace import Data, Request, Upload


def uploader() -> None:
    def received() -> None:
        if (file := st.session_state["upload"]) is not None:
            _start_reading(Upload(file.name, file.getvalue()))

    label = "Upload a study, one row a unit: CSV, Excel, Stata, SPSS, SAS, R or Parquet"
    st.file_uploader(label, key="upload", on_change=received, help=f"Extensions: {', '.join(EXTENSIONS)}.")
    _follow_reading()


def _start_reading(upload: Upload) -> None:
    earlier = workspace().data
    # The same file read another way keeps its preparation, if that still applies.
    steps = earlier.steps if earlier and earlier.upload and earlier.upload.content is upload.content else ()

    def task(_: object) -> Data:
        reading = read_file(upload.content, upload.name, **upload.keywords)
        data = Data(upload.name, reading.table, reading.table, upload=upload, assumed=reading.assumed)
        try:
            return data.with_steps(steps)
        except InputError:
            return replace(data, about="The earlier preparation steps do not fit this table, and were removed.")

    workspace().reading = upload, Job(f"Reading {upload.name}", task)


def _answer(upload: Upload, keyword: str, value: object) -> None:
    # Another sheet is another table, to which the earlier answers need not apply.
    _start_reading(replace(upload, keywords=({} if keyword == "sheet" else upload.keywords) | {keyword: value}))


def _follow_reading() -> None:
    space = workspace()
    if space.reading is None:
        return
    upload, job = space.reading
    if job.cancelled:
        space.reading = None
    elif not job.finished(PATIENCE):
        progress(job)
    elif isinstance(question := job.future.exception(), Question):
        st.warning(literal(question.prompt))
        with st.container(horizontal=True):
            for label, value in question.choices.items():
                st.button(literal(label), on_click=_answer, args=(upload, question.keyword, value))
    elif (failure := failure_of(job)) is not None:
        st.error(literal(failure + (f" {space.data.name} is still loaded." if space.data else "")))
    else:
        space.reading = None
        space.load(job.future.result())
        st.rerun()


def assumptions(data: Data) -> None:
    """What the reader decided, each with its alternatives."""
    upload = data.upload
    if upload is None or not data.assumed:
        return
    with st.expander(f"How the file was read ({len(data.assumed)})", expanded=True):
        for place, assumed in enumerate(data.assumed[:40]):
            left, right = st.columns([3, 1], vertical_alignment="center")
            with left:
                say(assumed.sentence)
            if assumed.keyword is not None and assumed.choices:
                now = next((k for k, value in enumerate(assumed.choices.values()) if value == assumed.value), None)
                key = f"assumed {data.source} {place}"
                right.selectbox(
                    "Change",
                    list(assumed.choices),
                    now,
                    key=key,
                    label_visibility="collapsed",
                    on_change=lambda a=assumed, k=key: _answer(upload, a.keyword, a.choices.get(st.session_state[k])),
                )
        if len(data.assumed) > 40:
            st.dataframe({"Also": [assumed.sentence for assumed in data.assumed[40:]]})


def examples() -> None:
    for start in range(0, len(EXAMPLES), 3):
        for example, cell in zip(EXAMPLES[start:], st.columns(3, border=True), strict=False):
            with cell:
                st.markdown(f"**{literal(example.title)}**")
                aside(example.about)
                for analysis in example.analyses:
                    if st.button(analysis.question, width="stretch"):
                        _open_example(example, analysis)


def _open_example(example: Example, analysis: Analysis) -> None:
    space, table = workspace(), example.table()
    data = Data(example.title, table, table, example.about, source=example.key)
    space.load(data)
    better = {True: "Higher", False: "Lower", None: "Neither"}[analysis.higher_is_better]
    space.choices = choices_for(analysis.roles) | {
        "better": better,
        "id": example.id_column,
        "versions": analysis.versions,
    }
    space.reading = None
    start_run(Request(data.key, analysis.roles, Method()))
