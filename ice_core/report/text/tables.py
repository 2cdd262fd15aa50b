"""Tables for people: readable headers and the user's own IDs."""

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ice_core.base.errors import InputError
from ice_core.data.columns import is_number, looks_like_id
from ice_core.effects.estimates import Estimate
from ice_core.fit import Fit
from ice_core.report.text.voice import Voice, capital

SUPPORTED = "Has comparable units"
EFFECTS = {
    "effect": "Own effect",
    "effect_low": "Own, low",
    "effect_high": "Own, high",
    "expected": "Expected effect",
    "expected_low": "Expected, low",
    "expected_high": "Expected, high",
}


def unit_names(fit: Fit, id_column: Hashable | None) -> pd.Series:
    """For each row of the table: its ID, a panel's unit and time, or else its row number."""
    table, roles = fit.study.table, fit.study.roles
    if id_column is not None and id_column in table:
        return table[id_column].astype(str).fillna("")
    if labels := [table[name].astype(str) for name in fit.design.row_labels(roles)]:
        return labels[0].str.cat(labels[1:], sep=", ")
    return row_names(table)


def new_names(new: pd.DataFrame, id_column: Hashable | None) -> pd.Series:
    """For a table of new units: the study's ID column, else one of its own, else row numbers."""
    if id_column in new:
        return new[id_column]
    return next((values for _, values in new.items() if looks_like_id(values)), row_names(new))


def row_names(table: pd.DataFrame) -> pd.Series:
    """Counted from 1. A prepared table keeps the numbers of the rows as they were read."""
    counted = table.index + 1 if table.index.dtype.kind in "iu" else table.index
    return "Row " + pd.Series(counted, index=table.index).astype(str)


def unit_named(table: pd.DataFrame, id_column: Hashable | None, typed: str) -> Hashable:
    """The label in the table's index of the one unit with this ID or, with no ID column, this row number."""
    matches = row_names(table) == f"Row {typed}" if id_column is None else table[id_column].astype(str) == typed
    if len(found := table.index[matches].tolist()) != 1:
        kind = "number" if id_column is None else "ID"
        raise InputError(f"{len(found)} rows have the {kind} “{typed}”. Name exactly one unit.")
    return found[0]


def unit_table(fit: Fit, answers: pd.DataFrame, names: pd.Series, voice: Voice) -> pd.DataFrame:
    """`answers` holds rows of `units()` beside `verdicts()`, and `names` their names."""
    study, words = fit.study, np.array([capital(voice.moved(-1)), "Cannot tell", capital(voice.moved(1))])
    shown = {"Unit": names, fit.design.wording.compared: study.table[study.arms.column].loc[answers.index]}
    shown |= {"Outcome": study.table[study.roles.outcome].loc[answers.index]}
    shown |= {header: voice.factor * answers[name] for name, header in EFFECTS.items()}
    shown |= {"P(effect > 0)": answers.p_positive}
    if fit.posterior.missing.kind.has_ties:
        shown |= {"P(effect < 0)": answers.p_negative, "P(no effect)": answers.p_zero}
    return pd.DataFrame(shown | {"Verdict": words[answers.direction + 1], SUPPORTED: answers.supported})


def prediction_table(
    answers: pd.DataFrame, new: pd.DataFrame, id_column: Hashable | None, voice: Voice
) -> pd.DataFrame:
    effects = {header: voice.factor * answers[name] for name, header in EFFECTS.items() if name in answers}
    return pd.DataFrame({"Unit": new_names(new, id_column), **effects, SUPPORTED: answers.supported})


def column_summary(table: pd.DataFrame) -> pd.DataFrame:
    """What each column holds."""
    rows = []
    for name, values in table.items():
        known = values.dropna()
        if is_number(values) and len(known):
            kind = "Date" if values.dtype.kind == "M" else "Number"
            holds = " to ".join(
                str(end.date()) if kind == "Date" else f"{end:.7g}" for end in (known.min(), known.max())
            )
        else:
            common = known.value_counts()
            kind, holds = "Text", f"{len(common):,} values: " + ", ".join(str(level)[:30] for level in common.index[:5])
        rows.append((str(name), table.attrs.get("labels", {}).get(name, ""), kind, len(values) - len(known), holds))
    summary = pd.DataFrame(rows, columns=["Column", "Label", "Type", "Blanks", "Holds"])
    return summary if summary.Label.any() else summary.drop(columns="Label")


def group_table(estimates: Mapping[str, Estimate], sizes: Mapping[str, int], voice: Voice) -> pd.DataFrame:
    rows = [(name, sizes[name], voice.value(one), voice.interval(one)) for name, one in estimates.items()]
    return pd.DataFrame(
        rows, columns=["Group", "Units", f"Average effect{voice.suffix and ' (points)'}", "95% interval"]
    )
