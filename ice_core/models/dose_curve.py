"""How the outcome bends with a dose: a quadratic spline, shrunk to a straight line as far as the evidence allows.

The outcome is level(x) + slope(x) dose + bend(dose). The bend is found first, by Robinson's partialling out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ice_core.base.arrays import Floats, Ints, group_means
from ice_core.models.sample import Sample

LEAST_CELLS = (20, 150, 600, 5000, 50_000)  # Independent units needed for two ramps, for three, and so on.
HEAP = 0.1  # A dose that this share of the units has, such as none, places no knots.
# Prior SDs of the change in slope, in noise SDs for two SDs of dose. A straight line gets half of the prior.
SIZES = np.array([0, 0.2, 0.6, 2, 6, 20, 60])
SIZE_PRIOR = np.array([6, 1, 1, 1, 1, 1, 1]) / 12
FLOOR = 0.02  # The share of units at the least dose that makes it a floor.
MOST_BEYOND, EDGE = 0.25, 0.05  # Shares of the units: whose step passes the least dose; at either end of the curve.
REACH = 0.5  # SDs of the dose, by which a step may pass the least of them otherwise.
MOST_ROWS = 100_000


def low_end(w: Floats) -> tuple[float, float]:
    """How far down a step may reach, and the typical dose above that if it is a floor that many share, such as none.

    Those at a floor had no last step. The slope just there is the least known of all, and would swamp the average.
    """
    if np.mean(w == w.min()) >= FLOOR:
        return float(w.min()), float(np.median(w[w > w.min()]))
    lowest = float(max(w.min() - REACH * w.std(), 0 if w.min() >= 0 else -np.inf))
    return lowest, lowest


def often_beyond(w: Floats, step: float, lowest: float) -> bool:
    """Whether so many steps pass the least dose that the curve's very end would decide an average."""
    return bool(lowest < w.min() - 1e-6 and np.mean(w - step < w.min()) > MOST_BEYOND)


def ramps(w: Floats, knots: Floats) -> Floats:
    """(n, k): curves whose slope rises from 0 to 1 between two knots. Past the outer knots, all are straight."""
    start, end, dose = knots[:-1], knots[1:], w[:, None]
    return (np.clip(dose, start, end) - start) ** 2 / (2 * (end - start)) + np.maximum(dose - end, 0)


def knots_for(w: Floats, cells: int) -> Floats:
    """Closer together at low doses, where returns diminish fastest."""
    doses, counts = np.unique(w, return_counts=True)
    count = min(int(np.searchsorted(LEAST_CELLS, cells, side="right")) + 1, len(doses) - 2) * (cells >= LEAST_CELLS[0])
    if count < 1:
        return doses[:1]
    if len(doses) == count + 2:  # Each dose gets its own mean.
        return (doses[1:] + doses[:-1]) / 2
    spread = np.repeat(doses, np.where(counts > HEAP * len(w), np.maximum(np.median(counts).astype(int), 1), counts))
    places = np.linspace(0, 1, count + 1)
    if counts[0] > HEAP * len(w):  # Getting any at all can matter by itself. That jump stands in for close knots.
        return np.unique([*doses[:2], *np.quantile(spread, 0.98 * places[1:]).clip(doses[1])])
    return np.unique(np.quantile(spread, 0.02 + 0.96 * places**1.5))


@dataclass(frozen=True)
class Bend:
    """Doses are on the models' scale, and outcomes in their own units."""

    knots: Floats  # (k + 1,)
    tilt: Floats  # (k,), the line taken off each ramp, so that its coefficient is unrelated to the slope
    coefficient: Floats  # (k,)
    covariance: Floats  # (k, k)
    p_curved: float
    lowest: float  # No step starts below this dose.
    typical: float  # Units at that lowest dose get the mean slope from there to at least this one.

    @classmethod
    def straight(cls) -> "Bend":
        return cls(np.zeros(1), np.zeros(0), np.zeros(0), np.zeros((0, 0)), 0.0, -np.inf, -np.inf)

    def basis(self, w: Floats) -> Floats:
        return ramps(w, self.knots) - w[:, None] * self.tilt

    def last_step(self, w: Floats, step: float, seen: Floats) -> Floats:
        """The basis's rise over the step up to each dose, which slides or shrinks to stay among those `seen`."""
        w, top = np.minimum(w, seen.max()), np.quantile(seen[seen > self.lowest + 1e-6], 1 - EDGE)
        lower = np.maximum(w - step, self.lowest)
        upper = np.minimum(lower + step, np.maximum(w, top))
        upper = np.where(w <= self.lowest + 1e-6, np.maximum(upper, self.typical), upper)
        return (self.basis(upper) - self.basis(lower)) * (step / (upper - lower))[:, None]


