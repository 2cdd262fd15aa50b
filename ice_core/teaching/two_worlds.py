"""The paper's six people: one set of data, and any number of worlds that could have produced it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import plotly.graph_objects as go

from ice_core.base.arrays import Floats
from ice_core.report.figures.theme import CONTROL, MUTED, TREATED, figure
from ice_core.report.text.voice import number
from ice_core.simulation.truth import observe
from ice_core.teaching.lesson import Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import projected

# Tables 1 and 2 of Lam (2013). A world is the six outcomes that nobody saw.
WAS_TREATED = np.array([1, 0, 0, 1, 1, 0], bool)
SEEN = np.array([15.0, 10, 15, 8, 10, 8])
WORLDS = {"1": "15,10,15,8,10,8", "2": "10,15,8,15,8,10"}
PEOPLE = np.arange(1, len(SEEN) + 1)
LOWEST, HIGHEST = 0, 100


def _cell(value: object) -> float:
    """Anything but a number in range counts as blank."""
    try:
        found = float(str(value))
    except ValueError:
        return math.nan
    return round(found, 1) + 0.0 if LOWEST <= found <= HIGHEST else math.nan


def spelt(cells: Iterable[object]) -> str:
    """Missing outcomes as they stand in an address. The paper's worlds go by their numbers."""
    listed = ",".join("" if math.isnan(value) else f"{value:g}" for value in map(_cell, cells))
    return next((name for name, world in WORLDS.items() if world == listed), listed)


def unseen(world: str) -> Floats:
    return np.array([_cell(cell) for cell in WORLDS.get(world, world).split(",")])


@dataclass(frozen=True)
class World(Control):
    """One of the paper's worlds, or six outcomes of the reader's own."""

    def read(self, text: str | None) -> str:
        cells = (text or "").split(",")
        sound = len(cells) == len(SEEN) and not any(cell and math.isnan(_cell(cell)) for cell in cells)
        return spelt(cells) if sound else super().read(text)


WORLD = World("world", "Fill in the missing outcomes as in", {"1": "The paper's world 1", "2": "Its world 2"}, "1")


def both_outcomes(world: str) -> Floats:
    """(2, 6): without the treatment, and with it."""
    return np.where([~WAS_TREATED, WAS_TREATED], SEEN, unseen(world))


def effects(world: str) -> Floats:
    return observe(np.empty((0, len(SEEN))), WAS_TREATED, both_outcomes(world), np.zeros(len(SEEN))).effect


def measure(*_: object) -> float:
    """All that the data say: the gap between the arms' means."""
    return float(SEEN[WAS_TREATED].mean() - SEEN[~WAS_TREATED].mean())


def _short(value: float) -> str:
    return number(value, precision=0.5).rstrip("0").rstrip(".")


def _picture(world: str) -> go.Figure:
    outcomes, chart = both_outcomes(world), figure("Person (hollow marks were never seen)", "Outcome")
    # Side by side, or two equal outcomes would hide each other.
    places = PEOPLE + np.array([[-0.14], [0.14]])
    links = [np.vstack([ends, np.full(len(SEEN), np.nan)]).T.ravel() for ends in (places, outcomes)]
    chart.add_scatter(x=links[0], y=links[1], mode="lines", line_color=MUTED, showlegend=False, hoverinfo="skip")
    for arm, (name, colour, shape) in enumerate((("Without", CONTROL, "circle"), ("With", TREATED, "diamond"))):
        fill = np.where(arm == WAS_TREATED, colour, "white").tolist()
        marker = {"color": fill, "size": 16, "symbol": shape, "line": {"color": colour, "width": 3}}
        chart.add_scatter(
            x=places[arm], y=outcomes[arm], mode="markers", name=f"{name} treatment", marker=marker, hoverinfo="y"
        )
    chart.update_yaxes(range=[0, 1.25 * np.nanmax(outcomes)])
    return projected(chart.update_xaxes(tickvals=PEOPLE, range=[0.5, len(SEEN) + 0.5], showgrid=False))


def _with_effects(chart: go.Figure, world: str) -> go.Figure:
    labels = ["?" if math.isnan(effect) else f"{'+' * int(effect > 0)}{_short(effect)}" for effect in effects(world)]
    return go.Figure(chart).add_scatter(
        x=PEOPLE,
        y=np.full(len(SEEN), 1.16 * np.nanmax(both_outcomes(world))),
        text=[f"<b>Effect {label}</b>" for label in labels],
        mode="text",
        showlegend=False,
        hoverinfo="skip",
    )


def stage(gap: float, settings: Settings) -> Scene:
    world = settings[WORLD.key]
    effect, chart = effects(world), _picture(world)
    blanks = int(np.isnan(effect).sum())
    tally = f"{np.sum(effect > 0)} helped, {np.sum(effect < 0)} harmed and {np.sum(effect == 0)} unaffected"
    average = (
        f"With {blanks} left blank, the true average is unknown"
        if blanks
        else f"The true average effect is {_short(effect.mean())}"
    )
    return Scene(
        (chart,),
        f"The treated averaged {_short(SEEN[WAS_TREATED].mean())} and the others {_short(SEEN[~WAS_TREATED].mean())}, "
        f"so the estimated average effect is {_short(gap)}.",
        (_with_effects(chart, world),),
        f"This world has {tally}. {average}. The data and their estimate of {_short(gap)} are the same in all worlds.",
    )


LESSON = Lesson(
    key="worlds",
    title="Two worlds",
    story="Three people were treated and three were not. Each shows one outcome; what would have happened otherwise "
    "is missing. Fill it in as the paper does, or type your own numbers in the table.",
    controls=(WORLD,),
    question="Both groups have the same average outcome. How many of the six does the treatment harm?",
    answers=(
        Answer("None, since the average effect is zero", "That is world 1. World 2 fits the same data, and harms two."),
        Answer(
            "Three, to balance three who gain",
            "Gains and losses need not pair off. In world 2, four small gains cancel two large losses.",
        ),
        Answer(
            "These data cannot tell",
            "A person's effect is the gap between two outcomes, and only one of them is ever seen.",
            right=True,
        ),
    ),
    source="Made-up data: the six people and two worlds of Lam (2013), tables 1 and 2. Higher outcomes are better.",
    measure=measure,
    stage=stage,
)
