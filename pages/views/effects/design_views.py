"""The Effects page's views that belong to one kind of study, or to more than one fit."""

from functools import partial

import pandas as pd
import streamlit as st

from ice_core.base.wording import counted
from ice_core.base.work import Work
from ice_core.comparison import compare
from ice_core.data.columns import is_number
from ice_core.report import folder
from ice_core.report.figures import design_figures
from ice_core.report.text import comparisons, design_assessments, tables
from ice_core.report.text.assessment import Assessment
from ice_core.report.text.voice import number
from pages.widgets import display, downloads
from pages.widgets.controls import kept, kept_upload, labelled, pick_several
from pages.widgets.results import MOST_ROWS_SHOWN, answering, in_brief
from pages.widgets.units import Units
from pages.widgets.waiting import worked_out

STAGES = {
    "first_stage": "Effect on its treatment",
    "first_stage_low": "Low",
    "first_stage_high": "High",
    "p_complier": "P(complier)",
    "p_defier": "P(defier)",
    "expected_if_complier": "Expected effect if it complies",
}


def dose_response(units: Units) -> None:
    fit, voice = units.fit, units.voice
    if (curve := worked_out(units.result, "dose", "Tracing the dose", lambda _: fit.checks.dose_curve)) is None:
        return
    _say(design_assessments.dose_curve(fit, voice))
    left, right = st.columns(2)
    with left:
        display.chart(design_figures.dose_response(curve, fit))
    with right:
        display.chart(design_figures.dose_effects(curve, fit, voice))
    display.aside(
        "Each unit's effect is that of the last step of its dose, read from this curve. A unit with less than one step "
        "gets the effect of the first. Set the step on the Design page."
    )


def _say(check: Assessment | None) -> None:
    """In the Checks page's own words."""
    if check is not None:
        st.markdown(f"**{check.title}: {check.finding}.** {display.literal(check.found)}")


def over_time(units: Units) -> None:
    fit, voice = units.fit, units.voice
    if (rows := worked_out(units.result, "time", "Averaging by period", lambda _: fit.by_event_time())) is None:
        return
    _say(design_assessments.parallel_trends(fit, voice))
    display.chart(design_figures.event_study(rows, fit, voice))
    headers = [
        design_figures.since_treatment(fit),
        "Units",
        f"Average effect{voice.suffix and ' (points)'}",
        "95% low",
        "95% high",
    ]
    display.table((rows * [1, 1, *[voice.factor] * 3]).astype(rows.dtypes).set_axis(headers, axis=1))


def two_stages(units: Units) -> None:
    fit, voice, stages = units.fit, units.voice, units.fit.two_stage()
    monotone = kept(
        st.toggle, "Assume that nobody does the opposite of the instrument (monotonicity)", "monotone", True
    )

    def task(_: object) -> tuple:
        return (
            fit.compliers(monotone=monotone),
            stages.units(0.95, monotone=monotone),
            design_assessments.monotonicity(fit, voice),
            design_assessments.exclusion(fit, voice),
        )

    if (found := worked_out(units.result, ("stages", monotone, voice), "Working through both stages", task)) is None:
        return
    average, each, monotonicity, exclusion = found
    display.text(
        f"{'With' if monotone else 'Without'} monotonicity, the effect among compliers is "
        f"{voice.value(average)}{voice.suffix} (95% interval {voice.interval(average)})."
    )
    if not monotone:
        display.aside(
            "This allows for as many defiers as chance would give, with effects from zero to twice the net effect."
        )
    display.chart(design_figures.complier_chances(each.p_complier.to_numpy()))
    _say(monotonicity)
    _say(exclusion)

    def readable(rows: pd.DataFrame) -> pd.DataFrame:
        spoken = rows.assign(expected_if_complier=voice.factor * rows.expected_if_complier).rename(columns=STAGES)
        return pd.concat([units.names.loc[rows.index].rename("Unit"), spoken], axis=1)

    display.table(readable(each.head(MOST_ROWS_SHOWN)))
    downloads.csv("Download both stages (CSV)", "two_stages.csv", lambda: readable(each), len(each))


def arms_and_outcomes(units: Units) -> None:
    fit, table, roles = units.fit, units.fit.study.table, units.fit.study.roles
    taken = (roles.treatment, roles.outcome, roles.instrument, *roles.covariates, units.result.id_column)
    offered = [
        name
        for name in table
        if name not in taken and (is_number(table[name]) or table[name].head(1000).nunique() == 2)
    ]
    if (outcomes := units.result.question.outcomes) or offered:
        on_edit = answering(units.result, "outcomes")
        pick_several("Further outcomes", "outcomes", offered, outcomes, on_edit, format_func=labelled(table))
    task = partial(compare, fit, outcomes, known=units.result.memo.get_or("comparisons", dict))
    if (rows := worked_out(units.result, ("compare", outcomes), "Fitting each arm and outcome", task)) is None:
        return
    display.text(comparisons.finding(rows))
    shown = comparisons.table(rows, fit, dict(units.result.question.names))
    display.table(shown, key=f"compared {hash(tuple(shown.Outcome))}")  # A new key lets its columns widen.
    display.aside(
        f"{comparisons.BASIS} The p-values are Holm's. The regression is least squares on the same covariates, "
        "in two stages if there is an instrument, for reference."
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        downloads.csv("Download the table (CSV)", folder.COMPARISONS, lambda: rows)
        if len(rows) > 1:
            in_brief("Put this comparison in the brief", units.result, "compare")


def new_units(units: Units) -> None:
    voice, upload = (
        units.voice,
        kept_upload("Upload new units, with the same covariates", "new units", units.result.data),
    )
    if upload is None:
        return

    def task(work: Work) -> pd.DataFrame:
        new = upload.table()
        return tables.prediction_table(units.fit.predict(new, work=work), new, units.result.id_column, voice)

    if (
        rows := worked_out(
            units.result,
            ("new", upload.digest, units.result.id_column),
            f"Predicting for {upload.name}",
            task,
            own=True,
        )
    ) is None:
        return
    unlike = int((~rows[tables.SUPPORTED]).sum())
    display.text(
        f"Expected effects for the {counted(len(rows), 'unit')} in {upload.name} average "
        f"{number(rows[tables.EFFECTS['expected']].mean())}{voice.suffix}. "
        f"Units unlike anyone in the study, whose figures are extrapolation: {unlike:,}."
    )
    if units.fit.method.adjustment == "none":
        display.aside("New units have no donors, so these come from a linear model.")
    display.table(rows.head(MOST_ROWS_SHOWN))
    downloads.csv("Download the predictions (CSV)", "new_units.csv", lambda: rows, len(rows))
