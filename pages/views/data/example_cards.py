"""The bundled examples, each read and analysed once for all visitors."""

from functools import cache

import streamlit as st

from ice_core.examples import EXAMPLES, Analysis, Example
from ice_core.report.context import Context, Origin
from ice_core.report.documents.findings import find
from ice_core.settings import Method
from pages.state.workspace import Data, Request
from pages.views.data.loading import BETTER, open_and_run
from pages.widgets.display import aside, literal
from pages.widgets.waiting import SERVER, run_job


def cards() -> None:
    for start in range(0, len(EXAMPLES), 3):
        for example, cell in zip(EXAMPLES[start:], st.columns(3, border=True), strict=False):
            with cell:
                st.markdown(f"**{literal(example.title)}**")
                aside(example.about)
                for analysis in example.analyses:
                    if st.button(analysis.question, width="stretch"):
                        _open_example(example, analysis)


@cache
def _example_data(key: str) -> Data:
    example = next(example for example in EXAMPLES if example.key == key)
    table = example.table()
    return Data(example.title, table, table, example.about, source=key, came_from=Origin(example=key))


def _open_example(example: Example, analysis: Analysis) -> None:
    choices = {"better": BETTER[analysis.higher_is_better], "id": example.id_column, "versions": analysis.versions}
    open_and_run(_example_data(example.key), analysis.roles, Method(), choices)


def prepare() -> None:
    """Run them all, with their checks."""
    for example in EXAMPLES:
        data = _example_data(example.key)
        for analysis in example.analyses:
            fit, _ = run_job(data, Request(data.key, analysis.roles, Method()), SERVER).future.result()
            find(fit, Context())
