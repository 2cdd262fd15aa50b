"""Adjusting cures confounding by what was recorded, if the groups overlap. No check sees what was not recorded."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.special import expit

from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate, Finding
from ice_core.report.figures.effect_figures import bars_of, histogram
from ice_core.report.figures.theme import ARMS
from ice_core.simulation.truth import Simulated, toss
from ice_core.teaching import course
from ice_core.teaching.course import GAIN, LUCK, MARKS, points
from ice_core.teaching.lesson import SAMPLE, Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import intervals, projected, with_truths

PUPILS = 1000
PULL = {"none": 0.0, "some": 0.07, "strong": 0.45}  # Log odds of signing up, for each point of the maths mark.


@dataclass(frozen=True, eq=False)
class Comparison:
    table: pd.DataFrame
    raw: Estimate
    adjusted: Estimate
    checks: dict[str, Finding]
    truth: dict[str, float]  # By whether a confounder is hidden.


def simulate(settings: Settings, *, hidden: bool) -> Simulated:
    """Both worlds give the very same table. The gain of those who sign up is the course's work, or their own drive."""
    rng = course.stream(settings, "confounding")
    marks = course.earlier_marks(rng, PUPILS)
    took, luck = toss(rng, expit(PULL[settings["selection"]] * (marks[0] - 50))), rng.normal(0, LUCK, PUPILS)
    return course.course(marks, took, 0.0, luck + GAIN * took) if hidden else course.course(marks, took, GAIN, luck)


def measure(settings: Settings, work: Work) -> Comparison:
    study = simulate(settings, hidden=False)
    fit = course.analyse(study, work)
    return Comparison(
        study.table[["w", "x1"]],
        course.raw_gap(study, work),
        fit.average(),
        {"Overlap": fit.checks.overlap.finding, "Balance": fit.checks.balance.finding},
        {"no": study.average, "yes": simulate(settings, hidden=True).average},
    )


def _overlap(table: pd.DataFrame) -> go.Figure:
    edges = np.linspace(15, 85, 29)
    bars = [bars_of(table.x1[table.w == arm].to_numpy(), edges, *ARMS[arm]).update(opacity=0.6) for arm in (0, 1)]
    return projected(histogram(MARKS[0], "Share of the group", *bars))


def stage(found: Comparison, settings: Settings) -> Scene:
    truth, adjusted = found.truth[settings["hidden"]], found.adjusted
    overlap = _overlap(found.table)
    gaps = intervals({"Raw gap between the groups": found.raw, "Adjusted for earlier marks": adjusted}, (-2, 13))
    checks = " ".join(f"{name} check: {finding}." for name, finding in found.checks.items())
    if settings["hidden"] == "yes":
        verdict = "still holds the truth" if course.holds(adjusted, truth) else "misses the truth"
        cause = "The gap that adjusting leaves is the pupils' own drive"
    else:
        verdict, cause = course.holds_or_misses(adjusted, truth), "Nothing is hidden"
    scarce = " With so little overlap, it also leans on the model's straight line." * (
        found.checks["Overlap"] != "fine"
    )
    return Scene(
        (overlap, gaps),
        f"The raw gap is {points(found.raw.mean)} points. Adjusted, it is {course.with_interval(adjusted)}. {checks}",
        (overlap, with_truths(gaps, [truth, truth])),
        f"{cause}: the course truly adds {points(truth)} points, and the adjusted interval {verdict}.{scarce} "
        "Switch the hidden confounder, and only the truth moves.",
    )


LESSON = Lesson(
    key="confounding",
    title="Confounding and overlap",
    story="Now pupils choose whether to take the course. If those with better marks sign up, the raw gap flatters it, "
    "and we can adjust for that. Drive may also bring both signing up and higher scores, but nobody recorded it.",
    controls=(
        Control(
            "selection",
            "Marks decide who signs up",
            {"none": "Not at all", "some": "Partly", "strong": "Almost fully"},
            "some",
            refits=True,
        ),
        Control("hidden", "Hidden confounder: drive", {"no": "Absent", "yes": "Present"}, "no"),
        SAMPLE,
    ),
    question="Which check would warn you that a hidden confounder is present?",
    answers=(
        Answer(
            "Overlap: whether both groups hold similar pupils",
            "Overlap looks only at recorded marks. It warns when some pupils have nobody to be compared with.",
        ),
        Answer(
            "Balance: whether the groups are alike once adjusted",
            "Balance looks only at recorded marks. Groups can match on all of them and still differ in drive.",
        ),
        Answer(
            "Neither, nor any other check of these data",
            "The worlds with and without it give the very same table. Only a lottery, or knowing how pupils chose, "
            "can rule it out.",
            right=True,
        ),
    ),
    source=f"Simulated data: {PUPILS:,} pupils, in two worlds built to give the same table. {course.LINEAR}",
    measure=measure,
    stage=stage,
)
