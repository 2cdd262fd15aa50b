"""Confounded studies of two arms that differ in the shape of the baseline, the effect and the noise."""

from functools import partial

import numpy as np
from scipy.special import expit

from ice_core.base.arrays import Bools, Floats
from ice_core.simulation.truth import Generators, Simulated, add_up, paired_noise, toss

ROWS = 1000


def confounded(rng: np.random.Generator, rows: int, covariates: int = 10, tilt: float = 0) -> tuple[Floats, Bools]:
    """Normal covariates (p, n), and a treatment that follows x1 and x2. `tilt` shifts its log odds."""
    x = rng.normal(size=(covariates, rows))
    return x, toss(rng, expit(tilt + 0.6 * x[0] - 0.4 * x[1]))


def mixed_baseline(x: Floats) -> Floats:
    """A line, a wave, a step and a product, so that no one family of models is at home."""
    return x[0] + np.sin(1.5 * x[1]) + (x[2] > 0.5) + 0.5 * x[3] * x[4]


def mixed_effect(x: Floats) -> Floats:
    return 0.5 + np.tanh(x[0]) + (x[2] > 0)


def mixed(rng: np.random.Generator, rows: int = ROWS, *, covariates: int = 10, tilt: float = 0) -> Simulated:
    x, w = confounded(rng, rows, covariates, tilt)
    return add_up(x, w, mixed_baseline(x), mixed_effect(x), paired_noise(rng, rows))


def small(rng: np.random.Generator, rows: int = 100) -> Simulated:
    return mixed(rng, rows)


def smooth(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, w = confounded(rng, rows)
    baseline = 2 * np.sin(x[0]) + 0.5 * x[1] ** 2 + x[2] * np.tanh(x[3])
    return add_up(x, w, baseline, 1 + np.sin(x[0] + x[1]) + 0.5 * x[2], paired_noise(rng, rows))


def stepped(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, w = confounded(rng, rows)
    baseline = 2.0 * (x[0] > 0) - 1.5 * (x[1] > 0.7) + 2 * ((x[2] > -0.5) & (x[3] < 0.3))
    effect = 2.0 * (x[0] > 0.4) - 1.5 * ((x[1] < 0) & (x[4] > 0))
    return add_up(x, w, baseline, effect, paired_noise(rng, rows))


def sparse(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Of 30 covariates, two move the baseline, and a third marks the sixth of units who gain."""
    x, w = confounded(rng, rows, 30)
    return add_up(x, w, 2 * x[0] + np.abs(x[1]), 2.0 * (x[19] > 1), paired_noise(rng, rows))


def weak_effect(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, w = confounded(rng, rows)
    return add_up(x, w, mixed_baseline(x), 0.2 * mixed_effect(x), paired_noise(rng, rows))


def constant_effect(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x, w = confounded(rng, rows)
    return add_up(x, w, mixed_baseline(x), np.ones(rows), paired_noise(rng, rows))


def exponential_baseline(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """The untreated outcome is exponential in an index, and the treated one is linear in it."""
    x, w = confounded(rng, rows)
    index = np.array([0.4, 0.3, 0.3, 0.2, 0.1]) @ x[:5]
    return add_up(x, w, np.exp(1 + index), 6 + index - np.exp(1 + index), paired_noise(rng, rows))


def heavy_tails(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Student's t noise on three degrees of freedom."""
    x, w = confounded(rng, rows)
    noise = paired_noise(rng, rows) / np.sqrt(rng.chisquare(3, rows) / 3)
    return add_up(x, w, mixed_baseline(x), mixed_effect(x), noise)


def unequal_variance(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """The noise grows with x1, and doubles under treatment."""
    x, w = confounded(rng, rows)
    noise = paired_noise(rng, rows) * np.outer([0.6, 1.2], np.exp(0.5 * x[0]))
    return add_up(x, w, mixed_baseline(x), mixed_effect(x), noise)


SHAPES: Generators = {
    "smooth": smooth,
    "stepped": stepped,
    "sparse": sparse,
    "weak effect": weak_effect,
    "constant effect": constant_effect,
    "exponential baseline": exponential_baseline,
    "100 covariates": partial(mixed, covariates=100),
    "heavy tails": heavy_tails,
    "unequal variance": unequal_variance,
    "100 rows": small,
    "5% treated": partial(mixed, tilt=-3.18),
}
