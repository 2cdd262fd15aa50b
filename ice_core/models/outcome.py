"""The posterior over expected outcomes: a mixture of members, each redrawn under the shared bootstrap weights.

An outcome is split as level(x) + (w - e(x)) effect(x), with e(x) the expected treatment. The level is what
the data pin down best, and all that rests on extrapolation to the other arm is in the effect.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ice_core.base.arrays import Floats, Ints, blocks, kernel
from ice_core.base.work import Work
from ice_core.models.bootstrap import Bootstrap
from ice_core.models.cross_fit import BLOCK, Fitted, Folds, columns
from ice_core.models.learning import HANDICAP, Candidates
from ice_core.models.model_error import EFFECT, LEVEL, CoefficientDraws, ModelError, model_error
from ice_core.models.sample import Sample
from ice_core.models.stacking import stack


@dataclass(frozen=True)
class Component:
    fitted: Fitted
    stacking_weight: Floats  # (2,), its weight in the level and in the effect
    covariance: Floats  # (k, k)
    serves: tuple[Ints, Ints]  # The draws whose level, and whose effect, it supplies.
    coefficients: tuple[Floats, Floats]  # (k, draws served)

    def regressors(self, x: Floats, propensity: Floats) -> tuple[Floats, Floats]:
        """What the coefficients multiply in the level and in the effect, each (k, n)."""
        member = self.fitted.member
        features = member.basis(x)
        return member.design(features, propensity), features * member.slope[:, None].astype(features.dtype)


@dataclass(frozen=True)
class OutcomeModel:
    components: list[Component]
    shift: float
    scale: float

    def favoured(self) -> dict[str, float]:
        """Each family's weight in the effect."""
        stacking_weight: dict[str, float] = {}
        for component in self.components:
            family = component.fitted.member.family
            stacking_weight[family] = stacking_weight.get(family, 0.0) + float(component.stacking_weight[EFFECT])
        return dict(
            sorted(((family, weight) for family, weight in stacking_weight.items() if weight), key=lambda kv: -kv[1])
        )

    def moments(self, x: Floats, propensity: Floats, work: Work) -> tuple[Floats, Floats]:
        """Posterior means (2, n) and variances (2, n) of the level and the effect."""
        found = list(work.map(lambda rows: self._moments(columns(x[rows]), propensity[rows]), blocks(len(x), BLOCK)))
        mean, variance = np.concatenate(found, axis=2)
        return mean * self.scale + [[self.shift], [0]], variance * self.scale**2

    def _moments(self, x: Floats, propensity: Floats) -> Floats:
        mean, square = np.zeros((2, 2, x.shape[1]))
        for component in self.components:
            for part, regressors in enumerate(component.regressors(x, propensity)):
                if component.stacking_weight[part]:
                    used = np.flatnonzero(component.fitted.member.slope) if part == EFFECT else slice(None)
                    wide = regressors[used].astype(float, copy=False)
                    own = component.fitted.coefficient[used] @ wide
                    spread = np.einsum("kn,kn->n", component.covariance[used][:, used] @ wide, wide)
                    mean[part] += component.stacking_weight[part] * own
                    square[part] += component.stacking_weight[part] * (own**2 + spread)
        return np.stack([mean, np.maximum(square - mean**2, 0)])

    def error(self, x: Floats, propensity: Floats, served: slice, work: Work) -> ModelError:
        members = ((one, one.fitted.member) for one in self.components)
        parts = [CoefficientDraws(m.basis, m.base, m.slope, one.serves, one.coefficients) for one, m in members]
        return model_error(parts, x, propensity, self.scale, served, work)


def fit_outcome(
    candidates: Candidates, y: Floats, propensity: Floats, bootstrap: Bootstrap, work: Work
) -> tuple[OutcomeModel, Floats, Floats]:
    """The model, and each row's residual and effect from members that never saw it, all in the units of `y`."""
    sample, folds = candidates.sample, Folds(candidates.sample)
    flat = iter(folds.fit([member for family in candidates.families for member in family], work.stage(0, 0.45)))
    families = [[next(flat) for _ in family] for family in candidates.families]
    lines = np.stack(list(work.stage(0.45, 0.7).map(lambda family: folds.held_out(family, work.check), families)))
    handicap = np.array([HANDICAP[family[0].member.family] for family in families])
    stacking_weight = (
        stack(lines, handicap, sample, propensity, work.rng("stacking")) if len(families) > 1 else np.ones((2, 1))
    )
    effect = stacking_weight[EFFECT] @ lines[:, 1]
    predicted = stacking_weight[LEVEL] @ (lines[:, 0] + propensity * lines[:, 1]) + (sample.w - propensity) * effect
    weighted = [
        (fitted, stacking_weight[:, k] / len(family))
        for k, family in enumerate(families)
        if stacking_weight[:, k].any()
        for fitted in family
    ]
    components = _components(weighted, sample, sample.y - predicted, bootstrap, work.stage(0.7, 1))
    model = OutcomeModel(components, float(y.mean()), float(y.std()))
    return model, y - model.shift - model.scale * predicted, model.scale * effect


def _components(
    weighted: Sequence[tuple[Fitted, Floats]], sample: Sample, residual: Floats, bootstrap: Bootstrap, work: Work
) -> list[Component]:
    places = (work.rng("mixture").permutation(bootstrap.draws) + 0.5) / bootstrap.draws
    owners = [
        np.searchsorted(np.cumsum([stacking_weight[part] for _, stacking_weight in weighted]), places)
        for part in (LEVEL, EFFECT)
    ]
    weighted_residual, noise = residual * sample.root_weight**2, float(np.mean((residual * sample.root_weight) ** 2))
    pieces = [(rows, columns(sample.x[rows])) for rows in blocks(len(weighted_residual), BLOCK)]

    def component(k: int) -> Component:
        (fitted, stacking_weight), rng = weighted[k], work.rng("prior", k)
        member, scores = fitted.member, np.zeros((len(fitted.coefficient), len(bootstrap.weights)))
        for rows, x in pieces:
            _add_scores(
                scores, member.design(member.basis(x), sample.w[rows]), weighted_residual[rows], bootstrap.cell[rows]
            )
        # One Newton step to the fit under a draw's weights, with the prior mean redrawn too.
        prior_sd = np.sqrt(noise * member.penalty)
        covariance = fitted.inverse @ (scores @ scores.T + np.diag(prior_sd**2)) @ fitted.inverse
        serves = np.flatnonzero(owners[LEVEL] == k), np.flatnonzero(owners[EFFECT] == k)
        either = np.union1d(*serves)
        perturbation = bootstrap.deviations(scores, either) + prior_sd[:, None] * rng.normal(
            size=(len(scores), len(either))
        )
        drawn = fitted.coefficient[:, None] + fitted.inverse @ perturbation
        level, effect = (drawn[:, np.searchsorted(either, draws)] for draws in serves)
        return Component(fitted, stacking_weight, covariance, serves, (level, effect))

    return list(work.map(component, range(len(weighted))))


@kernel
def _add_scores(scores: Floats, design: Floats, weighted_residual: Floats, cell: Ints) -> None:
    for k in range(len(design)):
        for i in range(len(weighted_residual)):
            scores[k, cell[i]] += design[k, i] * weighted_residual[i]
