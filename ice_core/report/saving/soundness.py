"""Whether the parts of a reopened fit belong together. Compiled loops trust these sizes and positions unchecked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ice_core.fit import Fit
from ice_core.models.cross_fit import Fitted
from ice_core.models.shapes import MOST_FACTORS, Products
from ice_core.sampler.adjustment import Adjustment
from ice_core.sampler.posterior import Posterior
from ice_core.sampler.sweep import SCORES
from ice_core.settings import MOST_DRAWS, checked_rho


def is_sound(fit: Fit) -> bool:
    checked_rho(fit.rho, fit.method)
    stages = [fit.posterior] if fit.first_stage is None else [fit.posterior, fit.first_stage.posterior]
    return all(all(claims(stage)) for stage in stages for claims in (_units, _models, _pools))


def _within(positions: np.ndarray, count: int) -> bool:
    return positions.dtype.kind in "iu" and bool(((positions >= 0) & (positions < count)).all())


def _units(posterior: Posterior) -> Iterator[bool]:
    study, missing, expected, n = posterior.study, posterior.missing, posterior.predictions, len(posterior.study)
    bootstrap = posterior.bootstrap
    one_each = (study.rows, study.w, study.y, bootstrap.cell, bootstrap.fold, expected.effect_variance)
    one_each += (expected.extrapolation, missing.observed, missing.sign, missing.mean, missing.model_share)  # type: ignore[assignment]
    yield all(values.shape == (n,) for values in (*one_each, missing.rank_noise, missing.own_score[0]))
    yield study.x.shape == study.blank.shape == (n, len(study.encoder.sources))
    yield missing.quantiles.shape == (n, len(SCORES)) and expected.mean.shape == expected.variance.shape == (2, n)
    yield _within(study.rows, len(study.table)) and _within(bootstrap.cell, n) and _within(study.arm, 2)
    yield 0 < bootstrap.draws <= MOST_DRAWS and 0 < posterior.sampler.draws <= MOST_DRAWS
    yield all(name in study.table for name in (study.roles.treatment, study.roles.outcome, *study.roles.covariates))


def _models(posterior: Posterior) -> Iterator[bool]:
    study = posterior.study
    for model in posterior.models:
        yield model.x.shape == study.x.shape and model.residual.shape == study.y.shape
        if isinstance(model, Adjustment):
            yield model.w.shape == model.propensity.shape == model.effect.shape == study.y.shape
            members = [component.fitted for component in model.outcome.components] + model.assignment.scorers
            yield all(_fits(fitted, study.x.shape[1]) for fitted in members)


def _fits(fitted: Fitted, width: int) -> bool:
    member = fitted.member
    if isinstance(member.basis, Products):
        factors = member.basis.factors
        if factors.shape[1:] != (MOST_FACTORS, 4) or not (factors[:, :, 0] < width).all():
            return False
    features = member.basis(np.zeros((width, 1), np.float32))
    return member.base.shape == member.slope.shape == fitted.coefficient.shape == (len(features),)


def _pools(posterior: Posterior) -> Iterator[bool]:
    matcher, n = posterior.sampler.matcher, len(posterior.study)
    procedures: list[Any] = matcher.procedures
    yield matcher.size == n and sorted(np.concatenate([one.rounds for one in procedures])) == [*range(matcher.rounds)]
    for procedure in procedures:
        space, each_round = procedure.space, (procedure.sizes, getattr(procedure, "counts", procedure.sizes))
        yield len(space.x) == len(space.w) == len(space.stratum) == len(getattr(procedure, "points", space.x)) == n
        yield all(np.array_equal(*pair) for pair in zip(space.donors, posterior.study.donors, strict=True))
        yield all(values.shape == procedure.rounds.shape and bool((values >= 1).all()) for values in each_round)
