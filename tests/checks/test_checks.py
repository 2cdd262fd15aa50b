import numpy as np
import pandas as pd
import pytest

import ice_core as ice
from ice_core import refits
from ice_core.checks.overlap import who_remains
from ice_core.checks.suite import Checks
from ice_core.report.text.assessments import assess, summary
from ice_core.report.text.voice import Voice
from ice_core.simulation import flaws
from ice_core.simulation.catalogue import simulate
from ice_core.simulation.designs import DESIGNS, no_effect


def fit(study, **options):
    return ice.estimate(study.table, **study.keywords | {"adjustment": "linear"} | options)


def flagged(found):
    return {one.title for one in assess(found, Voice.of(found)) if one.finding == "look closer"}


def rng(seed=0):
    return np.random.default_rng(seed)


def test_checks_are_quiet_on_sound_studies():
    assert sum(bool(flagged(fit(no_effect(rng(seed), 400)))) for seed in range(20)) <= 3


@pytest.mark.parametrize(
    ("flaw", "title"),
    [
        (flaws.poor_overlap, "Overlap"),
        (flaws.poor_overlap, "Balance"),
        (flaws.uneven_attrition, "Attrition"),
        (flaws.wild_rows, "Donor reuse"),
        (flaws.hidden_confounder, "Hidden confounding"),
    ],
)
def test_each_flaw_is_noticed(flaw, title):
    assert title in flagged(fit(flaw(rng())))


