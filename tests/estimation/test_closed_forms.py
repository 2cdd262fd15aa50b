"""Cases in which a textbook formula gives the answer."""

import numpy as np
import pandas as pd
import pytest
from made_up import clustered, dosed, encouraged, panel, quick, simple, stratified
from scipy import stats

import ice_core as ice
from ice_core.comparison import regression_estimate


def regressors(table, *names, dummies=()):
    levels = [pd.get_dummies(table[name]) for name in dummies]
    return np.column_stack([table[list(names)], np.ones(len(table)), *levels]).astype(float)


def test_no_matching_and_no_adjustment_is_the_difference_in_means():
    table = simple()
    average = quick(table, matching="none", adjustment="none", draws=4000).average()
    arms = table.groupby("w").y
    error = np.sqrt((arms.var() / arms.size()).sum())
    assert average.mean == pytest.approx(arms.mean()[1] - arms.mean()[0], abs=0.06 * error)
    assert average.sd == pytest.approx(error, rel=0.06)


def test_as_published_is_the_student_t_posterior_predictive():
    table = simple(n=16)
    units = quick(table, matching="none", as_published=True, draws=20_000).units()[table.w == 1]
    pool = table.y[table.w == 0]
    predictive = stats.t(len(pool) - 1, pool.mean(), pool.std() * np.sqrt(1 + 1 / len(pool)))
    for column, level in (("effect_low", 0.975), ("effect", 0.5), ("effect_high", 0.025)):
        missing = (table.y - units[column]).mean()
        assert missing == pytest.approx(predictive.ppf(level), abs=0.04 * pool.std())


def test_regression_imputation_as_published_is_the_regressions_posterior_predictive():
    table = simple(n=30)
    units = quick(table, matching="regression", as_published=True, draws=20_000).units()[table.w == 1]
    control, treated = table[table.w == 0], table[table.w == 1]
    x, new = regressors(control, "a", "b"), regressors(treated, "a", "b")
    slopes, (leftover,), *_ = np.linalg.lstsq(x, control.y)
    leverage, freedom = np.sum(new @ np.linalg.inv(x.T @ x) * new, axis=1), len(x) - 3
    predictive = stats.t(freedom, new @ slopes, np.sqrt(leftover / freedom * (1 + leverage)))
    assert predictive.cdf(treated.y - units.effect_low) == pytest.approx(0.975, abs=0.005)
    assert predictive.cdf(treated.y - units.effect) == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("amount", [False, True])
def test_the_complier_effect_agrees_with_two_stage_least_squares(amount):
    table = encouraged(n=2000, amount=amount)
    x, z = regressors(table, "w", "a", "b"), regressors(table, "z", "a", "b")
    weights = np.linalg.solve(z.T @ x, z.T)
    slopes = weights @ table.y
    error = np.linalg.norm(weights[0] * (table.y - x @ slopes))
    compliers = quick(table, instrument="z", draws=1000).compliers()
    assert compliers.mean == pytest.approx(slopes[0], abs=0.2 * error)
    assert compliers.sd == pytest.approx(error, rel=0.12)


def test_the_panel_estimate_is_the_imputation_from_a_dummy_regression_on_untreated_rows():
    table = panel().sample(frac=0.95, random_state=0)
    x, untreated = regressors(table, "a", "b", dummies=("state", "year")), table.w == 0
    gap = table.y - x @ np.linalg.lstsq(x[untreated], table.y[untreated])[0]
    assert quick(table, unit="state", time="year").average().mean == pytest.approx(gap[~untreated].mean(), abs=1e-4)


def test_a_constant_dose_effect_agrees_with_the_regression_slope():
    table = dosed(n=2000).eval("y = y - (tau - 0.5) * (w - 5)")
    average = quick(table, dose=True).average()
    slope = np.linalg.lstsq(regressors(table, "w", "a", "b"), table.y)[0][0]
    assert average.mean == pytest.approx(slope, abs=0.2 * average.sd)


def test_the_reference_regression_is_least_squares_with_clustered_errors():
    table = clustered()
    x = regressors(table, "w", "a", "b")
    weights = np.linalg.pinv(x)
    scores = (weights[0] * (table.y - x @ weights @ table.y)).groupby(table.village).sum()
    small_sample = len(scores) / (len(scores) - 1) * (len(x) - 1) / (len(x) - 4)
    expected = weights[0] @ table.y, np.sqrt(small_sample * scores @ scores)
    assert regression_estimate(quick(table, cluster="village").study) == pytest.approx(expected, rel=1e-5)


def test_the_reference_regression_weights_rows_and_absorbs_strata():
    table = stratified().assign(weight=lambda t: 1 + t.b.abs())
    root = np.sqrt(table.weight.to_numpy())
    slope = np.linalg.lstsq(regressors(table, "w", "a", "b", dummies=["block"]) * root[:, None], table.y * root)[0][0]
    study = quick(table, strata="block", weights="weight").study
    assert regression_estimate(study)[0] == pytest.approx(slope, rel=1e-5)


@pytest.mark.parametrize("on", ["effect", "outcome"])
def test_a_units_prior_combines_with_its_posterior_as_normals_do(on):
    table, options = simple(n=400), {"matching": "none", "as_published": True, "draws": 8000}
    unit = table.index[table.w == 1][0]
    before = quick(table, **options).unit_draws(unit)
    wanted = before.mean() + 1
    prior = ice.UnitPrior(unit, wanted if on == "effect" else table.y[unit] - wanted, before.std(), on)
    after = quick(table, priors=[prior], **options).unit_draws(unit)
    assert after.mean() == pytest.approx(before.mean() + 0.5, abs=0.05)
    assert after.std() == pytest.approx(before.std() / np.sqrt(2), rel=0.05)
