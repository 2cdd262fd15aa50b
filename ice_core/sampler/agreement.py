"""Expected effects are made to agree with the averages, by Efron and Morris's limited translation.

A model shrinks gaps between groups, which is right on the whole and can erase a real one. So the mean expected effect
is set to the average, and that of a simple group may stay only so far from the group's own unshrunk estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.work import Work
from ice_core.data.study import Study
from ice_core.models.bootstrap import Bootstrap
from ice_core.sampler.cross_fitted_rule import CrossFitted
from ice_core.sampler.nuisances import FittedModels, NewUnits, Predictions, Predictor, pooled_average
from ice_core.sampler.outcome_kinds import Continuous

# In standard errors. Where the model is right, a group costs 5% of its own variance at the first limit and 2% at
# the second, so the limit rises with the number of columns to keep the total alike.
COLUMNS, LIMITS = (12, 30), (1.5, 1.75)
# A gap may be real well before that. Between these two, the group's intervals widen to reach its own estimate.
DOUBTED, BELIEVED = 1.3, 2.1
LEAST_CELLS = 20  # In each arm of a group.
MOST_STEPS, CENTRING_STEPS = 40, 5
BANDS = 4
# Of a covariate's bands, a group holds those from one up to another.
RUNS = np.array([(0, 1), (0, 2), (0, 3), (1, 4), (2, 4), (3, 4), (1, 3)])


@dataclass(frozen=True)
class Move:
    column: int
    above: float
    up_to: float
    step: float  # In each unit's own posterior SDs, so that what is well known stays put.
    variance: float  # The least that its units' effects may have.

    def holds(self, x: Floats) -> Bools:
        return (x[:, self.column] > self.above) & (x[:, self.column] <= self.up_to)


@dataclass(frozen=True)
class Translation:
    moves: Sequence[Move]
    step: float  # For all units.
    stretch: float  # Of every variance, for the part of the average's doubt that the model lacks.
    kind: Continuous
    treated_share: float

    def __call__(self, predictions: Predictions, x: Floats) -> Predictions:
        step, least = np.full(len(x), self.step), np.zeros(len(x))
        for move in self.moves:
            inside = move.holds(x)
            step, least = step + move.step * inside, np.maximum(least, move.variance * inside)
        offset = np.array([[-self.treated_share], [1 - self.treated_share]])
        mean = predictions.mean + offset * step * np.sqrt(predictions.effect_variance)
        added = np.maximum(self.stretch * predictions.effect_variance, least - predictions.effect_variance)
        return replace(
            predictions,
            mean=np.clip(mean, self.kind.lowest, self.kind.highest),
            variance=predictions.variance + offset**2 * added,
            effect_variance=predictions.effect_variance + added,
        )


class _Groups:
    """Each covariate's thirds and halves, or its levels, as (covariates, len(RUNS))."""

    def __init__(self, x: Floats) -> None:
        self.edges = np.array([_edges(values) for values in x.T]).reshape(-1, BANDS + 1)
        self.band = [
            np.searchsorted(edges[1:-1], values).astype(np.uint8) for edges, values in zip(self.edges, x.T, strict=True)
        ]
        self.runs = (np.arange(BANDS) >= RUNS[:, :1]) & (np.arange(BANDS) < RUNS[:, 1:])

    def sums(self, values: Floats) -> Floats:
        return np.array([self.runs @ np.bincount(band, values, BANDS) for band in self.band]).reshape(-1, len(RUNS))

    def by_cell(self, column: int, values: Floats, cell: Ints) -> Floats:
        """(len(RUNS), cells)"""
        count = cell.max() + 1
        sums = np.bincount(self.band[column] * count + cell, values, BANDS * count)
        return self.runs @ sums.reshape(BANDS, -1).astype(float)

    def move(self, column: int, run: int, step: float, variance: float) -> Move:
        above, up_to = self.edges[column, RUNS[run]]
        return Move(column, above, up_to, step, variance)


def _edges(values: Floats) -> Floats:
    distinct = np.unique(values[:20_000])
    inner = np.quantile(values[:20_000], [1 / 3, 1 / 2, 2 / 3], method="lower")
    # Where most values are the greatest, the cut falls just below it.
    inner = np.minimum(inner, distinct[max(len(distinct) - 2, 0)])
    return np.concatenate([[-np.inf], distinct[:-1] if len(distinct) == BANDS else inner, [np.inf]])


