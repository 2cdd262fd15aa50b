"""The learner of thresholds, curves and interactions: one search a fold, several members a search."""

from dataclasses import replace

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.models import term_chain as chain
from ice_core.models.active_set import MOST_TERMS, empty_set
from ice_core.models.cross_fit import Fitted, Folds, columns
from ice_core.models.sample import FLAT, FOLDS, Member, Sample
from ice_core.models.shapes import MOST_FACTORS, Products, build_dictionary

FAMILY = "Thresholds, curves and interactions"
CONSTANT = "One effect for all"
REACH = 3.3
CELLS_BETWEEN_CHECKS = 50_000_000  # Rows × covariates × moves: about a tenth of a second.


class TermSearch:
    """Searches that can be paused, and go on with a reweighted sample."""

    def __init__(self, sample: Sample, rng: np.random.Generator, most_rows: int) -> None:
        self.rows = sample.some_rows(most_rows, rng)
        self.x = columns(sample.x[self.rows])
        self.shapes, self.bins = build_dictionary(self.x)
        mean_treatment = float(sample.w[self.rows].mean())
        self.base, self.slope = np.array([1, -mean_treatment, 0, 1]), np.array([0.0, 1, 1, -1])
        start = np.zeros((chain.FIXED, chain.RECORD))
        start[:, chain.ROLE] = chain.BASELINE, chain.CENTRED
        self.states, self.rngs = [start] * FOLDS, rng.spawn(FOLDS)

    def members(self, sample: Sample, fold: int, moves: int, count: int, work: Work) -> list[Member]:
        """Go on without `fold`, and keep `count` states at equal distances."""
        inside = np.flatnonzero(sample.fold[self.rows] != fold)
        rows = self.rows[inside]
        roles = (self.base[:, None] + self.slope[:, None] * sample.w[rows]) * sample.root_weight[rows]
        y, reach = (sample.y[rows] * sample.root_weight[rows]).astype(np.float32), np.inf if sample.coarse else REACH
        data = chain.Data(
            self.x.take(inside, axis=1), self.bins[inside], roles.astype(np.float32), self.shapes, y, reach
        )
        active, terms = empty_set(y), np.zeros((MOST_TERMS, chain.RECORD))
        terms[: len(self.states[fold])] = self.states[fold]
        chain.restore(data, active, self.states[fold], _penalty(self.states[fold]))
        stretches = 1 + moves // count * len(rows) * (len(self.x) + 30) // CELLS_BETWEEN_CHECKS
        members = []
        for _ in range(count):
            for _ in range(stretches):
                work.check()
                chain.advance(data, active, terms, moves // (count * stretches), int(self.rngs[fold].integers(2**31)))
            self.states[fold] = terms[: active.size[0]].copy()
            members.append(self._member(self.states[fold], fold))
        return members

    def all_folds(self, sample: Sample, moves: int, count: int, work: Work) -> list[Member]:
        found = work.map(lambda fold: self.members(sample, fold, moves, count, work), range(FOLDS))
        return [member for members in found for member in members]

    def _member(self, terms: Floats, fold: int) -> Member:
        records = terms[:, chain.FACTORS :].reshape(len(terms), MOST_FACTORS, 3)
        shape, role = records[:, :, 0].astype(int), terms[:, chain.ROLE].astype(int)
        covariate = np.where(np.arange(MOST_FACTORS) < terms[:, [chain.ORDER]], self.shapes.covariate[shape], -1)
        basis = Products(np.stack([covariate, self.shapes.kind[shape], records[:, :, 1], records[:, :, 2]], axis=2))
        return Member(FAMILY, basis, self.base[role], self.slope[role], _penalty(terms), unseen=(fold,))


def _penalty(terms: Floats) -> Floats:
    penalty = chain.SIZES[terms[:, chain.SIZE].astype(int)] ** -2
    penalty[: chain.FIXED] = FLAT
    return penalty


def with_constant_effect(member: Member) -> Member:
    """The same features, each acting alike in both arms."""
    varying = (member.slope != 0) & (member.penalty != FLAT)
    base, slope = np.where(varying, 1.0, member.base), np.where(varying, 0.0, member.slope)
    return replace(member, family=CONSTANT, base=base, slope=slope)


def quick_fit(sample: Sample, name: str, work: Work) -> tuple[list[Fitted], Floats]:
    """A short search for a side quantity: its members, and each row's held-out value at w = 0 and slope in w."""
    members = TermSearch(sample, work.rng(name), 6_000).all_folds(sample, 360, 2, work.stage(0, 0.7))
    folds = Folds(sample)
    fitted = folds.fit(members[1::2], work.stage(0.7, 1))
    return fitted, folds.held_out(fitted, work.check)
