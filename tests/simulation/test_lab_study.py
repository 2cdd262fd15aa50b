from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import ice_core as ice
from ice_core.simulation.lab import summary
from ice_core.simulation.lab.grid import LEVELS, Run, Spec, slides_grid
from ice_core.simulation.lab.known_truth import true_effects, with_truth
from ice_core.simulation.lab.scoring import score
from ice_core.simulation.slides import EFFECTS

RUN = Run(Spec(1, "random", 200, "standard", 7, "mahalanobis", "10"), 1, 0, 400)


def changed(**levels):
    return replace(RUN, spec=RUN.spec._replace(**levels))


def test_the_grid_has_the_slides_size_and_every_level():
    grid = pd.DataFrame(slides_grid())
    assert abs(len(grid) - 1816) < 50
    assert all(set(levels) <= set(grid[factor]) for factor, levels in LEVELS.items())


@pytest.mark.parametrize("name", EFFECTS)
def test_effects_have_their_stated_moments(name):
    mean, variance, share = np.array(EFFECTS[name], float).T
    effect = changed(rows=50_000, effects=name).data().effect
    assert effect.mean() == pytest.approx(share @ mean, abs=0.2)
    assert effect.var() == pytest.approx(share @ (variance + mean**2) - (share @ mean) ** 2, rel=0.05)


def test_methods_meet_the_same_data_and_replications_do_not():
    assert RUN.data().table.equals(changed(method="default", pool="").data().table)
    assert not RUN.data().table.equals(replace(RUN, replication=2).data().table)


def test_scores_match_their_definitions_on_plain_draws():
    study = RUN.data()
    fit = ice.estimate(study.table, **study.keywords, as_published=True, draws=2000)
    draws = np.stack([fit.unit_draws(unit) for unit in study.table.index], axis=1)
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    plain = {
        "ice_bias": np.mean(draws - study.effect),
        "ice_loss": np.sqrt(np.mean((draws - study.effect) ** 2, axis=0)).mean(),
        "ice_power": np.mean(low * high > 0),
        "ice_calibration": np.mean((low <= study.effect) & (study.effect <= high)),
        "ate_loss": np.sqrt(np.mean((fit.average().draws - study.average) ** 2)),
    }
    scores = score(fit, pd.Series(study.effect))
    assert {name: scores[name] for name in plain} == pytest.approx(plain, rel=0.02, abs=0.02)


def test_monte_carlo_margins_cover_at_their_level():
    designs = product(range(1000), (1, 2, 3), ["random"], (1, 2, 3))  # Each size stands for one more study.
    results = pd.DataFrame(designs, columns=["rows", "outcome", "assignment", "replication"])
    results["ice_bias"] = np.random.default_rng(0).normal(5 * results.outcome, results.outcome)
    table = summary.averaged(results, ["rows"], ["ice_bias"])
    assert np.mean(abs(table.value - 10) <= table.margin) == pytest.approx(0.95, abs=0.025)


def test_the_truth_follows_a_filter_and_is_dropped_where_it_no_longer_holds():
    study = RUN.data()
    table, keywords = with_truth(study), study.keywords | {"adjustment": "linear"}
    kept = table.x1 > 0
    assert np.allclose(true_effects(ice.estimate(table[kept], **keywords)), study.effect[kept])
    for other in ({"outcome": "x9"}, {"treated": 0, "control": 1}):
        assert true_effects(ice.estimate(table, **keywords | other)) is None
