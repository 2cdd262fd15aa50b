"""The address is the one record of which lesson is open, and of its settings.

Streamlit's `bind="query-params"` would spell values by their labels, drop those at their default, and cannot hold a
table's cells.
"""

from typing import Any

import streamlit as st

from ice_core.teaching import LESSONS
from ice_core.teaching.lesson import Lesson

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
