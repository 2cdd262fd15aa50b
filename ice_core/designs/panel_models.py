"""The models of a panel. Only untreated rows say what happens without treatment, so staggered adoption does no harm."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.designs.panel_time import clock, event_time, periods_treated
from ice_core.designs.panel_trends import Trends
from ice_core.matching.matcher import make_space
from ice_core.matching.pools import Space
from ice_core.models.bootstrap import Bootstrap, make_bootstrap, make_folds
from ice_core.models.learning import learn, straight_lines
from ice_core.models.model_error import LEVEL
from ice_core.models.outcome import OutcomeModel, fit_outcome
from ice_core.models.sample import FOLDS, Sample, standardised
from ice_core.models.two_way import TwoWay
from ice_core.sampler.nuisances import FittedModels, Nuisances, Predictions, target_weights
from ice_core.sampler.residual_noise import Side, event_values, residual_noise, unseen_events

MOST_HORIZONS = 12
MOST_LEVERAGE = 0.75


@dataclass(frozen=True)
class TwoWayImputation(Nuisances):
    """An average is the mean gap from the untreated outcomes that unit and period effects predict.

    Study files of version 1 average by this rule, whose fit has neither weights nor trends.
    """

    rule: ClassVar[str] = "two-way imputation"
    untreated: Floats  # (n,), each row's predicted outcome without treatment
    unit_level: Floats  # (n,)

    def two_way(self, study: Study, used: Bools) -> TwoWay:
        unit, period = study.groups(study.roles.unit), study.groups(study.roles.time)
        return TwoWay(unit, period, self.x, study.y, used, np.ones(len(study)))

    def mean_gap(
        self,
        study: Study,
        bootstrap: Bootstrap,
        fitted: TwoWay,
        gap: Floats,
        residual: Floats,
        group: Bools,
        rng: np.random.Generator,
    ) -> tuple[float, Floats]:
        """The group's mean gap from its predicted untreated outcomes, and each draw's departure from it."""
        target = target_weights(study, group)
        sides = [Side(target, ~fitted.used), Side(-fitted.influence(target), fitted.used)]
        noise = residual_noise(np.where(fitted.used, gap, residual), sides, bootstrap, None, rng)
        return float(target @ gap), noise + unseen_events(study.y, self.event_values(study), sides, rng, len(noise))

    def event_values(self, study: Study) -> Floats | None:
        return None

    def noise(self, study: Study, group: Bools) -> Floats:
        """What is taken for the noise in the group's gaps."""
        return self.residual

    def _two_way(self, study: Study) -> TwoWay:
        """Least squares, solved once more for the weight that it gives each untreated row."""
        if "solved" not in vars(self):
            vars(self)["solved"] = self.two_way(study, study.w == 0)
        return vars(self)["solved"]

    def average(
        self, study: Study, bootstrap: Bootstrap, group: Bools, rng: np.random.Generator
    ) -> tuple[float, Floats]:
        return self.mean_gap(
            study, bootstrap, self._two_way(study), study.y - self.untreated, self.noise(study, group), group, rng
        )

    def residual_weights(self, study: Study, bootstrap: Bootstrap, group: Bools) -> Floats:
        target = target_weights(study, group)
        return target - self._two_way(study).influence(target)

    def space(self, study: Study) -> Space:
        """Donors come from the same period, and each unit's level in its past is matched on too."""
        space, past = make_space(study), (self.unit_level - self.unit_level.mean()) / study.y.std()
        return replace(space, x=np.column_stack([space.x, past]), stratum=study.groups(study.roles.time))

    def comparable_outcome(self, study: Study) -> Floats:
        return study.y - self.untreated


@dataclass(frozen=True)
class TrendImputation(TwoWayImputation):
    """The fit is weighted, and covariates that never change have their own trends."""

    rule: ClassVar[str] = "weighted two-way imputation with trends"
    # The fields of its `Trends`.
    lasting: Bools
    by_period: bool

    def two_way(self, study: Study, used: Bools) -> TwoWay:
        return Trends(self.lasting, self.by_period).two_way(study, self.x, used)

    def event_values(self, study: Study) -> Floats | None:
        return event_values(study.y)

    def noise(self, study: Study, group: Bools) -> Floats:
        """Residuals and bare gaps both overstate it. A model can forecast an unusual unit worse than the mean does."""
        target, gap = target_weights(study, group), study.y - self.untreated
        others = np.maximum(1 - np.bincount(study.cluster, target), 1 - MOST_LEVERAGE)[study.cluster]
        return min(
            (self.residual, (gap - target @ gap) / others),  # The second is each gap from the other clusters' mean.
            key=lambda values: np.linalg.norm(np.bincount(study.cluster, target * (values - target @ values))),
        )


