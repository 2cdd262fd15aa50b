"""The Design page's folded-away choices: matching, adjustment, priors on single units."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import product
from typing import Any

import streamlit as st

from ice_core.base.errors import InputError
from ice_core.matching.matcher import PROCEDURES, WITH_POOL_SIZE
from ice_core.report.text.tables import row_names
from ice_core.settings import LEAST_DRAWS, MOST_DRAWS, Matching, Method, Roles, UnitPrior
from pages.state.visitors import workspace
from pages.state.workspace import Data
from pages.widgets.controls import kept, labelled, one, several
from pages.widgets.display import refusals, text

ADJUSTMENTS = {"learned": "Learned from the data", "linear": "Straight lines", "none": "None: donors alone"}
POOLS = ["A percentage of the smaller arm", "A count", "A random count each draw"]


def method_form(data: Data, roles: Roles | None) -> tuple[Method, tuple[Hashable, ...]]:
    """The method, and the columns to match exactly."""
    covariates, shown = list(roles.covariates) if roles else [], labelled(data.table)
    methods = several(
        "Matching methods",
        "methods",
        list(PROCEDURES),
        ["predictive_mean"],
        format_func=lambda name: PROCEDURES[name].title,
        help="How donors are found for each unit. With several, each draw picks one at random.",
    )
    with st.expander("Matching in detail: pool size, exact matches, caliper"):
        matchings = _matchings(methods, covariates, shown)
        taken = (roles.treatment, roles.outcome) if roles else ()
        exact = several(
            "Match exactly on",
            "exact",
            [name for name in data.table if name not in taken],
            format_func=shown,
            help="Units with no exact match are left out and counted.",
        )
        supported = kept(
            st.checkbox, "Keep only units that have comparable units in the other arm", "supported only", False
        )
        by_balance = len(matchings) > 1 and kept(
            st.checkbox, "Favour the methods that achieve better balance", "by balance", False
        )
    with st.expander("Model and sampler: adjustment, draws, seed, the paper's sampler, priors on single units"):
        published = kept(
            st.checkbox,
            "Use the paper's sampler exactly as published",
            "published",
            False,
            help="For replication and teaching. Its intervals for averages are too narrow.",
        )
        first, second, third = st.columns(3)
        with first:
            adjustment = one(
                "Adjust donors by",
                "adjustment",
                list(ADJUSTMENTS),
                "learned",
                format_func=ADJUSTMENTS.get,
                disabled=published,
            )
        with second:
            draws = kept(
                st.number_input,
                "Draws",
                "draws",
                None,
                value=None,
                min_value=LEAST_DRAWS,
                max_value=MOST_DRAWS,
                step=100,
                placeholder="Automatic",
            )
        with third:
            seed = kept(st.number_input, "Seed", "seed", 0, min_value=0)
        priors = _unit_priors(data)
    if not methods:
        raise InputError("Choose at least one matching method.")
    return Method(
        matchings, "none" if published else adjustment, published, priors, draws, seed, supported, by_balance
    ), tuple(exact)


def _matchings(methods: list[str], covariates: list[Hashable], shown: Any) -> tuple[Matching, ...]:
    near: dict[str, Any] = _nearest_options() if set(methods) & set(WITH_POOL_SIZE) else {}
    subclasses = (
        {"subclasses": kept(st.number_input, "Subclasses", "subclasses", 10, min_value=1, max_value=200)}
        if "subclassification" in methods
        else {}
    )
    sets: list[tuple[Hashable, ...] | None] = []
    for number in range(
        kept(
            st.number_input,
            "Sets of covariates to match on",
            "sets",
            1,
            min_value=1,
            max_value=4,
            help="With several, each draw picks one at random.",
            width=240,
        )
    ):
        chosen = several(
            f"Set {number + 1}", f"set {number}", covariates, format_func=shown, placeholder="All covariates"
        )
        sets.append(tuple(chosen) or None)
    weights = dict.fromkeys(methods, 1.0)
    if len(methods) > 1:
        for method, cell in zip(methods, st.columns(len(methods)), strict=True):
            with cell:
                weights[method] = kept(
                    st.number_input,
                    f"Prior weight: {PROCEDURES[method].title.lower()}",
                    f"weight {method}",
                    1.0,
                    min_value=0.01,
                )
    bare = (Matching(method, covariates=chosen, prior=weights[method]) for method, chosen in product(methods, sets))
    return tuple(
        replace(
            one, **(near if one.method in WITH_POOL_SIZE else subclasses if one.method == "subclassification" else {})
        )
        for one in bare
    )


def _nearest_options() -> dict[str, Any]:
    first, second, third = st.columns(3)
    with first:
        kind = one("Donors in each pool", "pool kind", POOLS, POOLS[0])
    with second:
        if kind == POOLS[0]:
            limits = {"min_value": 0.1, "max_value": 100.0, "step": 1.0, "format": "%g"}
            pool: Any = f"{kept(st.number_input, 'Percent', 'pool percent', 10.0, **limits):g}%"
        elif kind == POOLS[1]:
            pool = kept(st.number_input, "Donors", "pool count", 20, min_value=1)
        else:
            pool = tuple(
                kept(st.number_input, label, f"pool {label}", size, min_value=1)
                for label, size in (("Fewest", 5), ("Most", 50))
            )
    with third:
        caliper = kept(
            st.number_input,
            "Caliper",
            "caliper",
            None,
            value=None,
            min_value=0.001,
            step=0.05,
            format="%g",
            placeholder="None",
            help=(
                "The farthest donor allowed, in standard deviations. Units with nobody that near are left out "
                "and counted."
            ),
        )
    weighted = kept(st.checkbox, "Give closer donors more weight", "distance weighted", False)
    return {"pool": pool, "caliper": caliper, "distance_weighted": weighted}


def _unit_priors(data: Data) -> tuple[UnitPrior, ...]:
    choices, table = workspace().choices, data.table
    priors: dict[str, UnitPrior] = choices.setdefault(f"priors {data.source}", {})
    st.markdown("**What you already know about a single unit**")
    for name, prior in list(priors.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            text(
                f"{name}: its {'own effect' if prior.on == 'effect' else 'missing outcome'} is about {prior.mean:g}, "
                f"give or take {prior.sd:g}."
            )
            st.button("Remove", key=f"forget {name}", on_click=priors.__delitem__, args=(name,))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Unit's ID or row number").strip()
        on: Any = st.selectbox(
            "About its",
            ["effect", "outcome"],
            format_func={"effect": "Own effect", "outcome": "Missing outcome"}.__getitem__,
        )
        mean, sd = (
            st.number_input("Best guess", format="%g"),
            st.number_input("Give or take (SD)", value=1.0, format="%g"),
        )
        added = st.button("Add prior", disabled=not typed)
    if added:
        with refusals():
            by_id = choices.get("id") in table
            found = table.index[
                (table[choices["id"]].astype(str) == typed) if by_id else row_names(table) == f"Row {typed}"
            ]
            if len(found) != 1:
                raise InputError(
                    f"{len(found)} rows have the {'ID' if by_id else 'number'} “{typed}”. Name exactly one unit."
                )
            priors[typed if by_id else f"Row {typed}"] = UnitPrior(found[0], mean, sd, on)
            st.rerun()
    return tuple(priors.values())
