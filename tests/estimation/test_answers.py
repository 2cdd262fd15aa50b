"""Each of a fit's answers, on a study built so that the right one is plain."""

import numpy as np
import pandas as pd
import pytest
from made_up import OUTCOMES, PROCEDURES, clustered, covers, dosed, encouraged, panel, quick, simple, with_blanks

import ice_core as ice

TABLE = simple(n=800, varying=1.0)


@pytest.fixture(scope="module")
def fit():
    return quick(TABLE)


@pytest.mark.parametrize(
    "options", [{"adjustment": "learned"}, {"adjustment": "linear"}, {"adjustment": "none"}, {"as_published": True}]
)
@pytest.mark.parametrize("matching", PROCEDURES)
def test_every_procedure_finds_a_plain_effect(matching, options):
    assert quick(simple(n=300, effect=3), matching=matching, **options).average().mean == pytest.approx(3, abs=0.45)


@pytest.mark.parametrize("matching", PROCEDURES[:-1])
def test_matching_alone_removes_most_confounding(matching):
    table = simple(n=1000, confounding=1.0)
    naive = table.y[table.w == 1].mean() - table.y[table.w == 0].mean()
    assert abs(quick(table, matching=matching, adjustment="none").average().mean - 1) < (naive - 1) / 3


def test_the_learned_adjustment_finds_a_step_that_lines_miss():
    table = simple(n=600, effect=0).assign(tau=lambda t: 3.0 * (t.b > 0.5)).eval("y = y + w * tau")
    learned, linear = (
        (quick(table, adjustment=name).units().expected - table.tau).std() for name in ("learned", "linear")
    )
    assert learned < linear / 2


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_own_effects_average_to_the_average_effect(outcome):
    fit = quick(simple(n=400, outcome=outcome, confounding=0.5))
    assert fit.outcome_type == outcome
    assert fit.units().effect.mean() == pytest.approx(fit.average().mean, abs=fit.average().sd / 2)


@pytest.mark.parametrize("rho", [None, 0.5, 1])
@pytest.mark.parametrize("outcome", list(OUTCOMES)[1:])
def test_imputed_outcomes_are_values_that_the_outcome_can_take(outcome, rho):
    table = simple(outcome=outcome)
    fit, sign = quick(table, rho=rho), 2 * table.w - 1
    ends = [table.y - sign * fit.units()[end] for end in ("effect_low", "effect_high")]
    imputed = np.concatenate([*ends, table.y[0] - sign[0] * fit.unit_draws(0)])
    assert imputed.min() == table.y.min()
    assert outcome == "bounded" or (imputed == imputed.round()).all()
    assert outcome in ("bounded", "count") or imputed.max() == table.y.max()


def test_rho_moves_units_and_leaves_averages(fit):
    widths = [fit.with_rho(rho).units().eval("effect_high - effect_low").mean() for rho in (0, 0.7, 1)]
    assert widths == sorted(widths, reverse=True)
    assert fit.with_rho(1).average() == fit.average()


def test_ranges_over_rho_hold_the_true_distribution_of_effects(fit):
    assert covers(fit.share_negative(), (TABLE.tau < 0).mean()) and fit.share_negative().low > 0
    assert covers(fit.share_positive(), (TABLE.tau > 0).mean())
    assert covers(fit.spread(), TABLE.tau.std()) and fit.spread().low > 0.3
    assert all(covers(row, TABLE.tau.quantile(level)) for level, row in fit.quantiles().iterrows())


def test_verdicts_point_the_right_way(fit):
    called = fit.verdicts().query("direction != 0")
    assert len(called) > 50
    assert (called.direction == np.sign(TABLE.tau[called.index])).mean() > 0.97


def test_a_smooth_follows_the_effect_along_a_covariate(fit):
    smooth = fit.along("a")
    assert smooth.units.sum() == len(TABLE)
    assert np.abs(smooth["mean"] - 1 - smooth.value).max() < 0.5


