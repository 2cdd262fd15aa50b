"""The sentence that a result opens with: the estimate, whom it is about, and whatever undoes it."""

from ice_core.checks.overlap import restricted_away
from ice_core.effects.estimates import LOOK_CLOSER, Estimate
from ice_core.fit import Fit
from ice_core.matching.matcher import NO_EXACT_MATCH, OUTSIDE_CALIPER
from ice_core.report.text.voice import Voice, number

FIXED_DOSE = 0.01  # The share of a dose's variance that the covariates leave.
DOSE_ENDS = 0.1  # The share of the curve's doses at either end that its sentence leaves out.


def _finding(voice: Voice, estimate: Estimate, among: str) -> str:
    if estimate.sign:
        verb, size = "raised" if estimate.sign > 0 else "lowered", voice.value(estimate, abs(estimate.mean))
        ends = voice.interval(estimate, estimate.sign)
        return f"{among}, {voice.received} {verb} {voice.outcome} by {size}{voice.suffix} (95% interval {ends})."
    return (
        f"These data cannot tell whether {voice.received} raised or lowered {voice.outcome}. {among}, the best "
        f"estimate is {voice.with_interval(estimate)}."
    )


def first_sentence(fit: Fit, voice: Voice) -> str:
    checks, estimate, estimand = fit.checks, fit.headline(), fit.estimand
    if estimand.effect == "ratio" and fit.two_stage().weak:
        return (
            f"These data cannot tell how {voice.received} affects {voice.outcome}: the instrument, {voice.treatment}, "
            f"is weak. It moves the treatment too little (first-stage F of {number(fit.two_stage().strength())}, "
            "where 10 is the usual least), so the interval is wide and may still be too narrow."
        )
    if flaw := _flaw(fit):
        said = (
            f"These data cannot tell how {voice.received} affects {voice.outcome}: {flaw}. Taken at face value, the "
            f"estimate is {voice.with_interval(estimate)}."
        )
    elif any(checks.overlap.lacking) and (estimand.arm is None or checks.overlap.lacking[estimand.arm]):
        among = f"By the model's extrapolation{f', among {estimand.whom}' * bool(estimand.whom)}"
        said = f"The arms are too unlike for a direct comparison. {_finding(voice, estimate, among)}"
    else:
        said = _finding(voice, estimate, voice.fill(estimand.among))
        if estimand.arm is not None and any(checks.overlap.lacking):
            others = ("treated", "controls")[estimand.arm]
            said += f" Many of the {others} have nobody like them to compare with, so other averages are extrapolation."
    return " ".join(filter(None, (said, _who_is_left(fit), along_the_dose(fit, voice))))


def _flaw(fit: Fit) -> str | None:
    """A failure of the very assumption that makes the comparison causal."""
    trends, lottery = fit.checks.parallel_trends, fit.checks.randomisation
    if trends is not None and trends.finding == LOOK_CLOSER:
        return "the treated units were out of step with the others before treatment began"
    if lottery is not None and lottery.refuted:
        return "the arms differ by far more than the stated random assignment could explain"
    if (free := fit.checks.overlap.free_share) is not None and free < FIXED_DOSE:
        return "the covariates all but fix the dose"
    return None


def caution(fit: Fit) -> str:
    """For the findings that come after the first."""
    return f"Do not read these figures as effects: {flaw}." if (flaw := _flaw(fit)) else ""


def _who_is_left(fit: Fit) -> str | None:
    left, gone, said = int(fit.averages.headline_units.sum()), restricted_away(fit.averages), []
    whom = "units" if fit.estimand.arm is None else fit.estimand.whom.removeprefix("the ")
    if gone:
        said.append(f"This is about the {left:,} of {left + gone:,} {whom} that have comparable units.")
    elif fit.method.supported_only:
        said.append(f"The restriction to comparable units kept all {left:,} {whom}.")
    if unmatched := sum(fit.left_out.get(reason, 0) for reason in (NO_EXACT_MATCH, OUTSIDE_CALIPER)):
        said.append(f"It leaves out {unmatched:,} that had no match.")
    return " ".join(said) or None


def along_the_dose(fit: Fit, voice: Voice) -> str | None:
    if (curve := fit.checks.dose_curve) is None or curve.line_fits:
        return None
    cut, step = int(DOSE_ENDS * len(curve.effects)), fit.study.roles.step
    inner = curve.effects.iloc[cut : len(curve.effects) - cut]
    ends = inner.loc[sorted((inner["mean"].idxmin(), inner["mean"].idxmax()))]
    if ends.low.max() <= ends.high.min():
        return "That is an average over the doses given, and the effect seems to depend on the dose."
    first, last = (
        f"{number(voice.factor * row['mean'], voice.factor * (row.high - row.low) / 2)} for the step from "
        f"{number(row.dose - step, step / 2)} to {number(row.dose, step / 2)}"
        for _, row in ends.iterrows()
    )
    return f"That is an average over the doses given: the effect is {first}, and {last}."
