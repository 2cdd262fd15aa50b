"""One table of data fits every correlation between a pupil's two outcomes, and each harms a different share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate, Range
from ice_core.report.figures.effect_figures import bars_of, histogram
from ice_core.report.figures.theme import ARMS, INK, figure
from ice_core.report.text.voice import share_range
from ice_core.simulation.truth import Simulated
from ice_core.teaching import course
from ice_core.teaching.course import LUCK, SCORE
from ice_core.teaching.lesson import SAMPLE, Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import TRUTH, projected

PUPILS, GAIN = 2000, 3.0
RHOS = ("0", "0.5", "0.8", "0.95", "1")


@dataclass(frozen=True, eq=False)
class Shares:
    table: pd.DataFrame
    average: Estimate
    estimated: dict[str, Range]  # The share harmed, by rho.
    true: dict[str, float]


def simulate(settings: Settings, rho: float) -> Simulated:
    """The luck that is seen is drawn first, so that rho moves the unseen scores alone."""
    rng = course.stream(settings, "rho")
    marks, took = course.earlier_marks(rng, PUPILS), course.lottery(rng, PUPILS)
    seen, fresh = rng.normal(0, LUCK, (2, PUPILS))
    unseen = rho * seen + np.sqrt(1 - rho**2) * fresh
    return course.course(marks, took, GAIN, np.where([~took, took], seen, unseen))


def measure(settings: Settings, work: Work) -> Shares:
    worlds = {rho: simulate(settings, float(rho)) for rho in RHOS}
    fit = course.analyse(worlds[RHOS[0]], work)
    return Shares(
        worlds[RHOS[0]].table[["w", "y"]],
        fit.average(),
        {rho: fit.with_rho(float(rho)).share_negative() for rho in RHOS},
        {rho: float(np.mean(world.effect < 0)) for rho, world in worlds.items()},
    )


def _data(table: pd.DataFrame) -> go.Figure:
    edges: Floats = np.linspace(30, 84, 28)
    bars = [bars_of(table.y[table.w == arm].to_numpy(), edges, *ARMS[arm]).update(opacity=0.6) for arm in (0, 1)]
    return projected(histogram(f"{SCORE}: all that is seen", "Share of the group", *bars))


def _harmed(found: Shares, chosen: str) -> go.Figure:
    low, high = np.array([(one.low, one.high) for one in found.estimated.values()]).T
    chart = figure("Rho", "Share of pupils harmed").add_bar(
        x=RHOS,
        base=low,
        y=np.maximum(high - low, 0.004),  # A range of no width would vanish.
        width=0.45,
        name="Range that the data allow",
        marker={"color": INK, "opacity": [0.9 if rho == chosen else 0.22 for rho in RHOS]},
        hoverinfo="skip",
    )
    return projected(chart.update_layout(xaxis_type="category", yaxis={"tickformat": ".0%", "range": [-0.03, 0.5]}))


def stage(found: Shares, settings: Settings) -> Scene:
    rho = settings["rho"]
    data, harmed = _data(found.table), _harmed(found, rho)
    truths = go.Scatter(
        x=RHOS, y=list(found.true.values()), mode="markers", name="Truth at that rho", marker=TRUTH, hoverinfo="y"
    )
    return Scene(
        (data, harmed),
        f"If rho is {rho}, the course harms {share_range(found.estimated[rho])} of pupils. "
        f"At every rho, its average effect is {course.with_interval(found.average)}.",
        (data, go.Figure(harmed).add_trace(truths)),
        f"We simulated one world for each rho, and all gave exactly these data. With rho at {rho}, the course truly "
        f"harms {found.true[rho]:.0%} of pupils. Across the worlds it harms from {min(found.true.values()):.0%} to "
        f"{max(found.true.values()):.0%}.",
    )


LESSON = Lesson(
    key="rho",
    title="Rho: same data, different harm",
    story="Would a pupil who did surprisingly well with the course also have done well without it? Rho says how far: "
    "at 0 the two surprises are unrelated, and at 1 they are the same. A pupil is harmed if the course lowers their "
    "score.",
    controls=(Control("rho", "Rho", {rho: rho for rho in RHOS}, "0"), SAMPLE),
    question="The share harmed depends on rho. How could this trial tell us which rho is right?",
    answers=(
        Answer(
            "It cannot, at any size",
            "Rho links two scores of one pupil, and no pupil shows both. That is why ICE Explorer gives a range "
            "over all values of rho unless you fix one.",
            right=True,
        ),
        Answer(
            "By enrolling many more pupils",
            "Each new pupil also shows only one score. The two groups' scores become better known, but not how "
            "they pair up.",
        ),
        Answer(
            "By seeing which rho fits the data best",
            "Every rho fits equally well. It changes only the scores that nobody sees, so the left picture stays put.",
        ),
    ),
    source=f"Simulated data: a lottery among {PUPILS:,} pupils. {course.LINEAR}",
    measure=measure,
    stage=stage,
)