def _standard_errors(groups: _Groups, study: Study, errors: Floats, reach: Floats, cell: Ints) -> Floats:
    """Of each group's sum of `errors`; infinite if the group is too small, or too nearly in one arm, to judge."""
    found, above = np.full((len(groups.band), len(RUNS)), np.inf), study.w > study.w.mean()
    for column in range(len(found)):
        parts, mass = (groups.by_cell(column, values, cell) for values in (errors, study.weight))
        parts -= mass * (parts.sum(1) / np.maximum(mass.sum(1), 1e-300))[:, None]
        cells = np.min([np.count_nonzero(groups.by_cell(column, side, cell), axis=1) for side in (above, ~above)], 0)
        found[column] = np.where(cells >= LEAST_CELLS, np.sum(parts**2, axis=1), np.inf)
    # A group without rare large residuals must not pass for a precise one.
    return np.sqrt(np.maximum(found, groups.sums(reach**2)) + 1e-300)


def _moves(
    groups: _Groups, x: Floats, gap: Floats, allowed: Floats, weight: Floats, sd: Floats, work: Work
) -> tuple[Floats, Floats]:
    """Each group's step, and the sum of `gap` left in it. In turn, the worst is brought to the limit."""
    pliancy, steps, left = groups.sums(weight * sd), np.zeros_like(allowed), groups.sums(weight * gap)
    for _ in range(MOST_STEPS if len(allowed) else 0):
        work.check()
        at = divmod(int(np.argmax(np.abs(left) / allowed)), len(RUNS))
        share = pliancy[at] / (weight @ sd)
        if abs(left[at]) < 1.03 * allowed[at] or share > 0.99:
            break
        change = (left[at] - np.sign(left[at]) * allowed[at]) / (pliancy[at] * (1 - share))
        steps[at] += change
        gap = gap - change * sd * (groups.move(*at, 0, 0).holds(x) - share)
        left = groups.sums(weight * gap)
    return steps, left


def agreeing(
    fitted: FittedModels, each: Sequence[CrossFitted], study: Study, kind: Continuous, bootstrap: Bootstrap, work: Work
) -> FittedModels:
    predictions, weight, rng = fitted.predictions, study.weight / len(study), work.rng("agreement")
    x = np.mean([one.x for one in each], axis=0) if study.blank.any() else study.x
    average, draws = pooled_average(each, study, bootstrap, study.estimated, rng)
    groups, sd = _Groups(x), np.sqrt(predictions.effect_variance) + 1e-300
    signed = [one.residual_weights(study, bootstrap, study.estimated) * one.per_unit for one in each]
    # Doubly robust scores: their mean over a group is that group's own estimate.
    score = np.mean([one.corrected(part / weight) for one, part in zip(each, signed, strict=True)], axis=0)
    gap = score - predictions.effect - sd * (average - weight @ predictions.effect) / (weight @ sd)
    scale = np.mean([one.noise_scale[study.arm, np.arange(len(study))] for one in each], axis=0)
    reach = np.mean(signed, axis=0) * scale * np.sqrt(each[0].residual.var() / np.mean(scale**2))
    error = _standard_errors(groups, study, weight * gap, reach, bootstrap.cell)
    from_model, from_average = (groups.sums(weight * values) / error for values in (gap, score - average))
    steps, left = _moves(groups, x, gap, error * np.interp(x.shape[1], COLUMNS, LIMITS), weight, sd, work)
    # Whether or not the model saw a gap, its size is known no better than the group's own units tell.
    z = np.maximum(np.abs(from_model), np.abs(from_average))
    doubt, size = np.clip((z - DOUBTED) / (BELIEVED - DOUBTED), 0, 1), groups.sums(weight)
    moves = [
        groups.move(column, run, steps[at], doubt[at] * (left[at] ** 2 + 1.5 * error[at] ** 2) / size[at] ** 2)
        for column, run in np.argwhere((steps != 0) | (doubt > 0)).tolist()
        for at in [(column, run)]
    ]
    by_model = np.mean([one.model_variance(weight, rng) for one in each])
    stretch = max(draws.var() - by_model, 0) / (weight @ sd) ** 2
    translation = Translation(moves, 0.0, float(stretch), kind, float(study.arm.mean()))
    for _ in range(CENTRING_STEPS):  # More than one, since what the bounds cut off is made up by the other units.
        short = average - weight @ translation(predictions, x).effect
        translation = replace(translation, step=translation.step + float(short / (weight @ sd)))
    predictor = fitted.predictor and partial(_translated, fitted.predictor, translation)
    return replace(fitted, nuisances=each, predictions=translation(predictions, x), predictor=predictor)


def _translated(predictor: Predictor, translation: Translation, units: NewUnits, work: Work) -> Predictions:
    return translation(predictor(units, work), units.x)
