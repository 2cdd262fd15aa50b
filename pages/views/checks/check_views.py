"""The picture and the details behind each verdict on the Checks page."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import streamlit as st

from ice_core.checks.overlap import who_remains
from ice_core.effects.estimates import CANNOT_JUDGE
from ice_core.report.figures import check_figures, design_figures
from ice_core.report.text import tables
from ice_core.report.text.voice import Voice, capital, number
from pages.state.values import KeptResult
from pages.state.visitors import read_only, workspace
from pages.widgets import display
from pages.widgets.results import names_of
from pages.widgets.runs import start_run

MOST_ROWS = 200
BALANCE = {
    "before": "Gap, raw",
    "matched": "Gap, matched",
    "weighted": "Gap, weighted",
}


def _named(result: KeptResult, rows: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([names_of(result).loc[rows.index].rename("Unit"), rows], axis=1)


def overlap(result: KeptResult, voice: Voice) -> None:
    fit, space, check = result.fit, workspace(), result.fit.checks.overlap
    if check.chance is not None:
        display.chart(check_figures.propensities(check.chance, fit.study.w))
    if fit.method.supported_only:
        st.markdown("**Who remains**")
        means = result.memo.get_or("who remains", lambda: who_remains(fit.study))
        display.table(
            means.reset_index().set_axis(["Covariate", "Mean of those analysed", "Mean of those left out"], axis=1)
        )
    elif sum(check.unsupported):
        lacking = result.memo.get_or("unsupported", lambda: fit.units()[~fit.verdicts().supported].head(MOST_ROWS))
        display.aside("Units without comparable units, with the extrapolated effect for units like each:")
        expected = voice.factor * lacking[["expected", "expected_low", "expected_high"]]
        display.table(_named(result, expected.rename(columns=tables.EFFECTS)), height=220)
        runnable = space.draft is not None and result.is_fit_of(space.draft)
        if not read_only() and st.button("Restrict to units with comparable units", disabled=not runnable) and runnable:
            space.edit(lambda analysis: analysis.with_method(supported_only=True))
            start_run()


def _sides(result: KeptResult) -> tuple[str, str]:
    lower, upper = (capital(side.removeprefix("the ")) for side in result.fit.design.wording.sides)
    return lower, upper


def balance(result: KeptResult, voice: Voice) -> None:
    check = result.fit.checks.balance
    if len(check.table):
        display.chart(check_figures.love_plot(check))
        headers = BALANCE | dict(zip(("control", "treated"), _sides(result), strict=True))
        rows = check.table.assign(control=check.table.control.map(number), treated=check.table.treated.map(number))
        display.table(rows.rename(columns=headers).rename_axis("Covariate").reset_index())
        display.aside(
            "Means before any matching, and gaps in standard deviations. Below: units farthest from their donors."
        )
        display.table(_named(result, check.distance.head(MOST_ROWS).to_frame("Distance (covariate SDs)")), height=220)


def donor_reuse(result: KeptResult, voice: Voice) -> None:
    check = result.fit.checks.donor_reuse
    display.chart(check_figures.donor_use(check))
    top = check.units.loc[check.units.influence.abs().nlargest(MOST_ROWS).index]
    display.aside("The most influential donors:")
    display.table(
        _named(result, pd.DataFrame({"Units served": top.serves, "Pull on the average": voice.factor * top.influence})),
        height=220,
    )


def calibration(result: KeptResult, voice: Voice) -> None:
    if (check := result.fit.checks.calibration).finding != CANNOT_JUDGE:
        display.chart(check_figures.calibration(check))


def attrition(result: KeptResult, voice: Voice) -> None:
    display.chart(check_figures.attrition(result.fit.checks.attrition, _sides(result)))


def confounding(result: KeptResult, voice: Voice) -> None:
    if (check := result.fit.checks.confounding) is not None:
        display.chart(check_figures.confounding(check, voice))
        rows = (check.benchmarks * [100, 100, voice.factor]).reset_index()
        display.table(
            rows.set_axis(["As strong as", "Of the treatment (%)", "Of the outcome (%)", "Effect left"], axis=1)
        )


def monte_carlo(result: KeptResult, voice: Voice) -> None:
    if (check := result.fit.checks.monte_carlo).finding != CANNOT_JUDGE:
        moves = [number(voice.factor * error) for error in check.table.error]
        shown = {"Quantity": check.table.index, f"Moves from seed to seed by{voice.suffix and ' (points)'}": moves}
        display.table(pd.DataFrame(shown | {"In standard errors": check.table.relative.round(2).to_numpy()}))


def parallel_trends(result: KeptResult, voice: Voice) -> None:
    display.chart(design_figures.event_study(result.fit.by_event_time(), result.fit, voice))


def single_units(result: KeptResult, voice: Voice) -> None:
    if (check := result.fit.checks.single_cluster) is not None and check.finding != CANNOT_JUDGE:
        top = check.shifts.iloc[np.argsort(-check.shifts.abs().to_numpy())[:MOST_ROWS]]
        display.table(
            pd.DataFrame({"Without": top.index.astype(str), "The estimate moves by": voice.factor * top.to_numpy()}),
            height=220,
        )


def dose_curve(result: KeptResult, voice: Voice) -> None:
    if (curve := result.fit.checks.dose_curve) is not None:
        display.chart(design_figures.dose_response(curve, result.fit))


VIEWS: dict[str, Callable[[KeptResult, Voice], None]] = {
    "Parallel trends": parallel_trends,
    "Single units": single_units,
    "Shape of the dose": dose_curve,
    "Overlap": overlap,
    "Balance": balance,
    "Donor reuse": donor_reuse,
    "Calibration": calibration,
    "Attrition": attrition,
    "Hidden confounding": confounding,
    "Simulation error": monte_carlo,
}
