"""How one study's names and numbers are spoken. Everything here is plain text, for the caller to escape."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from ice_core.data.codes import event_name
from ice_core.data.columns import YES, column_name, spelling
from ice_core.effects.estimates import Estimate, Range
from ice_core.fit import Fit
from ice_core.result import Result

Names = Mapping[Hashable, str]  # The analyst's own words for columns.
PUBLISHED = (
    "As published: this is the paper's sampler, for replication and teaching. Its intervals for averages and subgroups "
    "are too narrow, and its shares overstate who is affected. Do not base decisions on them."
)


def number(value: float, precision: float | None = None) -> str:
    """With as many digits as `precision`, the reach of its interval, deserves; else with three."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "no limit"
    exact = precision is None or not math.isfinite(precision) or precision <= 0
    size = abs(value) / 10 if exact or precision is None else precision / 2
    digits = 1 - math.floor(math.log10(size)) if size else 0
    text = f"{round(value, digits) + 0.0:,.{max(digits, 0)}f}" if digits < 9 and abs(value) < 1e15 else f"{value:.3g}"
    return text.replace("-", "−")


def percent(share: float) -> str:
    """Never rounded to a certainty."""
    if math.isnan(share):
        return "–"
    return "under 1%" if share < 0.005 else "over 99%" if share > 0.995 else f"{share:.0%}"


def p_is(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def share_range(shares: Range) -> str:
    """Rounded outwards."""
    return f"{math.floor(100 * shares.low + 1e-9)}% to {math.ceil(100 * shares.high - 1e-9)}%"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


@dataclass(frozen=True)
class Voice:
    treatment: str  # What the sampler compares, as the subject of a sentence.
    received: str  # The treatment itself, which differs from the above with an instrument.
    outcome: str
    noun: str
    factor: float  # From the outcome's units to those spoken.
    suffix: str
    higher_is_better: bool | None

    @classmethod
    def of(cls, fit: Fit, higher_is_better: bool | None = None, names: Names | None = None) -> "Voice":
        study, design = fit.study, fit.design
        kind, outcome = fit.posterior.missing.kind, named(fit, study.roles.outcome, names)
        if kind.has_risks:
            event = event_name(study.table, study.roles.outcome, kind.highest)
            outcome = f"the chance of {outcome}" + f" = {event}" * (spelling(event) not in YES)
        compared, received = (
            arms.subject(named(fit, arms.column, names)) for arms in (study.arms, design.received_arms(study))
        )
        return cls(compared, received, outcome, design.wording.noun, *kind.spoken(), higher_is_better)

    @classmethod
    def of_result(cls, result: Result) -> "Voice":
        return cls.of(result.fit, result.question.higher_is_better, dict(result.question.names))

    def fill(self, wording: str) -> str:
        """One of a design's sentences, about this study."""
        return wording.format(treatment=self.treatment)

    @property
    def axis(self) -> str:
        return f"Effect on {self.outcome}" + (f" ({self.suffix.strip()})" if self.suffix else "")

    def value(self, estimate: Estimate, value: float | None = None) -> str:
        reach = self.factor * (estimate.high - estimate.low) / 2
        return number(self.factor * (estimate.mean if value is None else value), reach)

    def interval(self, estimate: Estimate, sign: int = 1) -> str:
        if math.isnan(estimate.low):
            return "too few for an interval"
        low, high = sorted((sign * estimate.low, sign * estimate.high))
        return f"{self.value(estimate, low)} to {self.value(estimate, high)}"

    def with_interval(self, estimate: Estimate) -> str:
        return f"{self.value(estimate)}{self.suffix} ({estimate.level:.0%} interval {self.interval(estimate)})"

    def moved(self, direction: int) -> str:
        """What happened to a unit whose outcome went this way."""
        if self.higher_is_better is None:
            return "raised" if direction > 0 else "lowered"
        return "helped" if (direction > 0) == self.higher_is_better else "harmed"


def named(fit: Fit, column: Hashable, names: Names | None = None) -> str:
    """A column within a sentence. A bare name, or a label that is written like a heading, goes in quotes."""
    if own := (names or {}).get(column):
        return own
    label = column_name(fit.study.table, column)
    return f"“{label}”" if label == str(column) or label[0].isupper() else label
