"""If a treatment has versions, or reaches the untreated, a trial's average is not the effect of treating everyone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate
from ice_core.report.figures.theme import CONTROL, TREATED, figure
from ice_core.report.text.voice import percent
from ice_core.simulation.truth import Simulated, toss
from ice_core.teaching import course
from ice_core.teaching.course import GAIN, LUCK, points
from ice_core.teaching.lesson import SAMPLE, Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import TRUTH, intervals, projected

PUPILS, GROUP = 900, 3
FLAWS = {"none": "Neither", "versions": "Two versions", "spillover": "Spillover"}
# In points: how much more the course does in person than online, and what a whole group of treated friends adds.
VERSION_GAP, SPILLOVER = 6.0, 5.0
VERSIONS = ("Online", "In person")


@dataclass(frozen=True, eq=False)
class Trial:
    average: Estimate
    p_versions: float
    p_spillover: float
    by_version: pd.Series  # Mean scores.
    by_friends: pd.Series  # The same, by arm and by the number of friends on the course.
    for_all: dict[str, float]  # The true effect of giving everyone each version, against giving it to nobody.


def simulate(settings: Settings, everyone: str | None = None) -> Simulated:
    """The trial; or the same pupils if `everyone` got one version, or "None"."""
    rng, flaw = course.stream(settings, "sutva"), settings["flaw"]
    marks, luck = course.earlier_marks(rng, PUPILS), rng.normal(0, LUCK, PUPILS)
    version = np.where(toss(rng, np.full(PUPILS, 0.5)), rng.choice(VERSIONS, PUPILS), "None")
    version = version if everyone is None else np.full(PUPILS, everyone)
    took, group = version != "None", np.arange(PUPILS) // GROUP
    friends = np.bincount(group, took)[group] - took
    gain = GAIN + (flaw == "versions") * VERSION_GAP * ((version == VERSIONS[1]) - 0.5)
    study = course.course(marks, took, gain, luck + (flaw == "spillover") * SPILLOVER * friends / (GROUP - 1))
    return study.with_columns(version=version, group=group, friends=friends.astype(int))


def measure(settings: Settings, work: Work) -> Trial:
    study, untaught = simulate(settings), simulate(settings, "None").table.y
    fit, table = course.analyse(study, work), study.table
    return Trial(
        fit.average(),
        fit.versions("version").p_violated,
        fit.spillover(group="group").p_violated,
        table.groupby("version").y.mean()[["None", *VERSIONS]],
        table.groupby(["w", "friends"]).y.mean(),
        {version: float((simulate(settings, version).table.y - untaught).mean()) for version in VERSIONS},
    )


def _means(x_title: str) -> go.Figure:
    chart = figure(x_title, "Mean test score (points)")
    return projected(chart.update_layout(yaxis_range=[52, 66], xaxis={"type": "category", "showgrid": False}))


def _add_arm(chart: go.Figure, means: pd.Series, arm: int, mode: str) -> None:
    name, colour, shape = (("Control", CONTROL, "circle"), ("Treated", TREATED, "diamond"))[arm]
    marker, hover = {"color": colour, "size": 14, "symbol": shape}, "%{y:.1f}<extra></extra>"
    chart.add_scatter(x=means.index, y=means, mode=mode, name=name, marker=marker, hovertemplate=hover)


def _evidence(found: Trial) -> tuple[go.Figure, go.Figure]:
    versions, friends = _means("Version taken"), _means("Friends on the course")
    for arm, means in enumerate((found.by_version[:1], found.by_version[1:])):
        _add_arm(versions, means, arm, "markers")
        _add_arm(friends, found.by_friends[arm], arm, "lines+markers")
    return versions, friends


def _with_rollouts(chart: go.Figure, for_all: dict[str, float]) -> go.Figure:
    rows = ["The trial's average", *(f"All {version.lower()}" for version in for_all)]
    chart = go.Figure(chart).add_scatter(
        x=list(for_all.values()), y=[1, 2], mode="markers", name="Truth", marker=TRUTH, hoverinfo="x"
    )
    return chart.update_yaxes(tickvals=[0, 1, 2], ticktext=rows, range=[2.5, -0.5])


def stage(found: Trial, settings: Settings) -> Scene:
    evidence, average = _evidence(found), intervals({"The trial's average": found.average}, (-1, 11))
    average.update_xaxes(title_text="Effect (points)").update_traces(name="95% interval")
    online, in_person = map(points, found.for_all.values())
    for_all = {
        "none": f"Here SUTVA holds, and a course for all would truly add {online} points.",
        "versions": f"A course for all would truly add {online} points online, but {in_person} in person.",
        "spillover": f"A course for all would truly add {online} points: the trial's controls gained from friends too.",
    }
    return Scene(
        (*evidence, average),
        f"The SUTVA checks put the chance that versions differ at {percent(found.p_versions)}, and the chance of "
        f"spillover at {percent(found.p_spillover)}.",
        (*evidence, _with_rollouts(average, found.for_all)),
        f"The trial's average is {course.with_interval(found.average)}. {for_all[settings['flaw']]}",
    )


LESSON = Lesson(
    key="sutva",
    title="SUTVA: versions and spillovers",
    story="So far each pupil had just two possible scores. That assumption, SUTVA, fails if the course comes in "
    "versions that work differently, or if it spills over to friends. Here it runs online or in person, and each "
    "pupil revises with two friends.",
    controls=(Control("flaw", "What breaks SUTVA", FLAWS, "spillover", refits=True), SAMPLE),
    question="Places were given by lottery. Does the trial's average say what a course for everyone would achieve?",
    answers=(
        Answer(
            "Yes, the lottery guarantees it",
            "A lottery makes the groups alike at the start. It neither makes versions equal nor stops pupils from "
            "sharing notes.",
        ),
        Answer(
            "Only if versions are alike and nothing spills over",
            "Otherwise the average belongs to this trial's mix of versions, and leaves out what pupils gain from "
            "their friends.",
            right=True,
        ),
        Answer(
            "No, a trial's average never does",
            "It does for these pupils when SUTVA holds. Choose “Neither”, and a course for all adds just what it "
            "adds in the trial.",
        ),
    ),
    source=f"Simulated data: {PUPILS} pupils in groups of {GROUP}, with places given by coin toss. {course.LINEAR}",
    measure=measure,
    stage=stage,
)
