"""The list of checks in plain words, and its summary."""

from collections.abc import Callable, Collection

from ice_core.base.errors import plain
from ice_core.base.wording import joined
from ice_core.base.work import Work
from ice_core.checks import monte_carlo
from ice_core.data.lone_levels import lone_levels
from ice_core.data.suspicions import suspicions
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.fit import Fit
from ice_core.report.text.assessment import NOTHING, Assessment, assessed
from ice_core.report.text.design_assessments import DESIGN_CHECKS
from ice_core.report.text.sentences import enrolled
from ice_core.report.text.voice import Voice, capital, number, percent


def _overlap(fit: Fit, voice: Voice) -> Assessment | None:
    check, tested = fit.checks.overlap, "Whether each unit has comparable units that were treated differently."
    if fit.study.roles.randomised:  # Overlap then follows from the claim, which has a check of its own.
        return None
    if check.free_share is not None:
        found = f"{capital(percent(check.free_share))} of the dose's variation is not explained by the covariates."
        advice = "Too little is left to compare. Check whether a covariate restates the dose."
        return assessed("Overlap", check.finding, tested, found, advice)
    if check.chance is None:
        return None
    lacking = [f"{count:,} of {side}" for count, side in zip(check.unsupported, _sides(fit), strict=True) if count]
    found = f"{joined(lacking)} have almost nobody like them in the other arm."
    if not lacking:
        lone = ", but for a few rare levels that chance could leave in one arm" * bool(lone_levels(fit.study))
        found = f"Every unit has comparable units in the other arm{lone}."
    advice = "Restrict the analysis to units with comparable units, or find a comparison group that is more alike."
    if (arm := fit.estimand.arm) is not None and any(check.lacking) and not check.lacking[arm]:
        found += f" So the headline is about {fit.estimand.whom}, who do have comparable units."
        advice = f"Report the average among {fit.estimand.whom} only. Figures for the other arm are extrapolation."
    if check.kept < 1:
        found += (
            f" The restriction to comparable units kept {percent(check.kept)} of {fit.estimand.whom or 'the units'}."
        )
        advice = advice if any(check.lacking) else "Say whom the result is about: it may not hold for those left out."
    return assessed("Overlap", check.finding, tested, found, advice)


def _sides(fit: Fit) -> list[str]:
    return [side if side.startswith(("the ", "those ")) else f"the {side}" for side in fit.design.wording.sides]


def _balance(fit: Fit, voice: Voice) -> Assessment | None:
    check, tested = fit.checks.balance, "Whether the arms look alike on the covariates, as the averages weigh them."
    if not fit.design.offers("balance"):
        return None
    if check.table.empty:
        if fit.study.roles.randomised:
            return None
        advice = "Add what was known before treatment or, if it was randomised, say so on the Design page."
        return Assessment("Balance", CANNOT_JUDGE, tested, "No covariates were chosen.", advice)
    before, after = (check.table[name].abs().max() for name in ("before", check.relied_on))
    found = f"The largest gap is {after:.2f} standard deviations, against {before:.2f} in the raw data."
    if check.off:
        found += f" Clearly out of balance: {', '.join(check.off[:4])}{' and more' * (len(check.off) > 4)}."
    elif after > check.limit:
        found += " Among so few units, chance alone could give that much."
    advice = "The result leans on the outcome model for these."
    if fit.design.offers("propensity"):
        advice += " Restrict to comparable units, or match exactly on them."
    if fit.method.adjustment == "none":
        advice = "Turn the adjustment on, or try another matching method."
    return assessed("Balance", check.finding, tested, found, advice)


def _donor_reuse(fit: Fit, voice: Voice) -> Assessment:
    check = fit.checks.donor_reuse
    kinds = [f"donors among {side}" for side in _sides(fit)] if len(check.available) == 2 else ["donors"]
    worth = " and ".join(
        f"{count:,} {kind} count as {effective:,.0f}"
        for kind, count, effective in zip(kinds, check.available, check.effective, strict=True)
    )
    found = (
        f"Given their uneven use, the {worth}. Without the {check.dropped} most influential, the average moves by "
        f"{voice.value(fit.headline(), check.shift)}{voice.suffix}, or {check.shift_in_sds:.1f} standard errors."
    )
    advice = "Check the most influential rows for errors, and consider larger pools or restricting to comparable units."
    return assessed("Donor reuse", check.finding, "Whether the result rests on a few units.", found, advice)


def _calibration(fit: Fit, voice: Voice) -> Assessment:
    check, tested = fit.checks.calibration, "Whether intervals hold outcomes that were hidden and then imputed."
    if check.finding == CANNOT_JUDGE:
        return Assessment(
            "Calibration",
            CANNOT_JUDGE,
            tested,
            "There are too few units to hide some.",
            "Read single units' intervals with care.",
        )
    found = f"The 95% intervals held {check.covered:.1%} of {check.units:,} hidden outcomes."
    advice = (
        "Units' own intervals are too narrow. Use the learned adjustment and larger pools, or transform the outcome."
    )
    return assessed("Calibration", check.finding, tested, found, advice)


