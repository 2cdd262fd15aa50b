"""One run of the sampler as named arrays: all that units' effects and any group's average rest on."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools
from ice_core.base.work import Work
from ice_core.data.encoding import BlankIndicator, Covariate, Encoder, TreatmentRate
from ice_core.data.study import Study
from ice_core.designs import DESIGNS, design_for
from ice_core.effects.averages import Averages, group_key
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.model_error import ErrorTable, ModelError
from ice_core.sampler.missing import MissingOutcomes
from ice_core.sampler.nuisances import Nuisances, Predictions
from ice_core.sampler.outcome_kinds import OUTCOME_KINDS
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.sweep import SCORES
from ice_core.settings import MOST_DRAWS, Method, Roles
from ice_core.storage.recipe import UnknownSetting

Tree = dict[str, Any]
UNITS = ("rows", "x", "blank", "w", "y", "left_out", "estimand")
EXPECTED = ("mean", "variance", "effect_variance", "extrapolation", "simulation_error")
MISSING = ("shift", "sign", "quantiles", "mean", "own_score", "model_share", "rank_noise")


def _named(value: object, names: tuple[str, ...]) -> Tree:
    return {name: getattr(value, name) for name in names}


def _fields(value: Any) -> Tree:
    return _named(value, tuple(field.name for field in fields(value)))


def _nuisance_tree(nuisances: Nuisances, work: Work) -> Tree:
    found = _fields(nuisances).items()
    return {name: _fields(part.tabulated(work)) if isinstance(part, ModelError) else part for name, part in found}


def stage_tree(averages: Averages, groups: Iterable[Bools], work: Work) -> Tree:
    """The draws of `groups` are stored as they are, and so depend on no later arithmetic at all."""
    posterior, study, kind = averages.posterior, averages.study, averages.posterior.missing.kind
    return {
        "units": _named(study, UNITS),
        "arms": _fields(study.arms),
        "covariates": tuple(map(_fields, study.encoder.covariates)),
        "bootstrap": _named(averages.bootstrap, ("cell", "draws")),
        "rounds": posterior.rounds,
        "outcome_kind": {"name": kind.name} | _fields(kind),
        "expected": _named(posterior.predictions, EXPECTED),
        "missing": _named(posterior.missing, MISSING),
        "family_weights": posterior.family_weights,
        "rule": posterior.nuisances[0].rule,
        "nuisances": tuple(_nuisance_tree(one, part) for one, part in work.split(posterior.nuisances)),
        "pool_effects": averages.pool_effects and tuple(averages.pool_effects),
        "reported": {group_key(group): averages.draws(group) for group in groups},
    }


def stage_from(tree: Tree, table: pd.DataFrame, roles: Roles, method: Method) -> Averages:
    rules, kind = (
        {one.rule: one for design in DESIGNS for one in (design.nuisances, *design.retired)},
        dict(tree["outcome_kind"]),
    )
    if tree["rule"] not in rules or kind["name"] not in OUTCOME_KINDS:
        raise UnknownSetting("its estimator is unknown")
    encoder = Encoder(tuple(map(_covariate, tree["covariates"])))
    study, work = (
        Study(table, roles, design_for(roles).arms(**tree["arms"]), encoder, **tree["units"]),
        Work(method.seed),
    )
    nuisances = [rules[tree["rule"]](**_with_error(one)) for one in tree["nuisances"]]
    missing = MissingOutcomes(OUTCOME_KINDS[kind.pop("name")](**kind), observed=study.y, **tree["missing"])
    bootstrap, predictions = Bootstrap(work=work, **tree["bootstrap"]), Predictions(**tree["expected"])
    weights, (rounds, repeats) = tree["family_weights"], tree["rounds"]
    posterior = Posterior(study, method, work, bootstrap, nuisances, weights, predictions, missing, (rounds, repeats))
    if not all(_claims(posterior)):
        raise ValueError("the arrays do not belong together")
    return Averages(posterior, tree["pool_effects"], tree["reported"])


def _covariate(tree: Tree) -> Covariate:
    return (TreatmentRate if "rates" in tree else BlankIndicator if "blanks" in tree else Covariate)(**tree)


def _with_error(nuisances: Tree) -> Tree:
    return {name: ErrorTable(**part) if isinstance(part, dict) else part for name, part in nuisances.items()}


def _within(positions: np.ndarray, count: int) -> bool:
    return positions.dtype.kind in "iu" and bool(((positions >= 0) & (positions < count)).all())


def _claims(posterior: Posterior) -> Iterator[bool]:
    """Compiled loops trust these sizes and positions unchecked."""
    study, missing, expected, n = posterior.study, posterior.missing, posterior.predictions, len(posterior.study)
    bootstrap, roles = posterior.bootstrap, posterior.study.roles
    one_each = [study.rows, study.w, study.y, bootstrap.cell, expected.effect_variance]
    one_each += [expected.extrapolation, missing.sign, missing.mean, missing.model_share, missing.rank_noise]
    yield all(values.shape == (n,) for values in (*one_each, missing.own_score[0]))
    yield study.x.shape == study.blank.shape == (n, len(study.encoder.sources))
    yield missing.quantiles.shape == (n, len(SCORES)) and expected.mean.shape == expected.variance.shape == (2, n)
    yield all(np.isfinite(values).all() for values in (study.x, study.w, study.y))
    yield _within(study.rows, len(study.table)) and _within(bootstrap.cell, n) and _within(study.arm, 2)
    yield 0 < bootstrap.draws <= MOST_DRAWS and min(map(len, study.donors)) > 0 and len(posterior.nuisances) > 0
    yield min(posterior.rounds) > 0 and math.prod(posterior.rounds) <= bootstrap.draws
    yield all(name in study.table for name in (roles.treatment, roles.outcome, *roles.covariates))
    for one in posterior.nuisances:
        yield one.x.shape == study.x.shape and one.residual.shape == (n,) and one.noise_scale.shape == (2, n)
