"""Putting text, charts and tables on a page so that users' text stays text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ice_core.base.errors import InputError
from ice_core.report.figures.theme import CONFIG

# Streamlit finds emoji codes, arrows and addresses after Markdown's escapes are gone. A word joiner breaks them up.
_FOUND_LATER = re.compile(r"(:(?=\S)|@|(?<=www)\.|-(?=[->])|[<>~](?=[-=]))", re.IGNORECASE)
COUNTS = ("Units", "Blanks", "Rank")  # Other whole numbers may be IDs or years, which take no separators.


def literal(text: object) -> str:
    """Text that Markdown shows as typed."""
    joined = _FOUND_LATER.sub("\\1\u2060", " ".join(str(text).split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def lead(text: str) -> None:
    """A page's answer."""
    st.subheader(literal(text), anchor=False)


def text(words: str) -> None:
    st.markdown(literal(words))


def aside(text: str) -> None:
    st.caption(literal(text))


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        st.error(literal(error.plain))


def chart(figure: go.Figure, **options: Any) -> Any:
    return st.plotly_chart(figure, theme=None, config=CONFIG, **options)


def table(rows: pd.DataFrame, **options: Any) -> Any:
    formats = {
        str(name): st.column_config.NumberColumn(format=_format(values))
        for name, values in rows.items()
        if values.dtype.kind == "f" or (values.dtype.kind == "i" and name in COUNTS)
    }
    return st.dataframe(rows, hide_index=True, column_config=formats, placeholder="", **options)


def _format(values: pd.Series) -> str:
    typical = values.abs().quantile(0.9)
    return (
        "%,.0f"
        if typical >= 100 or (values.dropna() % 1 == 0).all()
        else "%.2f"
        if not 0 < typical < 0.3
        else "%.3f"
        if typical >= 0.01
        else "%.2e"
    )
