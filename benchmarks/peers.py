"""The peers, each giving expected effects and 95% intervals in the form of `Fit.units()`.

They are imported on use, so that a process that measures our memory never loads them.
"""

import warnings

import numpy as np
import pandas as pd

from ice_core.base.arrays import Floats
from ice_core.simulation.truth import Simulated

CHAIN = {"num_gfr": 10, "num_burnin": 50, "num_mcmc": 200}


def bart(study: Simulated) -> pd.DataFrame:
    from stochtree import BARTModel

    x, w, y = _arrays(study)
    x, model = np.column_stack([x, _propensity(x, w)]), BARTModel()
    model.sample(
        np.column_stack([x, w]), y, X_test=np.column_stack([x, 1 - w]), general_params={"random_seed": 0}, **CHAIN
    )
    return _summary((2 * w - 1)[:, None] * (model.y_hat_train - model.y_hat_test))


def bayesian_causal_forest(study: Simulated) -> pd.DataFrame:
    from stochtree import BCFModel

    x, w, y = _arrays(study)
    model = BCFModel()
    model.sample(x, w, y, propensity_train=_propensity(x, w), general_params={"random_seed": 0}, **CHAIN)
    return _summary(model.tau_hat_train)


def causal_forest(study: Simulated, jobs: int = 1) -> pd.DataFrame:
    from econml.dml import CausalForestDML

    x, w, y = _arrays(study)
    with warnings.catch_warnings(action="ignore"):  # Pages of scikit-learn's notices would bury the table.
        model = CausalForestDML(discrete_treatment=True, n_jobs=jobs, random_state=0).fit(y, w, X=x)
    return _frame(model.effect(x), *model.effect_interval(x))


def _arrays(study: Simulated) -> tuple[Floats, Floats, Floats]:
    return tuple(study.table[name].to_numpy(float, copy=True) for name in (study.keywords["covariates"], "w", "y"))


def _propensity(x: Floats, w: Floats) -> Floats:
    """Out of fold, so that the score cannot stand in for the treatment itself."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import cross_val_predict

    model = HistGradientBoostingClassifier(max_depth=3, max_iter=50, random_state=0)
    return cross_val_predict(model, x, w, cv=3, method="predict_proba")[:, 1]


def _summary(draws: Floats) -> pd.DataFrame:
    return _frame(draws.mean(1), *np.quantile(draws, [0.025, 0.975], axis=1))


def _frame(mean: Floats, low: Floats, high: Floats) -> pd.DataFrame:
    return pd.DataFrame({"expected": mean, "expected_low": low, "expected_high": high})
