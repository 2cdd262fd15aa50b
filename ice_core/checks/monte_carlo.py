"""How far would another seed move the answers? Draws are independent, so what counts is the split into folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import CANNOT_JUDGE, FINE, LOOK_CLOSER, Finding
from ice_core.effects.headline import Headline

AVERAGE, ENDS, EXPECTED = "Average effect", "Ends of the average's interval", "Units' expected effects"
MOST_ERROR = 1 / 3  # Posterior SDs. That much adds 5% to an estimate's error.
END_ERROR = 2.67  # SDs: the standard error of a normal's 2.5% quantile, times the root of the draws.


@dataclass(frozen=True)
class MonteCarlo:
    finding: Finding
    table: pd.DataFrame  # By quantity: its SD from seed to seed, as `error` and, over its posterior SD, as `relative`.
    repeats: int
    borderline: bool  # Whether another seed could change if the average's interval excludes zero.


def check_monte_carlo(headline: Headline) -> MonteCarlo:
    averages, predictions = headline.averages, headline.averages.posterior.predictions
    units = averages.headline_units
    sd, (error, of_reach) = headline.factor * averages.draws(units)[1].std(), headline.factor * _errors(averages, units)
    rows = {
        AVERAGE: (error, sd),
        ENDS: (np.linalg.norm([error, of_reach, END_ERROR * sd / np.sqrt(averages.bootstrap.draws)]), sd),
    }
    adjusted = averages.posterior.method.adjustment != "none"
    if adjusted and predictions.simulation_error is not None:
        rows[EXPECTED] = (
            predictions.simulation_error,
            np.sqrt(predictions.effect_variance[averages.study.estimated].mean()),
        )
    table = pd.DataFrame(
        [(error, error / sd) for error, sd in rows.values()], index=list(rows), columns=["error", "relative"]
    )
    average = headline.estimate
    borderline = bool(min(abs(average.low), abs(average.high)) < 2 * table.error[ENDS])
    finding = LOOK_CLOSER if (table.relative > MOST_ERROR).any() else FINE
    unmeasured = adjusted and EXPECTED not in rows
    return MonteCarlo(
        CANNOT_JUDGE if unmeasured else finding, table, len(averages.posterior.nuisances) * adjusted, borderline
    )


def _errors(averages: Averages, group: Bools) -> Floats:
    """Of an average and of its interval's reach, as means of the repeats' own or, with no adjustment, of draws."""
    posterior = averages.posterior
    if posterior.method.adjustment == "none":
        draws = averages.draws(group)[1]
        return np.array([draws.std() / np.sqrt(len(draws) - 1), 0])
    drawn = [
        one.average(averages.study, averages.bootstrap, group, posterior.work.rng("simulation error"))
        for one in posterior.nuisances
    ]
    each = np.array([(mean, np.quantile(np.abs(noise), 0.95)) for mean, noise in drawn])
    return each.std(0) / np.sqrt(max(len(each) - 1, 1))