def _attrition(fit: Fit, voice: Voice) -> Assessment:
    check, tested = fit.checks.attrition, "Whether outcomes are missing more often in one arm."
    if not any(check.lost):
        return Assessment("Attrition", FINE, tested, "No outcome is missing.", NOTHING)
    arms = fit.design.wording.sides
    found = f"Outcomes are missing for {check.rates[0]:.1%} of {arms[0]} and {check.rates[1]:.1%} of {arms[1]}."
    if check.bounds and check.interval:
        reach = voice.factor * (check.interval.high - check.interval.low) / 2
        inner, outer = (
            " to ".join(number(voice.factor * end, reach) for end in (one.low, one.high))
            for one in (check.bounds, check.interval)
        )
        found += (
            f" If treatment moves dropping out in one direction only, the effect lies from {inner}{voice.suffix} "
            f"({outer} with sampling error)."
        )
    if reweighted := enrolled(fit, voice):
        found += f" {reweighted}"
    return assessed(
        "Attrition",
        check.finding,
        tested,
        found,
        "Find out why outcomes are missing, and report the losses and any bounds beside the result.",
    )


def _confounding(fit: Fit, voice: Voice) -> Assessment | None:
    check, title = fit.checks.confounding, "Hidden confounding"
    tested = "How strong something unmeasured would have to be to explain the effect away. No data can rule it out."
    if check is None:
        return None
    found = (
        f"To erase the estimate, something unmeasured would have to explain {percent(check.robustness_value)} "
        "of what the covariates leave of both treatment and outcome."
    )
    if not check.effect.sign:
        found = "The interval includes zero even with no hidden confounding, which could as well be hiding an effect."
    elif len(check.benchmarks):
        left = f"leave {voice.value(check.effect, check.benchmarks.effect.iloc[0])}{voice.suffix}"
        found += (
            f" One as strong as {check.benchmarks.index[0]}, the strongest measured, would "
            f"{'erase it' if check.finding == LOOK_CLOSER else left}."
        )
    if check.e_values and check.effect.sign:
        found += f" The E-value is {check.e_values[0]:.2f} ({check.e_values[1]:.2f} for the interval)."
    return Assessment(
        title,
        check.finding,
        tested,
        found,
        "Ask whether anything that strong went unmeasured. If it was randomised, say so on the Design page.",
    )


def _monte_carlo(fit: Fit, voice: Voice) -> Assessment:
    check, tested = fit.checks.monte_carlo, "How far another seed would move the answers."
    if check.finding == CANNOT_JUDGE:
        found = "This study was saved with one split into folds, so the luck of that split is unknown."
        return Assessment("Simulation error", CANNOT_JUDGE, tested, found, "Run it again.")
    error, relative = check.table.loc[monte_carlo.AVERAGE]
    moved = f"{number(voice.factor * error)}{voice.suffix}"
    found = f"Another seed would move the average by about {moved}, or {relative:.2f} of its standard error"
    if check.repeats:
        units = check.table.relative[monte_carlo.EXPECTED]
        found += f", and a unit's expected effect by {units:.2f} of its own, judging by {check.repeats} repeats"
    found += "."
    if (worst := check.table.relative.idxmax()) != monte_carlo.AVERAGE and check.finding != FINE:
        found += f" {worst} would move most: {check.table.relative[worst]:.2f} standard errors."
    if check.borderline:
        found += " The average's interval ends so near zero that another seed could move it across."
    advice = f"Raise the {'repeats and the ' * bool(check.repeats)}draws on the Design page."
    return assessed("Simulation error", check.finding, tested, found, advice)


def _open_questions(fit: Fit, confirmed: Collection[str]) -> list[Assessment]:
    if not (found := suspicions(fit.study.table, fit.study.roles, confirmed)):
        return []
    tested = "Whether the data hold signs of a mistake in the columns' roles or values that nobody has ruled out."
    return [
        Assessment(
            "Open questions",
            LOOK_CLOSER,
            tested,
            " ".join(plain(one.warning) for one in found),
            "Answer them on the Design page.",
        )
    ]


CHECKS: tuple[Callable[[Fit, Voice], Assessment | None], ...] = (
    *DESIGN_CHECKS,
    _overlap,
    _balance,
    _donor_reuse,
    _calibration,
    _attrition,
    _confounding,
    _monte_carlo,
)


def assess(fit: Fit, voice: Voice, work: Work | None = None, confirmed: Collection[str] = ()) -> list[Assessment]:
    """Those that apply to the design. `confirmed` holds the analyst's answers to suspicions."""
    found = [check(fit, voice) for check, _ in (work or Work()).split(CHECKS)]
    return _open_questions(fit, confirmed) + [one for one in found if one is not None]


def _titles(found: list[Assessment], *findings: Finding) -> list[str]:
    return [one.title.lower() for one in found if one.finding in findings]


def summary(found: list[Assessment]) -> str:
    poor, unknown = _titles(found, LOOK_CLOSER), _titles(found, CANNOT_JUDGE)
    start = f"Look closer at {joined(poor)} before relying on this result." if poor else "No check found a problem."
    return f"{start} These data cannot settle {joined(unknown)}." if unknown else start


def scope(found: list[Assessment], fit: Fit) -> str:
    """What the checks are about, which assumptions they tested, and which they did not or cannot."""
    title, untestable = fit.estimand.title, fit.design.untestable(fit.study.roles)
    tested = [one for one in _titles(found, FINE, LOOK_CLOSER) if one not in ("hidden confounding", "open questions")]
    return " ".join(
        [
            f"The checks examine the headline: the {title[0].lower()}{title[1:]}.",
            f"Tested: {joined(tested)}.",
            "Not tested by these checks: that the treatment is the same for all who get it, and reaches nobody else.",
            *([f"No data can test that {untestable}."] if untestable else []),
        ]
    )
