"""One run of the sampler, and the one kind of result that every design gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import Matcher, make_space
from ice_core.models.bootstrap import Bootstrap, make_bootstrap
from ice_core.models.imputation import impute_covariates
from ice_core.sampler.adjustment import Adjustment, adjust
from ice_core.sampler.imputers import Adjusted, Imputer, Published, Unadjusted
from ice_core.sampler.missing import MissingOutcomes, own_scores, rank_noise
from ice_core.sampler.outcome_kinds import Continuous, recognise
from ice_core.sampler.panel import PanelModel, model_panel
from ice_core.sampler.predictions import Predictions, pooled
from ice_core.sampler.sweep import SCORES, Sampler, quantiles
from ice_core.settings import Method

Model = Adjustment | PanelModel

DRAWS = 1000
IMPUTATIONS = 8
# Unless the analyst sets the draws, each unit gets as many as fit this many cells, and at least 200.
UNIT_CELLS = 3_000_000
MATCHING_CELLS = 10_000_000  # Past this many units × draws, several draws share a round of matching.


@dataclass(frozen=True)
class Posterior:
    study: Study
    method: Method
    work: Work
    bootstrap: Bootstrap
    # One for each completion of blank covariates. With no adjustment chosen it is linear, and serves the checks.
    models: Sequence[Model]
    sampler: Sampler
    predictions: Predictions
    missing: MissingOutcomes


def sample_posterior(study: Study, method: Method, work: Work) -> Posterior:
    rounds, repeats = _rounds(len(study), method)
    adjusted, modelling = method.adjustment != "none", 0.65 if method.adjustment == "learned" else 0.15
    priors = [(study.unit_at(prior.unit), prior) for prior in method.priors]
    bootstrap = make_bootstrap(study.cluster, study.w, method.draws or (DRAWS if adjusted else rounds * repeats), work)
    models = _fit_models(study, method, bootstrap, work.stage(0, modelling - 0.08))
    predicting = work.stage(modelling - 0.08, modelling, "Predicting each unit's outcomes")
    predictions = pooled([model.predictions(part) for model, part in predicting.split(models)])
    if len(models) > 1:
        study = replace(study, x=np.mean([model.x for model in models], axis=0))
    space = make_space(study, models[0].untreated.level if isinstance(models[0], PanelModel) else None)
    matcher = Matcher(study, space, method.matching, rounds, work)
    sampler = Sampler(matcher, choose_imputer(study, method, bootstrap, models[0], predictions), repeats, not adjusted)
    kind = Continuous() if method.as_published else recognise(study.y)
    predictions, missing = _impute(study, sampler, kind, predictions, work.stage(modelling, 1, "Matching and imputing"))
    if method.as_published:
        missing = replace(missing, model_share=np.zeros(len(study)))
    for unit, prior in priors:
        outcome = prior.mean if prior.on == "outcome" else study.y[unit] - missing.sign[unit] * prior.mean
        missing = missing.with_prior(unit, outcome, prior.sd)
    return Posterior(study, method, work.silent(), bootstrap, models, sampler, predictions, missing)


def _fit_models(study: Study, method: Method, bootstrap: Bootstrap, work: Work) -> Sequence[Model]:
    def imputation(number: int) -> Floats:
        return impute_covariates(
            study.x, study.blank, study.encoder.sources, study.w, study.y, work.rng("completion", number)
        )

    imputations, learned = [study.x], method.adjustment == "learned"
    if study.blank.any():
        count = IMPUTATIONS if len(study) <= 20_000 else IMPUTATIONS // 2
        imputations = list(work.stage(0, 0.05, "Filling in blank covariates").map(imputation, range(count)))
    if not study.roles.is_panel:
        return adjust(study, imputations, bootstrap, work.stage(0.05, 1), learned=learned)
    learned = learned and len(imputations) == 1
    return [
        model_panel(study, x, bootstrap, part, learned=learned) for x, part in work.stage(0.05, 1).split(imputations)
    ]


def _rounds(units: int, method: Method) -> tuple[int, int]:
    """Rounds of matching, and draws in each."""
    draws = method.draws or int(np.clip(UNIT_CELLS // units // 100 * 100, 200, DRAWS))
    most = draws if method.as_published else max(MATCHING_CELLS // units, 10)
    rounds = max(count for count in range(1, min(most, draws) + 1) if draws % count == 0)
    rounds = rounds if 2 * rounds >= min(most, draws) else draws
    return rounds, draws // rounds


def choose_imputer(
    study: Study, method: Method, bootstrap: Bootstrap, model: Model, predictions: Predictions
) -> Imputer:
    if method.as_published:
        return Published(study)
    if method.adjustment == "none":
        return Unadjusted(study, bootstrap, model.residual)
    return Adjusted(study, predictions, model.residual, model.noise_scale)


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
