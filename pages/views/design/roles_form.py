"""The Design page's questions about what each column is."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import streamlit as st

from ice_core.analysis import Analysis
from ice_core.base.errors import InputError, Question
from ice_core.data.arms import MOST_ARMS, level_positions
from ice_core.data.codes import plain_yes
from ice_core.data.columns import NO, categories, is_number, level_name, spelling
from ice_core.designs import column_roles, design_for, options
from ice_core.settings import Roles
from pages.state.values import Draft
from pages.state.visitors import workspace
from pages.views.design.editing import editing, question, role
from pages.widgets.controls import bound, labelled, pick, pick_several
from pages.widgets.display import aside
from pages.widgets.results import DIRECTIONS, direction_name


def roles_form(draft: Draft) -> None:
    table, roles, asked = draft.table, draft.analysis.roles, draft.analysis.question
    names, shown = list(table.columns), labelled(table)
    left, right = st.columns(2)
    with left:
        hint = "The column that says who got what."
        pick("Treatment", "treatment", names, roles.treatment, editing(_with_treatment), format_func=shown, help=hint)
        if roles.treatment is not None:
            _arms(draft)
    with right:
        offered = [name for name in names if name != roles.treatment]
        pick("Outcome", "outcome", offered, roles.outcome, role("outcome"), format_func=shown)
        pick(
            "Which is better?",
            "better",
            list(DIRECTIONS),
            direction_name(asked.higher_is_better),
            lambda name: question("higher_is_better", about_outcome=True)(DIRECTIONS[name]),
            st.radio,
            optional=False,
            horizontal=True,
            help="Decides whether a unit is called helped or harmed.",
        )
    others, ids = [name for name in offered if name != roles.outcome], draft.dataset.id_columns
    pick_several(
        "Covariates: what was known before treatment",
        "covariates",
        [
            name
            for name in others
            if name not in (asked.id_column, roles.assigned) and (name not in ids or is_number(table[name]))
        ],
        roles.covariates,
        role("covariates"),
        format_func=shown,
        help="Include whatever affects both treatment and outcome. "
        "Leave out anything that treatment could have changed.",
    )
    _randomised(roles)
    _how_it_was_run(draft, others)


def _randomised(roles: Roles) -> None:
    design = design_for(roles)
    if roles.randomised or (roles.treatment is not None and options.RANDOMISED not in design.refuses):
        hint = (
            "Tick this only if a lottery decided it, with the same chance for all, or for all in a block named below. "
            "The checks then test the randomisation, and stop asking about hidden confounding."
        )
        label = f"The {design.wording.compared.lower()} was assigned at random"
        bound(st.checkbox, label, "randomised", roles.randomised, role("randomised"), help=hint)


def _levels(draft: Draft, name: Hashable) -> list[Hashable]:
    return draft.memo.get_or(("levels", name), lambda: categories(draft.table[name])[1][: MOST_ARMS + 1])


def _with_treatment(analysis: Analysis, name: Hashable | None) -> Analysis:
    """Among several arms, one that is plainly the control starts as such."""
    draft = workspace().draft
    levels = [] if name is None or draft is None else _levels(draft, name)
    plain = [level for level in levels if spelling(level) in NO] if 2 < len(levels) <= MOST_ARMS else []
    return analysis.with_roles(treatment=name, control=tuple(plain[:1]))


def _arms(draft: Draft) -> None:
    roles = draft.analysis.roles
    levels, shown = _levels(draft, roles.treatment), partial(level_name, draft.table, roles.treatment)
    if roles.dose or (len(levels) > 2 and is_number(draft.table[roles.treatment])):
        on_edit = editing(lambda analysis, on: analysis.with_roles(dose=on, step=1.0, treated=(), control=()))
        if bound(st.checkbox, "It is an amount: estimate the effect of a step of it", "dose", roles.dose, on_edit):
            hint = "Each unit's effect is that of the last step of its dose, read from the curve that the data show."
            bound(
                st.number_input,
                "Step",
                "step",
                float(roles.step),
                role("step"),
                min_value=0.0,
                step=1.0,
                format="%g",
                help=hint,
            )
            return
    if not 2 <= len(levels) <= MOST_ARMS:  # The run refuses it with the remedy, unless the arms were named in Python.
        if roles.treated and roles.control:
            aside(f"Treated: {', '.join(map(shown, roles.treated))}. Controls: {', '.join(map(shown, roles.control))}.")
        return
    ones, zeros = (
        [levels[k] for k in level_positions(roles.treatment, levels, arm)] for arm in (roles.treated, roles.control)
    )
    if len(levels) == 2:
        plain = plain_yes(draft.table, roles.treatment, levels)
        treated = ones[0] if ones else levels[1 - levels.index(zeros[0])] if zeros else plain
        on_edit = editing(
            lambda analysis, level: analysis.with_roles(treated=() if level in (None, plain) else (level,), control=())
        )
        pick("Which level is treated?", "treated", levels, treated, on_edit, optional=plain is None, format_func=shown)
        return
    on_edit = editing(
        lambda analysis, new: analysis.with_roles(treated=new, control=tuple(one for one in zeros if one not in new))
    )
    pick_several("Which levels are treated?", "treated levels", levels, ones, on_edit, format_func=shown)
    rest = [level for level in levels if level not in ones]
    pick_several("Which are the controls?", "control levels", rest, zeros, role("control"), format_func=shown)


def _how_it_was_run(draft: Draft, names: list[Hashable]) -> None:
    roles, shown = draft.analysis.roles, labelled(draft.table)
    asked = [one for one in column_roles() if one.follows is None or getattr(roles, one.follows) is not None]
    in_use = any(getattr(roles, one.name) is not None for one in asked)
    with st.expander("How the study was run: clusters, strata, weights, instrument, panel, IDs", expanded=in_use):
        cells = [cell for _ in range(len(asked) // 2 + 1) for cell in st.columns(2)]
        for one, cell in zip(asked, cells, strict=False):
            with cell:
                hints = {
                    "format_func": shown,
                    "placeholder": "Choose one" if one.follows else "No",
                    "help": one.meaning,
                }
                pick(
                    one.question,
                    one.name,
                    names,
                    getattr(roles, one.name),
                    role(one.name),
                    None,
                    optional=True,
                    **hints,
                )
        with cells[len(asked)]:
            chosen, on_edit = draft.analysis.question.id_column, question("id_column")
            pick(
                "Which column labels the units?",
                "id",
                names,
                chosen,
                on_edit,
                format_func=shown,
                placeholder="Row numbers",
            )


def is_complete(draft: Draft) -> bool:
    """Whether the treatment, its arms and the outcome are chosen."""
    roles = draft.analysis.roles

    def arms_are_plain() -> bool:
        try:
            design_for(roles).received(draft.table, roles)
        except InputError as error:
            return not isinstance(error, Question)  # Any other refusal is the run's to give, with its remedy.
        return True

    key = "arms", replace(roles, outcome=None, covariates=(), exact=())
    return None not in (roles.treatment, roles.outcome) and draft.memo.get_or(key, arms_are_plain)
