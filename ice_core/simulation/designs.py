"""One generator for each study design. All vary the same plain study, so that only the design differs."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, ndtr
from scipy.stats import norm, poisson

from ice_core.base.arrays import Floats
from ice_core.simulation.shapes import ROWS, confounded, mixed, mixed_baseline, mixed_effect
from ice_core.simulation.truth import Generators, Simulated, add_up, observe, paired_noise, toss

PERIODS = 10


def no_effect(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """A randomised trial in which each unit's two outcomes are the same."""
    x = rng.normal(size=(10, rows))
    return add_up(x, rng.random(rows) < 0.5, mixed_baseline(x), np.zeros(rows), rng.normal(size=rows))


def cluster_trial(rng: np.random.Generator, rows: int = ROWS, *, clusters: int) -> Simulated:
    """Half of the clusters are treated. They differ in size, in level and in how much they gain."""
    x, size = rng.normal(size=(10, rows)), rng.uniform(1, 3, clusters)
    cluster = rng.choice(clusters, rows, p=size / size.sum())
    noise = paired_noise(rng, rows) + 0.5 * paired_noise(rng, clusters)[:, cluster]
    w = rng.permutation(clusters)[cluster] % 2
    return add_up(x, w, mixed_baseline(x), mixed_effect(x), noise).with_roles(cluster=cluster)


