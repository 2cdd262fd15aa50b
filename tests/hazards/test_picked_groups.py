"""Groups that the estimates, or the treatment, pick."""

import numpy as np
import pytest
from made_up import PANEL, covers, default, panel, quick, simple, simulate

import ice_core as ice
from ice_core.effects.splits import Split
from ice_core.report.text.groups import named_groups

pytestmark = pytest.mark.filterwarnings("ignore::ice_core.StudyWarning")
NAMES = ["a", "b", "c", "d"]


def wide(seed, **options):
    table = simple(seed, 400, **options)
    return table.assign(**dict(zip("cd", np.random.default_rng([seed, 1]).normal(size=(2, 400)), strict=True)))


def halves(fit):
    expected = fit.units().expected
    return expected > expected.median(), expected <= expected.median()


def test_halves_by_expected_effect_find_no_gap_that_is_not_there():
    def run(seed):
        fit = default(wide(seed), NAMES, seed=seed)
        gap = fit.difference(*halves(fit))
        return {"clear": gap.sign != 0, "z": gap.mean / gap.sd}

    found = simulate(run, 16)
    assert found.clear <= 2 / 16
    assert abs(found.z) < 0.7


def test_they_find_one_that_is_and_say_how():
    table = wide(0, varying=1.0)
    fit = default(table, NAMES)
    high, low = halves(fit)
    with pytest.warns(ice.StudyWarning, match="never saw them"):
        gap = fit.difference(high, low)
    assert gap.sign == 1
    assert covers(gap, table.tau[high].mean() - table.tau[low].mean())
    assert gap == fit.by_expected().gap


def test_a_cut_with_a_second_condition_is_refused():
    fit = quick(table := wide(0), NAMES)
    with pytest.raises(ice.InputError, match="expected effects and something else"):
        fit.average(halves(fit)[0] & (table.a > 0))


def test_a_covariates_group_is_not_mistaken_for_one():
    table = wide(0).eval("c = c > 0").eval("y = y + 4 * w * c")
    fit = quick(table, NAMES)
    assert fit.average(table.c).mean == fit.averages.draws(table.c.to_numpy()[fit.study.rows])[0]


def test_a_panel_refuses_them_and_keeps_its_event_times():
    fit = quick(table := panel(units=200).eval("y = y + 9 * w * tau"), **PANEL)
    with pytest.raises(ice.InputError, match="held-out"):
        fit.average(halves(fit)[0].reindex(table.index, fill_value=False))
    assert fit.average(table.tau > 1.5).sign == 1


def test_the_version_received_is_no_subgroup():
    table = simple()
    table["version"] = np.where(table.w == 0, "none", np.where(table.index % 2, "letter", "visit"))
    fit = quick(table)
    split = Split("version", ("none", "letter"))
    with pytest.raises(ice.InputError, match="SUTVA page"):
        named_groups(fit, (split,))
    with pytest.raises(ice.InputError, match="whole arm"):
        fit.difference(table.version == "letter", table.version == "none")
    assert covers(fit.average(table.version == "letter"), 1)
    assert "could not be worked out" in ice.brief(fit, subgroups=[split])


def test_a_cell_of_many_categories_is_not_mistaken_for_one():
    table = simple(n=2000).assign(**dict(zip("abcde", np.random.default_rng(1).random((5, 2000)) < 0.5, strict=True)))
    fit, cell = quick(table, list("abcde")), table[list("abcde")].all(axis=1)
    assert fit.average(cell).mean == fit.averages.draws(cell.to_numpy()[fit.study.rows])[0]
