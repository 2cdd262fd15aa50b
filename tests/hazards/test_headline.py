"""One estimand runs through the first sentence, the checks, the comparisons and the subgroups."""

import numpy as np
import pandas as pd
import pytest
from made_up import clustered, covariates, covers, default, encouraged, observed, quick, simple, simulate, stratified

import ice_core as ice
from ice_core import refits
from ice_core.effects.splits import Split
from ice_core.examples import EXAMPLES
from ice_core.report.text import refit_assessments, sentences, sutva
from ice_core.report.text.assessments import assess, scope
from ice_core.report.text.groups import main_averages, named_groups
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.voice import Voice


@pytest.fixture(scope="module")
def survey():
    """A trial's treated beside a survey's controls, most of whom are unlike them."""
    rng = np.random.default_rng(0)
    table, w = covariates(2200, rng), np.arange(2200) < 200
    table["a"] = np.where(w, table.a / 2, 2.5 + 1.5 * table.a)
    untreated = table.a + rng.normal(size=2200)
    return observed(table, w, untreated, untreated + 1 - table.a).assign(other=lambda t: t.y + rng.normal(size=2200))


def test_everything_is_about_the_treated_where_only_they_can_be_compared(survey):
    fit, treated = default(survey), survey.w == 1
    voice, headline = Voice.of(fit), fit.headline()
    assert headline == fit.average(treated) == fit.checks.confounding.effect == fit.discover().overall
    assert covers(headline, survey.tau[treated].mean())
    assert [title for title, *_ in main_averages(fit, voice)][:2] == [
        "Average over the treated (ATT)",
        "Average over all units (ATE), extrapolated",
    ]
    assert "the average over the treated (ATT)" in scope(assess(fit, voice), fit)
    assert fit.checks.balance.table.matched.abs().max() < 0.15
    assert fit.checks.donor_reuse.available == (2000,)
    assert ice.compare(fit, ["other"]).effect.tolist() == pytest.approx([headline.mean] * 2, abs=0.3)
    groups = named_groups(fit, (Split("b", cuts=(0,)),))
    assert groups["b above 0"].estimate == fit.average(treated & (survey.b > 0))
    assert sum(group.size for group in groups.values()) == 200


def test_other_methods_are_judged_by_the_range_that_is_shown(survey):
    fit = quick(survey)
    found = refits.robustness(fit)
    assert found.estimates[refits.THIS] == fit.average(survey.w == 1)
    assert (found.finding == "fine") == all(covers(fit.headline(), one.mean) for one in found.rivals)
    assert "among the treated" in refit_assessments.robustness(found, fit, Voice.of(fit)).found


def test_restricting_keeps_the_estimand_and_says_who_is_left(survey, tmp_path):
    fit = default(survey, supported_only=True)
    kept = fit.units().index
    assert fit.estimand.arm == 1
    assert survey.w[kept].sum() >= 180 and len(kept) < 1800
    assert covers(fit.headline(), survey.tau[kept][survey.w == 1].mean())
    assert "kept all 200 treated" in first_sentence(fit, Voice.of(fit))
    fit.save(tmp_path / "study.ice")
    assert ice.load(tmp_path / "study.ice").headline() == fit.headline()


def test_a_restriction_that_keeps_few_earns_no_all_clear():
    table = simple(n=3000)
    table["w"] = 4 * (table.a + table.b) + np.random.default_rng(1).logistic(size=3000) > 0
    fit = quick(table, supported_only=True)
    assert fit.checks.overlap.kept < 0.5
    assert f"the {len(fit.study):,} of 3,000 units that have" in first_sentence(fit, Voice.of(fit))
    assert fit.checks.overlap.finding == "look closer"


def test_no_average_passes_what_the_outcome_allows():
    table = simple(n=12, outcome="binary", effect=5).eval("w = a + b > 0")
    average = quick(table).average()
    assert -1 <= average.low <= average.high <= 1


def test_the_confounding_benchmark_is_sensemakrs():
    """The figures are those of PySensemakr 0.0.8's `ovb_bounds` for the same regression."""
    table = next(example for example in EXAMPLES if example.key == "k401").table()
    names = ["income", "age", "married", "male", "family_size"]
    found = ice.estimate(table, "eligible", "net_assets", names, adjustment="linear").checks.confounding.benchmarks
    assert found.loc[["income", "age"], ["treatment", "outcome"]].to_numpy().ravel() == pytest.approx(
        [0.068874, 0.151074, 0.000001, 0.031997], abs=2e-6
    )


def test_the_benchmark_counts_a_weight_as_so_many_rows():
    table = simple(n=600, confounding=1).eval("weight = 1 + 4 * (a > 0)")
    weighted, repeated = (
        quick(table, weights="weight"),
        quick(table.loc[table.index.repeat(table.weight)].reset_index()),
    )
    strengths = (fit.checks.confounding.benchmarks.loc["a", ["treatment", "outcome"]] for fit in (weighted, repeated))
    assert next(strengths).tolist() == pytest.approx(next(strengths).tolist(), rel=1e-4)


