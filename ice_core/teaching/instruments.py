"""A lottery of invitations reveals the course's effect on those whom an invitation moves, and on nobody else."""

from dataclasses import dataclass, replace

import numpy as np
import plotly.graph_objects as go

from ice_core.base.arrays import Floats, Ints
from ice_core.base.work import Work
from ice_core.effects.estimates import Estimate
from ice_core.report.figures.theme import EXPECTED, INK, MUTED, figure
from ice_core.simulation.truth import Simulated
from ice_core.teaching import course
from ice_core.teaching.course import LUCK, points
from ice_core.teaching.lesson import SAMPLE, Answer, Control, Lesson, Scene, Settings
from ice_core.teaching.pictures import intervals, projected, with_truths

PUPILS = 1600
NEVER, COMPLIER, ALWAYS = range(3)
# By kind of pupil, in points: what the course adds, and the drive that nobody recorded.
GAINS, DRIVE = np.array([0.0, 6.0, 2.0]), np.array([-4.0, 0.0, 4.0])
INVITATIONS = ("Not invited", "Invited")
SPAN = (-6, 18)


@dataclass(frozen=True, eq=False)
class Encouraged:
    take_up: Floats  # The share on the course, without and with an invitation.
    compliers_invited: float  # The share of the invited who attend only because of it.
    invitation: Estimate
    compliers: Estimate
    weak: bool
    true_invitation: float
    true_compliers: float
    true_for_all: float
    true_for_attenders: float


def simulate(settings: Settings) -> tuple[Simulated, Ints]:
    """The study, whose effects are the invitation's, and each pupil's kind."""
    rng, share = course.stream(settings, "instruments"), int(settings["compliers"]) / 100
    marks, invited = course.earlier_marks(rng, PUPILS), course.lottery(rng, PUPILS)
    kind = np.digitize(rng.random(PUPILS), [(1 - share) / 2, (1 + share) / 2])
    attends = np.stack([kind == ALWAYS, kind != NEVER]) * 1.0
    study = course.course(marks, invited, 0.0, GAINS[kind] * attends + DRIVE[kind] + rng.normal(0, LUCK, PUPILS))
    study = study.with_roles(instrument=invited * 1).with_columns(w=np.where(invited, attends[1], attends[0]))
    return replace(study, uptake=attends[1] - attends[0]), kind


def measure(settings: Settings, work: Work) -> Encouraged:
    study, kind = simulate(settings)
    fit, table = course.analyse(study, work), study.table
    return Encouraged(
        table.groupby("instrument").w.mean().to_numpy(),
        float(np.mean(kind[table.instrument == 1] == COMPLIER)),
        fit.average(),
        fit.compliers(),
        fit.two_stage().weak,
        float(study.effect.mean()),
        study.average,
        float(GAINS[kind].mean()),
        float(GAINS[kind[table.w == 1]].mean()),
    )


def _take_up(*layers: tuple[str, str, Floats]) -> go.Figure:
    chart = figure("", "Share on the course")
    for name, colour, shares in layers:
        chart.add_bar(x=INVITATIONS, y=shares, name=name, marker_color=colour, width=0.55, hoverinfo="y")
    chart.update_layout(barmode="stack", legend_traceorder="normal", yaxis={"tickformat": ".0%", "range": [0, 1]})
    return projected(chart)


def stage(found: Encouraged, settings: Settings) -> Scene:
    moved = np.array([0, found.compliers_invited])
    kinds = _take_up(("Would attend anyway", MUTED, found.take_up - moved), ("Compliers", EXPECTED, moved))
    effects = intervals({"Effect of an invitation": found.invitation, "Scaled up": found.compliers}, SPAN)
    weak = " So few are moved that the instrument is weak, and the interval says little." * found.weak
    return Scene(
        (_take_up(("Took the course", INK, found.take_up)), effects),
        f"An invitation raises attendance from {found.take_up[0]:.0%} to {found.take_up[1]:.0%}, and changes scores by "
        f"{points(found.invitation.mean)} points. Scaled up, that is {course.with_interval(found.compliers)}.{weak}",
        (kinds, with_truths(effects, [found.true_invitation, found.true_compliers])),
        f"The course truly adds {points(found.true_compliers)} points for compliers, and the scaled-up interval "
        f"{course.holds_or_misses(found.compliers, found.true_compliers)}. It adds "
        f"{points(found.true_for_attenders)} for those who attended, and {points(found.true_for_all)} over all pupils.",
    )


LESSON = Lesson(
    key="instruments",
    title="Instruments and compliers",
    story="Nobody can be made to attend, so a lottery sends invitations: an instrument. Some pupils attend anyway, "
    "some never do, and compliers attend only if invited. We scale up the invitation's effect on scores by dividing "
    "it by its effect on attendance.",
    controls=(
        Control(
            "compliers",
            "Share of compliers",
            {str(share): f"{share}%" for share in (5, 20, 50, 80)},
            "50",
            refits=True,
        ),
        SAMPLE,
    ),
    question="The scaled-up figure estimates the effect of the course. On whom?",
    answers=(
        Answer(
            "On all pupils",
            "The invitation changes nothing for those who always or never attend, so the data hold no sign of what "
            "the course does for them.",
        ),
        Answer(
            "On all who attended",
            "Some of them would have come anyway. They attend on both sides of the lottery, so their gain cancels out.",
        ),
        Answer(
            "On compliers alone",
            "Only they act differently when invited, so the whole gap is theirs. The fewer they are, the more the "
            "division magnifies noise.",
            right=True,
        ),
    ),
    source=f"Simulated data: {PUPILS:,} pupils. An invitation acts only through attendance, and puts nobody off. "
    f"{course.LINEAR}",
    measure=measure,
    stage=stage,
)
