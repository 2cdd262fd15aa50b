"""Differences and ratios with few events or none."""

import numpy as np
import pandas as pd
import pytest
from made_up import PANEL, covers, default, panel, quick, simulate
from scipy.stats import beta


def counts(treated, controls):
    """Each is (events, units)."""
    y = [event for events, units in (treated, controls) for event in [1] * events + [0] * (units - events)]
    return pd.DataFrame(
        {"w": [1] * treated[1] + [0] * controls[1], "y": y, "a": np.random.default_rng(0).normal(size=len(y))}
    )


@pytest.mark.parametrize("options", [{}, {"adjustment": "none"}])
def test_an_arm_without_events_is_no_finding(options):
    found = default(counts((0, 50), (14, 400)), ["a"], **options).risks()
    assert covers(found.difference, 0)
    assert covers(found.ratio, 1)
    assert 0.04 < found.treated.high < 0.1


def test_no_events_without_treatment_gives_a_finite_ratio():
    ratio = default(counts((3, 100), (0, 100)), ["a"]).risks().ratio
    assert 0 < ratio.low < 1 < ratio.mean < ratio.high < np.inf


def test_risks_and_ratio_match_jeffreys_posteriors():
    found, rng = quick(counts((12, 300), (30, 300)), [], draws=4000).risks(), np.random.default_rng(0)
    ratios = rng.beta(12.5, 288.5, 100_000) / rng.beta(30.5, 270.5, 100_000)
    assert [found.ratio.low, found.ratio.high] == pytest.approx(np.quantile(ratios, [0.025, 0.975]), rel=0.12)
    assert [found.control.low, found.control.high] == pytest.approx(beta.ppf([0.025, 0.975], 30.5, 270.5), rel=0.08)
    assert found.ratio.mean == pytest.approx(0.4, abs=0.005)
    assert ((found.ratio.draws > 1) == (found.difference.draws > 0)).all()


@pytest.mark.parametrize(("treated", "control"), [(0.06, 0.06), (0.01, 0.05)])
def test_rare_events_are_covered_in_a_subgroup_too(treated, control):
    def run(seed):
        rng, w = np.random.default_rng(seed), np.arange(400) < 50
        table = pd.DataFrame({"w": w, "y": rng.random(400) < np.where(w, treated, control), "a": rng.normal(size=400)})
        fit = quick(table, ["a"])
        whole, part = fit.risks(), fit.risks(table.a > 0.5)
        found = {
            "gap": covers(whole.difference, treated - control),
            "part gap": covers(part.difference, treated - control),
        }
        return found | {
            "ratio": covers(whole.ratio, treated / control),
            "part ratio": covers(part.ratio, treated / control),
            "control": covers(whole.control, control),
        }

    assert simulate(run, 50).min() >= 0.88


def test_an_arm_without_costs_is_no_finding():
    table = counts((0, 50), (14, 400))
    assert covers(default(table.assign(y=table.y * (100 + table.index)), ["a"]).average(), 0)


def test_a_panel_without_treated_events_is_no_finding():
    table = panel(units=60)
    table = table.assign(w=table.w * (table.state < 12))
    table["y"] = (table.w == 0) & (np.random.default_rng(0).random(len(table)) < 0.04)
    assert default(table, [], **PANEL).average().high > 0.02


def test_no_more_units_gain_an_event_than_have_one_with_treatment():
    fit = default(counts((3, 150), (60, 600)), ["a"])
    assert fit.share_positive().high <= fit.risks().treated.high
