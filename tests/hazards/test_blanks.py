"""Blanks that tell about a unit, and outcomes that were lost."""

import numpy as np
import pytest
from made_up import covariates, covers, default, encouraged, observed, quick, simple, simulate
from scipy.special import expit

import ice_core as ice


def skipped_test(seed):
    rng = np.random.default_rng(seed)
    table, skipped = covariates(600, rng), rng.random(600) < 0.35
    untreated = table.a + table.b / 2 + 1.2 * skipped + rng.normal(size=600)
    table = observed(table, rng.random(600) < expit(0.6 - 1.6 * skipped), untreated, untreated)
    return table.assign(b=table.b.mask(skipped))


def test_a_skipped_measurement_is_adjusted_for():
    def run(seed):
        average = default(skipped_test(seed), seed=seed).average()
        return {"covered": covers(average, 0), "error": average.mean}

    found = simulate(run, 8)
    assert found.covered >= 0.75
    assert abs(found.error) < 0.12  # Imputing alone is off by 0.4.


def test_blanks_are_balanced_predicted_and_saved_like_any_covariate(tmp_path):
    fit = quick(table := skipped_test(0))
    assert abs(fit.checks.balance.table.loc["b: blank"].before) > 0.5
    assert fit.predict(table).expected.notna().all()
    fit.save(tmp_path / "study.ice")
    assert ice.load(tmp_path / "study.ice").checks.balance.table.equals(fit.checks.balance.table)


def test_the_average_is_also_reweighted_to_all_who_enrolled():
    table = simple(n=6000, varying=1.0)
    seen = np.random.default_rng(1).random(6000) < expit(0.8 - table.a)
    fit = quick(table.assign(y=table.y.where(seen)))
    assert not covers(fit.average(), table.tau.mean())
    assert covers(fit.enrolled(), table.tau.mean())
    assert fit.checks.attrition.finding != "fine"
    assert "Reweighted to all who enrolled" in ice.brief(fit)
    assert quick(table).enrolled() is None


def test_the_complier_effect_is_reweighted_too():
    table = encouraged(n=2000)
    fit = quick(table.assign(y=table.y.mask(table.index % 5 == 0)), instrument="z")
    assert fit.enrolled().mean == pytest.approx(fit.headline().mean, abs=0.05)
