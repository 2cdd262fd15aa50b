"""The records of a study file, under names of the format's own. docs/sharing.md describes each.

These names are a promise. When a class or an attribute is renamed, change the right-hand side here and keep the
file's name. When a class gains a field, give it a default, or make the old record's `build` work it out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from operator import attrgetter
from typing import Any

from scipy import sparse

from ice_core.base.work import Work
from ice_core.data import preparation
from ice_core.data.arms import Arms
from ice_core.data.encoding import Covariate, Encoder, TreatmentRate
from ice_core.data.study import Study
from ice_core.effects.averages import Averages
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES, Matcher
from ice_core.matching.pools import Space
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.cross_fit import Fitted
from ice_core.models.linear import lines
from ice_core.models.logistic import Logistic
from ice_core.models.outcome import Component, OutcomeModel
from ice_core.models.propensity import MeanDose, Propensity
from ice_core.models.sample import Member
from ice_core.models.shapes import Products
from ice_core.models.single_index import SingleIndex, SingleIndexBasis
from ice_core.models.two_way import TwoWay
from ice_core.report.context import Context, Origin
from ice_core.sampler.adjustment import Adjustment
from ice_core.sampler.missing import MissingOutcomes
from ice_core.sampler.outcome_kinds import Binary, Bounded, Continuous, Count, Ordinal
from ice_core.sampler.panel import PanelModel
from ice_core.sampler.posterior import Model, Posterior, choose_imputer
from ice_core.sampler.predictions import Predictions
from ice_core.sampler.sweep import Sampler
from ice_core.settings import Matching, Method, Roles, UnitPrior


@dataclass(frozen=True)
class Record:
    name: str
    holder: Any  # The class, or the one function, that it stands for.
    paths: dict[str, str]  # The file's name for a field -> the attribute that holds it.
    build: Callable[..., Any] | None = None  # From the fields under the file's names, where they are no copy.

    def fields_of(self, value: object) -> dict[str, Any]:
        return {name: attrgetter(path)(value) for name, path in self.paths.items()}

    def restore(self, found: dict[str, Any]) -> Any:
        """A dataclass's fields that the file lacks take their defaults."""
        if self.build is not None:
            return self.build(**found)
        if is_dataclass(self.holder):
            return self.holder(**{self.paths[name]: value for name, value in found.items()})  # type: ignore[operator]
        bare = object.__new__(self.holder)  # Its constructor would fit it again.
        vars(bare).update({path: found[name] for name, path in self.paths.items()})
        return bare


def _record(name: str, holder: Any, listed: str, build: Callable[..., Any] | None = None) -> Record:
    """`listed` has `name=attribute`, or one word where the two are alike."""
    return Record(name, holder, {word.split("=")[0]: word.split("=")[-1] for word in listed.split()}, build)


def _setting(name: str, holder: Any) -> Record:
    """Its fields are keywords of the public API, whose names are a promise already."""
    return _record(name, holder, " ".join(field.name for field in fields(holder)))


def _fit(effects: Posterior, rho: float | None, first_stage: Averages | None) -> Fit:
    return Fit(Averages(effects), rho, first_stage)


def _posterior(
    study: Study,
    method: Method,
    bootstrap: Bootstrap,
    models: Sequence[Model],
    matcher: Matcher,
    draws_per_round: int,
    expected: Predictions,
    missing: MissingOutcomes,
) -> Posterior:
    imputer = choose_imputer(study, method, bootstrap, models[0], expected)
    sampler = Sampler(matcher, imputer, draws_per_round, method.adjustment == "none")
    return Posterior(study, method, bootstrap.work, bootstrap, models, sampler, expected, missing)


def _sparse(values: Any, columns: Any, row_starts: Any, shape: tuple[int, int]) -> sparse.csr_array:
    matrix = sparse.csr_array((values, columns, row_starts), shape=shape)
    matrix.check_format(full_check=True)
    return matrix


_COVARIATE = "name levels centre=mean spread=sd"
_POOLS = "space settings=matching rounds pool_sizes=sizes"
_LOGISTIC_POOLS = f"{_POOLS} estimate slopes"
_ENDS = "lowest highest"
_SPOKEN = "title notes higher_is_better id_column names"

