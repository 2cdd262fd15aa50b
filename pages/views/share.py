"""The Share page's form for the brief."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import count

import streamlit as st

from ice_core.analysis import Analysis
from ice_core.report import folder
from ice_core.report.documents.brief import render
from ice_core.report.documents.disclosure import LEAST_UNITS
from ice_core.report.documents.findings import find
from ice_core.report.text.groups import describe
from pages.state.values import KeptResult
from pages.widgets import display
from pages.widgets.controls import bound, pick_several
from pages.widgets.downloads import offer
from pages.widgets.results import answering, asking, in_brief, why_no_decisions
from pages.widgets.waiting import worked_out


def _subgroups(result: KeptResult) -> None:
    saved = {describe(result.fit.study.table, grouping): grouping for grouping in result.question.subgroups}

    def without_the_rest(analysis: Analysis, chosen: tuple[str, ...]) -> Analysis:
        removed = [grouping for name, grouping in saved.items() if name not in chosen]
        return analysis.with_question(subgroups=tuple(one for one in analysis.question.subgroups if one not in removed))

    on_edit, hint = asking(result, without_the_rest), "Add some on the Subgroups page"
    pick_several("Your subgroups", "shared subgroups", list(saved), list(saved), on_edit, placeholder=hint)


def _with_words(column: Hashable, analysis: Analysis, words: str) -> Analysis:
    names = dict(analysis.question.names) | {column: words.strip()}
    return analysis.with_question(names=tuple((name, own) for name, own in names.items() if own))


def _names_form(result: KeptResult) -> None:
    roles, question = result.fit.study.roles, result.question
    columns = dict.fromkeys([roles.treatment, roles.assigned, roles.outcome, *question.outcomes, *dict(question.names)])
    with st.expander("Plain words for the columns, such as “an audit” or “missing road funds”"):
        cells = (cell for _ in count() for cell in st.columns(2))
        for column, cell in zip(columns, cells, strict=False):
            words, on_edit = dict(question.names).get(column, ""), asking(result, partial(_with_words, column))
            bound(cell.text_input, display.literal(column), f"words for {column}", words, on_edit, max_chars=100)


def _form(result: KeptResult) -> None:
    question, (left, right) = result.question, st.columns(2)
    with left:
        bound(st.text_input, "Title", "brief title", question.title, answering(result, "title"), placeholder="Optional")
        _subgroups(result)
    with right:
        on_edit = answering(result, "notes")
        bound(
            st.text_area,
            "Notes for the reader",
            "brief notes",
            question.notes,
            on_edit,
            height=152,
            placeholder="Optional",
        )
    with st.container(horizontal=True, gap="medium"):
        hint = "Every arm, and the further outcomes chosen under “Arms and outcomes” on the Effects page."
        in_brief("Other arms and outcomes", result, "compare", help=hint)
        undirected = "First say which direction is better, on the Targeting page." * (question.higher_is_better is None)
        obstacle = why_no_decisions(result) or undirected
        hint = display.literal(obstacle or "With the limit and costs of the Targeting page.")
        in_brief("Whom to treat", result, "target", disabled=bool(obstacle) and not question.target, help=hint)
    _names_form(result)


def brief_view(result: KeptResult) -> None:
    st.markdown("**A brief for a policymaker**")
    _form(result)
    question, button = result.question, st.container()
    task = partial(find, result, known=result.memo.get_or("comparisons", dict))
    found = worked_out(result, ("findings", replace(question, title="", notes="")), "Preparing the brief", task)
    with button:
        page = None if found is None else lambda _: render(found, question.title, question.notes)
        offer("Download the brief", folder.BRIEF, page, primary=True)
    if found is not None and question.compare and found.compared is None:
        display.aside("There is no other arm or outcome to compare. Choose further outcomes on the Effects page.")
    display.aside(
        "One HTML file that opens offline and prints on a few pages. It holds no individual's row, point or name, "
        f"and no group of fewer than {LEAST_UNITS} units."
    )
