"""The checks that run the analysis again, in plain words."""

from ice_core.base.wording import counted
from ice_core.effects.estimates import FINE, LOOK_CLOSER
from ice_core.fit import Fit
from ice_core.refits import RAW, THIS, Refits, Robustness
from ice_core.report.text.assessment import Assessment, assessed
from ice_core.report.text.voice import Voice

SHUFFLED = "Whether the analysis finds effects in made-up assignments, shuffled by cluster and within strata."


ROBUSTNESS = "Whether other matching methods, pool sizes and adjustments give the same average."


def shuffled(check: Refits) -> Assessment:
    clear = sum(abs(estimate.sign) for estimate in check.estimates.values())
    found = f"{clear} of {len(check.estimates)} shuffles gave a clear effect, where one in twenty should."
    if check.skipped:
        found += f" {len(check.skipped)} more left too few units to compare."
    advice = "Intervals may be too narrow for these data. Check the clusters, and use the default sampler."
    return assessed("Shuffled treatment", check.finding, SHUFFLED, found, advice)


def placebo(fit: Fit) -> Assessment:
    effect, voice = fit.headline(), Voice.of(fit)
    found = f"The apparent effect on {voice.outcome} is {voice.with_interval(effect)}."
    advice = (
        "The arms differ in a way that the other covariates miss. If this column came before treatment, make it a "
        "covariate."
    )
    tested = "Whether an effect appears where there can be none."
    return assessed("Placebo outcome", LOOK_CLOSER if effect.sign else FINE, tested, found, advice)


def robustness(check: Robustness, fit: Fit, voice: Voice) -> Assessment:
    own, among = check.estimates[THIS], f" among {fit.estimand.whom}" * bool(fit.estimand.whom)
    means = [one.mean for one in check.rivals] or [own.mean]
    found = (
        f"{counted(len(check.rivals), 'other method')} give averages{among} from {voice.value(own, min(means))} to "
        f"{voice.value(own, max(means))}{voice.suffix}, against {voice.with_interval(own)} here."
    )
    if RAW in check.estimates:
        found += f" The raw difference, which adjusts for nothing, is {voice.value(own, check.estimates[RAW].mean)}."
    if check.skipped:
        found += f" {len(check.skipped)} more do not apply to this design or size."
    advice = "Some lie outside this analysis's interval. Look at overlap and balance, and report the range."
    return assessed("Other methods", check.finding, ROBUSTNESS, found, advice)
