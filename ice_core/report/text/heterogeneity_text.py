"""Who benefits, in plain words. Everything here is plain text, for the caller to escape."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ice_core.base.errors import InputError
from ice_core.base.wording import joined
from ice_core.data.columns import column_name
from ice_core.decisions.discovery import Discovery, discover
from ice_core.decisions.drivers import Drivers
from ice_core.decisions.heterogeneity import MOST_P_VALUE, Heterogeneity, heterogeneity
from ice_core.decisions.sorted_groups import SortedGroups
from ice_core.effects.estimates import Estimate
from ice_core.fit import Fit
from ice_core.report.text.voice import Voice, p_is

MOST_NAMED = 4
PARTS = {2: "half", 3: "third", 4: "quarter", 5: "fifth"}
SORTED_BASIS = (
    "Each unit is ranked by models that never saw it. Splitting on the expected effects in the table of units would "
    "find a gap even where the effect is the same for all."
)

Groups = tuple[dict[str, Estimate], dict[str, int]]


def who_gains(fit: Fit, voice: Voice) -> tuple[str, dict[str, Estimate], dict[str, int]]:
    """The answer, with each discovered group's effect and size. No groups unless effects are found to vary."""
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
        f"{start}. It looks {word} for those with {names[0]} ({voice.value(estimates[0])}{voice.suffix}), "
        f"against {voice.value(estimates[-1])} for those with {names[-1]}."
    )


def verdict_basis(verdict: Heterogeneity) -> str:
    p_value = p_is(verdict.p_value)
    return (
        f"The test of one effect for all has {p_value}, and a p under {MOST_P_VALUE} counts as variation. "
        "It tries each covariate, pairs of them, and the forecasts of models that never saw the unit, and "
        "allows for trying so many."
    )


def discovery_basis(discovery: Discovery, voice: Voice) -> str:
    if not discovery.splits_tried:
        return "Groups are looked for only where effects are found to vary, since a search always finds something."
    if discovery.gap is None:
        return "No split leaves groups large enough to estimate."
    gap = discovery.gap
    return (
        f"The groups are the clearest of {discovery.splits_tried:,} splits tried, so their gaps may be overstated. "
        f"Their intervals are widened to allow for that search. The highest group less the lowest is "
        f"{voice.value(gap)}{voice.suffix} (95% interval {voice.interval(gap)})."
    )


def sorted_names(count: int) -> list[str]:
    part = PARTS[count]
    return [
        f"Lowest {part}",
        *(f"{place} {part}" for place in ("Second", "Third", "Fourth")[: count - 2]),
        f"Highest {part}",
    ]


def sorted_gap(found: SortedGroups, voice: Voice) -> str:
    part = PARTS[len(found.groups)]
    if found.gap.sign > 0:
        return (
            f"The effect on {voice.outcome} really is higher in the {part} with the highest expected effects than in "
            f"the {part} with the lowest, by {voice.with_interval(found.gap)}."
        )
    return (
        f"These data do not show that the effect on {voice.outcome} is higher in the {part} with the highest expected "
        f"effects than in the {part} with the lowest. The gap is {voice.with_interval(found.gap)}."
    )


def what_drives(verdict: Heterogeneity, found: Drivers, table: pd.DataFrame, voice: Voice) -> str:
    clear = [f"“{column_name(table, name)}”" for name in found.ranking.covariate[found.ranking.evidence == "clear"]]
    if not verdict.found:
        return who_benefits(verdict, None, voice)
    if not clear:
        return f"The effect on {voice.outcome} varies, but no single covariate clearly accounts for it."
    return f"The effect of {voice.treatment} on {voice.outcome} clearly varies with {joined(clear, MOST_NAMED)}."


def slopes_basis(found: Drivers) -> str:
    how = (
        "with the other covariates held fixed; a level is set against the levels not listed"
        if found.joint
        else "taken alone, as the covariates are too many or too alike to hold fixed; a level is set against the rest"
    )
    return (
        f"Each line is how far the effect moves with that change, {how}. The intervals are widened so that all "
        f"{len(found.slopes):,} hold together. They say who gains, not what changing a covariate would do."
    )


def ranking_table(found: Drivers, table: pd.DataFrame) -> pd.DataFrame:
    words = {"clear": "Clear", "some": "Some", "none": "No clear sign"}
    shown = {
        "Rank": found.ranking.index + 1,
        "Covariate": [column_name(table, name) for name in found.ranking.covariate],
        "Evidence": found.ranking.evidence.map(words),
        "Bayes factor": found.ranking.log_bayes_factor.map(_factor),
    }
    return pd.DataFrame(shown)


def named_slopes(found: Drivers, table: pd.DataFrame) -> dict[str, Estimate]:
    return {
        f"{column_name(table, row.covariate)}: {row.change}": Estimate(
            row["mean"], row.low, row.high, math.nan, 0.95, np.empty(0)
        )
        for _, row in found.slopes.iterrows()
    }


def slopes_table(slopes: Mapping[str, Estimate], voice: Voice) -> pd.DataFrame:
    rows = [(name, voice.value(slope), voice.interval(slope)) for name, slope in slopes.items()]
    return pd.DataFrame(rows, columns=["Change", f"Moves the effect by{voice.suffix and ' (points)'}", "Interval"])


def _factor(log_factor: float) -> str:
    return "over 1,000" if log_factor > math.log(1000) else f"{math.exp(log_factor):,.1f}"