def test_a_group_of_one_cluster_gets_no_interval():
    table = clustered()
    average = quick(table, cluster="village").average(table.village == 2)
    assert np.isfinite(average.mean) and np.isnan(average.low)


@pytest.mark.parametrize(("pool", "size"), [(5, 5), ("20%", 8), ((2, 12), 12), (500, 40)])
def test_a_pool_is_a_count_a_share_or_a_range(pool, size):
    table = simple(n=80).assign(w=np.arange(80) % 2)
    donors = quick(table, matching=ice.Matching("mahalanobis", pool), as_published=True).donors(1)
    assert len(donors) == size and (table.w[donors.index] == 0).all()
    assert donors.share.sum() == pytest.approx(1)


def test_draws_are_shared_among_matchings_by_their_prior():
    on_a, on_b = (ice.Matching("mahalanobis", 1, covariates=name, prior=prior) for name, prior in (("a", 3), ("b", 1)))
    donors = quick(TABLE, matching=[on_a, on_b], as_published=True, draws=1000).donors(0)
    others = TABLE[TABLE.w != TABLE.w[0]]
    assert list(donors.index) == [(others[name] - TABLE[name][0]).abs().idxmin() for name in "ab"]
    assert donors.share.tolist() == pytest.approx([0.75, 0.25], abs=0.05)


@pytest.mark.parametrize("matching", PROCEDURES)
def test_exact_matching_keeps_donors_in_the_units_group_and_counts_the_unmatched(matching):
    table = simple().assign(site=np.resize(list("pqr"), 200))
    table.loc[199, "site"] = "alone"
    fit = quick(table, exact="site", matching=matching)
    assert set(table.site[fit.donors(0).index]) == {"p"}
    assert fit.left_out == {"no exact match in the other arm": 1}


@pytest.mark.parametrize("method", PROCEDURES[:3])
def test_a_caliper_leaves_out_and_counts_a_unit_far_from_everyone(method):
    table = simple(confounding=1.0)
    table.loc[table.w.idxmax(), "a"] = 12
    fit = quick(table, matching=ice.Matching(method, caliper=1.5))
    assert table.w.idxmax() not in fit.units().index
    assert fit.left_out == {"no donor within the caliper": len(table) - len(fit.units())}


def test_blank_covariates_cost_no_rows_and_blank_outcomes_are_counted_by_arm():
    table = with_blanks(simple().assign(b=lambda t: pd.cut(t.b, 3).astype(str)), "b")
    table = with_blanks(table, "a", 0.4)
    table.loc[table.index[table.w == 1][:4], "y"] = np.nan
    fit = quick(table)
    assert fit.left_out == {"'y' is blank, treated arm": 4}
    assert len(fit.units().dropna()) == 196


def test_predictions_for_the_studys_own_rows_are_their_expected_effects(fit):
    assert fit.predict(TABLE).expected.to_numpy() == pytest.approx(fit.units().expected.to_numpy(), abs=1e-6)


def test_new_units_that_are_blank_or_unlike_anyone_get_wider_intervals():
    fit = quick(TABLE.assign(b=np.where(TABLE.b > 0, "north", "south")), adjustment="learned")
    new = pd.DataFrame({"a": [0, np.nan, 0, 9, 1e60], "b": ["north", "north", "east", "north", "north"]})
    found = fit.predict(new)
    width = found.expected_high - found.expected_low
    assert found.supported.tolist() == [True, True, False, False, False]
    assert np.isfinite(width).all() and (width[1:] > 1.5 * width[0]).all()


@pytest.mark.parametrize(("bend", "fits"), [(0, True), (0.4, False)])
def test_the_dose_response_says_whether_a_line_fits(bend, fits):
    assert quick(dosed(n=600, bend=bend), dose=True).dose_response().line_fits is fits


def test_event_time_shows_nothing_before_treatment_and_the_growth_after():
    found = quick(panel(units=300), unit="state", time="year").by_event_time()
    assert found.period.tolist() == list(range(-6, 5))
    assert np.abs(found["mean"] - (found.period >= 0) * (1 + 0.3 * found.period)).max() < 0.45


