"""The simulated studies' truths are what they claim, judged without the estimator."""

import numpy as np
import pandas as pd
import pytest

from ice_core import InputError
from ice_core.simulation.catalogue import GENERATORS, simulate
from ice_core.simulation.truth import expected_coverage, own_coverage, root_pehe

MANY = 100_000


def contrast(table, column, by):
    return table.groupby(by)[column].mean().diff().iloc[-1]


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_decides_the_table(name):
    table = simulate(name, 1, 200).table
    assert len(table) == 200
    assert table.equals(simulate(name, 1, 200).table)
    assert not table.equals(simulate(name, 2, 200).table)


@pytest.mark.parametrize("name", [name for name in GENERATORS if "clusters" not in name])
def test_own_effects_average_to_the_expected_effect_at_each_level_of_it(name):
    study = simulate(name, rows=20_000)
    gap = study.effect - study.expected
    for part in np.array_split(gap[study.expected.argsort()], 4):
        assert abs(part.mean()) <= 4 * part.std() / np.sqrt(len(part)) + 1e-9


def test_the_slides_first_outcome_and_linear_rule_hold_in_the_table():
    study = simulate("outcome 1, linear assignment")
    table = study.table
    assert np.allclose(table.y - table.w * study.effect, table.eval("x1+x2+x3-x4+x5+x6+x7-x8+x9-x10"))
    assert (table.w == table.eval("x1 + 2*x2 - 2*x3 - x4 - 0.5*x5 + x6 + x7 > 0")).all()


@pytest.mark.parametrize("name", ["instrument, binary take-up", "instrument, continuous take-up"])
def test_the_wald_ratio_finds_the_complier_average(name):
    study = simulate(name, rows=MANY)
    wald = contrast(study.table, "y", "instrument") / contrast(study.table, "w", "instrument")
    assert study.uptake.min() >= 0
    assert wald == pytest.approx(study.average, abs=0.1)


def test_the_unexplained_part_of_the_dose_finds_the_average_slope():
    study = simulate("dose", rows=MANY)
    treatment_residual = study.table.eval("w - 0.6*x1 + 0.4*x2")
    assert np.polyfit(treatment_residual, study.table.y, 1)[0] == pytest.approx(study.average, abs=0.04)


def test_a_panel_has_parallel_trends_and_averages_over_treated_rows():
    study = simulate("staggered panel", rows=MANY)
    table = study.table
    untreated = (table.y - table.w * study.effect).to_numpy().reshape(-1, 10)
    growth = pd.Series(untreated[:, -1] - untreated[:, 0]).groupby(table.groupby("unit").w.sum()).mean()
    assert len(growth) == 3
    assert np.ptp(growth) < 0.15
    assert study.average == pytest.approx(study.effect[table.w == 1].mean())


def test_designs_have_the_features_they_are_named_for():
    assert (simulate("10 clusters").table.groupby("cluster").w.nunique() == [1] * 10).all()
    assert simulate("5% treated", rows=MANY).table.w.mean() == pytest.approx(0.05, abs=0.003)
    assert not simulate("no effect").effect.any()
    weighted = simulate("weights")
    assert weighted.average > weighted.effect.mean() + 0.1
    means = simulate("versions", rows=MANY).table.groupby("version").y.mean()
    assert means["a"] - means["b"] == pytest.approx(0.6, abs=0.08)


def test_metrics_compare_each_unit_with_its_own_row():
    study = simulate("smooth", rows=10)
    units = pd.DataFrame({"expected": study.expected + 2, "expected_low": study.expected + 1, "expected_high": 99})
    units = units.assign(effect_low=study.effect, effect_high=study.effect).iloc[::-3]
    assert root_pehe(units, study) == pytest.approx(2)
    assert (expected_coverage(units, study), own_coverage(units, study)) == (0, 1)


def test_an_unknown_name_is_refused_with_the_choices():
    with pytest.raises(InputError, match="smooth"):
        simulate("smoth")
