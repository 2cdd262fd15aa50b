"""How own effects are spread over the units: shares, quantiles and their SD, as ranges over rho.

Estimation noise must not read as variation. So each bound moves every unit to the end of its estimation
interval, and only the fundamental noise is spread around that.
"""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
from scipy.special import ndtri

from ice_core.base.arrays import Floats, Ints
from ice_core.base.errors import InputError
from ice_core.base.work import one_blas_thread
from ice_core.effects.estimates import Range, tail
from ice_core.effects.units import chances
from ice_core.sampler.missing import MissingOutcomes, Score

RHOS = (0.0, 0.6, 0.9, 1.0)
MOST_UNITS = 60_000  # Units stand in random order, so the first ones are a fair sample.
SIMULATED = 60_000
CENTRING_STEPS = 15


class Distribution:
    def __init__(self, missing: MissingOutcomes, weight: Floats, units: Ints, rho: float | None, level: float) -> None:
        self.sampled, units = len(units) > MOST_UNITS, units[:MOST_UNITS]
        self.missing, self.weight = missing.take(units), weight[units] / weight[units].sum()
        self.rhos, self.tail = RHOS if rho is None else (rho,), tail(level)
        self.z = float(-ndtri(self.tail))

    def _moved(self) -> Iterator[tuple[int, Floats, Score]]:
        """Scores with all effects moved down (-1) or up (1), at each rho."""
        for rho in self.rhos:
            score = self.missing.score(rho)
            for way in (-1, 1):
                yield way, score.location - way * self.missing.sign * self.z * score.estimation, score

    @one_blas_thread()
    def share(self, side: int) -> Range:
        """Of units whose effect is above (1) or below (-1) zero."""
        ends = []
        for way, location, score in self._moved():
            chance = chances(self.missing, location, score.fundamental)[side < 0]
            share = self.weight @ chance
            sampling_error = share * (1 - share) if self.sampled else chance * (1 - chance)
            ends.append(share + way * side * self.z * np.sqrt(np.sum(self.weight**2 * sampling_error)))
        return Range(max(float(min(ends)), 0.0), min(float(max(ends)), 1.0))

    def _simulate(self, location: Floats, spread: Floats) -> tuple[Floats, Floats]:
        """Own effects and their weights, several of each unit on a small study."""
        rng, copies = np.random.default_rng(0), -(-SIMULATED // len(spread))
        nodes = np.take_along_axis(location, rng.integers(len(location), size=(copies, len(spread))), 0)
        effects = self.missing.effects(nodes + spread * rng.normal(size=nodes.shape))
        return effects.ravel(), np.tile(self.weight, copies) / copies

    def pooled(self, rho: float) -> tuple[Floats, Floats]:
        """All units' posteriors taken together."""
        score = self.missing.score(rho)
        return self._simulate(score.location, score.spread)

    def quantiles(self, levels: Sequence[float]) -> list[Range]:
        if not all(isinstance(level, Real) and 0 < level < 1 for level in levels):
            raise InputError(f"Quantile levels must lie between 0 and 1, not {levels!r}.")
        at, ends = np.asarray(levels, float), []
        for way, location, score in self._moved():
            effects, weight = self._simulate(location, score.fundamental)
            sampling_error = self.z * np.sqrt(at * (1 - at) * np.sum(self.weight**2)) * (score.fundamental.any())
            ends.append(
                np.quantile(effects, np.clip(at + way * sampling_error, 0, 1), weights=weight, method="inverted_cdf")
            )
        return [Range(float(low), float(high)) for low, high in zip(np.min(ends, 0), np.max(ends, 0), strict=True)]

    @one_blas_thread()
    def spread(self) -> Range:
        """The SD of own effects."""
        ends, sampling_error = [], self.z * np.sqrt(np.sum(self.weight**2))
        for rho in self.rhos:
            score = self.missing.score(rho)
            ends += [self._least_spread(score) * (1 - sampling_error), _sd(*self.pooled(rho)) * (1 + sampling_error)]
        return Range(max(float(min(ends)), 0.0), float(max(ends)))

    def _least_spread(self, score: Score) -> float:
        """With every effect moved as near to the mean as its estimation interval allows."""
        (one, weight), (other, _) = (
            self._simulate(score.location + way * self.z * score.estimation, score.fundamental) for way in (-1, 1)
        )
        low, high = np.minimum(one, other), np.maximum(one, other)
        # Some intervals miss by chance, and far so under heavy tails. Pulling those in can only lower an SD.
        top = np.quantile(low, 1 - self.tail, weights=weight, method="inverted_cdf")
        bottom = np.quantile(high, self.tail, weights=weight, method="inverted_cdf")
        if top <= bottom:
            return 0.0
        low, high, mean = np.clip(low, bottom, top), np.clip(high, bottom, top), (bottom + top) / 2
        for _ in range(CENTRING_STEPS):
            mean = weight @ np.clip(mean, low, high)
        return _sd(np.clip(mean, low, high), weight)


def _sd(values: Floats, weight: Floats) -> float:
    return float(np.sqrt(weight @ (values - weight @ values) ** 2))
