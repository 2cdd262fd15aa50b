"""The Effects page's views of individual effects."""

import numpy as np
import pandas as pd
import streamlit as st

from ice_core.data import codes
from ice_core.data.columns import column_name
from ice_core.effects.splits import is_scale
from ice_core.report.figures import effect_figures
from ice_core.report.text import sentences
from ice_core.report.text.groups import headline_rows
from ice_core.report.text.voice import number
from pages.state.visitors import workspace
from pages.widgets import display, downloads
from pages.widgets.controls import bound, kept, labelled, one
from pages.widgets.groups import commonest_levels, forest_of
from pages.widgets.results import KINDS, MOST_ROWS_SHOWN, answering
from pages.widgets.units import Units
from pages.widgets.waiting import worked_out

FIRST_RHO = 0.5
RHO_HELP = (
    "Rho is the correlation between how a unit would do with and without treatment, beyond what its "
    "covariates predict. "
    "No data can reveal it. At 1, a unit that does well in one arm would do equally well in the other."
)


def _rho_control(units: Units) -> None:
    if units.fit.method.as_published:
        return
    rho, set_rho = units.result.question.rho, answering(units.result, "rho")
    left, right = st.columns([2, 3], vertical_alignment="center")
    with left:
        label = "Assume how a unit's two outcomes go together"
        bound(
            st.toggle, label, "fix rho", rho is not None, lambda on: set_rho(FIRST_RHO if on else None), help=RHO_HELP
        )
    with right:
        label, shown = "Rho: from unrelated (0) to in step (1)", FIRST_RHO if rho is None else float(rho)
        bound(st.slider, label, "rho", shown, set_rho, min_value=0.0, max_value=1.0, step=0.05, disabled=rho is None)
    if rho is None:
        display.aside("With no assumption, ranges, intervals and verdicts hold for any rho from 0 to 1.")


def distribution(units: Units) -> None:
    fit, voice = units.fit, units.voice
    shares, quantiles = units.result.memo.get_or(
        ("spread", fit.rho, voice), lambda: (sentences.headline_shares(fit, voice), fit.quantiles(headline=True))
    )
    display.text(shares)
    display.chart(effect_figures.effect_distribution(units.answers[headline_rows(fit)], voice))
    display.aside(
        "Best estimates. A unit's own effect is mostly its own luck; rank or target units by the expected effect."
    )
    _rho_control(units)
    reach = voice.factor * float((quantiles.high - quantiles.low).min()) / 2
    ranges = {
        f"{level:.0%} are below": [f"{number(voice.factor * low, reach)} to {number(voice.factor * high, reach)}"]
        for level, low, high in quantiles.itertuples()
    }
    st.markdown("**Quantiles of the units' own effects**")
    display.table(pd.DataFrame(ranges))


def unit_by_unit(units: Units) -> None:
    study, looks, answers = units.fit.study, workspace().looks, units.answers
    chosen_key = f"unit {id(units.fit.averages)}"
    kind = one(
        "Intervals (95%) for", "interval kind", list(KINDS), "effect", st.radio, format_func=KINDS.get, horizontal=True
    )

    def clicked() -> None:
        for point in st.session_state["unit chart"].selection.points[:1]:
            looks[chosen_key] = answers.index[int(point["customdata"][0])]

    chart = effect_figures.sorted_intervals(answers, study.arm[study.table_order], kind, units.voice)
    display.chart(chart, key="unit chart", on_select=clicked, selection_mode="points")
    detail = st.container()
    _rho_control(units)
    search = kept(st.text_input, "Find a unit by its ID or row number", "search", "").strip()
    found = answers[units.names.str.contains(search, case=False, regex=False).loc[answers.index]] if search else answers
    shown, table_key = found.head(MOST_ROWS_SHOWN), f"unit table {search}"

    def picked() -> None:
        for row, _ in st.session_state[table_key].selection.cells[:1]:
            looks[chosen_key] = shown.index[row]

    display.table(units.readable(shown), key=table_key, on_select=picked, selection_mode="single-cell")
    display.aside(f"Showing {len(shown):,} of {len(found):,}. Low and high are the ends of 95% intervals.")
    published = "_as_published" if units.fit.method.as_published else ""
    downloads.csv(
        "Download all units (CSV)", f"individual_effects{published}.csv", lambda: units.readable(answers), len(answers)
    )
    with detail:
        chosen = found.index[0] if len(found) == 1 else looks.get(chosen_key)
        if chosen in answers.index:
            _one_unit(units, chosen)
        else:
            display.aside("Click a point, or a row of the table, to see that unit's posterior and donors.")


def _one_unit(units: Units, label: object) -> None:
    fit, study, voice = units.fit, units.fit.study, units.voice
    with st.container(border=True):
        display.text(sentences.one_unit(units.names.loc[label], units.answers.loc[label], voice))
        donors = worked_out(units.result, ("donors", label), "Finding the donors", lambda _: fit.donors(label))
        if donors is None:
            return
        left, right, unit = *st.columns(2), study.unit_at(label)
        with left:
            rhos = (0.0, 1.0) if fit.rho is None else (fit.rho,)
            display.chart(
                effect_figures.own_posterior({rho: fit.with_rho(rho).unit_draws(label) for rho in rhos}, voice)
            )
        with right:
            display.chart(
                effect_figures.donors(
                    donors, study.y[unit], 1 - study.arm[unit], column_name(study.table, study.roles.outcome)
                )
            )
        rows = [label, *donors.index[:50]]
        about = {
            "Unit": units.names.loc[rows],
            "Share of draws (%)": [np.nan, *(100 * donors.share[:50])],
            "Distance": [np.nan, *donors.distance[:50]],
        }
        facts = study.table.loc[rows, [study.roles.outcome, *study.roles.covariates[:30]]]
        display.table(pd.DataFrame(about).join(facts, rsuffix=" "), height=220)
        rest = 1 - donors.share.sum()
        blend = (
            f" The other {rest:.0%} of draws take their spread from the arm at large, around the donors' mean."
            if rest > 0.005
            else ""
        )
        display.aside(f"This unit, then the most used of its {len(donors):,} donors.{blend}")


def by_covariate(units: Units) -> None:
    fit, voice, study = units.fit, units.voice, units.fit.study
    taken = (study.roles.outcome, study.roles.treatment, study.arms.column, units.result.id_column)
    names = [name for name in dict.fromkeys([*study.roles.covariates, *study.table]) if name not in taken]
    if not names:
        st.info("The table has no other column to draw effects against.")
        return
    left, right = st.columns(2)
    with left:
        name = one("Against", "against", names, names[0], format_func=labelled(study.table))
    values = codes.answers(study.table, name).loc[units.answers.index]
    if fit.estimand.arm is not None:
        display.aside(f"The averages are among {fit.estimand.whom}.")
    if not is_scale(values) or codes.is_nominal(study.table, name):
        forest_of(units.result, voice, (commonest_levels(study.table, name),))
        return
    with right:
        kind = one("Points", "point kind", list(KINDS), "expected", st.radio, format_func=KINDS.get, horizontal=True)
    smooth = worked_out(units.result, ("along", name), "Averaging along the column", lambda _: fit.along(name))
    if smooth is not None:
        display.chart(
            effect_figures.along_covariate(
                values, units.answers[kind].to_numpy(), smooth, column_name(study.table, name), KINDS[kind], voice
            )
        )
        display.aside(
            "The line averages effects in bands of the column, with a correction from the data, so it can show a "
            "pattern that the points' model shrinks."
        )