OWN_CHECKS = {
    "plain": ("Overlap", "Balance", "Hidden confounding"),
    "dose": ("Shape of the dose",),
    "instrument": ("Instrument's strength", "Monotonicity", "Exclusion restriction"),
    "staggered panel": ("Parallel trends", "Single units"),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_every_design_gets_every_verdict(name):
    found = fit(simulate(name, rows=400))
    said = assess(found, Voice.of(found))
    assert {"Calibration", "Attrition", "Simulation error", *OWN_CHECKS.get(name.split(",")[0], ())} <= {
        one.title for one in said
    }
    assert "nan" not in " ".join([summary(said), *(one.found for one in said)]).lower().split()


@pytest.mark.parametrize("options", [{"covariates": []}, {"adjustment": "none"}, {"matching": "mahalanobis"}])
def test_a_tiny_study_gets_every_verdict(options):
    found = fit(no_effect(rng(1), 14), **options)
    assert len(assess(found, Voice.of(found))) == 7


def test_calibration_notices_intervals_that_are_too_narrow(monkeypatch):
    found = fit(no_effect(rng(), 600))
    assert found.checks.calibration.covered == pytest.approx(0.95, abs=0.025)
    imputer = found.posterior.sampler.imputer
    monkeypatch.setattr(imputer, "residual", imputer.residual / 2)
    assert Checks(found.checks.headline).calibration.finding == "look closer"


def test_the_baseline_table_is_the_arms_means():
    study = simulate("smooth", rows=400)
    table, means = fit(study).checks.balance.table, study.table.groupby("w").x1.mean()
    assert table.loc["x1", ["control", "treated"]].tolist() == pytest.approx(means.tolist(), abs=1e-5)
    spread = np.sqrt(study.table.groupby("w").x1.var(ddof=0).mean())
    assert table.before["x1"] == pytest.approx((means[1] - means[0]) / spread, abs=1e-4)


def test_one_to_one_matching_counts_each_donors_use_exactly():
    table = pd.DataFrame({"x": [0, 1, 2, 10, 0.2, 1.2, 1.3, 9], "w": [0] * 4 + [1] * 4, "y": np.arange(8.0) ** 2})
    found = ice.estimate(table, "w", "y", "x", matching=ice.Matching("mahalanobis", pool=1), adjustment="none")
    assert found.checks.donor_reuse.units.serves.sort_index().tolist() == [1, 2, 0, 1, 1, 1, 1, 1]


def test_attrition_bounds_hold_the_effect_that_the_plain_estimate_misses():
    study = flaws.uneven_attrition(rng(), 4000, gap=0.2)
    found = fit(study, adjustment="learned")
    truth = study.effect[study.table.y.notna()].mean()
    assert found.average().high < truth
    assert found.checks.attrition.interval.low < truth < found.checks.attrition.interval.high


def test_the_confounding_bound_gives_the_regression_that_includes_the_confounder():
    study = flaws.hidden_confounder(rng(), 4000)
    short, table = fit(study), study.table

    def leftover(name, *others):
        design = np.column_stack([np.ones(len(table)), table[[*study.keywords["covariates"], *others]]])
        return table[name] - design @ np.linalg.lstsq(design, table[name])[0]

    treatment = np.corrcoef(leftover("w"), leftover("before"))[0, 1] ** 2
    outcome = np.corrcoef(leftover("y", "w"), leftover("before", "w"))[0, 1] ** 2
    w = leftover("w", "before")
    check = short.checks.confounding
    assert check.adjusted(treatment, outcome) == pytest.approx(w @ table.y / (w @ w), abs=0.05)
    assert check.adjusted(check.robustness_value, check.robustness_value) == pytest.approx(0, abs=1e-9)


def test_the_e_value_follows_from_the_risk_ratio():
    found = fit(simulate(next(name for name in DESIGNS if name.startswith("binary outcome"))))
    ratio = found.risks().ratio.mean
    assert found.checks.confounding.e_values[0] == pytest.approx(ratio + np.sqrt(ratio * (ratio - 1)))


def test_restricting_to_comparable_units_mends_overlap_and_says_who_remains():
    found = fit(flaws.poor_overlap(rng()), supported_only=True)
    assert found.checks.overlap.finding == "fine"
    assert sum(found.left_out.values()) == 1000 - len(found.units()) > 100
    assert who_remains(found.study).analysed["x1"] == pytest.approx(found.study.values("x1").mean(), abs=1e-4)


def test_weighing_by_balance_favours_the_method_that_balances():
    found = fit(simulate("smooth"), matching=["none", "propensity"], weigh_by_balance=True)
    assert found.method.matching[1].prior > 0.8


def test_a_shuffle_keeps_clusters_whole_and_strata_counts_fixed():
    study = simulate(next(name for name in DESIGNS if "cluster" in name), rows=400)
    found = fit(study)
    fake = found.design.shuffled(found.study, found.method, rng())
    assert pd.Series(fake.w).groupby(fake.cluster).nunique().eq(1).all() and (fake.w != found.study.w).any()
    found = fit(simulate("strata", rows=400))
    fake = found.design.shuffled(found.study, found.method, rng())
    assert (np.bincount(fake.stratum, fake.w) == np.bincount(fake.stratum, found.study.w)).all()


@pytest.mark.parametrize("name", ["smooth", next(name for name in DESIGNS if "panel" in name)])
def test_shuffled_treatments_show_no_effect(name):
    found = refits.shuffled_treatment(fit(simulate(name, rows=400)))
    assert found.finding == "fine" and len(found.estimates) == 20


def test_a_placebo_outcome_reveals_hidden_confounding():
    assert refits.placebo_outcome(fit(flaws.hidden_confounder(rng())), "before").average().sign == 1


def test_methods_agree_in_a_trial_down_to_the_units():
    found = refits.robustness(fit(no_effect(rng(), 300)))
    assert found.finding == "fine" and len(found.estimates) == 13
    assert refits.agreement(found.units["This analysis"], found.units["Learned adjustment"], "effect")[1] > 0.7


def test_several_columns_of_versions_are_crossed():
    study = no_effect(rng(), 900)
    table = study.table.assign(a=rng(1).integers(2, size=900), b=rng(2).choice(["p", "q"], 900))
    table["y"] += 1.5 * table.w * ((table.a == 1) ^ (table.b == "p"))
    found = ice.estimate(table, **study.keywords, adjustment="linear")
    assert found.versions("a").p_violated < 0.9 < found.versions(["a", "b"]).p_violated
    assert list(found.versions(["a", "b"]).counts) == ["0 + p", "0 + q", "1 + p", "1 + q"]


def test_a_rare_outcome_alone_is_no_sign_that_a_few_donors_decide():
    draw = rng()
    table = pd.DataFrame({"x": draw.normal(size=1500), "w": draw.random(1500) < 0.25, "y": draw.random(1500) < 0.08})
    check = ice.estimate(table, "w", "y", "x", adjustment="linear").checks.donor_reuse
    assert (check.shift_in_sds > 1.5, check.finding) == (True, "fine")
