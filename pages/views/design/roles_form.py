"""The Design page's questions about what each column is."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import streamlit as st

from ice_core.data.arms import MOST_ARMS
from ice_core.data.columns import NO, categories, is_number, level_name, looks_like_id, spelling, yes_level
from ice_core.data.preparation import MarkMissing
from ice_core.data.suspicions import missing_codes, possible_clusters
from ice_core.settings import Roles
from pages.state.visitors import workspace
from pages.state.workspace import Data
from pages.views.data.preparing import set_steps
from pages.widgets.controls import kept, labelled, one, several
from pages.widgets.display import literal

DESIGN = {
    "cluster": ("Was treatment given to whole groups?", "The column that names them, such as the school or village."),
    "strata": ("Was it randomised within blocks?", "The column that names the strata or matched pairs."),
    "weights": ("Are there sampling weights?", "How many units of the population each row stands for."),
    "instrument": (
        "Did something push units towards treatment?",
        "An instrument, such as a random offer, with two values.",
    ),
    "unit": ("Are units followed over time?", "The column that names the unit in each row of a panel."),
}


def choices_for(roles: Roles) -> dict[str, Any]:
    """The answers that make this form give these roles."""
    named = {name: getattr(roles, name) for name in ("treatment", "outcome", "time", *DESIGN)}
    return named | {"covariates": list(roles.covariates), f"dose {roles.treatment}": roles.dose}


def roles_form(data: Data) -> Roles | None:
    """None until the treatment, its arms and the outcome are chosen."""
    table, names, shown = data.table, list(data.table.columns), labelled(data.table)
    left, right = st.columns(2)
    with left:
        treatment = one("Treatment", "treatment", names, format_func=shown, help="The column that says who got what.")
        arms = None if treatment is None else _arms(data, treatment)
    with right:
        outcome = one("Outcome", "outcome", [name for name in names if name != treatment], format_func=shown)
        one(
            "Which is better?",
            "better",
            ["Higher", "Lower", "Neither"],
            "Neither",
            st.radio,
            horizontal=True,
            help="Decides whether a unit is called helped or harmed.",
        )
    ids = data.memo.get_or("ids", lambda: [name for name in names if looks_like_id(table[name])])
    others = [name for name in names if name not in (treatment, outcome)]
    id_column = workspace().choices.setdefault("id", next(iter(ids), None))
    covariates = several(
        "Covariates: what was known before treatment",
        "covariates",
        [name for name in others if name != id_column and (name not in ids or is_number(table[name]))],
        format_func=shown,
        help=(
            "Include whatever affects both treatment and outcome. Leave out anything that treatment could have changed."
        ),
    )
    design = _design(data, others)
    if outcome is None or arms is None:
        return None
    return Roles(treatment, outcome, tuple(covariates), **arms, **design)


def _arms(data: Data, treatment: Hashable) -> dict[str, Any] | None:
    table = data.table
    levels = data.memo.get_or(("levels", treatment), lambda: categories(table[treatment])[1][: MOST_ARMS + 1])

    def shown(level: Hashable) -> str:
        return level_name(table, treatment, level)

    if (
        len(levels) > 2
        and is_number(table[treatment])
        and kept(st.checkbox, "It is an amount: estimate the effect of one unit more", f"dose {treatment}", False)
    ):
        return {"dose": True}
    if not 2 <= len(levels) <= MOST_ARMS:
        return {}  # The run refuses it, with the remedy.
    if len(levels) == 2:
        plain = yes_level(levels)
        treated = one("Which level is treated?", f"treated {treatment}", levels, plain, format_func=shown)
        return None if treated is None else {} if treated == plain else {"treated": (treated,)}
    ones = several("Which levels are treated?", f"treated levels {treatment}", levels, format_func=shown)
    zeros = several(
        "Which are the controls?",
        f"control levels {treatment}",
        [level for level in levels if level not in ones],
        [level for level in levels if spelling(level) in NO][:1],
        format_func=shown,
    )
    return {"treated": tuple(ones), "control": tuple(zeros)} if ones and zeros else None


def _design(data: Data, names: list[Hashable]) -> dict[str, Any]:
    shown, found = labelled(data.table), {}
    in_use = any(workspace().choices.get(role) is not None for role in DESIGN)
    with st.expander("How the study was run: clusters, strata, weights, instrument, panel, IDs", expanded=in_use):
        cells = [cell for _ in range(4) for cell in st.columns(2)]
        for (role, (question, hint)), cell in zip(DESIGN.items(), cells, strict=False):
            with cell:
                found[role] = one(question, role, names, format_func=shown, placeholder="No", help=hint)
        with cells[5]:
            if found["unit"] is not None:
                found["time"] = one("Which column is time?", "time", names, format_func=shown)
        with cells[6]:
            one("Which column labels the units?", "id", names, format_func=shown, placeholder="Row numbers")
    return found


def settled(data: Data, roles: Roles) -> bool:
    """Put each suspicion to the user. True once all have an answer."""
    choices, plain = workspace().choices, replace(roles, covariates=(), exact=())
    clusters = data.memo.get_or(("clusters", plain), lambda: possible_clusters(data.table, plain))
    open_questions = False
    if clusters and not choices.get(key := f"no cluster {roles.treatment} {roles.instrument}"):
        open_questions = True
        with st.container(border=True):
            st.markdown(
                literal(f"Treatment never varies within the groups of “{clusters[0]}”. Was it given to whole groups? ")
                + " If so, the intervals must allow for that."
            )
            with st.container(horizontal=True):
                for name in clusters[:3]:
                    st.button(literal(f"Yes, by {name}"), on_click=choices.update, args=({"cluster": name},))
                st.button("No, unit by unit", on_click=choices.update, args=({key: True},))
    used = ("codes", roles.treatment, roles.outcome, roles.covariates)
    for name, codes in data.memo.get_or(used, lambda: missing_codes(data.table, roles)).items():
        if not choices.get(key := f"real values {name} {codes}"):
            open_questions = True
            with st.container(border=True):
                st.markdown(
                    literal(
                        f"“{name}” holds {' and '.join(map(str, codes))}, far from its other values. "
                        "Is that a code for missing?"
                    )
                )
                with st.container(horizontal=True):
                    steps = (*data.steps, MarkMissing(str(name), codes))
                    st.button("Yes, make it blank", key=f"blank {name}", on_click=set_steps, args=(data, steps))
                    st.button("No, it is real", key=f"real {name}", on_click=choices.update, args=({key: True},))
    return not open_questions
