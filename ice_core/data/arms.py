"""Which rows are treated, and which are controls."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.errors import InputError, Question
from ice_core.data.columns import categories, column, is_number, level_name, numbers, spelling, yes_level
from ice_core.settings import Roles

MOST_ARMS = 12
OTHER_ARM = -1.0


@dataclass(frozen=True)
class Arms:
    column: Hashable
    control: str
    treated: str
    amount: bool = False


def read_treatment(table: pd.DataFrame, roles: Roles) -> tuple[Floats, Arms]:
    """What each row received: an arm as `read_arms` gives it, or an amount."""
    values = column(table, roles.treatment)
    instrumented_amount = (
        roles.instrument is not None and not roles.treated and is_number(values) and values.nunique() > 2
    )
    if not roles.dose and not instrumented_amount:
        return read_arms(table, roles.treatment, roles.treated, roles.control)
    if not is_number(values):
        raise InputError(f"'{roles.treatment}' holds text, so it cannot be a dose. Compare its levels as arms instead.")
    return numbers(values), Arms(roles.treatment, "one unit less", "the amount received", amount=True)


def read_instrument(table: pd.DataFrame, name: Hashable, uptake: Floats) -> tuple[Floats, Arms]:
    """The instrument as two arms, the treated one being that with the higher uptake."""
    codes, levels = categories(column(table, name))
    if len(levels) != 2:
        raise InputError(
            f"The instrument '{name}' has {len(levels):,} value(s) and needs two. Cut it in two, or merge levels."
        )
    known = (codes >= 0) & ~np.isnan(uptake)
    means = np.bincount(codes[known], uptake[known], 2) / np.maximum(np.bincount(codes[known], minlength=2), 1)
    return read_arms(table, name, (levels[int(means[1] >= means[0])],), ())


def read_arms(
    table: pd.DataFrame, name: Hashable, treated: tuple[Hashable, ...], control: tuple[Hashable, ...]
) -> tuple[Floats, Arms]:
    """Each row's arm: 1, 0, `OTHER_ARM`, or NaN for a blank."""
    values = column(table, name)
    codes, levels = categories(values)
    if len(levels) < 2:
        holds = f"is {levels[0]!r} in every row" if levels else "is blank in every row"
        raise InputError(f"'{name}' {holds}, so one arm is empty. Choose a column that has treated and control units.")
    if len(levels) > MOST_ARMS and not (treated and control):
        remedy = "If it is an amount, analyse it as a dose (dose=True)" if is_number(values) else "Merge its levels"
        raise InputError(
            f"'{name}' has {len(levels):,} different values, too many for arms. {remedy}, or make two arms of it."
        )
    ones, zeros = (_positions(name, levels, wanted) for wanted in (treated, control))
    if not ones and not zeros and (plain := yes_level(levels)) is not None:
        ones = [levels.index(plain)]
    for chosen, others, keyword in ((ones, zeros, "treated"), (zeros, ones, "control")):
        rest = [k for k in range(len(levels)) if k not in others]
        if not chosen and len(rest) != 1:
            choices = {level_name(table, name, levels[k]): levels[k] for k in rest or range(len(levels))}
            raise Question(f"Which level of '{name}' is the {keyword} arm?", keyword, choices)
        chosen += [] if chosen else rest
    if shared := set(ones) & set(zeros):
        raise InputError(f"{levels[shared.pop()]!r} in '{name}' is named both treated and control. Give it one role.")
    arm = np.append(np.full(len(levels), OTHER_ARM), np.nan)
    arm[ones], arm[zeros] = 1, 0
    control_name, treated_name = (
        " or ".join(level_name(table, name, levels[k]) for k in chosen) for chosen in (zeros, ones)
    )
    return arm[codes], Arms(name, control_name, treated_name)


def _positions(name: Hashable, levels: list[Hashable], wanted: tuple[Hashable, ...]) -> list[int]:
    truth = {"true": "1", "false": "0"}
    keys = [truth.get(key, key) for key in map(spelling, levels)]
    found = []
    for level in wanted:
        key = truth.get(spelling(level), spelling(level))
        if key not in keys:
            raise InputError(
                f"'{name}' has no level {level!r}. Choose from {', '.join(map(repr, levels[:MOST_ARMS]))}."
            )
        found.append(keys.index(key))
    return found