def _within(values: Floats, stratum: Ints) -> Floats:
    return values - group_means(values, stratum)[stratum]


def _residualised(values: Floats, controls: Floats) -> Floats:
    return values - controls @ np.linalg.lstsq(controls[:MOST_ROWS], values[:MOST_ROWS], rcond=1e-7)[0]


def fit_bend(
    sample: Sample, mean_dose: Floats, mean_outcome: Floats, stratum: Ints, cluster: Ints, lowest: float, typical: float
) -> tuple[Bend, Floats]:
    """The bend, and its basis (n, k) less what the covariates predict of it. The means are given the covariates."""
    w, (n, p) = sample.w, sample.x.shape
    by_cluster = np.ptp(_within(w[:, None], cluster)) < 1e-9
    if len(knots := knots_for(w, int(cluster.max()) + 1 if by_cluster else n)) < 2:
        return Bend.straight(), np.empty((n, 0), np.float32)
    curves = ramps(mean_dose, np.unique(np.quantile(mean_dose, np.linspace(0.02, 0.98, len(knots))).round(9)))
    controls = _within(np.column_stack([mean_dose, curves, mean_outcome, sample.x[:, : p * (n > 5 * p)]]), stratum)
    left = _residualised(_within(np.column_stack([sample.y, w, ramps(w, knots)]), stratum), controls)
    tilt = left[:, 1] @ left[:, 2:] / (left[:, 1] @ left[:, 1] + 1e-12)
    unexplained, rows = left[:, 2:] - left[:, 1:2] * tilt, slice(MOST_ROWS)
    # Where those who get more also gain more from each unit, a straight line for each would pass for a curve.
    modifiers = np.column_stack([np.ones(n)[rows], mean_dose[rows], sample.x[rows, : p * (n > 20 * p)]])
    rest = _residualised(np.column_stack([left[rows, 0], unexplained[rows]]), left[rows, 1:2] * modifiers)
    freedom = max(len(rest) - controls.shape[1] - modifiers.shape[1] - len(np.unique(stratum[rows])), 3)
    posterior = _posterior(rest[:, 1:], rest[:, 0], cluster[rows], freedom, knots)
    return Bend(knots, tilt, *posterior, lowest, typical), unexplained.astype(np.float32)


def _posterior(basis: Floats, y: Floats, cluster: Ints, freedom: int, knots: Floats) -> tuple[Floats, Floats, float]:
    """The coefficients' mean and covariance over all `SIZES`, and the probability of any but a straight line."""
    scale = y.std() or 1
    gram, score = basis.T @ basis, basis.T @ y / scale
    left = y / scale - basis @ np.linalg.lstsq(gram, score, rcond=1e-10)[0]
    noise = max(left @ left / max(freedom - len(gram), 1), 1e-10)
    parts = np.array([np.bincount(cluster, values * left) for values in basis.T])
    # Clusters and unequal noise count as so much more noise.
    noise = max(noise, np.trace(np.linalg.pinv(gram, 1e-10) @ parts @ parts.T) / len(gram) * len(y) / freedom)
    reach = np.ptp(knots) / np.diff(knots) / len(gram) ** 1.5  # A short stretch must turn sharply to matter.
    root = (
        reach[:, None] * np.linalg.cholesky((np.eye(len(gram)) + 1) / 2) * np.sqrt(noise)
    )  # It tends to bend one way.
    information, turned = np.linalg.eigh(root.T @ gram @ root / noise)
    root = root @ turned
    variance = SIZES[:, None] ** 2 / (1 + SIZES[:, None] ** 2 * np.maximum(information, 0))
    signal = root.T @ score / noise
    chance = softmax(
        np.log(SIZE_PRIOR)
        + np.sum(variance * signal**2 - np.log1p(SIZES[:, None] ** 2 * np.maximum(information, 0)), 1) / 2
    )
    means = variance * signal
    mean = chance @ means
    covariance = np.diag(chance @ variance) + ((means - mean).T * chance) @ (means - mean)
    return scale * root @ mean, scale**2 * root @ covariance @ root.T, float(1 - chance[0])
