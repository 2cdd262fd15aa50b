"""What the checks of versions and spillovers found, in plain text."""

from ice_core.base.wording import joined
from ice_core.checks.spillover import Spillover
from ice_core.checks.versions import Versions
from ice_core.report.text.voice import Voice, capital, percent

LIKELY, UNLIKELY = 0.9, 0.35


def versions_verdict(versions: Versions, voice: Voice) -> str:
    chance, name = percent(versions.p_violated), f"the versions in “{versions.column}”"
    odds = f"Starting from even odds, the probability that they differ is {chance}."
    if versions.p_violated > LIKELY:
        return (
            f"{capital(name)} do not have the same effect on {voice.outcome}, so they should be analysed as separate "
            f"treatments. {odds}"
        )
    if versions.p_violated < UNLIKELY:
        return (
            f"There is no sign that {name} differ in their effect on {voice.outcome}, though a small gap could go "
            f"unseen. {odds}"
        )
    return f"These data cannot tell whether {name} differ in their effect on {voice.outcome}. {odds}"


def versions_basis(versions: Versions) -> str:
    parts = ["Treated units: " + "; ".join(f"{count:,} with “{name}”" for name, count in versions.counts.items()) + "."]
    if versions.left_out:
        parts.append(f"Left out: {versions.left_out:,} with a blank or a very rare version.")
    if versions.net_of_controls:
        parts.append(
            "The column goes with the controls' outcomes too. The verdict allows for that; the figures below do not."
        )
    return " ".join(
        [*parts, "Versions are compared among like units, with an adjustment even if the main run has none."]
    )


def spillover_verdict(spillover: Spillover, voice: Voice) -> str:
    if spillover.untestable:
        held = (
            "The effects include any that occur among these neighbours."
            if spillover.included
            else "The effects leave out any that reach treated units and controls alike."
        )
        return f"Spillovers cannot be tested here: {spillover.untestable}. {held}"
    claim = f"{voice.outcome} depends on how many of a unit's neighbours were treated"
    odds = f"Starting from even odds, the probability of a spillover is {percent(spillover.p_violated)}."
    if spillover.set_aside:
        names = joined([f"“{name}”" for name in spillover.set_aside])
        odds += (
            f" This test compares across {names}. The effects compare units within it, and so leave a spillover out."
        )
    if spillover.p_violated > LIKELY:
        return f"{capital(claim)}, so comparing treated with controls misses part of the treatment's effect. {odds}"
    if spillover.p_violated < UNLIKELY:
        return f"There is no sign that {claim}, though a small spillover could go unseen. {odds}"
    return f"These data cannot tell whether {claim}. {odds}"
