from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import ice_core as ice
from ice_core.simulation.flaws import neighbourhoods


def fit(seed, spillover, change=lambda table: table, **options):
    study = neighbourhoods(np.random.default_rng(seed), spillover=spillover)
    return ice.estimate(change(study.table), **study.keywords | options, adjustment="linear", draws=200)


def test_groups_that_merely_differ_are_no_spillover():
    assert sum(fit(seed, 0).spillover(group="village").p_violated > 0.9 for seed in range(25)) <= 1


def test_a_spillover_is_found_and_its_size_covered():
    found = [fit(seed, 1.8).spillover(group="village") for seed in range(15)]
    assert np.mean([one.p_violated > 0.9 for one in found]) >= 0.8
    assert np.mean([slope.low < 1.8 < slope.high for one in found for slope in (one.treated, one.control)]) >= 0.85


def test_groups_distances_and_links_agree_where_they_name_the_same_neighbours():
    found = fit(0, 1.5)
    members = found.study.table.groupby("village").groups.values()
    links = pd.DataFrame([pair for group in members for pair in combinations(group, 2)])
    ways = ({"group": "village"}, {"coordinates": ["east", "north"], "radius": 2}, {"links": links})
    slopes = [found.spillover(**way).treated.mean for way in ways]
    assert slopes == pytest.approx([slopes[0]] * 3)


def test_degrees_are_turned_into_kilometres():
    found = fit(0, 1.5, lambda table: table.assign(latitude=table.north / 111.2, longitude=table.east / 111.2))
    by_degrees = found.spillover(coordinates=["latitude", "longitude"], radius=2, degrees=True)
    assert by_degrees.control.mean == pytest.approx(found.spillover(group="village").control.mean)


def test_a_pure_cluster_trial_cannot_be_tested():
    found = fit(0, 0, lambda table: table.assign(w=table.village % 2), cluster="village").spillover(group="village")
    assert np.isnan(found.p_violated) and "cluster trial" in found.untestable


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ({}, "one way"),
        ({"group": "vilage"}, "village"),
        ({"coordinates": ["east", "north"]}, "radius"),
        ({"links": pd.DataFrame({"a": ["x"], "b": ["y"]})}, "not in"),
    ],
)
def test_unclear_neighbours_are_refused(way, words):
    with pytest.raises(ice.InputError, match=words):
        fit(0, 0).spillover(**way)
