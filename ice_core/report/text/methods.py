"""The brief's technical annex: a methods paragraph for a paper, and the settings behind it. Plain text."""

from collections.abc import Hashable, Sequence

from ice_core.base.wording import counted
from ice_core.data.codes import is_nominal
from ice_core.data.notes import constant_covariates
from ice_core.data.study import Study
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES, is_capped, largest_pool
from ice_core.models.sample import FOLDS
from ice_core.report.text.voice import Voice
from ice_core.settings import ROOT, Matching

SOURCE = "Lam, P. (2013). A Framework for Estimating Individual Causal Effects."
MOST_NAMES = 40


def _listed(names: Sequence[Hashable]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(map(str, names[:MOST_NAMES])) + more


def _covariates(study: Study) -> list[str]:
    """Those that were used, and how."""
    constant = constant_covariates(study)
    used = [name for name in study.roles.covariates if name not in constant]
    return [f"{name}{' (as categories)' * is_nominal(study.table, name)}" for name in used]


def _span(size: object) -> str:
    return " to ".join(map(str, size)) if isinstance(size, tuple) else str(size)


def _matching(matching: Matching, study: Study) -> str:
    details, options = [], PROCEDURES[matching.method].options
    if "pool" in options and matching.pool == ROOT:
        details.append("pools of the square root of the smaller arm")
    elif "pool" in options:
        details.append(
            f"pools of {_span(matching.pool)} {'of the smaller arm' if '%' in str(matching.pool) else 'donors'}"
        )
    details += [f"capped at the {largest_pool(study):,} in an arm"] if is_capped(study, matching) else []
    if "subclasses" in options:
        details.append(f"{_span(matching.subclasses)} subclasses")
    details += [f"caliper {matching.caliper:g}"] if matching.caliper else []
    details += ["weighted by distance"] if matching.distance_weighted else []
    details += [f"on {_listed(matching.covariates)}"] if matching.covariates else []
    details += [f"prior weight {matching.prior:g}"] if matching.prior != 1 else []
    return PROCEDURES[matching.method].title + (f" ({'; '.join(details)})" if details else "")


def _imputation(fit: Fit) -> str:
    if fit.method.as_published:
        return "Each donor pool was given its own normal model with a flat prior, exactly as published."
    if fit.method.adjustment == "none":
        return "Donors' outcomes were used without adjustment, under Bayesian bootstrap weights shared by all pools."
    if own := fit.design.wording.imputation:
        return own
    model = "a ridge regression" if fit.method.adjustment == "linear" else "a stacked ensemble of Bayesian regressions"
    repeated, posterior = "", fit.posterior
    if posterior.predictions.simulation_error is not None:
        repeated = f", repeated {len(posterior.nuisances)} times"
    return (
        f"A missing outcome was the prediction of {model} of the outcome, plus a donor's residual from "
        f"{FOLDS}-fold cross-fitting{repeated}. {posterior.nuisances[0].estimator} "
        "Their uncertainty came from a Bayesian bootstrap of the residuals and the outcome model."
    )


def _design(fit: Fit) -> list[str]:
    roles, study = fit.study.roles, fit.study
    said = (
        (roles.clustered_by, "Intervals allow for clustering by “{}”."),
        (roles.strata, "Comparisons were made within strata of “{}”."),
        (roles.weights, "Averages were weighted by “{}”."),
        (_listed(roles.exact) or None, "Donors matched exactly on {}."),
    )
    found = [sentence.format(name) for name, sentence in said if name is not None]
    found += ["Assignment was random, so the propensity was taken as known."] if roles.randomised else []
    found += ["Units with no comparable units in the other arm were left out."] if fit.method.supported_only else []
    found += [own.format(**vars(roles))] if (own := fit.design.wording.method) else []
    found += [f"Blank covariates were imputed {len(fit.posterior.nuisances)} times."] if study.blank.any() else []
    found += [] if study.encoder.holds_values.all() else ["Indicators of the blanks were covariates too."]
    return found + (
        [f"Informative priors were placed on {counted(len(fit.method.priors), 'unit')}."] if fit.method.priors else []
    )


def paragraph(fit: Fit, voice: Voice) -> str:
    study, matchings = fit.study, [_matching(one, fit.study) for one in fit.method.matching]
    how = " or ".join(name[0].lower() + name[1:] if not name.startswith("Mahal") else name for name in matchings)
    rho = "was assumed only to lie between 0 and 1" if fit.rho is None else f"was fixed at {fit.rho:g}"
    return " ".join(
        [
            f"We estimated the effect of {voice.treatment} on {voice.outcome} for each of "
            f"{counted(int(study.estimated.sum()), voice.noun)} by matching and Bayesian imputation of the missing "
            f"potential outcome (Lam, 2013), in {fit.release}, "
            f"with {counted(len(_covariates(study)), 'covariate')}.",
            f"Donor pools were formed by {how}{', chosen at random in each draw' * (len(matchings) > 1)}.",
            _imputation(fit),
            *_design(fit),
            f"The correlation of a unit's two potential outcomes, given its covariates, {rho}.",
            f"We report posterior means and central 95% intervals from {fit.posterior.bootstrap.draws:,} draws.",
        ]
    )


def settings(fit: Fit) -> dict[str, str]:
    roles = fit.study.roles
    return fit.design.settings(fit.study) | {
        "Outcome": f"{roles.outcome} ({fit.outcome_type})",
        "Covariates": _listed(_covariates(fit.study)) or "None",
        "Estimand": fit.estimand.title,
        "Seed": str(fit.method.seed),
    }
