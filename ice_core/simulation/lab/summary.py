"""Results averaged over data sets, with Monte Carlo errors.

The units of one data set share donors, and its fits share units, so only whole data sets count as independent.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ice_core.simulation.lab.grid import DESIGN, LEVELS, NO_POOL, USUAL, rank
from ice_core.simulation.lab.scoring import SCORES

SAMPLE = (*DESIGN, "replication")
YES_OR_NO = ("ate_power", "ate_calibration")  # In one data set.


def averaged(results: pd.DataFrame, by: Sequence[str], scores: Sequence[str] = SCORES) -> pd.DataFrame:
    """One row for each group of `by` and each score: `value`, its standard `error`, and a 95% `margin`.

    Designs count equally. With replications, the error comes from the spread within each design. Without, the spread
    between designs has to stand in, which overstates it. One data set alone has no error.
    """
    cell = list(dict.fromkeys([*by, *DESIGN]))
    samples = results.groupby([*cell, "replication"])[list(scores)].mean()
    values = samples.rename_axis(columns="score").stack().dropna()
    cells = values.groupby([*cell, "score"]).agg(["mean", "var", "count"])
    cells["variance"] = cells["var"] / cells["count"]
    cells["variance_error"] = cells["variance"] ** 2 / (cells["count"] - 1)
    groups = cells.groupby([*by, "score"])
    designs, count, within = groups.size(), groups["count"].sum(), groups["variance"].sum()
    replicated = groups["count"].min() > 1
    error = np.sqrt((within / designs**2).where(replicated, groups["mean"].var() / designs))
    satterthwaite = (within**2 / groups["variance_error"].sum()).fillna(count - designs)
    margin = error * stdtrit(satterthwaite.where(replicated, designs - 1), 0.975)
    # A few data sets that all said yes have no spread, yet prove little. This is the reach of Wilson's interval there.
    least = (4 / (count + 4)).where(count.index.get_level_values("score").isin(YES_OR_NO), 0)
    errors = {"error": np.maximum(error, least / 2), "margin": np.maximum(margin, least)}
    table = pd.DataFrame({"value": groups["mean"].mean(), **errors, "data_sets": count, "replicated": replicated})
    return _in_order(table.reset_index(), by, scores)


def _in_order(table: pd.DataFrame, by: Sequence[str], scores: Sequence[str]) -> pd.DataFrame:
    def place(levels: pd.Series) -> pd.Series:
        return levels.map(list(scores).index if levels.name == "score" else lambda level: rank(levels.name, level))

    return table.sort_values([*by, "score"], key=place, ignore_index=True)


def varied(results: pd.DataFrame) -> list[str]:
    """The factors that these results can compare. Methods come first, even if there is only one."""
    others = (factor for factor in LEVELS if factor != "method")
    return ["method", *(factor for factor in others if len(set(results[factor]) - {NO_POOL}) > 1)]


def held(results: pd.DataFrame, factor: str) -> list[str]:
    """The factors that stay at their usual level while `factor` is compared."""
    return [other for other in varied(results) if other in USUAL.keys() - {factor} and _usual(results, other).any()]


def _usual(results: pd.DataFrame, factor: str) -> pd.Series:
    return results[factor] == USUAL[factor]


def comparable(results: pd.DataFrame, factor: str) -> pd.DataFrame:
    """The fits that compare the levels of `factor`, and the methods, on the same data sets."""
    kept = results["refusal"].eq("") & (results[factor] != NO_POOL)
    for other in held(results, factor):
        kept &= _usual(results, other) | (results[other] == NO_POOL)
    fits = results[kept]
    rival = fits.groupby(["method"] if factor in (*DESIGN, "method") else ["method", factor]).ngroup()
    return fits[rival.groupby([fits[name] for name in SAMPLE]).transform("nunique") == rival.nunique()]


def compare(results: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Every score for each method at each level of `factor`."""
    return averaged(comparable(results, factor), list(dict.fromkeys([factor, "method"])))


def comparisons(results: pd.DataFrame) -> pd.DataFrame:
    """All that can be compared, in one table."""
    tables = []
    for factor in varied(results):
        table = compare(results, factor)
        levels = pd.DataFrame({"factor": factor, "level": table[factor].astype(str)})
        tables.append(levels.join(table.loc[:, "method":]))
    return pd.concat(tables, ignore_index=True)


def refusals(results: pd.DataFrame) -> pd.Series:
    """How many fits were refused, by reason."""
    return results.loc[results["refusal"] != "", "refusal"].value_counts()
