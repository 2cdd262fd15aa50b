"""The bundled examples, each read and analysed once for all visitors."""

import streamlit as st

from ice_core.examples import EXAMPLES
from ice_core.report.documents.findings import find
from ice_core.result import Result
from pages.state.loading import example_dataset, take_preset
from pages.state.values import Draft
from pages.state.visitors import workspace
from pages.widgets.display import aside, literal
from pages.widgets.runs import run_job, start_run
from pages.widgets.waiting import SERVER


def cards() -> None:
    for start in range(0, len(EXAMPLES), 3):
        for example, cell in zip(EXAMPLES[start:], st.columns(3, border=True), strict=False):
            with cell:
                st.markdown(f"**{literal(example.title)}**")
                aside(example.about)
                for preset in example.presets:
                    if st.button(preset.question, width="stretch"):
                        take_preset(workspace(), example_dataset(example.key), example.analysis(preset))
                        start_run()


def prepare() -> None:
    """Run them all, with their checks."""
    for example in EXAMPLES:
        for preset in example.presets:
            draft = Draft.from_preset(example_dataset(example.key), example.analysis(preset))
            fit, _ = run_job(draft, SERVER).future.result()
            find(Result(draft.analysis, fit))