RECORDS = (
    _record("context", Context, f"origin {_SPOKEN} subgroups choices outcomes stakes"),
    _setting("stakes", Stakes),
    _record("origin", Origin, "name about file example reading steps rows_left raw"),
    _record("split", Split, "column levels cuts"),
    _setting("roles", Roles),
    _setting("method", Method),
    _setting("matching", Matching),
    _setting("unit prior", UnitPrior),
    _setting("keep rows", preparation.KeepRows),
    _setting("change type", preparation.ChangeType),
    _setting("merge levels", preparation.MergeLevels),
    _setting("cut", preparation.Cut),
    _setting("log", preparation.Log),
    _setting("winsorise", preparation.Winsorise),
    _setting("mark missing", preparation.MarkMissing),
    _record("fit", Fit, "effects=posterior rho first_stage", _fit),
    _record("first stage", Averages, "effects=posterior", lambda effects: Averages(effects)),
    _record(
        "posterior",
        Posterior,
        "study method bootstrap models matcher=sampler.matcher draws_per_round=sampler.repeats "
        "expected=predictions missing",
        _posterior,
    ),
    _record("study", Study, "table roles arms encoder rows covariates=x blank treatment=w outcome=y left_out"),
    _record("arms", Arms, "column control treated amount"),
    _record("encoder", Encoder, "covariates"),
    _record("covariate", Covariate, _COVARIATE),
    _record("treatment rate", TreatmentRate, f"{_COVARIATE} rates"),
    _record("bootstrap", Bootstrap, "cell fold draws streams=work"),
    _record("streams", Work, "seed", Work),
    _record("expected outcomes", Predictions, "mean variance effect_variance isolation=extrapolation"),
    _record(
        "missing outcomes",
        MissingOutcomes,
        "family=kind shift observed sign quantiles mean own_score model_share rank_noise",
    ),
    _record("continuous", Continuous, _ENDS),
    _record("bounded", Bounded, _ENDS),
    _record("count", Count, _ENDS),
    _record("ordinal", Ordinal, f"{_ENDS} levels"),
    _record("binary", Binary, f"{_ENDS} levels"),
    _record(
        "adjustment",
        Adjustment,
        "covariates=x treatment=w dose_step=step outcome assignment expected_treatment=propensity residual effect "
        "noise_scale",
    ),
    _record("panel", PanelModel, "covariates=x untreated outcome residual noise_scale expected=known"),
    _record("two-way", TwoWay, "unit used design count averaging inverse level predicted known"),
    _record("sparse", sparse.csr_array, "values=data columns=indices row_starts=indptr shape", _sparse),
    _record("mixture", OutcomeModel, "components shift scale draws"),
    _record("component", Component, "fitted weight=stacking_weight covariance serves coefficients"),
    _record("fitted", Fitted, "model=member inverse coefficient held_out"),
    _record("model", Member, "family basis base slope penalty unseen prior_mean"),
    _record("lines", lines, "", lambda: lines),
    _record("products", Products, "factors"),
    _record("curved scores", SingleIndexBasis, "parts"),
    _record("curved score", SingleIndex, "weights gauge=constraint prior_weights curve seen"),
    _record("propensity", Propensity, "scorers straight final"),
    _record("mean dose", MeanDose, "scorers straight"),
    _record("logistic", Logistic, "coefficient covariance"),
    _record("matcher", Matcher, "space units=size rounds procedures"),
    _record("space", Space, "covariates=x treatment=w outcome=y donors stratum"),
    _record("predictive mean pools", PROCEDURES["predictive_mean"], f"{_POOLS} slopes"),
    _record("regression pools", PROCEDURES["regression"], f"{_POOLS} slopes"),
    _record("propensity pools", PROCEDURES["propensity"], _LOGISTIC_POOLS),
    _record("subclass pools", PROCEDURES["subclassification"], f"{_LOGISTIC_POOLS} subclasses=counts"),
    _record("mahalanobis pools", PROCEDURES["mahalanobis"], f"{_POOLS} points"),
    _record("whole arm pools", PROCEDURES["none"], _POOLS),
)
