"""Small studies whose truth is known. Each table's `tau` column holds the units' own effects."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import ice_core as ice

PROCEDURES = ("both_scores", "predictive_mean", "mahalanobis", "propensity", "subclassification", "regression", "none")
OUTCOMES = {
    "continuous": lambda latent: latent,
    "binary": lambda latent: 1.0 * (latent > 0.5),
    "count": lambda latent: np.floor(np.exp(latent / 2)),
    "ordinal": lambda latent: np.clip(np.round(latent), -2, 2) + 3,
    "bounded": lambda latent: np.maximum(latent, 0),
}


def quick(table, covariates=("a", "b"), **options):
    """A fit of y on w, with the cheapest sound settings."""
    cheap = {"draws": 200, "threads": 1} | ({} if options.get("as_published") else {"adjustment": "linear"})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ice.StudyWarning)
        return ice.estimate(table, "w", "y", covariates, **cheap | options)


def default(table, covariates=("a", "b"), **options):
    """A fit of y on w as the product ships."""
    return quick(table, covariates, **{"draws": None, "adjustment": None} | options)


def covariates(n, rng):
    return pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)})


def observed(table, w, untreated, treated):
    return table.assign(w=w * 1, y=np.where(w, treated, untreated), tau=treated - untreated)


def simple(seed=0, n=200, *, effect=1.0, varying=0.0, confounding=0.0, outcome="continuous", noise=None):
    """The effect is `effect + varying * a` before the outcome is coarsened. `noise(rng, table)` replaces a normal."""
    rng = np.random.default_rng(seed)
    table = covariates(n, rng)
    w = rng.random(n) < expit(confounding * table.a)
    latent = table.a + table.b / 2 + (rng.normal(size=n) if noise is None else noise(rng, table))
    return observed(table, w, OUTCOMES[outcome](latent), OUTCOMES[outcome](latent + effect + varying * table.a))


def clustered(seed=0, clusters=20, size=12):
    rng = np.random.default_rng(seed)
    village = np.repeat(np.arange(clusters), size)
    table = covariates(len(village), rng).assign(village=village)
    untreated = table.a + 0.7 * rng.normal(size=clusters)[village] + rng.normal(size=len(table))
    return observed(table, village % 2 == 0, untreated, untreated + 1)


def stratified(seed=0, strata=10, size=20):
    """Strata with a higher outcome treat more of their units. Strata of two are matched pairs."""
    rng = np.random.default_rng(seed)
    block, level = np.repeat(np.arange(strata), size), 2 * rng.normal(size=strata)
    table = covariates(len(block), rng).assign(block=block)
    treated = np.clip(np.round(size * expit(level / 3)), 1, size - 1)
    untreated = table.a + level[block] + rng.normal(size=len(table))
    return observed(table, np.arange(len(block)) % size < treated[block], untreated, untreated + 1)


def weighted(seed=0, n=200):
    table = simple(seed, n, varying=1.0)
    return table.assign(weight=np.where(table.a > 0, 4.0, 1.0))


def dosed(seed=0, n=200, bend=0.0):
    rng = np.random.default_rng(seed)
    table = covariates(n, rng)
    w, tau = 5 + table.a + rng.normal(size=n), 0.5 + 0.2 * table.b
    return table.assign(w=w, y=table.a + tau * (w - 5) + bend * (w - 5) ** 2 + rng.normal(size=n), tau=tau)


def encouraged(seed=0, n=400, *, push=1.5, amount=False, leak=0.0):
    """Keener units take more and do better anyway. `push` may depend on the table; `leak` breaks exclusion."""
    rng = np.random.default_rng(seed)
    table = covariates(n, rng)
    z, keen = rng.integers(2, size=n), rng.normal(size=n)
    urge = keen - 0.7 + z * (push(table) if callable(push) else push)
    w = urge if amount else 1 * (urge > 0)
    return table.assign(z=z, w=w, y=table.a + keen / 2 + 2 * w + leak * z + rng.normal(size=n), tau=2.0)


def panel(seed=0, units=40, periods=8, memory=0.0):
    """Staggered adoption, with an effect that grows and noise that keeps `memory` of the period before."""
    rng = np.random.default_rng(seed)
    state, year = np.divmod(np.arange(units * periods), periods)
    start = np.resize([periods // 2 - 1, periods // 2, periods - 2, 2 * periods, 2 * periods], units)[state]
    noise = rng.normal(size=(units, periods))
    for period in range(1, periods):
        noise[:, period] = memory * noise[:, period - 1] + np.sqrt(1 - memory**2) * noise[:, period]
    table = covariates(len(state), rng).assign(state=state, year=2000 + year)
    untreated = table.a / 2 + 2 * rng.normal(size=units)[state] - start / 4 + np.sin(year) + noise.ravel()
    return observed(table, year >= start, untreated, untreated + 1 + 0.3 * (year - start))


def with_blanks(table, name="a", share=0.25):
    return table.assign(**{name: table[name].mask(np.random.default_rng(1).random(len(table)) < share)})


def covers(answer, truth):
    return answer.low <= truth <= answer.high


def own_coverage(fit, table):
    units = fit.units()
    return table.tau[units.index].between(units.effect_low - 1e-9, units.effect_high + 1e-9).mean()


PANEL = {"unit": "state", "time": "year"}
DESIGNS = {
    "randomised": (simple, {}),
    "confounded": (lambda seed: simple(seed, varying=0.7, confounding=0.8), {}),
    "unadjusted": (simple, {"adjustment": "none", "matching": "none"}),
    "blank confounder": (lambda seed: with_blanks(simple(seed, confounding=0.8)), {}),
    "eight clusters": (lambda seed: clustered(seed, 8), {"cluster": "village"}),
    "thirty clusters": (lambda seed: clustered(seed, 30, 6), {"cluster": "village"}),
    "strata": (stratified, {"strata": "block"}),
    "many small strata": (lambda seed: stratified(seed, 50, 4), {"strata": "block"}),
    "matched pairs": (lambda seed: stratified(seed, 60, 2), {"strata": "block"}),
    "weights": (weighted, {"weights": "weight"}),
    "dose": (dosed, {"dose": True}),
    "panel": (panel, PANEL),
    "panel with serial correlation": (lambda seed: panel(seed, memory=0.8), PANEL),
} | {name: (lambda seed, name=name: simple(seed, outcome=name), {}) for name in list(OUTCOMES)[1:]}


def simulate(run, runs=50):
    return pd.DataFrame([run(seed) for seed in range(runs)], dtype=float).mean()


def design_runs(design, fit_with, runs=50):
    """Mean coverage and errors over seeded studies of one design."""
    make, options = DESIGNS[design]

    def run(seed):
        table = make(seed)
        fit = fit_with(table, seed=seed, **options)
        used, average = table.loc[fit.units().index], fit.average()
        truth = np.average(used.tau, weights=used.get("weight"))
        error = average.mean - truth
        sizes = {"z": error / average.sd, "z²": (error / average.sd) ** 2, "square error": error**2, "sd": average.sd}
        return {"covered": covers(average, truth), "own": own_coverage(fit, table)} | sizes

    return simulate(run, runs)
