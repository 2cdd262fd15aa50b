"""Things in a table that may be mistakes. The Design page asks, the API warns, and the checks list what is open."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Ints
from ice_core.base.wording import joined
from ice_core.data.codes import answers, is_nominal
from ice_core.data.columns import categories, column, is_nested, is_number, level_name, looks_like_id, numbers
from ice_core.data.giveaways import DISCONTINUITY, cut_off
from ice_core.data.preparation import MarkMissing, suspected_missing_codes
from ice_core.data.restating import restating_covariates
from ice_core.settings import Roles

LEAST_GROUPS = 10
LEAST_RUNNING_VALUES = 5  # On either side of a cut-off, in a column that is no covariate.
GLANCE = 3000  # Rows that rule out nearly every column at once.


@dataclass(frozen=True)
class Suspicion:
    """All in plain text. Only `advice` may name a keyword."""

    seen: str
    question: str
    advice: str
    # An answer, and the change of roles or the step that it makes.
    remedies: dict[str, dict[str, object] | MarkMissing]
    denial: str  # The answer that leaves things as they are,
    confirmation: str  # and what the analysis then records.

    @property
    def warning(self) -> str:
        return f"{self.seen} {self.advice}"


def suspicions(table: pd.DataFrame, roles: Roles, confirmed: Collection[str] = ()) -> list[Suspicion]:
    found = [*about_values(table, roles), *about_assignment(table, roles)]
    return [one for one in found if one.confirmation not in confirmed]


def about_assignment(table: pd.DataFrame, roles: Roles) -> Iterator[Suspicion]:
    """These do not depend on the covariates."""
    running = _running_variables(table, roles)
    for name in running[:1]:
        yield Suspicion(
            f"A cut-off in '{name}' parts the arms of '{roles.assigned}'.",
            f"Did that cut-off decide who got it? If so, this is {DISCONTINUITY}.",
            f"If it decided who got it, this is {DISCONTINUITY}, and the result is confounded.",
            {},
            "No, it played no part",
            f"'{name}' played no part in assigning '{roles.assigned}'",
        )
    if names := possible_clusters(table, roles):
        yield Suspicion(
            f"The treatment never varies within '{names[0]}'.",
            "Was it given to whole groups? If so, the intervals must allow for that.",
            f"If it was assigned by those groups, say so (cluster={names[0]!r}), or the intervals are too narrow.",
            {f"Yes, by {name}": {"cluster": name} for name in names[:3]},
            "No, unit by unit",
            f"'{roles.assigned}' was assigned unit by unit",
        )


def about_values(table: pd.DataFrame, roles: Roles) -> Iterator[Suspicion]:
    for name in (roles.treatment, roles.outcome, *roles.covariates):
        if codes := suspected_missing_codes(answers(table, name)):
            held = " and ".join(map(str, codes))
            yield Suspicion(
                f"'{name}' holds {held}, far from its other values.",
                "Is that a code for missing?",
                "If that is a code for missing, make those cells blank.",
                {"Yes, make it blank": MarkMissing(name, codes)},
                "No, it is real",
                f"'{name}' really holds {held}",
            )
    if roles.outcome_type is None and is_nominal(table, name := roles.outcome):
        levels = [f"{code:g} is “{level_name(table, name, code)}”" for code in categories(answers(table, name))[1]]
        yield Suspicion(
            f"'{name}' holds codes for categories: {joined(levels, 5)}.",
            "Is it a mistake to average them? If so, merge them into yes and no on the Data page.",
            "They are averaged as steps of a scale. If they are none, merge them into yes and no.",
            {},
            "No, they are steps of a scale",
            f"the codes of '{name}' are steps of a scale",
        )
    for name in restating_covariates(table, roles):
        kept = tuple(other for other in roles.covariates if other != name)
        yield Suspicion(
            f"The covariate '{name}' all but gives away the outcome '{roles.outcome}'.",
            "Was it recorded after treatment began? If so, adjusting for it hides the effect.",
            "If it was recorded after treatment began, leave it out: adjusting for it hides the effect.",
            {"Yes, leave it out": {"covariates": kept}},
            "No, it was known before",
            f"'{name}' was known before treatment",
        )


def _glance(table: pd.DataFrame) -> Ints:
    return np.random.default_rng(0).permutation(len(table))[:GLANCE]


def _running_variables(table: pd.DataFrame, roles: Roles) -> list[Hashable]:
    arm, levels = categories(column(table, roles.assigned))
    if len(levels) != 2 or roles.randomised:
        return []
    glance, found = _glance(table), []
    for name, values in table.items():
        if name in (roles.treatment, roles.outcome, roles.clustered_by, roles.weights) or not is_number(values):
            continue
        rows = glance[values.iloc[glance].notna().to_numpy()]
        scale = numbers(values.iloc[rows].rank(method="dense"))
        if cut_off(scale, arm[rows], rows, LEAST_RUNNING_VALUES) is not None:
            # A file that lists one arm first often numbers its rows, or its groups, in that order.
            numbering = looks_like_id(values) or (values.dtype.kind in "iu" and values.is_monotonic_increasing)
            found += [] if numbering else [name]
    return found


def possible_clusters(table: pd.DataFrame, roles: Roles) -> list[Hashable]:
    """Columns with at least ten groups, mostly of several rows, within which the treatment never varies."""
    if roles.clustered_by is not None:
        return []
    arm = categories(column(table, roles.assigned))[0]
    glance, found = _glance(table), {}
    for name, values in table.items():
        glimpse = values.iloc[glance]
        if name in (roles.assigned, roles.treatment, roles.outcome) or is_nested(glimpse):
            continue
        if _varies_within(glimpse, arm[glance]) or is_nested(values):
            continue
        sizes = values[arm >= 0].value_counts()
        sizes = sizes[sizes > 0]
        whole = values.dtype.kind != "f" or values.round().equals(values)
        if whole and len(sizes) >= LEAST_GROUPS and (sizes > 1).mean() > 0.5 and not _varies_within(values, arm):
            found[name] = len(sizes)
    return sorted(found, key=found.__getitem__)


def _varies_within(groups: pd.Series, arm: np.ndarray) -> bool:
    codes = pd.factorize(groups)[0]
    known = (codes >= 0) & (arm >= 0)
    last = np.zeros(len(codes), arm.dtype)
    last[codes[known]] = arm[known]
    return bool((last[codes[known]] != arm[known]).any())
