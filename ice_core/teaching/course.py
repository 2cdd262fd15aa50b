"""The made-up study behind the lessons: a revision course, and pupils' scores on the test that follows it."""

from typing import Any

import numpy as np

from ice_core.base.arrays import Bools, Floats
from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate
from ice_core.estimation import estimate
from ice_core.fit import Fit
from ice_core.report.text.voice import Voice, number
from ice_core.simulation.truth import Simulated, add_up
from ice_core.teaching.lesson import SAMPLE, Settings

GAIN, LUCK = 4.0, 5.0  # In points: the usual effect, and the SD of what the covariates leave unexplained.
DRAWS = 400
VOICE = Voice("the course", "the course", "the test score", "pupil", 1.0, " points", True)
MARKS = ("Earlier maths mark", "Earlier reading mark")
SCORE = "Test score (points)"
LINEAR = "The default sampler, with the linear adjustment because the truth here is linear."


def stream(settings: Settings, name: str, *numbers: int) -> np.random.Generator:
    """The random numbers of the chosen sample. They stay put while the other controls move."""
    return Work(int(settings[SAMPLE.key])).rng(name, *numbers)


def earlier_marks(rng: np.random.Generator, pupils: int) -> Floats:
    """(2, n), as `MARKS` names them."""
    return rng.normal(50, 10, (2, pupils))


def lottery(rng: np.random.Generator, pupils: int) -> Bools:
    return rng.permutation(pupils) % 2 == 1


def course(marks: Floats, took: Bools, gain: Floats | float, luck: Floats) -> Simulated:
    """`luck` is (2, n), or (n,) if it is the same with and without the course."""
    usual = 55 + np.array([0.4, 0.2]) @ (marks - 50)
    return add_up(marks, took, usual, gain + np.zeros(len(took)), luck)


def analyse(study: Simulated, work: Work, *, as_published: bool = False, draws: int = DRAWS, **options: Any) -> Fit:
    """On one thread, since a class shares the machine."""
    return estimate(
        study.table,
        **study.keywords,
        as_published=as_published,
        adjustment="none" if as_published else "linear",
        draws=draws,
        threads=1,
        cancel=work.cancel,
        **options,
    )


def raw_gap(study: Simulated, work: Work) -> Estimate:
    """The mean score of those who took the course, less that of the rest."""
    plain = {"matching": "none", "adjustment": "none", "draws": DRAWS, "threads": 1, "cancel": work.cancel}
    return estimate(study.table, "w", "y", **plain).average()  # type: ignore[arg-type]


def points(value: float) -> str:
    return number(value, precision=5)


def with_interval(found: Estimate) -> str:
    return f"{points(found.mean)} points (95% interval {points(found.low)} to {points(found.high)})"


def holds(found: Estimate, truth: float) -> bool:
    return found.low <= truth <= found.high


def holds_or_misses(found: Estimate, truth: float) -> str:
    """For an interval that is sound, and so can miss by chance alone."""
    return "holds the truth" if holds(found, truth) else "misses the truth, as about one in twenty will"
