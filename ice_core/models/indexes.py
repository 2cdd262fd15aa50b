"""The learner of curves along weighted sums of the covariates, such as a risk score.

Gauss-Newton steps find each sum's weights. The member that comes out is the model linearised there,
so its refits and posterior draws move the weights as well as the curve.
"""

from dataclasses import dataclass

import numpy as np

from ice_core.arrays import Floats
from ice_core.models.linear import evidence_step, invert, pooled_penalty
from ice_core.models.sample import FLAT, Member, Sample
from ice_core.work import Work

FAMILY = "A curved score in each arm"
ARMS = np.array([[0.0, 1], [1, -1]])  # Base and slope of the treated indicator, and of the control one.
KNOTS = np.linspace(-1.8, 1.8, 7, dtype=np.float32)[:, None]
REACH = 4.0  # SDs of the score, beyond which a curve goes on straight.
CURVE = 2 + len(KNOTS)
STEPS = 14
PINNED = 1e9


def _curve(score: Floats) -> tuple[Floats, Floats]:
    """A quadratic spline basis (CURVE, n), and its derivative."""
    inner = np.clip(score, -REACH, REACH)
    side = np.where(KNOTS < 0, -1, 1).astype(score.dtype)
    bend = np.maximum(side * (inner - KNOTS), 0)
    slope = np.vstack([np.ones_like(inner), inner, side * bend])
    return np.vstack([inner, inner**2 / 2, bend**2 / 2]) + slope * (score - inner), slope


@dataclass(frozen=True)
class Index:
    """A curve along `weights @ x`, linearised. Weights keep the score's scale: `gauge @ weights` stays 1."""

    weights: Floats  # (p,)
    gauge: Floats  # (p,)
    prior_weights: Floats  # (p,), the prior's mean under that constraint
    curve: Floats  # (CURVE,)

    def __call__(self, x: Floats) -> Floats:
        score, prior_score = np.stack([self.weights, self.prior_weights]).astype(x.dtype) @ x
        values, slopes = _curve(score)
        slope = self.curve.astype(x.dtype) @ slopes
        across = x - self.gauge.astype(x.dtype)[:, None] * prior_score
        return np.vstack([values, slope * (prior_score - score), slope * across])


@dataclass(frozen=True)
class Indexes:
    parts: tuple[Index, ...]

    def __call__(self, x: Floats) -> Floats:
        return np.vstack([np.ones((2, x.shape[1]), x.dtype), *(part(x) for part in self.parts)])


def index_member(sample: Sample, work: Work) -> Member:
    x, y, p = np.ascontiguousarray(sample.x.T, float), sample.y * sample.root_weight, sample.x.shape[1]
    centre, width = float(sample.w.mean()), CURVE + 1 + p
    base, slope = np.vstack([[1, 0], [-centre, 1], np.repeat(ARMS, width, axis=0)]).T
    spans = [slice(2 + k * width, 2 + (k + 1) * width) for k in range(2)]
    # Each curve's slope, bend and wiggles have a penalty apiece; group 0 has penalties of its own.
    sizes = [1, 1, CURVE - 2, 1 + p]
    group = np.concatenate([[0, 0], np.repeat([1, 2, 3, 0], sizes), np.repeat([4, 5, 6, 0], sizes)])
    covariance = np.atleast_2d(np.cov(x)) + 1e-6 * np.eye(p)
    weights, curves = _straight_start(sample), [np.eye(CURVE)[0], np.eye(CURVE)[0]]
    spreads, penalty, prior_mean, noise = np.full((2, p), 1 / p), np.ones(len(base)), np.zeros(len(base)), 0.5
    penalty[:2] = FLAT
    for step in range(STEPS):
        work.check()
        parts = []
        for k, span in enumerate(spans):
            scale = np.sqrt(weights[k] @ covariance @ weights[k]) + 1e-12
            unit, curves[k] = weights[k] / scale, curves[k] * scale
            gauge = covariance @ unit
            prior = spreads[k] * gauge / (gauge @ (spreads[k] * gauge) + 1e-12)
            parts.append(Index(unit, gauge, prior, curves[k]))
            penalty[span][CURVE:], prior_mean[span][CURVE] = np.append(PINNED, noise / spreads[k]), 1
        member = Member(FAMILY, Indexes(tuple(parts)), base, slope, penalty.copy(), prior_mean=prior_mean)
        design = member.design(member.basis(x), sample.w) * sample.root_weight
        target = y - prior_mean @ design
        coefficient, used, noise = evidence_step(design @ design.T, design @ target, target @ target, len(y), penalty)
        penalty = np.where(group, pooled_penalty(coefficient, used, noise, group), penalty)
        for k, (part, span) in enumerate(zip(parts, spans, strict=True)):
            free, settled = coefficient[span][CURVE + 1 :], used[span][CURVE + 1 :]
            proposed = part.prior_weights * (1 - part.gauge @ free) + free
            pace = 0.5 if step < 3 else 0.8
            weights[k] = part.weights + pace * (proposed - part.weights)
            curves[k] = coefficient[span][:CURVE]
            # Each weight's prior variance follows its own size, tied to the others' by a heavy-tailed prior.
            second_moment = proposed**2 + (1 - settled) * spreads[k]
            spreads[k] = (second_moment + 0.25 * second_moment.mean()) / 1.25
    return member


def _straight_start(sample: Sample) -> list[Floats]:
    ones = np.column_stack([np.ones(len(sample.y)), sample.x])
    design = np.hstack([ones * (base + slope * sample.w)[:, None] for base, slope in ARMS])
    coefficient = invert(design.T @ design + 5 * np.eye(design.shape[1])) @ (design.T @ sample.y)
    return [part[1:] + 1e-9 for part in np.split(coefficient, 2)]