def effects_use_covariates(study: Study) -> bool:
    """The effects' model is judged on units that it never saw, which takes one for each fold."""
    return len(np.unique(study.cluster[study.w == 1])) >= FOLDS


def model_panel(
    study: Study, x: Floats, trends: Trends, bootstrap: Bootstrap, work: Work, *, learned: bool
) -> FittedModels:
    treated, order = study.w == 1, clock(study).period[study.rows]
    untreated = trends.two_way(study, x, ~treated)
    gap, past = study.y - untreated.predicted, untreated.count[untreated.unit]
    period = study.groups(study.roles.time)
    peers, mass, square = (
        np.bincount(period, part)[period] for part in (~treated, untreated.weight, untreated.weight**2)
    )
    slopes = trends.by_period * trends.lasting.sum() / peers
    outcome, held_out, (effect, effect_variance) = _model_effects(study, x, gap, bootstrap, work, learned)
    # Each period's effect was fitted to these very rows, which takes that much of their noise away.
    gap = np.where(treated, gap, gap / np.sqrt(1 - np.minimum(untreated.weight / mass + slopes, MOST_LEVERAGE)))
    # A unit seen untreated once fits itself exactly, so it lends another's residual.
    informative = ~treated & (past > 1)
    lent = gap[informative] * past[informative] / (past[informative] - 1) if informative.any() else held_out
    residual = work.rng("lent residuals").choice(lent, len(study))
    residual[informative], residual[treated] = lent[: informative.sum()], held_out
    noise = np.mean(gap[informative] * residual[informative]) if informative.any() else held_out.var()
    drift = _drift(gap[~treated], untreated.unit[~treated], order[~treated], noise, np.median(past[treated]))
    wander = treated * drift[np.clip(periods_treated(study), 0, len(drift) - 1).astype(int)]
    unit_variance = noise / np.where(treated, past, np.maximum(past - 1, 1)) + wander
    period_variance = (noise + unit_variance) * (square / mass**2 + slopes)  # The peers' forecasts err too.
    level_variance = unit_variance + period_variance
    expected, variance = np.full(len(study), effect.mean()), period_variance.copy()
    expected[treated], variance[treated] = effect, effect_variance + period_variance[treated]
    mean = np.stack([untreated.predicted, untreated.predicted + expected])
    known = Predictions(mean, np.stack([level_variance, variance]), variance, np.zeros(len(study)))
    nuisances = TrendImputation(
        x, residual, np.ones((2, len(study))), untreated.predicted, untreated.level, **vars(trends)
    )
    return FittedModels([nuisances], known, outcome.favoured())


def _model_effects(
    study: Study, x: Floats, gap: Floats, bootstrap: Bootstrap, work: Work, learned: bool
) -> tuple[OutcomeModel, Floats, Floats]:
    """The model, the treated rows' held-out residuals, and their expected effects' means and variances."""
    treated = study.w == 1
    cluster, nothing = np.unique(study.cluster[treated], return_inverse=True)[1], np.zeros(treated.sum())
    own = make_bootstrap(cluster, bootstrap.draws, work)
    used, since = slice(x.shape[1] * effects_use_covariates(study)), event_time(study)
    features = np.column_stack([x[treated][:, used], standardised(since[treated])]).astype(np.float32)
    sample = Sample(
        features,
        nothing,
        standardised(gap[treated]),
        np.ones(len(nothing)),
        make_folds(cluster, nothing, work.rng("folds")),
    )
    candidates = (learn if learned else straight_lines)(sample, work.stage(0, 0.7, "Learning the effects' shape"))
    outcome, residual, _ = fit_outcome(
        candidates, gap[treated], nothing, own, np.arange(own.draws), work.stage(0.7, 0.9)
    )
    mean, variance = outcome.moments(features, nothing, work.stage(0.9, 1))
    return outcome, residual, np.stack([mean[LEVEL], variance[LEVEL]])


def _drift(residual: Floats, unit: Ints, period: Ints, noise: float, usual_past: float) -> Floats:
    """How much worse than independent noise a unit's past forecasts it, by periods ahead, among untreated rows."""
    order = np.lexsort((period, unit))
    residual, place = residual[order], np.arange(len(unit)) - np.searchsorted(unit[order], unit[order])
    running, excess = np.concatenate([[0], np.cumsum(residual)]), [0.0]
    for ahead in range(1, min(MOST_HORIZONS, place.max()) + 1):
        # Only forecasts from a past as long as the treated units', since a shorter one lies closer and drifts less.
        rows = np.flatnonzero(place >= min(ahead + usual_past - 1, place.max()))
        seen = place[rows] - ahead + 1
        error = residual[rows] - (running[rows - ahead + 1] - running[rows - place[rows]]) / seen
        excess.append(max(float(np.mean(error**2 - noise * (1 + 1 / seen))), excess[-1]))
    return np.array(excess[1:] or excess)
