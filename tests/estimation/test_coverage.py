"""Seeded simulations. Each bar lies about three Monte Carlo errors below 95%.

These use the linear adjustment, which is cheap enough for many runs. test_default_coverage.py has the learner.
"""

import numpy as np
import pytest
from made_up import (
    DESIGNS,
    covers,
    design_runs,
    encouraged,
    own_coverage,
    quick,
    simple,
    simulate,
    stratified,
)

BAR = 0.86
NOISES = {
    "normal": {},
    "heavy tails": {"noise": lambda rng, table: rng.standard_t(2, len(table))},
    "unequal variance": {"noise": lambda rng, table: rng.normal(size=len(table)) * np.exp(0.7 * table.b)},
    "zero-heavy": {"outcome": "bounded"},
    "binary": {"outcome": "binary"},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_average_and_own_effects_without_being_vague(design):
    found = design_runs(design, quick)
    assert found.covered >= BAR
    assert found.own >= 0.92
    assert found.sd < 2 * np.sqrt(found["square error"])


def test_intervals_cover_each_arm_and_small_groups_under_confounding():
    def run(seed):
        table = simple(seed, 300, varying=0.7, confounding=0.8)
        fit = quick(table, seed=seed)
        groups = {"treated": table.w == 1, "control": table.w == 0, "tail": table.a > 1.3, "ten": table.index < 10}
        return {name: covers(fit.average(group), table.tau[group].mean()) for name, group in groups.items()}

    assert simulate(run).min() >= BAR


def test_a_gap_along_a_column_that_the_models_never_saw_is_not_shrunk():
    def run(seed):
        table = simple(seed, varying=1.0)
        high = table.a > 0
        gap = quick(table, ["b"], seed=seed).difference(high, ~high)
        truth = table.tau[high].mean() - table.tau[~high].mean()
        return {"covered": covers(gap, truth), "ratio": gap.mean / truth}

    found = simulate(run)
    assert found.covered >= BAR
    assert found.ratio == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("role", ["strata", "exact"])
def test_groups_too_many_for_a_column_each_do_not_confound_expected_effects(role):
    def run(seed):
        return {"expected": quick(stratified(seed, 50, 4), seed=seed, **{role: "block"}).units().expected.mean()}

    assert simulate(run, 20).expected == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("design", [{}, {"amount": True}, {"push": 0.15}], ids=["take-up", "amount", "weak"])
def test_intervals_cover_the_complier_effect(design):
    def run(seed):
        return {"covered": covers(quick(encouraged(seed, 300, **design), instrument="z", seed=seed).compliers(), 2)}

    assert simulate(run).covered >= BAR


def test_intervals_cover_both_risks_and_their_ratio():
    def run(seed):
        table = simple(seed, 300, outcome="binary", effect=0.7, confounding=0.5)
        risks, control = quick(table, seed=seed).risks(), (table.y - table.w * table.tau).mean()
        truths = {"control": control, "treated": control + table.tau.mean(), "ratio": 1 + table.tau.mean() / control}
        return {name: covers(getattr(risks, name), truth) for name, truth in truths.items()}

    assert simulate(run).min() >= BAR


def test_identical_versions_seldom_raise_an_alarm():
    def run(seed):
        table = simple(seed).assign(form=np.resize(["letter", "visit"], 200))
        return {"alarm": quick(table, seed=seed).versions("form").p_violated > 0.8}

    assert simulate(run).alarm <= 0.05


@pytest.mark.parametrize("noise", NOISES)
def test_with_no_effect_on_anyone_almost_nobody_is_called_helped_or_harmed(noise):
    def run(seed):
        fit = quick(simple(seed, 300, effect=0, **NOISES[noise]), seed=seed)
        shares = {"helped": fit.share_positive().low, "harmed": fit.share_negative().low}
        return shares | {"called": (fit.verdicts().direction != 0).mean(), "spread": fit.spread().low}

    assert simulate(run, 6).max() < 0.04


@pytest.mark.parametrize("noise", list(NOISES)[:3])
def test_intervals_at_rho_one_cover_a_constant_effect_and_are_narrower(noise):
    def run(seed):
        table = simple(seed, 300, **NOISES[noise])
        fit = quick(table, seed=seed)
        tied, free = (one.units().eval("effect_high - effect_low").median() for one in (fit.with_rho(1), fit))
        return {"covered": own_coverage(fit.with_rho(1), table), "width": tied / free}

    found = simulate(run, 15)
    assert found.covered >= 0.93
    assert found.width < 0.6
