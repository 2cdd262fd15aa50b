"""Panels whose weights, traits, gaps or trends once misled."""

import numpy as np
import pandas as pd
import pytest
from made_up import PANEL, covers, default, panel, quick, simulate

import ice_core as ice
from ice_core.report.text import sentences
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice

UNLINKED = "no untreated row shows what it would have been"


def least_squares(table, *columns):
    """The weighted mean gap from a fit to the untreated rows."""
    design = np.column_stack([pd.get_dummies(table.state), pd.get_dummies(table.year), *columns]).astype(float)
    weight = table.get("weight", pd.Series(1.0, table.index)).to_numpy()
    root = np.sqrt(weight * (1 - table.w.to_numpy()))
    gap = table.y - design @ np.linalg.lstsq(design * root[:, None], table.y * root, rcond=None)[0]
    return np.average(gap, weights=weight * table.w)


def test_weights_reach_the_untreated_fit():
    table = panel().eval("weight = 1 + 9 * (state % 3 == 0)").eval("y = y + (weight > 1) * (year - 2000)")
    assert default(table, weights="weight", **PANEL).average().mean == pytest.approx(
        least_squares(table, table.a, table.b)
    )


def test_a_lasting_trait_gets_its_own_trend():
    table = panel(units=100).eval("coast = 1 * ((state % 5 < 3) == (state % 7 > 1))").eval("y = y + coast * sin(year)")
    fit = default(table, ["coast"], **PANEL)
    assert fit.average().mean == pytest.approx(
        least_squares(table, pd.get_dummies(table.year).mul(table.coast, axis=0))
    )
    assert "period by period: 'coast'" in fit.notes[0]
    holed = default(table.assign(coast=table.coast.mask(table.index == 3)), ["coast"], **PANEL)
    assert holed.average().mean == pytest.approx(fit.average().mean, abs=1e-5)


def test_with_few_untreated_units_that_trend_is_straight_and_says_so():
    table = panel(units=10).eval("area = state ** 2")
    fit = default(table, ["area"], **PANEL)
    assert fit.average().mean == pytest.approx(least_squares(table, table.area * (table.year - 2000)), abs=1e-5)
    assert "as a straight line" in fit.notes[0]


@pytest.mark.parametrize("blanks", [0, 1])
def test_effects_follow_a_covariate_with_few_units(blanks):
    table = panel(units=25).eval("y = y + 5 * w * (b > 0)").eval("tau = tau + 5 * (b > 0)")
    units = default(table.assign(a=table.a.mask(table.index < blanks)), **PANEL).units()
    assert (units.expected - table.tau[units.index]).std() < 1.1  # A straight line is off by 1.5.


def test_too_few_units_for_that_is_said():
    fit = default(panel(units=5), **PANEL)
    assert "vary only with the time" in fit.notes[0]
    assert "only straight lines were tried" in sentences.models(fit)


def test_an_effect_that_the_rows_cannot_identify_is_refused():
    table = panel().eval("w = 1 * (state < 20) * (year > 2003)")
    with pytest.raises(ice.InputError, match="cannot be told from time"):
        quick(table.query("state < 20 or year > 2003"), **PANEL)
    bundled = table.eval("a = w * (a > 0)")
    assert quick(bundled, **PANEL).left_out == {UNLINKED: bundled.a.sum()}


def test_rows_that_nothing_links_to_their_past_are_counted():
    table = (
        panel()
        .eval("w = 1 * (state < 20) * (year > 2003)")
        .query("(state < 30 and (state < 20 or year < 2006)) or (state >= 30 and year >= 2006)")
    )
    assert quick(table, **PANEL).left_out == {UNLINKED: 40}


YEARS = np.array([0, 1, 2, 4, 6, 7, 8, 12])
CLOCKS = {
    "years": 2000 + YEARS,
    "month ends": pd.date_range("2020-01-31", periods=13, freq="ME")[YEARS],
    "numbered months": np.array([202008, 202009, 202010, 202012, 202102, 202103, 202104, 202108]),
    "written quarters": np.array([f"{2020 + k // 4}Q{k % 4 + 1}" for k in YEARS]),
    "written months": np.array([f"{2020 + k // 12}-{k % 12 + 1:02}" for k in YEARS]),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_event_time_counts_time(name):
    table = panel().eval("w = 1 * (state < 20) * (year > 2002)")
    table["year"] = CLOCKS[name][table.year - 2000]
    assert quick(table, **PANEL).by_event_time().period.tolist() == (YEARS - 4).tolist()


def test_a_drift_before_treatment_undoes_the_headline():
    table = panel(units=100).eval("y = y - w * tau + 0.5 * (state % 5 < 3) * (year - 2000)")
    fit = default(table, **PANEL)
    assert fit.checks.parallel_trends.finding == "look closer"
    assert covers(fit.checks.parallel_trends.drift, fit.average().mean)
    assert first_sentence(fit, Voice.of(fit)).startswith("These data cannot tell")
    assert "No check found a problem" not in ice.brief(fit)


def test_sound_panels_seldom_raise_that_alarm():
    def run(seed):
        checks = quick(panel(seed, memory=0.5), **PANEL).checks
        return {name: getattr(checks, name).finding == "look closer" for name in ("parallel_trends", "single_cluster")}

    assert simulate(run, 40).max() <= 0.125


def test_one_period_before_treatment_earns_no_all_clear():
    table = panel().query("year < 2003").eval("w = 1 * (state < 20) * (year > 2000)")
    assert quick(table, **PANEL).checks.parallel_trends.finding == "cannot be judged"


def test_one_unit_that_decides_the_result_is_found():
    check = quick(panel().eval("y = y + 60 * w * (state == 5)"), **PANEL).checks.single_cluster
    assert check.finding == "look closer"
    assert check.shifts.abs().idxmax() == 5


def test_treated_units_that_vanish_count_as_lost():
    table = panel(units=100).query("not (state % 5 == 0 and year > 2004)")
    check = quick(table, **PANEL).checks.attrition
    assert (check.finding, check.lost) == ("look closer", (0, 20))


def test_a_drift_that_could_hide_an_effect_earns_no_all_clear():
    def run(seed):
        table = panel(seed).eval("w = 1 * (state < 20) * (year > 2003)")
        table["y"] = (
            np.random.default_rng(seed).normal(size=len(table))
            + 1.6 * table.w
            - 0.4 * (table.state < 20) * (table.year - 2000)
        )
        return {"fine": quick(table, [], **PANEL).checks.parallel_trends.finding == "fine"}

    assert simulate(run, 20).fine <= 0.1


def test_a_covariate_that_restates_a_panels_treatment_is_refused():
    table = panel().eval("a = w * (0.6 + 0.4 * (b > 0))")
    table.loc[0, "a"] = 0.3
    with pytest.raises(ice.InputError, match="gives away the treatment"):
        quick(table, **PANEL)