def test_with_an_instrument_all_is_about_compliers():
    table = encouraged(n=1000)
    fit = quick(table, instrument="z")
    row = ice.compare(fit).iloc[0]
    assert fit.checks.confounding.effect == fit.compliers() and row.effect == fit.compliers().mean
    design, instruments = (np.column_stack([table[first], table.a, table.b, np.ones(1000)]) for first in "wz")
    assert row.regression == pytest.approx(
        np.linalg.solve(instruments.T @ design, instruments.T @ table.y)[0], rel=1e-5
    )
    assert f"{table.z.sum()} with the instrument" in sentences.who_was_analysed(fit)


def test_a_weak_instrument_earns_no_all_clear():
    assert "No check found a problem" not in ice.brief(quick(encouraged(push=0.1), instrument="z"))


def test_a_trial_has_a_known_propensity_and_is_not_doubted():
    fit = default(simple(), randomised=True)
    assert np.ptp(fit.averages.propensity) < 1e-12
    assert covers(fit.average(), 1)
    page = ice.brief(fit)
    assert "Randomisation" in page and "Hidden confounding" not in page and "only if" not in sentences.assumption(fit)


@pytest.mark.parametrize(
    ("make", "options"), [(simple, {}), (clustered, {"cluster": "village"}), (stratified, {"strata": "block"})]
)
def test_the_test_of_a_sound_lottery_is_calibrated(make, options):
    def run(seed):
        p_value = quick(make(seed), randomised=True, draws=100, **options).checks.randomisation.p_value
        return {"p": p_value, "small": p_value < 0.1}

    found = simulate(run, 40)
    assert 0.36 < found.p < 0.64 and found.small <= 0.25


def test_a_false_claim_of_a_lottery_undoes_the_headline():
    fit = quick(simple(n=500, confounding=1), randomised=True)
    assert fit.checks.randomisation.worst == "a"
    assert "Overlap" not in [one.title for one in assess(fit, Voice.of(fit))]
    assert "stated random assignment" in first_sentence(fit, Voice.of(fit))
    assert "Do not read these figures as effects" in ice.brief(fit)


@pytest.mark.parametrize("options", [{"strata": "village"}, {"covariates": ["a", "village"]}])
@pytest.mark.parametrize("spillover", [0, 2])
def test_a_spillover_is_tested_across_villages_that_the_run_adjusts_for(options, spillover):
    rng = np.random.default_rng(0)
    village = np.repeat(np.arange(50), 20)
    table = covariates(1000, rng).assign(
        village=village.astype(str), w=np.arange(1000) % 20 < rng.integers(2, 19, 50)[village]
    )
    table["y"] = table.a + table.w + spillover * table.groupby("village").w.transform("mean") + rng.normal(size=1000)
    fit = quick(table, **options)
    found = fit.spillover(group="village")
    assert (found.p_violated > 0.9) == bool(spillover)
    assert covers(found.control, spillover)
    assert "leave a spillover out" in sutva.spillover_verdict(found, Voice.of(fit))


SILENT = {
    "one value in all rows used: 'c'": ({"c": 5}, {}),
    "determine 'c'": ({"c": lambda table: table.a - 2 * table.b}, {}),
    "'c' = True (3 units, only among the treated)": ({"c": lambda table: table.w.cumsum().le(3) & table.w.eq(1)}, {}),
    "larger than an arm": ({"c": lambda table: table.a**2}, {"matching": ice.Matching(pool=5000)}),
}


@pytest.mark.parametrize("said", SILENT)
def test_what_was_done_unasked_is_named(said):
    columns, options = SILENT[said]
    with pytest.warns(ice.StudyWarning) as told:
        fit = ice.estimate(simple().assign(**columns), "w", "y", ["a", "b", "c"], adjustment="linear", **options)
    assert said in str(told[-1].message)
    assert said.replace("'", "&#39;") in ice.brief(fit)


def test_a_level_that_one_arm_lacks_is_unsupported_everywhere():
    table = simple(n=1000)
    table["kind"] = pd.Series(np.where((table.w == 1) & (table.index < 30), "rare", "common"))
    fit, rare = quick(table, ["a", "kind"]), table.kind == "rare"
    assert (fit.verdicts().supported == ~rare).all()
    assert not fit.predict(table).supported[rare].any()
    assert fit.checks.overlap.unsupported == (0, rare.sum())
    assert not rare[quick(table, ["a", "kind"], supported_only=True).units().index].any()


def test_a_wide_gap_among_few_units_is_not_fine():
    table = simple(n=14).assign(w=[1] * 3 + [0] * 11, a=[0, 1, 5, *np.linspace(-1, 1, 11)])
    assert quick(table).checks.balance.finding == "cannot be judged"
