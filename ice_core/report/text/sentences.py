"""Each finding in plain words, written once. Sentences follow the evidence, and are plain text."""

import math
from dataclasses import replace

import pandas as pd
from scipy.special import bdtrc

from ice_core.base.errors import plain
from ice_core.base.release import release
from ice_core.base.wording import counted
from ice_core.effects.estimates import Estimate, Range
from ice_core.effects.risks import has_risks, risks
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES
from ice_core.models.learning import LEAST_ROWS_TO_LEARN
from ice_core.report.text.voice import Voice, capital, percent, share_range


def individuals(verdicts: pd.DataFrame, voice: Voice, rho: float | None, clusters: int) -> str:
    """It counts the very units that the table marks."""
    counts = {way: int(((verdicts.direction == way) & verdicts.supported).sum()) for way in (1, -1)}
    guessed = int(((verdicts.direction != 0) & ~verdicts.supported).sum())
    assuming, everyone = "" if rho is None else f"If rho is {rho:g}, ", counted(len(verdicts), voice.noun)
    apart = f" A verdict on {guessed:,} with almost nobody like them to compare with rests on extrapolation." * bool(
        guessed
    )
    if not any(counts.values()):
        return capital(f"{assuming}these data cannot single out the {voice.noun}s that gained or lost.{apart}")
    outcome = " the outcome of" if voice.higher_is_better is None else ""
    clear = " and ".join(f"{voice.moved(way)}{outcome} {count:,}" for way, count in counts.items() if count)
    # Even with no effect on anyone, some of many intervals miss zero.
    # A cluster's units may miss together, so they count as one.
    clusters = min(clusters, len(verdicts))
    worth = [math.ceil(count * clusters / len(verdicts)) for count in counts.values() if count]
    if all(bdtrc(count - 1, clusters, 0.025) >= 0.01 for count in worth):
        return capital(
            f"{assuming}by their own intervals, {voice.treatment} {clear} of the {everyone}, but chance alone could "
            f"mark as many.{apart}"
        )
    rest = "; for the rest, these data cannot tell" if sum(counts.values()) + guessed < len(verdicts) else ""
    return capital(f"{assuming}{voice.treatment} clearly {clear} of the {everyone}{rest}.{apart}")


def shares(up: Range, down: Range, voice: Voice, rho: float | None) -> str:
    link = "were" if voice.higher_is_better is not None else "had their outcome"
    (first, one), (second, other) = [(1, up), (-1, down)][:: -1 if voice.higher_is_better is False else 1]
    found = (
        f"{share_range(one)} of {voice.noun}s {link} {voice.moved(first)}, and {share_range(other)} "
        f"{voice.moved(second)}."
    )
    if min(up.high - up.low, down.high - down.low) > 0.9:
        found = (
            f"these data cannot tell what share of {voice.noun}s {link} {voice.moved(first)} or {voice.moved(second)}."
        )
    if rho is not None:
        return f"If rho is {rho:g}, {found}"
    return f"{capital(found)} No unit is seen both with and without treatment, which limits what can be known."


def assumption(fit: Fit) -> str:
    roles = fit.study.roles
    lottery = f"The analyst states that “{roles.assigned}” was assigned at random. " * roles.randomised
    if needed := fit.design.assumption(roles):
        return f"{lottery}This is cause and effect only if {needed}."
    return f"{lottery}That makes this cause and effect."


def other_release(fit: Fit) -> str | None:
    if fit.release == release():
        return None
    return (
        f"This study was saved by {fit.release}, and its posterior and averages are as saved. Donors, checks, who "
        f"benefits, comparisons and predictions are worked out again by {release()}, and may differ."
    )


def who_was_analysed(fit: Fit) -> str:
    study, left_out = fit.study, fit.left_out
    used = f"{len(study):,} of {counted(len(study.table), 'row')} used"
    used += fit.design.wording.counts.format(treated=int(study.w.sum()), controls=int((study.w == 0).sum()))
    parts = ["These data are simulated."] * bool(study.table.attrs.get("simulated")) + [f"{used}."]
    if study.roles.clustered_by is not None:
        parts.append(f"Intervals allow for {study.cluster.max() + 1:,} clusters of “{study.roles.clustered_by}”.")
    if left_out:
        parts.append(f"Left out: {'; '.join(f'{count:,} ({reason})' for reason, count in left_out.items())}.")
        parts.append("Every figure describes the rows used, who may differ from those left out.")
    if filled := int(study.blank.any(axis=1).sum()):
        parts.append(f"Blank covariates were imputed in {counted(filled, 'row')}.")
    if not study.encoder.holds_values.all():
        parts.append("The models also allow for which cells were blank.")
    return " ".join(parts)


def notes(fit: Fit) -> str | None:
    return " ".join(map(plain, fit.notes)) or None


