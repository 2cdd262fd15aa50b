"""What the brief says, worked out once: the pages' own sentences and figures, less whatever shows an individual."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ice_core.base.errors import InputError
from ice_core.base.wording import counted
from ice_core.base.work import Work
from ice_core.comparison import Row, compare
from ice_core.decisions.targeting import Targeting
from ice_core.effects.estimates import Estimate
from ice_core.effects.splits import Grouping
from ice_core.fit import Fit
from ice_core.report.documents import disclosure
from ice_core.report.documents.disclosure import LEAST_UNITS
from ice_core.report.figures import effect_figures
from ice_core.report.figures.theme import text
from ice_core.report.text import comparisons, methods, sentences, targeting_text
from ice_core.report.text.assessment import Assessment
from ice_core.report.text.assessments import assess, scope
from ice_core.report.text.groups import headline_rows, individuals, main_averages, named_groups
from ice_core.report.text.headline import caution, first_sentence
from ice_core.report.text.heterogeneity_text import who_gains
from ice_core.report.text.voice import PUBLISHED, Voice, percent
from ice_core.result import Result
from ice_core.settings import Roles

WITHHELD = f"Some groups are withheld, so that no figure reveals a group of fewer than {LEAST_UNITS} units."


@dataclass(frozen=True)
class Part:
    """A sentence, and the chart that goes with it if one may be shown."""

    sentence: str
    chart: go.Figure | None = None
    note: str = ""


@dataclass(frozen=True)
class Compared:
    sentence: str
    table: pd.DataFrame
    note: str


@dataclass(frozen=True)
class Findings:
    question: str
    published: str | None
    headline: str
    caution: str
    directed: bool  # Whether the analyst said which direction is better.
    averages: list[tuple[str, str, str]]
    certainty: list[str]
    spread: Part
    discovered: Part
    named: list[Part]
    compared: Compared | None
    whom_to_treat: list[Part]
    targeting: Targeting | None
    why_no_targeting: str  # If it was asked for.
    checks: list[Assessment]
    scope: str
    assumptions: list[str]
    methods: str
    settings: dict[str, str]


def find(result: Result, work: Work | None = None, known: dict[Roles, Row] | None = None) -> Findings:
    """`known` is as for `compare`."""
    fit, question, work, voice = result.fit, result.question, work or Work(), Voice.of_result(result)
    subgroups = question.subgroups
    checks = assess(fit, voice, work.stage(0, 0.4, "Running the checks"), result.analysis.confirmed)
    compared = _compared(result, work.stage(0.4, 0.6, "Comparing arms and outcomes"), known)
    work.stage(0.6, 0.8, "Looking for who gains most")
    discovered = _discovered(fit, voice)
    named = [_named(fit, voice, one) for one, _ in work.stage(0.8, 0.9, "Averaging the groups").split(subgroups)]
    work.stage(0.9, 1, "Writing the brief")
    whom_to_treat, targeting, refusal = [], None, ""
    try:
        if question.target:
            targeting = fit.target(**asdict(question.stakes))
            whom_to_treat = _whom_to_treat(fit, voice, targeting)
    except InputError as error:  # The question may come from an earlier run, which allowed it.
        refusal = error.plain
        whom_to_treat = [Part(f"This was asked for, but could not be worked out. {refusal}")]
    return Findings(
        question=f"The effect of {voice.received} on {voice.outcome}",
        published=PUBLISHED if fit.method.as_published else None,
        headline=first_sentence(fit, voice),
        caution=caution(fit),
        directed=voice.higher_is_better is not None,
        averages=_averages(fit, voice),
        certainty=_certainty(fit, voice),
        spread=_spread(fit, voice),
        discovered=discovered,
        named=named,
        compared=compared,
        whom_to_treat=whom_to_treat,
        targeting=targeting,
        why_no_targeting=refusal,
        checks=checks,
        scope=scope(checks, fit),
        assumptions=_assumptions(fit),
        methods=" ".join(
            filter(None, (methods.paragraph(fit, voice), sentences.models(fit), sentences.other_release(fit)))
        ),
        settings=methods.settings(fit),
    )


def _arms_are_large(fit: Fit) -> bool:
    return min(map(len, fit.study.donors)) >= LEAST_UNITS


def _averages(fit: Fit, voice: Voice) -> list[tuple[str, str, str]]:
    rows = main_averages(fit, voice)
    return rows if _arms_are_large(fit) else rows[:1]


def _certainty(fit: Fit, voice: Voice) -> list[str]:
    main = fit.headline()
    said = [
        sentences.who_was_analysed(fit),
        sentences.notes(fit),
        sentences.enrolled(fit, voice),
        sentences.support(fit.verdicts(), voice),
    ]
    if sentences.speaks_of_risks(fit) and _arms_are_large(fit):
        said.insert(0, sentences.risk_summary(fit, voice))
    if not np.isnan(main.p_positive):
        chance, side = max((main.p_positive, "above"), (1 - main.p_positive, "below"))
        said.insert(
            0,
            f"The probability that this average effect is {side} zero is {percent(chance)}. "
            "Each interval holds the "
            "true average with a probability of 95%, if the assumptions below hold.",
        )
    return [sentence for sentence in said if sentence]


def _spread(fit: Fit, voice: Voice) -> Part:
    said = sentences.headline_shares(fit, voice)
    said = f"{said} {voice.fill(fit.design.wording.unit_effects)}".rstrip()
    note = (
        "Best estimates. A unit's own effect is mostly its own luck. The outermost bars hold everything beyond them, "
        f"and bars of fewer than {LEAST_UNITS} units are left out."
    )
    rows = headline_rows(fit)
    chart = disclosure.effect_distribution(fit.units()[rows], individuals(fit)[rows], voice)
    return Part(said, chart, note if chart else "")


def _forest(estimates: Mapping[str, Estimate], sizes: Mapping[str, int], voice: Voice) -> tuple[go.Figure | None, str]:
    """The chart of the groups that may be shown, and a note if any may not."""
    shown = disclosure.large_enough(sizes)
    note = WITHHELD if len(shown) < len(sizes) else ""
    if not shown:
        return None, note
    labels = [
        f"<b>{text(name, 48)}</b><br>{voice.value(one)} ({voice.interval(one)}), {counted(sizes[name], 'unit')}"
        for name in shown
        for one in [estimates[name]]
    ]
    chart = effect_figures.forest({name: estimates[name] for name in shown}, voice).update_yaxes(ticktext=labels)
    chart.update_layout(height=chart.layout.height + 12 * len(shown) - 20, margin_t=10)
    return chart.update_xaxes(title_text=text(f"{voice.axis}, with 95% intervals", 55)), note


def _among(fit: Fit) -> str:
    return f" These are effects among {fit.estimand.whom}." * bool(fit.estimand.whom)


def _discovered(fit: Fit, voice: Voice) -> Part:
    sentence, estimates, sizes = who_gains(fit, voice)
    chart, withheld = _forest(estimates, sizes, voice)
    if withheld:  # The sentence may name one of them.
        sentence = f"The effect of {voice.treatment} on {voice.outcome} differs between kinds of units."
    how = (
        f"A search found these groups, and their intervals allow for it. {sentences.whose_effects(fit, voice)} "
        if chart
        else ""
    )
    return Part(sentence, chart, how + withheld)


def _named(fit: Fit, voice: Voice, grouping: Grouping) -> Part:
    by = f"By {' and '.join(f'“{split.column}”' for split in grouping)}."
    try:
        groups = named_groups(fit, grouping)
    except InputError as error:  # The grouping may come from an earlier run, which allowed it.
        return Part(f"{by} This was asked for, but could not be worked out. {error.plain}")
    estimates = {name: group.estimate for name, group in groups.items()}
    chart, withheld = _forest(estimates, {name: group.individuals for name, group in groups.items()}, voice)
    return Part(by + _among(fit) * bool(chart), chart, withheld)


def _compared(result: Result, work: Work, known: dict[Roles, Row] | None) -> Compared | None:
    fit, question = result.fit, result.question
    if not question.compare:
        return None
    rows = compare(fit, question.outcomes, replace(work, seed=fit.method.seed), known)
    if len(shown := rows[rows.smaller_arm >= LEAST_UNITS]) < 2:
        return None
    table, withheld = comparisons.table(shown, fit, dict(question.names)), f" {WITHHELD}" * (len(shown) < len(rows))
    return Compared(comparisons.finding(shown), table.filter(comparisons.MAIN), comparisons.BASIS + withheld)


def _whom_to_treat(fit: Fit, voice: Voice, found: Targeting) -> list[Part]:
    if found.judged.sum() < LEAST_UNITS:
        return [Part(WITHHELD)]
    given = voice.fill(fit.design.wording.targeting)
    rule = f"{targeting_text.simple_rule(found)} {targeting_text.rule_verdict(found, voice)}"
    everyone = targeting_text.against_everyone(found, voice) if found.gain.spent < 1 else None
    said = " ".join(
        filter(None, (targeting_text.whom_to_treat(found, voice), everyone, given, targeting_text.extrapolated(found)))
    )
    # A reader might act on any rule that is printed, so one that chance would match is not.
    return [Part(said), Part(rule)] if found.rule and found.rule.gain.advantage.sign > 0 else [Part(said)]


def _assumptions(fit: Fit) -> list[str]:
    said = [
        sentences.assumption(fit),
        *fit.design.wording.further_assumptions,
        "One unit's treatment does not change another's outcome, and treatment is the same for all who get it.",
        "The findings describe the units in this study. They carry over to others only as far as those are alike.",
    ]
    if fit.rho is not None:
        said.append(
            f"How a unit would do with and without treatment is taken to be correlated at rho = {fit.rho:g}. No data "
            "can confirm this. It affects the shares of units that gain or lose, but no average."
        )
    return said
