"""One run of the sampler, and the one kind of result that every design gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import Matcher
from ice_core.models.bootstrap import Bootstrap, make_bootstrap
from ice_core.models.imputation import impute_covariates
from ice_core.sampler.imputers import Adjusted, Imputer, Published, Unadjusted
from ice_core.sampler.missing import MissingOutcomes, own_scores, rank_noise
from ice_core.sampler.nuisances import FittedModels, Nuisances, Predictions, Predictor, pooled
from ice_core.sampler.outcome_kinds import Continuous, recognise
from ice_core.sampler.sweep import SCORES, Sampler, quantiles
from ice_core.settings import Method

FitModels = Callable[[Study, Method, Sequence[Floats], Bootstrap, Work], list[FittedModels]]

DRAWS = 1000
IMPUTATIONS = 8
# Unless the analyst sets the draws, each unit gets as many as fit this many cells, and at least 200.
UNIT_CELLS = 3_000_000
MATCHING_CELLS = 10_000_000  # Past this many units × draws, several draws share a round of matching.


@dataclass(frozen=True)
class Posterior:
    """Arrays, but for `predictors`. The sampler follows from the study and the seed."""

    study: Study
    method: Method
    work: Work
    bootstrap: Bootstrap
    # One for each imputation of blank covariates. With no adjustment chosen they are linear, and serve the checks.
    nuisances: Sequence[Nuisances]
    family_weights: dict[str, float]
    predictions: Predictions
    missing: MissingOutcomes
    rounds: tuple[int, int]  # Of matching, and the draws in each.
    predictors: Sequence[Predictor] = ()  # A reopened study has none.

    @cached_property
    def sampler(self) -> Sampler:
        return _sampler(
            self.study, self.method, self.bootstrap, self.nuisances[0], self.predictions, self.rounds, self.work
        )


def sample_posterior(study: Study, method: Method, fit: FitModels, work: Work) -> Posterior:
    rounds = _rounds(len(study), method)
    adjusted, modelling = method.adjustment != "none", 0.65 if method.adjustment == "learned" else 0.15
    priors = [(study.unit_at(prior.unit), prior) for prior in method.priors]
    bootstrap = make_bootstrap(study.cluster, study.w, method.draws or (DRAWS if adjusted else math.prod(rounds)), work)
    models = _fit_models(study, method, fit, bootstrap, work.stage(0, modelling))
    nuisances, predictions = [one.nuisances for one in models], pooled([one.predictions for one in models])
    if len(models) > 1:
        study = replace(study, x=np.mean([one.x for one in nuisances], axis=0))
    sampler = _sampler(study, method, bootstrap, nuisances[0], predictions, rounds, work)
    kind = Continuous() if method.as_published else recognise(study.y)
    predictions, missing = _impute(study, sampler, kind, predictions, work.stage(modelling, 1, "Matching and imputing"))
    if method.as_published:
        missing = replace(missing, model_share=np.zeros(len(study)))
    for unit, prior in priors:
        outcome = prior.mean if prior.on == "outcome" else study.y[unit] - missing.sign[unit] * prior.mean
        missing = missing.with_prior(unit, outcome, prior.sd)
    weights = mean_family_weights([one.family_weights for one in models] if adjusted else [])
    predictors = [one.predictor for one in models if one.predictor]
    posterior = Posterior(
        study, method, work.silent(), bootstrap, nuisances, weights, predictions, missing, rounds, predictors
    )
    vars(posterior)["sampler"] = sampler  # Only a reopened study has to build it again.
    return posterior


def mean_family_weights(each: Sequence[dict[str, float]]) -> dict[str, float]:
    return pd.DataFrame(each).fillna(0).mean().sort_values(ascending=False).to_dict()


def _fit_models(study: Study, method: Method, fit: FitModels, bootstrap: Bootstrap, work: Work) -> list[FittedModels]:
    def imputation(number: int) -> Floats:
        rng = work.rng("completion", number)  # The name is part of the seed.
        return impute_covariates(study.x, study.blank, study.encoder.sources, study.w, study.y, rng)

    imputations = [study.x]
    if study.blank.any():
        count = IMPUTATIONS if len(study) <= 20_000 else IMPUTATIONS // 2
        imputations = list(work.stage(0, 0.05, "Filling in blank covariates").map(imputation, range(count)))
    return fit(study, method, imputations, bootstrap, work.stage(0.05, 1))


def _rounds(units: int, method: Method) -> tuple[int, int]:
    """Rounds of matching, and draws in each."""
    draws = method.draws or int(np.clip(UNIT_CELLS // units // 100 * 100, 200, DRAWS))
    most = draws if method.as_published else max(MATCHING_CELLS // units, 10)
    rounds = max(count for count in range(1, min(most, draws) + 1) if draws % count == 0)
    rounds = rounds if 2 * rounds >= min(most, draws) else draws
    return rounds, draws // rounds


def _sampler(
    study: Study,
    method: Method,
    bootstrap: Bootstrap,
    nuisances: Nuisances,
    predictions: Predictions,
    rounds: tuple[int, int],
    work: Work,
) -> Sampler:
    imputer: Imputer
    if method.as_published:
        imputer = Published(study)
    elif method.adjustment == "none":
        imputer = Unadjusted(study, bootstrap, nuisances.residual)
    else:
        imputer = Adjusted(study, predictions, nuisances.residual, nuisances.noise_scale)
    matcher = Matcher(study, nuisances.space(study), method.matching, rounds[0], work)
    return Sampler(matcher, imputer, rounds[1], method.adjustment == "none")


def _impute(
    study: Study, sampler: Sampler, kind: Continuous, predictions: Predictions, work: Work
) -> tuple[Predictions, MissingOutcomes]:
    n, shift = len(study), float(study.y.mean())
    levels = np.empty((2, n, len(SCORES)), np.float32)
    mean, size, pool_mean, pool_variance = np.empty((4, 2, n))
    for block, left in sampler.sweep(work):
        at = block.arm, block.units
        mean[at], size[at] = block.outcome.mean(0, dtype=float), block.pool_size
        levels[at] = (
            kind.quantiles(quantiles(block.outcome, left) + np.float64(shift), mean[at] + shift, SCORES) - shift
        )
        if block.pool_mean is not None:
            pool_mean[at], pool_variance[at] = (
                block.pool_mean.mean(0, dtype=float) + shift,
                block.pool_mean.var(0, dtype=float),
            )
    if sampler.keeps_pool_means:  # With no adjustment, a unit's expected outcomes are the means of its two pools.
        predictions = Predictions(pool_mean, pool_variance, pool_variance.sum(0), predictions.extrapolation)
    own, other = (study.arm, np.arange(n)), (1 - study.arm, np.arange(n))
    own_score, sign = own_scores(kind, levels[own], study.y, shift), 2.0 * study.arm - 1
    spread = (levels[other][:, -3] - levels[other][:, 2]).astype(float) / (2 * SCORES[-3])
    model_share = np.minimum(predictions.effect_variance / np.maximum(spread**2, 1e-300), 1)
    noise = rank_noise(own_score, _inverse_size(study, sampler, size))
    return predictions, MissingOutcomes(
        kind, shift, study.y, sign, levels[other], mean[other], own_score, model_share, noise
    )


def _inverse_size(study: Study, sampler: Sampler, size: Floats) -> Floats:
    """Summed over both arms: one over the effective number of values behind a unit's quantiles."""
    pool_share = size / (size + sampler.imputer.arm_weight)
    arms = np.array([[len(donors)] for donors in study.donors])
    return np.sum(pool_share**2 / size + (1 - pool_share**2) / arms + 1 / sampler.draws, axis=0)