def test_a_blank_outcome_in_the_first_treated_period_does_not_move_event_time():
    table = panel()
    first = (table.w == 1) & (table.groupby("state").w.cumsum() == 1)
    whole, holed = (quick(one, unit="state", time="year") for one in (table, table.assign(y=table.y.mask(first))))
    later = whole.by_event_time().query("period > 0")["mean"].tolist()
    assert holed.by_event_time().query("period >= 0")["mean"].tolist() == pytest.approx(later)


def test_chances_of_complying_average_to_the_first_stage():
    table = encouraged(n=2000)
    stages, uptake = quick(table, instrument="z").two_stage(), table.groupby("z").w.mean()
    units = stages.units(0.95, monotone=True)
    assert not stages.weak
    assert units.p_complier.mean() == pytest.approx(uptake[1] - uptake[0], abs=0.02)
    assert (units.p_complier[table.w != table.z] == 0).all()


def test_a_weak_instrument_or_possible_defiers_widen_the_interval():
    strong, weak = (quick(encouraged(push=push), instrument="z", draws=1000) for push in (1.5, 0.1))
    answers = strong.compliers(), strong.compliers(monotone=False), weak.compliers()
    widths = [answer.high - answer.low for answer in answers]
    assert weak.two_stage().weak and widths == sorted(set(widths))


@pytest.mark.parametrize(
    ("check", "design", "finding"),
    [
        ("monotonicity", {}, "fine"),
        ("monotonicity", {"push": lambda t: 0.7 + 1.5 * t.b}, "look closer"),
        ("exclusion", {"push": lambda t: 2.5 * (t.b > 0)}, "fine"),
        ("exclusion", {"push": lambda t: 2.5 * (t.b > 0), "leak": 1}, "look closer"),
        ("exclusion", {"leak": 1}, "cannot be judged"),
    ],
)
def test_the_instruments_checks_find_what_was_planted(check, design, finding):
    assert getattr(quick(encouraged(n=2000, **design), instrument="z").two_stage(), check)().finding == finding


def test_exclusion_cannot_be_judged_when_everyone_complies():
    fit = quick(simple().eval("z = w"), instrument="z", adjustment="none")
    assert fit.two_stage().exclusion().finding == "cannot be judged"


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (simple(n=400), {}),
        (simple(n=400), {"as_published": True}),
        (clustered(clusters=50), {"cluster": "village"}),
        (panel(units=100), {"unit": "state", "time": "year"}),
        (dosed(n=400), {"dose": True}),
    ],
    ids=["plain", "as published", "clusters", "panel", "dose"],
)
def test_versions_that_differ_are_found_and_measured(table, options):
    visit = (np.random.default_rng(5).random(len(table)) < 0.5) & (table.w > 0)
    table = table.assign(form=np.where(visit, "visit", "letter"), y=table.y + 2 * visit)
    versions = quick(table, **options).versions("form")
    pair = versions.pair("visit", "letter")
    assert versions.p_violated > 0.95
    assert pair.average.mean == pytest.approx(2, abs=0.5)
    assert pair.units(0.5).p_greater.mean() > 0.75 > pair.units(0.5).p_greater_if_alike.mean()


def test_a_comparison_has_a_row_for_each_arm_and_outcome_and_wider_joint_intervals():
    arm = np.resize(["none", "small", "large"], 600)
    table = simple(n=600, effect=0).assign(w=arm, y=lambda t: t.y + 2 * (arm == "large"), other=lambda t: t.b**2)
    rows = ice.compare(quick(table, treated="small", control="none"), "other").set_index(["outcome", "arm"])
    assert len(rows) == 4 and (rows.joint_low < rows.low).all()
    assert rows.index[rows.p_adjusted < 0.05].tolist() == [("y", "large")]
    assert rows.effect.to_numpy() == pytest.approx(rows.regression.to_numpy(), abs=0.08)
