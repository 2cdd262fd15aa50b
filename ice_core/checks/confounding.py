"""How strong a hidden confounder would have to be: Cinelli and Hazlett's (2020) bound, and the E-value.

Strength is a pair of partial R-squareds: the shares of the treatment's and of the outcome's leftover
variance that the confounder would explain.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats, Ints
from ice_core.data.columns import column_name
from ice_core.data.study import Study
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, LOOK_CLOSER, Estimate, Finding
from ice_core.effects.headline import Headline
from ice_core.effects.risks import has_risks, risks
from ice_core.models.linear import invert

MOST_ROWS = 100_000
STRONGEST = 0.99  # No confounder can be as strong as a covariate that explains over half of what is left.


@dataclass(frozen=True)
class Confounding:
    finding: Finding
    effect: Estimate
    bias_scale: float  # The outcome's leftover SD over the treatment's.
    benchmarks: (
        pd.DataFrame
    )  # by covariate, strongest first: `treatment` and `outcome` strengths, and the `effect` left
    e_values: tuple[float, float] | None  # For the risk ratio, and for its interval's nearer end.

    def adjusted(self, treatment: Floats, outcome: Floats) -> Floats:
        """The effect, were a confounder of this strength working in its favour."""
        return self.effect.mean - np.sign(self.effect.mean) * self.bias_scale * np.sqrt(
            outcome * treatment / (1 - treatment)
        )

    @property
    def robustness_value(self) -> float:
        """The strength, equal on both, that brings the estimate to zero."""
        f = abs(self.effect.mean) / self.bias_scale
        return float((np.sqrt(f**4 + 4 * f**2) - f**2) / 2)


def check_confounding(headline: Headline) -> Confounding | None:
    """None where a hidden trait is no threat: in a panel, or after a lottery."""
    averages, effect = headline.averages, headline.estimate
    if not averages.design.offers("confounding") or averages.study.roles.randomised:
        return None
    study, model = averages.study, averages.cross_fitted[0]
    left = np.cov(averages.residual, model.w - averages.propensity, aweights=averages.relevance).diagonal()
    scale = float(np.sqrt(left[0] / left[1])) * averages.per_unit * headline.factor
    bare = Confounding(CANNOT_JUDGE, effect, scale, pd.DataFrame(), None)
    benchmarks = _benchmarks(study, averages.relevance)
    benchmarks["effect"] = bare.adjusted(benchmarks.treatment, benchmarks.outcome)
    benchmarks = benchmarks.iloc[np.argsort(np.sign(effect.mean) * benchmarks.effect.to_numpy())]
    fragile = effect.sign and (effect.sign * benchmarks.effect <= 0).any()
    return Confounding(LOOK_CLOSER if fragile else CANNOT_JUDGE, effect, scale, benchmarks, _e_values(averages))


def _benchmarks(study: Study, weight: Floats) -> pd.DataFrame:
    """The strength of a hidden confounder that is like each observed covariate, and unrelated to them all."""
    data = np.column_stack([study.x[:MOST_ROWS], *(v[:MOST_ROWS] / v.std() for v in (study.w, study.y))])
    covariance, p = np.cov(data.T, aweights=weight[:MOST_ROWS]), study.x.shape[1]
    ridge, sources = 1e-7 * np.eye(p + 2), np.array(study.encoder.sources, object)
    precisions = [invert((covariance + ridge)[:size, :size]) for size in (p + 1, p + 2)]
    rows = {}
    for name in dict.fromkeys(study.encoder.sources):
        own = np.flatnonzero([source == name for source in sources])
        treatment, outcome = (min(_odds_explained(precision, own), STRONGEST) for precision in precisions)
        # Conditioning on the treatment ties the confounder to the covariate that it resembles.
        tie = treatment**2
        rows[column_name(study.table, name)] = (
            treatment,
            min(outcome * (1 + np.sqrt(tie)) ** 2 / (1 - tie), 1.0),
        )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["treatment", "outcome"], dtype=float)


def _odds_explained(precision: Floats, own: Ints) -> float:
    """R² / (1 - R²) of some columns for the last one, given the others."""
    cross = precision[own, -1]
    share = float(cross @ invert(precision[np.ix_(own, own)]) @ cross / precision[-1, -1])
    return share / max(1 - share, 1e-9)


def _e_values(averages: Averages) -> tuple[float, float] | None:
    if not has_risks(averages) or not averages.estimand.is_plain:
        return None
    ratio = risks(averages, averages.headline_units, 0.95).ratio
    ratios = np.maximum([ratio.mean, np.clip(1, ratio.low, ratio.high)], 1e-9)
    away = np.maximum(ratios, 1 / ratios)
    point, nearer = away + np.sqrt(away * (away - 1))
    return float(point), float(nearer)
