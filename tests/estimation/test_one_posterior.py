"""Averages, units, expected effects and balance are one estimator's, and agree."""

import numpy as np
import pandas as pd
import pytest
from made_up import DESIGNS, OUTCOMES, PROCEDURES, default, quick, simple

import ice_core as ice
from ice_core.report.text import sentences
from ice_core.report.text.methods import paragraph
from ice_core.report.text.voice import Voice


def test_the_choice_of_matching_moves_the_average():
    table = simple(n=300, confounding=1.0)
    found = {quick(table, matching=name).average().mean for name in PROCEDURES if name != "regression"}
    assert len(found) == len(PROCEDURES) - 1


def test_an_average_is_bias_corrected_matching_written_out():
    table = simple(n=150, confounding=0.8)
    fit = quick(table, matching=ice.Matching("mahalanobis", pool=4))
    study, residual, effect = fit.study, fit.averages.residual, fit.averages.held_out_effect
    x, controls = study.x.astype(float), np.flatnonzero(study.w == 0)
    each = []
    for unit in np.flatnonzero(study.w == 1):
        gaps = x[controls] - x[unit]
        donors = controls[np.argsort(np.sum(gaps @ np.linalg.inv(np.cov(x.T)) * gaps, axis=1))[:4]]
        each.append(effect[unit] + residual[unit] - residual[donors].mean())
    assert fit.average(table.w == 1).mean == pytest.approx(np.mean(each))


@pytest.mark.parametrize("weighted", [False, True])
def test_donors_weights_are_the_shares_that_each_unit_lists(weighted):
    table = simple(n=40).round(0).assign(y=np.arange(40.0))  # With many ties.
    fit = quick(table, matching=ice.Matching("mahalanobis", pool=5, distance_weighted=weighted))
    listed = pd.concat([(share := fit.donors(unit).share) / share.sum() for unit in table.index])
    served = fit.checks.donor_reuse.units.serves
    assert np.allclose(listed.groupby(level=0).sum().reindex(served.index, fill_value=0), served, atol=1e-6)


