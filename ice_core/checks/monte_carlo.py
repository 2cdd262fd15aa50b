"""Were there enough draws?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.effects.averages import Averages
from ice_core.effects.estimates import FINE, LOOK_CLOSER, Finding

CHAINS = 4  # Draws are independent, so any split of them serves as chains.
MOST_UNITS = 1000
LEAST_EFFECTIVE = {"average": 400, "unit": 50}
MOST_R_HAT = 1.1


@dataclass(frozen=True)
class MonteCarlo:
    finding: Finding
    table: pd.DataFrame  # by quantity: draws, effective, r_hat
    traces: dict[str, Floats]
    units_examined: int


def check_monte_carlo(averages: Averages) -> MonteCarlo:
    from arviz_stats.base import array_stats  # It takes a second to import.

    study = averages.study
    groups = {"Average effect": study.estimated}
    if len(study.lending_arms) == 2:
        groups |= {"Average over the treated": study.w == 1, "Average over the controls": study.w == 0}
    traces = {name: averages.draws(group)[1] for name, group in groups.items()}
    effects = _unit_effects(averages)
    traces["Worst unit"] = effects[:, _disagreement(effects).argmax()]
    rows = {
        name: (len(trace), float(array_stats.ess(_chains(trace))), float(array_stats.rhat(_chains(trace))))
        for name, trace in traces.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["draws", "effective", "r_hat"])
    needed = np.where(table.index == "Worst unit", LEAST_EFFECTIVE["unit"], LEAST_EFFECTIVE["average"])
    poor = (table.effective < needed) | (table.r_hat > MOST_R_HAT)
    return MonteCarlo(LOOK_CLOSER if poor.any() else FINE, table, traces, effects.shape[1])


def _unit_effects(averages: Averages) -> Floats:
    """Draws (draws, units) of the first units' own effects. Units stand in random order."""
    study, posterior = averages.study, averages.posterior
    units = slice(0, min(len(study), MOST_UNITS))
    lower, upper = (posterior.sampler.block(arm, units, posterior.work).outcome for arm in (0, 1))
    observed = study.y[units] - study.y.mean()
    return np.where(study.arm[units], observed - lower, upper - observed)[:, study.estimated[units]]


def _chains(draws: Floats) -> Floats:
    return draws[: len(draws) // CHAINS * CHAINS].reshape(CHAINS, -1, *draws.shape[1:])


def _disagreement(effects: Floats) -> Floats:
    """Between chains over within them, which is what R-hat grows with."""
    chains = _chains(effects)
    return chains.mean(1).var(0) / (chains.var(1).mean(0) + 1e-300)
