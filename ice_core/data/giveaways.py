"""Covariates that give the treatment or the outcome away, and so leave nothing to estimate."""

import numpy as np
import pandas as pd
from scipy.special import betaln

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.arms import Arms
from ice_core.data.columns import categories, cut_name, is_number, numbers
from ice_core.data.encoding import blank
from ice_core.settings import Roles

MOST_EXCEPTIONS = 0.02  # Of either arm, on the wrong side of a cut-off.
LEAST_ASSIGNMENTS = 1e6  # With fewer ways to form the arms, some covariate could part them by chance.
DISCONTINUITY = "a regression discontinuity, which ICE Explorer does not estimate"


def cut_off(values: Floats, w: Floats, cluster: Ints, least_values: int) -> float | None:
    """The value that parts the arms, if there is one, with at least `least_values` different ones on either side."""
    arms = [values[w == arm] for arm in (0, 1)]
    for below, above in (arms, arms[::-1]) if min(map(len, arms)) else ():
        top = np.quantile(below, 1 - MOST_EXCEPTIONS, method="higher")
        bottom = np.quantile(above, MOST_EXCEPTIONS, method="lower")
        if (
            top >= bottom
            or min(len(np.unique(side)) for side in (below[below <= top], above[above >= bottom])) < least_values
        ):
            continue
        controls, treated = (len(np.unique(cluster[w == arm])) for arm in (0, 1))
        if -betaln(controls + 1, treated + 1) - np.log(controls + treated + 1) > np.log(LEAST_ASSIGNMENTS):
            return float(np.clip((below.max() + above.min()) / 2, top, bottom))
    return None


def _on_one_line(a: Floats, b: Floats) -> bool:
    return bool(np.ptp(a) and np.ptp(b) and abs(np.corrcoef(a / np.ptp(a), b / np.ptp(b))[0, 1]) > 1 - 1e-12)


def refuse_giveaway(values: pd.Series, arms: Arms, roles: Roles, w: Floats, y: Floats, cluster: Ints) -> None:
    """A covariate that restates the treatment leaves nobody to compare; one that restates the outcome, no effect."""
    name, known = values.name, ~blank(values)
    raw = (numbers(values) if is_number(values) else categories(values)[0].astype(float))[known]
    if known.sum() < 3:
        raise InputError(f"'{name}' is blank in nearly every row. Leave it out of the covariates.")
    for other, role in ((w[known], f"treatment '{arms.column}'"), (y[known], f"outcome '{roles.outcome}'")):
        if is_number(values) and _on_one_line(raw, other):
            raise InputError(f"'{name}' copies the {role}. Leave it out of the covariates.")
    if not (sides := [raw[arm] for arm in arms.members(w[known]).values()]):
        return
    if min(map(len, sides)) == 0:
        raise InputError(f"'{name}' is blank throughout one arm of '{arms.column}'. Leave it out of the covariates.")
    labels = not is_number(values) and values.nunique() <= len(values) / 4
    if (labels or min(map(np.ptp, sides)) == 0) and not np.isin(sides[0], sides[1]).any():
        raise InputError(
            f"'{name}' gives away the treatment '{arms.column}': no value of it occurs in both arms. "
            "Leave it out of the covariates."
        )
    if is_number(values) and (cut := cut_off(raw, w[known], cluster[known], 1)) is not None:
        if cut_off(raw, w[known], cluster[known], 2) is None:
            raise InputError(f"'{name}' gives away the treatment '{arms.column}' in nearly every row. Leave it out.")
        cut = round(cut, 1 - int(np.floor(np.log10(raw.std())))) + 0.0
        raise InputError(
            f"A cut-off in '{name}', at about {cut_name(values, cut)}, decides '{arms.column}', "
            f"so no unit has anyone like it in the other arm. That is {DISCONTINUITY}; use a method made for one. "
            "Leave the column out only if it merely numbers the units, or was recorded after treatment."
        )
