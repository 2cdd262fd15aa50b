"""Seeded simulations at the default settings. A design gets few runs, so the tight bar is on all of them together."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from made_up import DESIGNS, covers, default, design_runs, encouraged, simple, simulate

RUNS = 12
LEARNED = [name for name in DESIGNS if name != "unadjusted"]


@cache
def runs_of(design):
    return design_runs(design, default, RUNS)


@pytest.mark.parametrize("design", LEARNED)
def test_each_designs_errors_fit_its_intervals(design):
    found = runs_of(design)
    assert abs(found.z) < 3.3 / np.sqrt(RUNS)
    assert found["z²"] < 2.8  # The 99.9% point of a chi-square over its 12 degrees of freedom.
    assert found.own >= 0.93


def test_all_designs_together_cover_without_being_vague():
    found = pd.DataFrame(map(runs_of, LEARNED)).mean()
    assert found.covered >= 0.91
    assert found["z²"] > 0.45


def test_the_complier_effect_is_covered():
    def run(seed):
        return {"covered": covers(default(encouraged(seed, 300), instrument="z", seed=seed).compliers(), 2)}

    assert simulate(run, RUNS).covered >= 0.75


def expected_coverage(fit, truth):
    units = fit.units().loc[truth.index]
    return truth.between(units.expected_low, units.expected_high).mean()


def test_expected_effects_are_covered_where_they_vary():
    def run(seed):
        table = simple(seed, 400, varying=0.5, confounding=0.8)
        return {"covered": expected_coverage(default(table, seed=seed), table.tau)}

    assert 0.9 <= simulate(run, 16).covered < 1


def test_a_small_group_that_gains_more_is_covered():
    def run(seed):
        table = simple(seed, 1500).assign(rare=np.arange(1500) % 14 == 0)
        table = table.assign(y=table.y + 0.65 * table.w * table.rare, tau=1 + 0.65 * table.rare)
        return {"covered": expected_coverage(default(table, ["a", "b", "rare"], seed=seed), table.tau[table.rare])}

    assert simulate(run, 10).covered >= 0.75
