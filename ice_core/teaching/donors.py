"""One pupil's effect in the paper's three steps: match, impute, subtract."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate
from ice_core.matching.matcher import PROCEDURES, taking
from ice_core.report.figures.effect_figures import bars_of, histogram
from ice_core.report.figures.theme import CONTROL, EXPECTED, INK, MUTED, TREATED, figure
from ice_core.settings import Matching
from ice_core.simulation.truth import Simulated, paired_noise
from ice_core.teaching import course
from ice_core.teaching.course import GAIN, LUCK, MARKS, SCORE, VOICE, points
from ice_core.teaching.lesson import Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import projected, upright

PUPILS, PUPIL, PUPIL_MARKS = 240, 0, (60, 56)
POOLS = (5, 20, 80)
REACH = 36  # Points shown on either side of the pupil's own score.


@dataclass(frozen=True, eq=False)
class Pool:
    donors: pd.DataFrame  # As `Fit.donors` gives them.
    effect: Estimate

    @property
    def distance(self) -> float:
        return float(np.average(self.donors.distance, weights=self.donors.share))


@dataclass(frozen=True, eq=False)
class Matched:
    study: Simulated
    pools: dict[int, Pool]

    @property
    def score(self) -> float:
        return float(self.study.table.y[PUPIL])


def simulate(rng: np.random.Generator) -> Simulated:
    """Stronger readers sign up more often, which gives the propensity score something to find."""
    marks = course.earlier_marks(rng, PUPILS)
    marks[:, PUPIL] = PUPIL_MARKS
    keenness = marks[1] + rng.normal(0, 18, PUPILS)
    keenness[PUPIL] = np.inf
    return course.course(marks, keenness > np.median(keenness), GAIN, LUCK * paired_noise(rng, PUPILS))


def match(study: Simulated, procedure: str, work: Work) -> Matched:
    pools = {}
    for size in POOLS:
        fit = course.analyse(study, work, as_published=True, matching=Matching(procedure, size))
        mean, draws = fit.units().effect[PUPIL], fit.unit_draws(PUPIL)
        pools[size] = Pool(fit.donors(PUPIL), Estimate.of(mean, draws, 0.95))
    return Matched(study, pools)


def measure(settings: Settings, work: Work) -> Matched:
    return match(simulate(Work().rng("donors")), settings["procedure"], work)


def _donor_marks(pool: Pool) -> dict[str, object]:
    return {"color": CONTROL, "size": 4 + 8 * np.sqrt(pool.donors.share / pool.donors.share.max()), "opacity": 0.8}


def _map(found: Matched, pool: Pool) -> go.Figure:
    table, chart = found.study.table, figure(*MARKS)
    layers = (
        (table[table.w == 0].drop(pool.donors.index), "Other controls", {"color": MUTED, "size": 5, "opacity": 0.5}),
        (table.loc[pool.donors.index], "Donors, sized by use", _donor_marks(pool)),
        (table.loc[[PUPIL]], "The pupil", {"color": TREATED, "size": 18, "symbol": "diamond"}),
    )
    for rows, name, marker in layers:
        chart.add_scatter(x=rows.x1, y=rows.x2, mode="markers", name=name, marker=marker, hoverinfo="skip")
    return projected(chart.update_layout(xaxis_range=[15, 85], yaxis_range=[15, 85]))


def _scores(found: Matched, pool: Pool) -> go.Figure:
    chart = figure(SCORE, "Distance from the pupil").add_scatter(
        x=pool.donors.outcome,
        y=pool.donors.distance,
        mode="markers",
        name="Donors' scores, without the course",
        marker=_donor_marks(pool),
        hoverinfo="skip",
    )
    return projected(chart.update_layout(xaxis_range=[found.score - REACH, found.score + REACH], yaxis_range=[0, 3.5]))


def _draws(values: Floats, centre: float, axis: str, name: str, colour: str, mark: str) -> go.Figure:
    bars = bars_of(values, centre + np.linspace(-REACH, REACH, 49), name, colour)
    line = upright(centre, 1.1 * max(bars.y), mark, TREATED if centre else INK)
    return projected(histogram(axis, "Probability", bars).add_trace(line))


def _step(found: Matched, size: int, step: str) -> tuple[go.Figure, str, float]:
    """The step's picture, its caption, and the truth on the picture's axis."""
    pool, score, true_effect = found.pools[size], found.score, float(found.study.effect[PUPIL])
    if step == "match":
        used = len(pool.donors)
        redrawn = f" The procedure is refitted in every draw, so {used} serve at some time." if used > size else ""
        caption = f"Match: each draw takes the {size} controls who are nearest by this procedure.{redrawn}"
        return _scores(found, pool), caption, score - true_effect
    if step == "impute":
        caption = (
            "Impute: the donors' scores suggest what the pupil would have scored without the course, "
            f"about {points(score - pool.effect.mean)}. Each draw gives one plausible score."
        )
        chart = _draws(score - pool.effect.draws, score, SCORE, "Imputed", CONTROL, "Seen, with the course")
        return chart, caption, score - true_effect
    caption = (
        f"Subtract: the {points(score)} seen, less each imputed score, puts this pupil's own effect at "
        f"{course.with_interval(pool.effect)}."
    )
    return _draws(pool.effect.draws, 0, VOICE.axis, "Seen less imputed", MUTED, "No effect"), caption, true_effect


def stage(found: Matched, settings: Settings) -> Scene:
    size, true_effect = int(settings["pool"]), float(found.study.effect[PUPIL])
    pool, (chart, caption, truth) = found.pools[size], _step(found, size, settings["step"])
    top = (chart.layout.yaxis.range or (0, 1.1 * max(chart.data[0].y)))[1]
    distances = ", ".join(f"{one.distance:.2f} with {count}" for count, one in found.pools.items())
    where = _map(found, pool)
    return Scene(
        (where, chart),
        caption,
        (where, go.Figure(chart).add_trace(upright(truth, top, "Truth", EXPECTED, "dash"))),
        f"The donors' average distance from the pupil, in standard deviations of the marks, is {distances}. "
        f"The pupil's true effect is {points(true_effect)} points, and the interval from {size} donors, "
        f"{points(pool.effect.low)} to {points(pool.effect.high)}, {course.holds_or_misses(pool.effect, true_effect)}.",
    )


LESSON = Lesson(
    key="donors",
    title="One pupil's donors",
    story="One pupil took a revision course, so their score without it is missing. Similar pupils who did not take "
    "it, the controls, can stand in as donors. Step through the method, then change how donors are chosen.",
    controls=(
        Control("step", "Step", {"match": "1 Match", "impute": "2 Impute", "subtract": "3 Subtract"}, "match"),
        Control(
            "procedure",
            "Match on",
            {name: PROCEDURES[name].title for name in taking("pool")},
            "mahalanobis",
            refits=True,
        ),
        Control("pool", "Donors in the pool", {str(size): str(size) for size in POOLS}, "20"),
    ),
    question="More donors give more scores to learn from. What else does a much larger pool do?",
    answers=(
        Answer(
            "It pins down the pupil's effect almost exactly",
            "Even pupils with the same marks score differently, so the missing score stays uncertain in any pool.",
        ),
        Answer(
            "It brings in donors who are less like the pupil",
            "The best matches are taken first. A small pool is alike but noisy; a large one is steady but less alike.",
            right=True,
        ),
        Answer(
            "Nothing: more donors are always better",
            "The best matches are taken first, so further donors are poorer stand-ins, and can pull the answer off.",
        ),
    ),
    source=f"Simulated data: {PUPILS} pupils, half on the course. The paper's sampler as published, with "
    f"{course.DRAWS} draws. Its intervals for single pupils are sound; those for averages are not.",
    measure=measure,
    stage=stage,
)
