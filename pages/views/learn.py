"""The parts of a lesson's page.

The address is the one record of which lesson is open, and of its settings. Streamlit's `bind="query-params"` would
spell values by their labels, drop those at their default, and cannot hold a table's cells.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ice_core.base.work import Work
from ice_core.server.jobs import Job
from ice_core.teaching import LESSONS, two_worlds
from ice_core.teaching.lesson import Lesson, Scene, Settings
from pages.widgets import display
from pages.widgets.waiting import ahead_of_need, for_everyone

LESSON_KEY = "lesson"


def read() -> tuple[Lesson[Any], dict[str, str]]:
    """Whatever is missing or garbled takes its default."""
    address = st.query_params.to_dict()
    lesson = LESSONS.get(address.get(LESSON_KEY, ""), next(iter(LESSONS.values())))
    return lesson, lesson.settings(address)


def open_lesson(key: str) -> None:
    st.query_params.from_dict({LESSON_KEY: key})


def change(key: str, value: str) -> None:
    """Write out every setting, which also clears whatever was garbled."""
    lesson, settings = read()
    st.query_params.from_dict({LESSON_KEY: lesson.key} | lesson.settings(settings | {key: value}))


MOST_SCENES = 256
_STAGING = threading.Lock()  # A class that opens one link together builds its pictures once.


def _work(lesson: Lesson[Any], settings: Settings) -> tuple[Hashable, str, Callable[[Work], Any]]:
    refitting = lesson.refitting(settings)
    key = ("lesson", lesson.key, *refitting.values())
    return key, "Running the lesson's simulation", partial(lesson.measure, refitting)


def prepare(lesson: Lesson[Any]) -> Job[Any]:
    return ahead_of_need(*_work(lesson, lesson.settings({})))


def scene_of(lesson: Lesson[Any], settings: Settings) -> Scene | None:
    """None while the core is at work. Controls that only change the view never wait in its queue."""
    found = for_everyone(*_work(lesson, settings))
    if found is None:
        return None
    with _STAGING:
        return _staged(lesson, found, tuple(settings.items()))


@lru_cache(MOST_SCENES)
def _staged(lesson: Lesson[Any], found: Hashable, settings: tuple[tuple[str, str], ...]) -> Scene:
    return lesson.stage(found, dict(settings))


def _follow_address(key: str, value: str | None, on_change: Callable[[str], None]) -> dict[str, Any]:
    """The keywords of a widget that shows `value`, also after the browser's Back button."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def heading(lesson: Lesson[Any]) -> None:
    keys = list(LESSONS)
    place = keys.index(lesson.key)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(f"{place + 1}\\. {lesson.title}", anchor=False, width="stretch")
        st.selectbox(
            "Lesson",
            keys,
            format_func=lambda key: f"{keys.index(key) + 1}. {LESSONS[key].title}",
            label_visibility="collapsed",
            width=270,
            **_follow_address("lesson picker", lesson.key, open_lesson),
        )
        for label, other in (("Previous", place - 1), ("Next", place + 1)):
            there = 0 <= other < len(keys)
            st.button(label, disabled=not there, on_click=open_lesson, args=(keys[other if there else place],))


def controls(lesson: Lesson[Any], settings: Settings) -> None:
    with st.container(horizontal=True, gap="medium"):
        for control in lesson.controls:
            value = settings[control.key] if settings[control.key] in control.options else None
            st.segmented_control(
                control.label,
                list(control.options),
                format_func=control.options.__getitem__,
                required=True,
                **_follow_address(f"lesson {lesson.key} {control.key}", value, partial(change, control.key)),
            )


def pictures(charts: Sequence[go.Figure], beside: Callable[[], None] | None) -> None:
    cells = st.columns([2, 3] if beside else len(charts), gap="medium", vertical_alignment="center")
    if beside:
        with cells[0]:
            beside()
    for place, (cell, chart) in enumerate(zip(cells[-len(charts) :], charts, strict=True)):
        with cell:
            display.chart(chart, key=f"lesson picture {place}")


def outcome_table(world: str) -> None:
    """The six people, with their missing outcomes open to editing."""
    cells, column = two_worlds.unseen(world), "Missing outcome"
    # The editor remembers its edits by key. Once they are in the address, a new key lets it start clean.
    key = f"lesson table {st.session_state.get('lesson edits', 0)} {world}"

    def edited() -> None:
        typed = {int(row): edit.get(column) for row, edit in st.session_state[key]["edited_rows"].items()}
        st.session_state["lesson edits"] = st.session_state.get("lesson edits", 0) + 1
        change(two_worlds.WORLD.key, two_worlds.spelt(typed.get(row, cell) for row, cell in enumerate(cells)))

    seen = {
        "Person": two_worlds.PEOPLE,
        "Treated": np.where(two_worlds.WAS_TREATED, "Yes", "No"),
        "Seen": two_worlds.SEEN,
    }
    limits = st.column_config.NumberColumn(min_value=two_worlds.LOWEST, max_value=two_worlds.HIGHEST)
    st.data_editor(
        pd.DataFrame(seen | {column: cells}),
        key=key,
        on_change=edited,
        disabled=list(seen),
        hide_index=True,
        column_config={column: limits},
        placeholder="?",
    )
    display.aside(
        f"Double-click a missing outcome, and type a number from {two_worlds.LOWEST} to {two_worlds.HIGHEST}."
    )


def is_revealed(lesson: Lesson[Any]) -> bool:
    """Kept out of the address, so that a link arrives with its question unanswered."""
    return st.session_state.get(f"lesson {lesson.key} revealed", False)


def question(lesson: Lesson[Any], scene: Scene | None) -> None:
    answers, revealed = {answer.text: answer for answer in lesson.answers}, is_revealed(lesson)
    asking, telling = st.container(border=True).columns(2, gap="medium")
    with asking:
        st.markdown(f"**{display.literal(lesson.question)}**")
        chosen = st.radio(
            lesson.question,
            list(answers),
            index=None,
            key=f"lesson {lesson.key} answer",
            label_visibility="collapsed",
            persist_state="session",
        )
        st.button(
            "Hide the answer" if revealed else "Reveal",
            type="secondary" if revealed else "primary",
            disabled=chosen is None and not revealed,
            on_click=st.session_state.update,
            args=({f"lesson {lesson.key} revealed": not revealed},),
        )
    with telling:
        if not revealed or chosen is None:
            display.aside("Try the controls, choose an answer, and then reveal the truth.")
            return
        answer = answers[chosen]
        verdict = st.success if answer.right else st.warning
        verdict(f"**{'Right' if answer.right else 'Not quite'}.** {display.literal(answer.why)}")
        if scene is not None:
            display.text(scene.finding)
