"""Which models are tried for an outcome, and with how much effort."""

from dataclasses import dataclass, replace

import numpy as np

from ice_core.base.arrays import Floats
from ice_core.base.work import Work
from ice_core.models import linear, single_index, terms
from ice_core.models.cross_fit import Folds
from ice_core.models.noise import reweight_for_noise
from ice_core.models.sample import FOLDS, Member, Sample

# The search already averages over sparse, straight and constant effects. The others must clearly beat it,
# and the curved score most of all, since its shape was chosen with the held-out rows in sight.
HANDICAP = {terms.FAMILY: 0.0, terms.CONSTANT: 6.0, linear.FAMILY: 8.0, single_index.FAMILY: 30.0}
LEAST_ROWS_TO_LEARN = 30
MOST_SEARCH_ROWS = 60_000
MOST_INDEX_COVARIATES = 60
PILOT_MOVES, MOVES = 900, 2400
SEARCH_CELLS = 1.5e10  # The most of rows × (covariates + 30) × moves that one search may spend.


@dataclass(frozen=True)
class Candidates:
    families: list[list[Member]]
    sample: Sample  # As it should be fitted: reweighted, with outliers winsorised where that is safe.
    noise_scale: Floats  # (2, n), each row's relative noise SD in either arm

    def for_imputation(self, x: Floats, turn: int) -> "Candidates":
        """For another imputation of blank covariates. Each takes its turn of the members, to share out the time."""
        families = [family[turn % 3 :: 3] if len(family) >= 3 * FOLDS else family for family in self.families]
        return Candidates(families, replace(self.sample, x=x), self.noise_scale)


def straight_lines(sample: Sample, work: Work) -> Candidates:
    member = linear.linear_member(sample.take(sample.some_rows(MOST_SEARCH_ROWS, work.rng("linear rows"))))
    return Candidates([[member]], sample, np.ones((2, len(sample.y))))


def learn(sample: Sample, work: Work) -> Candidates:
    n, p = sample.x.shape
    if p == 0 or n < LEAST_ROWS_TO_LEARN:
        return straight_lines(sample, work)
    rows = min(n, 10_000 + n // 10, max(int(SEARCH_CELLS / (MOVES * (p + 30))), 5_000), MOST_SEARCH_ROWS)
    search = terms.TermSearch(sample, work.rng("terms"), rows)
    pilots = [search.all_folds(sample, PILOT_MOVES, 1, work.stage(0, 0.25))]
    smaller_arm = min(np.sum(sample.w == 0), np.sum(sample.w == 1))
    if p <= min(MOST_INDEX_COVARIATES, smaller_arm // 3):
        curved = single_index.single_index_member(sample.take(sample.some_rows(20_000, work.rng("index rows"))), work)
        pilots += [] if curved is None else [[curved]]
    reweighted, noise_scale = reweight_for_noise(sample, _best_guess(sample, pilots, work), work.stage(0.3, 0.35))
    # Many members smooth out the search's own randomness, which matters less, and costs more, on a large table.
    kept = int(np.clip(240_000 // n, 3, 12))
    members = search.all_folds(reweighted, MOVES, kept, work.stage(0.35, 1))
    constant = [terms.with_constant_effect(m) for fold in range(FOLDS) for m in members[fold * kept :][:kept][::-4]]
    (straight,) = straight_lines(reweighted, work).families
    return Candidates([members, constant, straight, *pilots[1:]], reweighted, noise_scale)


def _best_guess(sample: Sample, families: list[list[Member]], work: Work) -> Floats:
    folds = Folds(sample)
    lines = [folds.held_out(folds.fit(members, work.stage(0.28, 0.28)), work.check) for members in families]
    return min(
        (at_control + sample.w * effect for at_control, effect in lines), key=lambda y: np.abs(sample.y - y).sum()
    )
