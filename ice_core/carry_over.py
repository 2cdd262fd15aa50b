"""What of an analysis still applies to other data, or after a change of roles. `lost` lists what does not."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import pandas as pd

from ice_core.analysis import Analysis, Source
from ice_core.base.errors import InputError
from ice_core.data.arms import level_positions
from ice_core.data.columns import categories, is_number, spelling
from ice_core.data.preparation import KeepRows, named_levels, with_present_levels
from ice_core.designs import column_roles
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Grouping, Split
from ice_core.settings import Roles


@dataclass(frozen=True, eq=False)
class Prepared:
    """An analysis with the table that its steps give."""

    analysis: Analysis
    table: pd.DataFrame
    rows_left: tuple[int, ...]


def carried_over(analysis: Analysis, source: Source, raw: pd.DataFrame) -> Prepared:
    """The analysis on another table, as read from `source`."""
    table, steps, rows_left = raw, [], []
    for step in analysis.steps:
        with suppress(InputError):
            fitting = with_present_levels(step, table)
            table = fitting.apply(table)
            steps.append(fitting)
            rows_left.append(len(table))
    if (earlier := analysis.source.fingerprint) is not None and not earlier.matches(raw):
        analysis = analysis.with_method(priors=())
    analysis = replace(analysis, source=source, steps=tuple(steps))
    return Prepared(after_change(analysis, on_table(analysis, table)).on_rows_of(raw), table, tuple(rows_left))


def after_change(before: Analysis, after: Analysis) -> Analysis:
    """Without what was said about the earlier outcome, or about the earlier comparison."""
    if _comparison(before.roles) != _comparison(after.roles):
        after = after.with_method(priors=())
    if before.roles.outcome not in (None, after.roles.outcome):
        after = after.with_question(higher_is_better=None, target=False).with_stakes(value=Stakes.value)
    return after


def _comparison(roles: Roles) -> tuple[object, ...]:
    return roles.outcome, roles.treatment, roles.treated, roles.control, roles.dose, roles.step, roles.assigned


def on_table(analysis: Analysis, table: pd.DataFrame) -> Analysis:
    """Without what names a column, level or unit that the prepared table lacks, or gives a column two roles."""
    roles = _roles_on(analysis.roles, table)
    method, question, stakes = analysis.method, analysis.question, analysis.question.stakes

    def free(name: Hashable) -> bool:
        return name in table and name not in (roles.treatment, roles.outcome)

    def among_covariates(names: tuple[Hashable, ...] | None) -> tuple[Hashable, ...]:
        return tuple(name for name in names or () if name in roles.covariates)

    def applies(split: Split) -> bool:
        return free(split.column) and (is_number(table[split.column]) if split.cuts else bool(split.levels_in(table)))

    subgroups = (
        tuple(replace(split, levels=split.levels_in(table)) for split in grouping)
        for grouping in question.subgroups
        if all(map(applies, grouping))
    )
    priced = stakes.cost_column is None or free(stakes.cost_column)
    return (
        replace(analysis, roles=roles)
        .with_method(
            matching=tuple(
                replace(one, covariates=one.covariates and (among_covariates(one.covariates) or None))
                for one in method.matching
            ),
            priors=tuple(prior for prior in method.priors if prior.unit in table.index),
        )
        .with_stakes(
            cost_column=stakes.cost_column if priced else None,
            # A barred column stays barred while it is no covariate, in case it becomes one again.
            without=tuple(name for name in stakes.without if name in table),
        )
        .with_question(
            id_column=question.id_column if question.id_column in table else None,
            rho=None if method.as_published else question.rho,
            names=tuple((name, words) for name, words in question.names if name in table),
            subgroups=tuple(subgroups),
            outcomes=tuple(filter(free, question.outcomes)),
            target=question.target and priced and question.higher_is_better is not None,
        )
    )


def _roles_on(roles: Roles, table: pd.DataFrame) -> Roles:
    treatment = roles.treatment if roles.treatment in table else None
    outcome = roles.outcome if roles.outcome in table and roles.outcome != treatment else None
    free = set(table.columns) - {treatment, outcome}
    single: dict[str, Hashable | None] = {}
    for role in column_roles():
        asked = role.follows is None or single[role.follows] is not None
        single[role.name] = name if (name := getattr(roles, role.name)) in free and asked else None
    free -= {single["instrument"]}
    levels = categories(table[treatment])[1] if treatment is not None and (roles.treated or roles.control) else []

    def is_level(level: Hashable) -> bool:
        with suppress(InputError):
            return bool(level_positions(treatment, levels, (level,)))
        return False

    return replace(
        roles.with_outcome(outcome),
        treatment=treatment,
        covariates=tuple(name for name in roles.covariates if name in free),
        exact=tuple(name for name in roles.exact if name in free),
        treated=tuple(filter(is_level, roles.treated)),
        control=tuple(filter(is_level, roles.control)),
        dose=roles.dose and treatment is not None,
        step=roles.step if treatment is not None else Roles.step,
        randomised=roles.randomised and treatment is not None and single["instrument"] == roles.instrument,
        **single,  # type: ignore[arg-type]
    )


def lost(wanted: Analysis, kept: Analysis) -> list[str]:
    """In words, what `wanted` holds and `kept` does not."""
    remaining = set(parts(kept))
    return [part for part in dict.fromkeys(parts(wanted)) if part not in remaining]


def changes_the_estimate(wanted: Analysis, kept: Analysis) -> bool:
    """Priors move single units only."""
    return not wanted.with_method(priors=()).fits_like(kept.with_method(priors=()))


def parts(analysis: Analysis) -> Iterator[str]:
    """In words, each choice that can cease to apply."""
    roles, method, question, stakes = analysis.roles, analysis.method, analysis.question, analysis.question.stakes
    for step in analysis.steps:
        place = f"the {'filter on' if isinstance(step, KeepRows) else 'merging of'} '{step.column}'"
        yield from [f"the level '{level}' in {place}" for level in named_levels(step)] or [
            f"the step “{step.describe()}”"
        ]
    named = {
        "the treatment": [roles.treatment],
        "the treated level": roles.treated,
        "the control level": roles.control,
        "the outcome": [roles.outcome],
        "the outcome's kind": [roles.outcome_type],
        "the covariate": roles.covariates,
        **{f"the {role.name} column": [getattr(roles, role.name)] for role in column_roles()},
        "exact matching on": roles.exact,
        "matching on": [name for one in method.matching for name in one.covariates or ()],
        "the ID column": [question.id_column],
        "your words for": [name for name, _ in question.names],
        "the further outcome": question.outcomes,
        "the cost column": [stakes.cost_column],
        "the bar on ranking by": stakes.without,
    }
    yield from (f"{what} '{name}'" for what, names in named.items() for name in names if name is not None)
    yield from (f"the prior of {prior.mean:g} on one unit's {prior.on}" for prior in method.priors)
    yield from (part for grouping in question.subgroups for part in _subgroup_parts(grouping))
    said = {
        "which direction of the outcome is better": question.higher_is_better is not None,
        "the value of the outcome": stakes.value != Stakes.value,
        "“Whom to treat” in the brief": question.target,
        "the step of the dose": roles.step != Roles.step,
        "the random assignment": roles.randomised,
        "the fixed rho": question.rho is not None,
    }
    yield from (what for what, present in said.items() if present)


def _subgroup_parts(grouping: Grouping) -> Iterator[str]:
    by = " and ".join(f"'{split.column}'" for split in grouping)
    for split in grouping:
        yield from (f"the subgroup '{spelling(level)}' by {by}" for level in split.levels)
        yield from [f"the subgroups by {by}"] * (not split.levels)
