"""The checks that belong to one kind of study, in plain words. Each gives None for any other."""

from ice_core.base.wording import counted
from ice_core.checks.single_cluster import LEAST_TREATED
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER
from ice_core.effects.two_stage import WEAK
from ice_core.fit import Fit
from ice_core.report.text.assessment import Assessment, assessed
from ice_core.report.text.voice import Voice, number, p_is


def randomisation(fit: Fit, voice: Voice) -> Assessment | None:
    if (check := fit.checks.randomisation) is None:
        return None
    tested = "Whether the arms differ on the covariates by more than a lottery would make them."
    if check.finding == CANNOT_JUDGE:
        found = "There are no covariates to compare the arms on, or too few units for so many."
        return Assessment("Randomisation", CANNOT_JUDGE, tested, found, "Add a few that were measured before it.")
    p_value = p_is(check.p_value)
    found = f"The arms are as alike as a lottery would leave them ({p_value})."
    if check.finding != FINE:
        found = f"The arms differ by more than a lottery would make them ({p_value}), most of all on {check.worst}."
    advice = (
        "If the chances differed between blocks, or whole groups were drawn, name them on the Design page. Otherwise "
        "run it as not randomised, which adjusts for these differences in full."
    )
    return assessed("Randomisation", check.finding, tested, found, advice)


def parallel_trends(fit: Fit, voice: Voice) -> Assessment | None:
    if (check := fit.checks.parallel_trends) is None:
        return None
    title, tested = "Parallel trends", "Whether treated units moved in step with the others before treatment began."
    if not check.periods:
        found = "There are too few periods or treated units to see whether they moved in step before treatment."
        return Assessment(
            title, CANNOT_JUDGE, tested, found, "Add earlier periods, or argue it from what else is known."
        )
    differ = f"{check.off} differ{'s' * (check.off == 1)}"
    found = f"Of {counted(check.periods, 'period')} before treatment, {differ} clearly from zero."
    if check.finding == LOOK_CLOSER:
        found += " Taken together, they are out of step by more than chance."
    elif check.off and check.finding == FINE:
        found += " Among so many, chance could give that."
    if check.drift is not None:
        found += f" Carried on, their drift would account for {voice.with_interval(check.drift)} of the estimate."
    advice = "Find untreated units that moved more alike, or add as a covariate the lasting trait that sets them apart."
    if check.finding == CANNOT_JUDGE:
        found += " A drift that would change the conclusion cannot be ruled out."
        advice = "Add earlier periods or more units, and report this beside the result."
    return assessed(title, check.finding, tested, found, advice)


def single_cluster(fit: Fit, voice: Voice) -> Assessment | None:
    if (check := fit.checks.single_cluster) is None:
        return None
    title, tested, name = (
        "Single units",
        "Whether the result rests on one unit's history.",
        fit.study.roles.clustered_by,
    )
    if check.finding == CANNOT_JUDGE:
        found = (
            f"Treatment reached only {check.treated} of “{name}”. With under {LEAST_TREATED}, anything else "
            "that befell one would pass for the effect."
        )
        return Assessment(title, CANNOT_JUDGE, tested, found, "Ask what else changed in each at the time.")
    moved = f"{voice.value(fit.headline(), check.shift)}{voice.suffix}"
    found = f"Without the most influential one of “{name}”, the estimate would move by about {moved}."
    return assessed(title, check.finding, tested, found, "Run it again without that one, and report both.")


def dose_curve(fit: Fit, voice: Voice) -> Assessment | None:
    if (curve := fit.checks.dose_curve) is None:
        return None
    found = "A straight line fits." if curve.line_fits else "The outcome bends with the dose, and the curve follows it."
    if not curve.curve_fits:
        found = "Some doses lie clearly off the curve, so effects near them are misjudged."
    tested = "Whether the curve that effects are read from follows the average outcome at each dose."
    advice = "Compare two ranges of the dose as arms instead."
    return assessed("Shape of the dose", FINE if curve.curve_fits else LOOK_CLOSER, tested, found, advice)


def instrument_strength(fit: Fit, voice: Voice) -> Assessment | None:
    if not fit.design.offers("two stages"):
        return None
    stages, tested = fit.two_stage(), "Whether the instrument moves the treatment enough to learn from."
    found = f"The first-stage F is {number(stages.strength())}, where {WEAK} is the usual least."
    advice = "Report the instrument's own effect on the outcome, and not the effect among compliers."
    return assessed("Instrument's strength", LOOK_CLOSER if stages.weak else FINE, tested, found, advice)


def monotonicity(fit: Fit, voice: Voice) -> Assessment | None:
    if not fit.design.offers("two stages"):
        return None
    check, tested = (
        fit.two_stage().monotonicity(),
        "Whether some units do the opposite of what the instrument encourages.",
    )
    size = f"{number(check.estimate.mean)} (95% interval {number(check.estimate.low)} to {number(check.estimate.high)})"
    found = {
        FINE: "No sign of units that do the opposite of the instrument.",
        LOOK_CLOSER: "Some units seem to do the opposite of the instrument, so do not assume monotonicity.",
        CANNOT_JUDGE: "These data cannot tell whether some units do the opposite of the instrument.",
    }[check.finding]
    found += f" In the fifth of units that it should move least, it moves the treatment by {size}."
    return assessed("Monotonicity", check.finding, tested, found, "See the effect without it, on the Effects page.")


def exclusion(fit: Fit, voice: Voice) -> Assessment | None:
    if not fit.design.offers("two stages"):
        return None
    check, tested = fit.two_stage().exclusion(), "Whether the instrument moves the outcome of units that ignore it."
    size = voice.with_interval(check.estimate)
    found = {
        FINE: f"No sign that the instrument acts by another route. Its effect among non-compliers is {size}.",
        LOOK_CLOSER: f"The instrument's effect among non-compliers seems to be {size}. Either it acts by another "
        "route, or compliers' effects vary.",
        CANNOT_JUDGE: "These data cannot tell whether the instrument acts only through the treatment: they say too "
        "little about the units that ignore it.",
    }[check.finding]
    return assessed("Exclusion restriction", check.finding, tested, found, "Ask what else the instrument could change.")


DESIGN_CHECKS = (
    randomisation,
    parallel_trends,
    single_cluster,
    dose_curve,
    instrument_strength,
    monotonicity,
    exclusion,
)