def enrolled(fit: Fit, voice: Voice) -> str | None:
    if (estimate := fit.enrolled()) is None:
        return None
    return (
        f"Reweighted to all who enrolled, the estimate is {voice.with_interval(estimate)}. That takes "
        "those whose outcome is missing to be like others with the same covariates."
    )


def support(verdicts: pd.DataFrame, voice: Voice) -> str | None:
    lacking = int((~verdicts.supported).sum())
    if not lacking:
        return None
    return (
        f"{counted(lacking, voice.noun)} ({percent(lacking / len(verdicts))}) have almost nobody like them in "
        "the other "
        "arm. Their effects, and any average that includes them, rest on the model's extrapolation."
    )


def matching(fit: Fit) -> str:
    weights: dict[str, float] = {}
    for one in fit.method.matching:
        title = PROCEDURES[one.method].title.lower()
        weights[title] = weights.get(title, 0) + one.prior / sum(other.prior for other in fit.method.matching)
    named = (title if len(weights) == 1 else f"{title} ({weight:.0%} of draws)" for title, weight in weights.items())
    return f"Matching: {', '.join(named)}."


def models(fit: Fit) -> str:
    if fit.method.adjustment == "none":
        return "No adjustment: each unit's missing outcome comes from its donors alone."
    if fit.method.adjustment == "linear":
        return "Donors were adjusted by straight lines, as chosen."
    if fit.study.estimated.sum() < LEAST_ROWS_TO_LEARN:
        return f"With under {LEAST_ROWS_TO_LEARN} units to learn from, only straight lines were tried."
    if not fit.study.x.shape[1] and len(fit.models()) == 1 and not fit.design.timing(fit.study):
        return "With no covariates, there was no model to choose."
    favoured = ", ".join(f"{name.lower()} ({weight:.0%})" for name, weight in fit.models().items())
    return f"Models that the data favoured: {favoured}."


def speaks_of_risks(fit: Fit) -> bool:
    return has_risks(fit.averages) and fit.estimand.is_plain


def risk_summary(fit: Fit, voice: Voice) -> str:
    found, whom = risks(fit.averages, fit.averages.headline_units, 0.95), fit.estimand.whom
    mean, low, high = found.number_needed
    ratio = f"{found.ratio.mean:.2f} (95% interval {found.ratio.low:.2f} to {found.ratio.high:.2f})"
    start = (
        f"{capital(f'among {whom}, ' * bool(whom) + voice.outcome)} is {found.treated.mean:.1%} with treatment "
        f"and {found.control.mean:.1%} without: a risk ratio of {ratio}."
    )
    if not found.difference.sign:
        return f"{start} There may be no effect, so the number needed to treat has no upper limit."
    more = "more" if found.difference.sign > 0 else "fewer"
    return f"{start} The number needed to treat for one {more} is {mean:,.1f} ({low:,.1f} to {high:,.1f})."


def one_unit(name: str, row: pd.Series, voice: Voice) -> str:
    own, like = (
        Estimate(row[kind], row[f"{kind}_low"], row[f"{kind}_high"], math.nan, 0.95, pd.Series().to_numpy(float))
        for kind in ("effect", "expected")
    )
    verdict = {0: "These data cannot tell which way it went."}.get(
        row.direction, f"Clearly {voice.moved(row.direction)}."
    )
    lacking = "" if row.supported else " It has almost nobody like it in the other arm."
    return (
        f"For {name} itself, the effect is {voice.value(own)}{voice.suffix} (95% interval {voice.interval(own)}). "
        f"{verdict} For units like it, {voice.value(like)} ({voice.interval(like)}).{lacking}"
    )


def group_gap(a: str, b: str, gap: Estimate, voice: Voice) -> str:
    if math.isnan(gap.low):
        return f"“{a}” or “{b}” is too small, or lies in one cluster, so the two cannot be compared."
    if not gap.sign:
        return (
            f"These data cannot tell whether the effect on {voice.outcome} differs between “{a}” and “{b}”. The best "
            f"estimate of the gap is {voice.value(gap)}{voice.suffix} (95% interval {voice.interval(gap)})."
        )
    return (
        f"The effect on {voice.outcome} is {voice.value(gap, abs(gap.mean))}{voice.suffix} "
        f"{'higher' if gap.sign > 0 else 'lower'} "
        f"for “{a}” than for “{b}” (95% interval {voice.interval(gap, gap.sign)})."
    )


def whose_effects(fit: Fit, voice: Voice) -> str:
    """Beside groups that the data suggest, which an instrument's own effects pick."""
    if own := fit.design.wording.unit_effects:
        return voice.fill(own)
    return f"These are effects among {fit.estimand.whom}." * bool(fit.estimand.whom)


def headline_shares(fit: Fit, voice: Voice) -> str:
    among = (
        voice if fit.estimand.arm is None else replace(voice, noun=f"{('control', 'treated')[fit.estimand.arm]} unit")
    )
    return shares(fit.share_positive(headline=True), fit.share_negative(headline=True), among, fit.rho)