def strata(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Ten strata. Those with higher outcomes treat more of their units."""
    x, stratum = rng.normal(size=(10, rows)), rng.integers(10, size=rows)
    w, baseline = toss(rng, 0.2 + stratum / 15), mixed_baseline(x) + 0.3 * stratum
    return add_up(x, w, baseline, mixed_effect(x), paired_noise(rng, rows)).with_roles(strata=stratum)


def weights(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Units who gain more stand for more people, so the unweighted average is too low."""
    study = mixed(rng, rows)
    weight = np.exp(0.5 * study.expected + 0.3 * rng.normal(size=rows))
    return replace(study.with_roles(weights=weight), weight=weight)


def blank_covariates(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """About a sixth of x1, x2 and x3 is blank, more often where x4 is high. The truth knows the blank values."""
    study = mixed(rng, rows)
    chance = expit(study.table["x4"].to_numpy() - 2)
    return study.with_columns(**{name: study.table[name].mask(toss(rng, chance)) for name in ("x1", "x2", "x3")})


def _latent_means(x: Floats) -> Floats:
    """(2, n), on the scale of standard normal noise."""
    return 0.4 * (mixed_baseline(x) + np.outer([0, 1], mixed_effect(x))) - 0.3


def scale(rng: np.random.Generator, rows: int = ROWS, *, cuts: tuple[float, ...]) -> Simulated:
    """The outcome is the number of `cuts` that a latent normal passes."""
    x, w = confounded(rng, rows)
    margin = _latent_means(x) - np.reshape(cuts, (-1, 1, 1))
    outcomes, means = (margin + paired_noise(rng, rows) > 0).sum(0), ndtr(margin).sum(0)
    return observe(x, w, outcomes, means[1] - means[0])


def count(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, w = confounded(rng, rows)
    rate = 3 * np.exp(_latent_means(x))
    return observe(x, w, poisson.ppf(ndtr(paired_noise(rng, rows)), rate), rate[1] - rate[0])


def zero_heavy(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """A latent normal, cut off at zero."""
    x, w = confounded(rng, rows)
    latent = _latent_means(x)
    means = latent * ndtr(latent) + norm.pdf(latent)
    return observe(x, w, np.maximum(latent + paired_noise(rng, rows), 0), means[1] - means[0])


def dose(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """The dose follows x1 and x2. A unit's effect is its slope."""
    x = rng.normal(size=(10, rows))
    amount, slope = 3 + 0.6 * x[0] - 0.4 * x[1] + rng.normal(size=rows), 0.5 * mixed_effect(x)
    one_less = mixed_baseline(x) + slope * (amount - 1)
    study = add_up(x, np.ones(rows, bool), one_less, slope, rng.normal(size=rows))
    return study.with_columns(w=amount).with_keywords(dose=True)


def _encouraged(rng: np.random.Generator, x: Floats, taken: Floats, moved: Floats, keenness: Floats) -> Simulated:
    """A randomised offer, the treatment `taken` (2, n) without and with it, and the expected gap `moved`.

    Unrecorded `keenness` raises both take-up and the outcome, so only the offer identifies the effect.
    """
    offered, gain = rng.integers(2, size=len(moved)), mixed_effect(x)
    outcomes = mixed_baseline(x) + gain * taken + keenness + rng.normal(size=len(moved))
    study = observe(x, offered, outcomes, gain * moved).with_roles(instrument=offered)
    return replace(study.with_columns(w=np.where(offered, taken[1], taken[0])), uptake=taken[1] - taken[0])


def binary_take_up(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, keenness = rng.normal(size=(10, rows)), rng.normal(size=rows)
    latent = np.stack([0.3 * x[0] - 1, 0.5 * x[0] + 0.7])
    latent[1] = latent.max(0)  # Nobody defies the offer.
    return _encouraged(rng, x, (latent + keenness > 0) * 1.0, ndtr(latent[1]) - ndtr(latent[0]), keenness)


def continuous_take_up(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, keenness = rng.normal(size=(10, rows)), rng.normal(size=rows)
    unprompted, moved = 2 + 0.3 * x[0] + 0.5 * keenness + 0.5 * rng.normal(size=rows), 0.5 + expit(x[1])
    return _encouraged(rng, x, np.stack([unprompted, unprompted + moved]), moved, keenness).with_keywords(dose=True)


def staggered_panel(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Units at a higher level start sooner, a third never start, and the effect grows with the time since."""
    unit, time = np.divmod(np.arange(rows), PERIODS)
    units = unit[-1] + 1
    x, level = rng.normal(size=(10, units))[:, unit], rng.normal(size=units)
    start = np.array([np.inf, 7, 3])[np.digitize(level + rng.normal(size=units), [-0.6, 0.6])]
    since = time - start[unit]
    effect = mixed_effect(x) + 0.2 * np.maximum(since, 0)
    baseline = mixed_baseline(x) + level[unit] + rng.normal(0.2, 0.3, PERIODS).cumsum()[time]
    drift = rng.normal(0, 0.2, (units, PERIODS)).cumsum(1)[unit, time]  # Makes a unit's errors serially correlated.
    study = add_up(x, since >= 0, baseline, effect, paired_noise(rng, rows) + drift)
    return replace(study.with_roles(unit=unit, time=time), weight=(since >= 0) * 1.0)


def versions(rng: np.random.Generator, rows: int = ROWS, *, gap: float = 0.6) -> Simulated:
    """Version a does `gap` more than b. A control's own effect is under the version that it would have had."""
    x, w = confounded(rng, rows)
    first = rng.random(rows) < 0.5
    noise = paired_noise(rng, rows) + np.outer([0, gap], first - 0.5)
    study = add_up(x, w, mixed_baseline(x), mixed_effect(x), noise)
    return study.with_columns(version=np.select([~w, first], ["none", "a"], "b"))


DESIGNS: Generators = {
    "plain": mixed,
    "60 clusters": partial(cluster_trial, clusters=60),
    "10 clusters": partial(cluster_trial, clusters=10),
    "strata": strata,
    "weights": weights,
    "blank covariates": blank_covariates,
    "binary outcome": partial(scale, cuts=(0,)),
    "count outcome": count,
    "ordinal outcome": partial(scale, cuts=(-1.2, -0.4, 0.4, 1.2)),
    "zero-heavy outcome": zero_heavy,
    "dose": dose,
    "instrument, binary take-up": binary_take_up,
    "instrument, continuous take-up": continuous_take_up,
    "staggered panel": staggered_panel,
    "versions": versions,
}
NULLS: Generators = {"no effect": no_effect, "identical versions": partial(versions, gap=0)}