def test_matching_on_both_scores_mends_a_wrong_outcome_model():
    """The outcome bends in the confounder, which straight lines miss."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 6000))
    w = rng.random(6000) < 1 / (1 + np.exp(1.5 - a))
    table = pd.DataFrame({"a": a, "b": b, "w": 1 * w, "y": 2 * np.abs(a) + b + w + rng.normal(size=6000)})
    matched, unmatched = (quick(table, matching=name).average(table.w == 1) for name in ("both_scores", "none"))
    assert matched.low < 1 < matched.high
    assert unmatched.low > 1.2


def test_the_balance_shown_is_that_of_the_averages_own_weights():
    fit = quick(simple(n=800, confounding=1.0))
    balance, x, w = fit.checks.balance, fit.study.x[:, 0], fit.study.w
    gap = fit.averages.residual_weights(fit.study.estimated) @ x / np.sqrt((x[w == 0].var() + x[w == 1].var()) / 2)
    assert (balance.relied_on, balance.table.matched["a"]) == ("matched", pytest.approx(gap, rel=1e-4))
    assert abs(gap) < 0.15 < 0.7 < balance.table.before["a"]


@pytest.mark.parametrize("design", [name for name in DESIGNS if name not in ("unadjusted", "weights")])
def test_own_and_expected_effects_have_the_average_as_their_mean(design):
    make, options = DESIGNS[design]
    fit = quick(make(0), **options)
    units, average = fit.units(), fit.average()
    assert units.effect.mean() == pytest.approx(average.mean, abs=1e-3 * average.sd)
    assert units.expected.mean() == pytest.approx(average.mean, abs=0.1 * average.sd)


def test_shrinkage_does_not_erase_a_groups_gap():
    rng = np.random.default_rng(1)
    table = simple(1, 3000).join(pd.DataFrame(rng.normal(size=(3000, 8))).add_prefix("x"))
    table["rare"] = rng.random(3000) < 0.07
    table["y"] += 0.5 * table.w * table.rare
    fit = quick(table, ["a", "b", "rare", *table.filter(like="x")])
    group, units = fit.average(table.rare), fit.units()[table.rare]
    assert abs(units.expected.mean() - group.mean) < 1.7 * group.sd
    assert ((units.expected_low < group.mean) & (group.mean < units.expected_high)).mean() > 0.95
    assert np.allclose(fit.predict(table).expected, fit.units().expected)


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_unit_has_one_interval_one_probability_and_one_verdict(outcome):
    table = simple(n=800, effect=3.5, outcome=outcome, noise=lambda rng, table: rng.standard_t(3, len(table)) / 2)
    fit = quick(table)
    for one in (fit, fit.with_rho(0.6)):
        units, verdicts = one.units(), one.verdicts()
        assert verdicts.direction.any()
        assert (verdicts.direction == (units.effect_low > 0) * 1 - (units.effect_high < 0)).all()
        assert (verdicts.direction == (verdicts.p_positive > 0.975) * 1 - (verdicts.p_negative > 0.975)).all()
    units, each = fit.units(), [fit.with_rho(rho).units() for rho in np.linspace(0, 1, 41)]
    low, high = np.min([one.effect_low for one in each], 0), np.max([one.effect_high for one in each], 0)
    assert (units.effect_low <= low + 1e-5).all() and (units.effect_high >= high - 1e-5).all()
    assert np.mean(np.isclose(units.effect_low, low, atol=0.01)) > 0.98


def test_the_sentence_counts_the_units_that_the_table_marks():
    fit = quick(simple(n=600, effect=0))
    verdicts = fit.with_rho(0).verdicts()
    said = sentences.individuals(verdicts, Voice.of(fit), 0, 600)
    assert all(f" {(verdicts.direction == way).sum()} " in said for way in (1, -1))
    assert "chance alone" in said


def test_a_rare_event_is_not_certainly_due_to_treatment():
    rng = np.random.default_rng(0)
    table = simple(n=1500)
    table["y"] = 1 * (rng.random(1500) < 0.15 / (1 + np.exp(1 - 2 * table.a)))
    assert not default(table).verdicts().direction.any()


def test_the_simulation_error_is_what_another_seed_moves():
    table = simple(n=300, varying=0.4, confounding=1.0)
    fits = [default(table, seed=seed) for seed in range(8)]
    told = np.sqrt(np.mean([one.checks.monte_carlo.table.error**2 for one in fits], axis=0))
    average = np.std([one.average().mean for one in fits], ddof=1)
    units = np.sqrt(np.var([one.units().expected for one in fits], axis=0, ddof=1).mean())
    assert average / 2 < told[0] < 2 * average
    assert units / 1.5 < told[-1] < 1.5 * units
    assert average < 0.25 * fits[0].average().sd


def test_a_large_simulation_error_is_flagged_and_more_repeats_are_made_on_request():
    fit = quick(simple(), repeats=5)
    assert (fit.checks.monte_carlo.repeats, fit.checks.monte_carlo.finding) == (5, "fine")
    fit = quick(simple())
    fit.posterior.nuisances[0].effect[:] += fit.average().sd
    assert fit.checks.monte_carlo.finding == "look closer"


def test_the_methods_paragraph_names_the_estimator():
    fit = default(simple())
    said = paragraph(fit, Voice.of(fit))
    assert all(words in said for words in ("bias-corrected matching", "propensity and predictive mean", "4 times"))


def test_the_papers_sampler_keeps_the_papers_procedure():
    assert quick(simple(), as_published=True).method.matching == (ice.Matching("predictive_mean", "10%"),)


def test_marked_units_from_two_clusters_are_no_finding():
    verdicts, voice = pd.DataFrame({"direction": 1 * (np.arange(72) < 7), "supported": True}), Voice.of(quick(simple()))
    assert "clearly" in sentences.individuals(verdicts, voice, None, 72)
    assert "chance alone" in sentences.individuals(verdicts, voice, None, 24)


@pytest.mark.parametrize("events", [3, 12])
def test_an_arm_without_events_is_not_sure_to_have_none(events):
    """Fisher's test gives p = 1.0 and 0.62."""
    table = simple(n=400).assign(w=1 * (np.arange(400) < 40), y=1 * (np.arange(400) >= 400 - events))
    average = default(table).average()
    assert -0.1 < average.low < 0 < average.high < 0.12


def test_arms_that_do_not_overlap_do_not_rest_on_one_pool():
    table = simple(n=1000).eval("w = 1 * (a + b > 0)")
    assert min(quick(table).checks.donor_reuse.effective) > 2 * np.sqrt(500)
