"""Who benefits, in plain words. Everything here is plain text, for the caller to escape."""

from ice_core.effects.decisions.discovery import Discovery, discover
from ice_core.effects.decisions.heterogeneity import Heterogeneity, heterogeneity
from ice_core.effects.estimates import Estimate
from ice_core.errors import InputError
from ice_core.fit import Fit
from ice_core.report.voice import Voice

Groups = tuple[dict[str, Estimate], dict[str, int]]


def who_gains(fit: Fit, voice: Voice) -> tuple[str, dict[str, Estimate], dict[str, int]]:
    """The answer, with each discovered group's effect and held-out size. No groups unless effects are found to vary."""
    try:
        verdict = heterogeneity(fit.averages)
    except InputError:
        return "Whether some gain more than others was not examined: this analysis does not allow it.", {}, {}
    if not verdict.found:
        return who_benefits(verdict, None, voice), {}, {}
    discovery = discover(fit.averages)
    return who_benefits(verdict, discovery, voice), *named_groups(discovery, voice)


def named_groups(discovery: Discovery, voice: Voice) -> Groups:
    """Those that were expected to gain most come first."""
    groups = discovery.groups[:: -1 if voice.higher_is_better is False else 1]
    return {group.name: group.effect for group in groups}, {group.name: group.size for group in groups}


def who_benefits(verdict: Heterogeneity, discovery: Discovery | None, voice: Voice) -> str:
    effect = f"the effect of {voice.treatment} on {voice.outcome}"
    if not verdict.found:
        return (
            f"These data give no clear sign that {effect} differs between kinds of units. "
            "Modest differences could go unseen."
        )
    start = f"The effect of {voice.treatment} on {voice.outcome} differs between kinds of units"
    if discovery is None or discovery.gap is None or discovery.gap.sign <= 0:
        return f"{start}, but no simple grouping captures the difference clearly."
    names, estimates = zip(*named_groups(discovery, voice)[0].items(), strict=True)
    word = "highest" if voice.higher_is_better is None else "most favourable"
    return (
        f"{start}. It looks {word} where {names[0]} ({voice.value(estimates[0])}{voice.suffix}), "
        f"against {voice.value(estimates[-1])} where {names[-1]}."
    )
