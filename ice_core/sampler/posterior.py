"""One run of the sampler, and the one kind of result that every design gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.matching.matcher import Matcher
from ice_core.models.bootstrap import Bootstrap, make_bootstrap
from ice_core.models.imputation import impute_covariates
from ice_core.sampler.imputers import Adjusted, Imputer, Published, Unadjusted
from ice_core.sampler.missing import MissingOutcomes
from ice_core.sampler.nuisances import FittedModels, Nuisances, Predictions, Predictor, pooled_average, pooled_space
from ice_core.sampler.outcome_kinds import Continuous, kind_of
from ice_core.sampler.summary import summarise
from ice_core.sampler.sweep import Sampler
from ice_core.settings import Method

FitModels = Callable[[Study, Method, Sequence[Floats], Bootstrap, Work], FittedModels]

DRAWS = 1000
IMPUTATIONS = 8
FEW_BLANKS = 0.1  # Of the rows. By Rubin's 1 + share / count, half as many imputations then add under 3% to an error.
# Unless the analyst sets the draws, each unit gets as many as fit this many cells, and at least 200.
UNIT_CELLS = 3_000_000
MATCHING_CELLS = 10_000_000  # Past this many units × draws, several draws share a round of matching.

MOST_ADJUSTED_ROUNDS = 100  # With an adjustment a round only chooses who lends residuals, and more change nothing.


@dataclass(frozen=True)
class Posterior:
    """Arrays, but for `predictor`. The sampler follows from the study and the seed."""

    study: Study
    method: Method
    work: Work
    bootstrap: Bootstrap
    # One for each repeat. With no adjustment chosen they are linear, and serve the checks.
    nuisances: Sequence[Nuisances]
    family_weights: dict[str, float]
    predictions: Predictions
    missing: MissingOutcomes
    rounds: tuple[int, int]  # Of matching, and the draws in each.
    predictor: Predictor | None = None  # A reopened study has none.

    @cached_property
    def sampler(self) -> Sampler:
        return _sampler(
            self.study, self.method, self.bootstrap, self.nuisances, self.predictions, self.rounds, self.work
        )


def sample_posterior(study: Study, method: Method, fit: FitModels, work: Work) -> Posterior:
    rounds = _rounds(len(study), method)
    adjusted, modelling = method.adjustment != "none", 0.85 if method.adjustment == "learned" else 0.3
    priors = [(study.unit_at(prior.unit), prior) for prior in method.priors]
    kind = Continuous() if method.as_published else kind_of(study)
    bootstrap = make_bootstrap(study.cluster, method.draws or (DRAWS if adjusted else math.prod(rounds)), work)
    models = _fit_models(study, method, fit, bootstrap, work.stage(0, modelling))
    nuisances = models.nuisances
    if study.blank.any():
        study = replace(study, x=np.mean([one.x for one in nuisances], axis=0))
    sampler = _sampler(study, method, bootstrap, nuisances, models.predictions, rounds, work)
    arms = [group for arm in (0, 1) if (group := study.estimated & (study.arm == arm)).any()] if adjusted else []
    averages = [(group, pooled_average(nuisances, study, bootstrap, group, work.rng("arms"))[0]) for group in arms]
    predictions, missing = summarise(
        study, sampler, kind, models.predictions, averages, work.stage(modelling, 1, "Matching and imputing")
    )
    if method.as_published:
        missing = replace(missing, model_share=np.zeros(len(study)))
    for unit, prior in priors:
        outcome = prior.mean if prior.on == "outcome" else study.y[unit] - missing.sign[unit] * prior.mean
        missing = missing.with_prior(unit, outcome, prior.sd)
    weights = models.family_weights if adjusted else {}
    posterior = Posterior(
        study, method, work.silent(), bootstrap, nuisances, weights, predictions, missing, rounds, models.predictor
    )
    vars(posterior)["sampler"] = sampler  # Only a reopened study has to build it again.
    return posterior


def _fit_models(study: Study, method: Method, fit: FitModels, bootstrap: Bootstrap, work: Work) -> FittedModels:
    def imputation(number: int) -> Floats:
        rng = work.rng("completion", number)  # The name is part of the seed.
        # A blank's own indicator never varies where the value is seen, so it could only disturb the equations.
        x, kept = study.x.copy(), study.encoder.holds_values
        sources = list(compress(study.encoder.sources, kept))
        x[:, kept] = impute_covariates(x[:, kept], study.blank[:, kept], sources, study.w, study.y, rng)
        return x

    imputations = [study.x]
    if study.blank.any():
        halvings = (len(study) > 20_000) + bool(study.blank.any(axis=1).mean() <= FEW_BLANKS)
        count = max(IMPUTATIONS // 2**halvings, method.repeats or 0)
        imputations = list(work.stage(0, 0.05, "Filling in blank covariates").map(imputation, range(count)))
    return fit(study, method, imputations, bootstrap, work.stage(0.05, 1))


def _rounds(units: int, method: Method) -> tuple[int, int]:
    """Rounds of matching, and draws in each."""
    draws = method.draws or int(np.clip(UNIT_CELLS // units // 100 * 100, 200, DRAWS))
    most = draws if method.as_published else max(MATCHING_CELLS // units, 10)
    most = most if method.adjustment == "none" else min(most, MOST_ADJUSTED_ROUNDS)
    rounds = max(count for count in range(1, min(most, draws) + 1) if draws % count == 0)
    rounds = rounds if 2 * rounds >= min(most, draws) else draws
    return rounds, draws // rounds


def _sampler(
    study: Study,
    method: Method,
    bootstrap: Bootstrap,
    nuisances: Sequence[Nuisances],
    predictions: Predictions,
    rounds: tuple[int, int],
    work: Work,
) -> Sampler:
    imputer: Imputer
    if method.as_published:
        imputer = Published(study)
    elif method.adjustment == "none":
        imputer = Unadjusted(study, bootstrap, nuisances[0].residual)
    else:
        # A mean over imputations of blank covariates would hide the noise that each has.
        lending = nuisances[:1] if study.blank.any() else nuisances
        residual, scale = (
            np.mean([getattr(one, name) for one in lending], axis=0) for name in ("residual", "noise_scale")
        )
        imputer = Adjusted(study, predictions, residual, scale)
    matcher = Matcher(study, pooled_space(nuisances, study), method.matching, rounds[0], work)
    return Sampler(matcher, imputer, rounds[1], method.adjustment == "none")
