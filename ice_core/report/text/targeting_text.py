"""Whom to treat, in plain words and tables. Everything here is plain text, for the caller to escape."""

from dataclasses import replace

import pandas as pd

from ice_core.base.wording import counted
from ice_core.decisions.qini import Gain
from ice_core.decisions.targeting import Targeting
from ice_core.designs.two_arms import lacking_arms
from ice_core.report.text.voice import Voice, percent


def gain_voice(found: Targeting, voice: Voice) -> Voice:
    """Money is spoken as a total for the study, and an outcome as its average."""
    return replace(voice, factor=found.units, suffix="") if found.stakes.priced else voice


def gain_axis(found: Targeting, voice: Voice) -> str:
    if found.stakes.priced:
        return f"Gain less cost, in total over {counted(found.units, 'unit')}"
    way = "Rise" if found.stakes.higher_is_better else "Fall"
    return f"{way} in {voice.outcome}{voice.suffix and ' (points)'}, averaged over all units"


def _against_chance(gain: Gain, found: Targeting, voice: Voice) -> str:
    amount = gain_voice(found, voice).with_interval(gain.advantage)
    if gain.advantage.sign <= 0:
        return f"does no better than chance, as far as these data show. Its gain over picking at random is {amount}"
    if found.stakes.priced:
        return f"beats picking at random: it adds {amount} to the total gain, net of costs"
    way = "raises" if found.stakes.higher_is_better else "lowers"
    return f"beats picking at random: averaged over all units, it {way} {voice.outcome} by a further {amount}"


def whom_to_treat(found: Targeting, voice: Voice) -> str:
    spent = found.gain.spent
    if spent >= 1:
        everyone = gain_voice(found, voice).with_interval(found.everyone)
        return f"The limit covers everyone, so no choice is needed. Treating everyone gains {everyone}."
    chosen = (
        "Spending the budget on those expected to gain most for their cost"
        if found.stakes.counts_money
        else f"Treating the {percent(spent)} expected to gain most"
    )
    loss = (
        " Even so, it leaves things worse than treating nobody."
        if found.beats_chance
        else " It is also worse than treating nobody."
    )
    return f"{chosen} {_against_chance(found.gain, found, voice)}.{loss if found.gain.targeted.sign < 0 else ''}"


def extrapolated(found: Targeting) -> str | None:
    averages = found.averages
    if not averages.design.offers("propensity") or not any(lacking_arms(averages.study, averages.unsupported)):
        return None
    return (
        f"These gains are over all units, and {percent(averages.unsupported.mean())} of them have almost nobody like "
        "them in the other arm, so they rest on extrapolation. Act on them only for units that have comparable ones."
    )


def against_everyone(found: Targeting, voice: Voice) -> str:
    gap = found.gain.targeted.less(found.everyone)
    verdict = {
        1: "Targeting gains more than treating everyone would.",
        0: "These data cannot tell whether targeting or treating everyone gains more.",
        -1: "Treating everyone would gain more, if the means allowed it.",
    }[gap.sign]
    return f"{verdict} Targeting less everyone: {gain_voice(found, voice).with_interval(gap)}."


def main_gains(found: Targeting, voice: Voice) -> list[tuple[str, str, str]]:
    """Each as its title, value and interval."""
    spoken = gain_voice(found, voice)
    gains = {"By expected gain": found.gain.targeted, "At random": found.gain.random, "Everyone": found.everyone}
    return [
        (title, spoken.value(one) + (spoken.suffix and " points"), spoken.interval(one)) for title, one in gains.items()
    ]


def simple_rule(found: Targeting) -> str:
    if found.rule is None:
        return "No simple rule is expected to beat both picking at random and treating nobody."
    lot = (
        ""
        if found.rule.lottery >= 1
        else f", and the limit allows for {percent(found.rule.lottery)} of them, drawn by lot"
    )
    start = "Treat" if found.rule.gain.advantage.sign > 0 else "The best rule found is to treat"
    return f"{start} those with {found.rule}. They are {percent(found.rule.qualifying)} of units{lot}."


def rule_verdict(found: Targeting, voice: Voice) -> str:
    if found.rule is None:
        return ""
    whole = gain_voice(found, voice).with_interval(found.rule.gain.targeted)
    return (
        "Tried on units that played no part in finding it, a rule found in this way "
        f"{_against_chance(found.rule.gain, found, voice)}. "
        f"Against treating nobody, it gains {whole}."
    )


def list_summary(ranked: pd.DataFrame, found: Targeting) -> str:
    within = ranked[ranked.within_limit]
    parts = [f"The limit reaches {len(within):,} of these {counted(len(ranked), 'unit')}."]
    if losing := int((within.net_gain <= 0).sum()):
        parts.append(f"For {losing:,} of them no net gain is expected, so consider stopping sooner.")
    if not found.beats_chance and found.gain.spent < 1:
        parts.append("This order was not shown to beat a lottery.")
    return " ".join(parts)


def curve_table(found: Targeting, voice: Voice) -> pd.DataFrame:
    spoken = gain_voice(found, voice)

    def row(gain: Gain) -> dict[str, str]:
        parts = {"By expected gain": gain.targeted, "At random": gain.random, "Difference": gain.advantage}
        said = {title: f"{spoken.value(one)} ({spoken.interval(one)})" for title, one in parts.items()}
        return {spent_axis(found): f"{gain.spent:.0%}", **said}

    return pd.DataFrame([row(gain) for gain in found.curve[2::2]])


def spent_axis(found: Targeting) -> str:
    return "Share of the cost of treating everyone" if found.stakes.counts_money else "Share of units treated"


def list_table(ranked: pd.DataFrame, names: pd.Series, found: Targeting, voice: Voice) -> pd.DataFrame:
    """`names` holds the units' names, in the order of `ranked`."""
    shown = {"Rank": ranked["rank"], "Unit": names.to_numpy()}
    shown[f"Expected effect{voice.suffix and ' (points)'}"] = voice.factor * ranked.expected
    if found.stakes.priced:
        shown |= {"Cost": ranked.cost, "Expected gain less cost": ranked.net_gain}
    shown["Within the limit"] = ranked.within_limit
    if found.rule is not None:
        shown["Meets the simple rule"] = ranked.meets_rule
    return pd.DataFrame(shown)
