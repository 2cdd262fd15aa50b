"""The nine designs of Lam's slides (2013): three outcome equations by three rules of assignment."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.simulation.truth import Generators, Simulated, observe

MEAN_EFFECT, EFFECT_VARIANCE = 2.0, 3.0
Equation = Callable[[Floats], Floats]


class Normal(NamedTuple):
    mean: float
    variance: float
    share: float = 1.0


# x[0] is the slides' x1.
OUTCOMES: dict[int, Equation] = {
    1: lambda x: x[0] + x[1] + x[2] - x[3] + x[4] + x[5] + x[6] - x[7] + x[8] - x[9],
    2: lambda x: x[0] + x[1] + 0.2 * x[2] * x[3] - np.sqrt(x[4]) + x[6] + x[7] - x[8] + x[9],
    3: lambda x: (x[0] + x[1] + x[4]) ** 2 + x[6] - x[7] + x[8] - x[9],
}
# A unit is treated exactly when its index is positive, so these rules leave no overlap.
CONFOUNDING: dict[str, Equation] = {
    "linear": lambda x: x[0] + 2 * x[1] - 2 * x[2] - x[3] - 0.5 * x[4] + x[5] + x[6],
    "curved": lambda x: 0.5 * x[0] + 2 * x[0] * x[1] + x[2] ** 2 - x[3] - 0.5 * np.sqrt(x[4]) - x[4] * x[5] + x[6],
}
ASSIGNMENTS = ("random", *CONFOUNDING)
# The slides list the first four, and then only "mixtures". The two mixtures are ours.
EFFECTS: dict[str, tuple[Normal, ...]] = {
    "standard": (Normal(MEAN_EFFECT, EFFECT_VARIANCE),),
    "large": (Normal(20, 3),),
    "varied": (Normal(2, 100),),
    "large-varied": (Normal(20, 100),),
    "opposed": (Normal(-8, 3, 0.5), Normal(12, 3, 0.5)),
    "few-large": (Normal(2, 3, 0.9), Normal(20, 3, 0.1)),
}


def slides(
    rng: np.random.Generator,
    rows: int = 1000,
    *,
    outcome: int,
    assignment: str,
    effects: str = "standard",
    covariates: int = 7,
) -> Simulated:
    """The analyst gets the first `covariates` of ten. x1 to x7 hold every confounder; those withheld act as noise.

    Effects are drawn last, so one seed gives the same units and arms under every distribution of effects.
    """
    x = rng.normal(size=(10, rows))
    x[0] *= 2
    x[3], x[4], x[5] = rng.uniform(-3, 3, rows), rng.chisquare(1, rows), rng.integers(2, size=rows)
    w = rng.random(rows) < 0.5 if assignment == "random" else CONFOUNDING[assignment](x) > 0
    mean, variance, share = np.array(EFFECTS[effects], float).T
    noise, part = rng.normal(size=rows), rng.choice(len(share), rows, p=share) if len(share) > 1 else 0
    untreated, effect = OUTCOMES[outcome](x), mean[part] + np.sqrt(variance[part]) * noise
    study = observe(x, w, np.stack([untreated, untreated + effect]), np.full(rows, share @ mean))
    return study.with_keywords(covariates=study.keywords["covariates"][:covariates])


SLIDES: Generators = {
    f"outcome {outcome}, {assignment} assignment": partial(slides, outcome=outcome, assignment=assignment)
    for outcome in OUTCOMES
    for assignment in ASSIGNMENTS
}
