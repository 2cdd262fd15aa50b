"""A hundred trials, each analysed twice. Pools that share donors share their error, which the paper's sampler omits."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import plotly.graph_objects as go

from ice_core.base.arrays import Bools, Floats
from ice_core.base.work import Work
from ice_core.report.figures.theme import EXPECTED, MUTED, TREATED, figure
from ice_core.settings import Matching
from ice_core.simulation.truth import Simulated
from ice_core.teaching import course
from ice_core.teaching.course import GAIN, LUCK, points
from ice_core.teaching.lesson import Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import projected

TRIALS, PUPILS, POOL, DRAWS = 100, 100, 15, 200
SAMPLERS = {"As published": True, "By default": False}
TARGETS = {"average": "The average effect", "pupil": "One pupil's own effect"}
REACH = {"average": 7, "pupil": 32}  # Points shown on either side of the truth.


@dataclass(frozen=True, eq=False)
class Intervals:
    ends: dict[tuple[str, str], Floats]  # (trials, 2), by sampler and target

    def missed(self, sampler: str, target: str) -> Bools:
        low, high = self.ends[sampler, target].T
        return (low > GAIN) | (high < GAIN)

    def width(self, sampler: str, target: str) -> float:
        return float(np.diff(self.ends[sampler, target]).mean())


def simulate(rng: np.random.Generator) -> Simulated:
    """Every pupil gains the same, so that one line is the truth for all trials and both targets."""
    marks, took = course.earlier_marks(rng, PUPILS), course.lottery(rng, PUPILS)
    return course.course(marks, took, GAIN, rng.normal(0, LUCK, PUPILS))


def measure(_: Settings, work: Work) -> Intervals:
    ends: dict[tuple[str, str], Floats] = {pair: np.empty((TRIALS, 2)) for pair in product(SAMPLERS, TARGETS)}
    for trial in range(TRIALS):
        work.stage(trial / TRIALS, 1, f"Trial {trial + 1} of {TRIALS}")
        study = simulate(work.rng("shared donors", trial))
        for sampler, as_published in SAMPLERS.items():
            options = {"matching": Matching(pool=POOL), "seed": trial}
            fit = course.analyse(study, work, as_published=as_published, draws=DRAWS, **options)
            average, pupil = fit.average(), fit.units().iloc[0]
            ends[sampler, "average"][trial] = average.low, average.high
            ends[sampler, "pupil"][trial] = pupil.effect_low, pupil.effect_high
    return Intervals(ends)


def _lines(ends: Floats, shown: Bools, name: str, colour: str, width: float) -> go.Scatter:
    return go.Scatter(
        x=np.repeat(np.flatnonzero(shown) + 1, 3),
        y=np.column_stack([ends[shown], np.full(shown.sum(), np.nan)]).ravel(),
        mode="lines",
        name=name,
        line={"color": colour, "width": width},
        hoverinfo="skip",
    )


def _picture(found: Intervals, sampler: str, target: str, *, revealed: bool) -> go.Figure:
    ends, missed = found.ends[sampler, target], found.missed(sampler, target)
    chart = figure(f"{sampler}: trials 1 to {TRIALS}", f"{TARGETS[target]} (points)")
    if revealed:
        chart.add_trace(_lines(ends, ~missed, f"{np.sum(~missed)} hold the truth", MUTED, 1.5))
        chart.add_trace(_lines(ends, missed, f"{missed.sum()} miss it", TREATED, 3))
        line = {"color": EXPECTED, "width": 3}
        chart.add_scatter(x=[0, TRIALS + 1], y=[GAIN] * 2, mode="lines", name="Truth", line=line, hoverinfo="skip")
    else:
        chart.add_trace(_lines(ends, np.ones(TRIALS, bool), "95% intervals", MUTED, 2))
    chart.update_xaxes(range=[0, TRIALS + 1], showgrid=False)
    return projected(chart.update_yaxes(range=[GAIN - REACH[target], GAIN + REACH[target]]))


def stage(found: Intervals, settings: Settings) -> Scene:
    target = settings["target"]
    published, default = (points(found.width(sampler, target)) for sampler in SAMPLERS)
    misses = {one: [int(found.missed(sampler, one).sum()) for sampler in SAMPLERS] for one in TARGETS}
    return Scene(
        tuple(_picture(found, sampler, target, revealed=False) for sampler in SAMPLERS),
        f"On average these intervals are {published} points wide as published, and {default} by default.",
        tuple(_picture(found, sampler, target, revealed=True) for sampler in SAMPLERS),
        f"Of {TRIALS} intervals for the average, {misses['average'][0]} miss as published and {misses['average'][1]} "
        f"by default. For one pupil's own effect, {misses['pupil'][0]} and {misses['pupil'][1]} miss. A sound method "
        "misses about 5, give or take 4 by chance.",
    )


LESSON = Lesson(
    key="shared-donors",
    title="Why shared donors matter",
    story="We ran the same trial a hundred times, and analysed each with the paper's sampler and with ICE Explorer's "
    "default. One donor serves many pupils, but the paper's sampler treats each pupil's pool as separate evidence.",
    controls=(Control("target", "Intervals for", TARGETS, "average"),),
    question="The paper's 95% intervals for the average effect are narrower. How often do they miss the truth?",
    answers=(
        Answer(
            "Less often than the default's: they are more precise",
            "Narrow is not the same as accurate. These are narrow because they leave out the error that pools share.",
        ),
        Answer(
            "About 5 times in 100, as promised",
            "That holds for one pupil's effect. But a lucky donor tilts many pupils' effects the same way, and in an "
            "average that error does not cancel.",
        ),
        Answer(
            "Far more than 5 times in 100",
            "A lucky donor tilts many pupils' effects the same way. The paper's sampler lets that error cancel in "
            "the average; the default carries it through.",
            right=True,
        ),
    ),
    source=f"Simulated data: {TRIALS} lotteries of {PUPILS} pupils, who all gain the same. Both samplers see the same "
    f"trials, with predictive-mean pools of {POOL} and {DRAWS} draws. “As published” is the paper's sampler. "
    "The default has the linear adjustment, because the truth here is linear.",
    measure=measure,
    stage=stage,
)
