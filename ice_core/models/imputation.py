"""Multiple imputation of blank covariates, from the other covariates, the treatment and the outcome."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.spatial import KDTree

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.models.linear import invert

CYCLES = 4
NEIGHBOURS = 8
MOST_FIT_ROWS = 20_000
LEAST_IN_ARM = 20


def impute_covariates(
    x: Floats, blank: Bools, sources: Sequence[Hashable], w: Floats, y: Floats, rng: np.random.Generator
) -> Floats:
    """One completed copy of `x`, by chained equations. Each arm has its own equations where it has the rows."""
    p, two_arms = x.shape[1], np.isin(w, (0, 1)).all()
    known = np.column_stack([x, *((v - v.mean()) / (v.std() or 1) for v in (w, y)), np.ones(len(y))]).astype(np.float32)
    gaps = [np.flatnonzero([source == name for source in sources]) for name in dict.fromkeys(sources)]
    gaps = [own for own in gaps if blank[:, own[0]].any() and not blank[:, own[0]].all()]
    for _ in range(CYCLES if len(gaps) > 1 else 1):
        for own in gaps:
            missing = blank[:, own[0]]
            arms = [w == 0, w == 1]
            if not two_arms or min(np.sum(arm & ~missing) for arm in arms) < LEAST_IN_ARM + p:
                arms = [np.ones(len(w), bool)]
            for arm in arms:
                _redraw(known, own, np.flatnonzero(arm & ~missing)[:MOST_FIT_ROWS], np.flatnonzero(arm & missing), rng)
    return known[:, :p].copy()


def _redraw(known: Floats, own: Ints, seen: Ints, unseen: Ints, rng: np.random.Generator) -> None:
    """Fill one covariate's blanks from donors whose predicted value is near, under bootstrapped coefficients."""
    if not len(unseen):
        return
    others, values = np.delete(known[seen], own, axis=1).astype(float), known[seen][:, own].astype(float)
    fitted, drawn = (
        _ridge(others, values, weight) for weight in (np.ones(len(seen)), rng.standard_exponential(len(seen)))
    )
    offered, wanted = others @ fitted, np.delete(known[unseen], own, axis=1) @ drawn
    axes = np.linalg.svd(offered - offered.mean(0), full_matrices=False)[2][:3].T
    jitter = rng.normal(size=(len(seen), axes.shape[1])) * 1e-5  # Breaks ties at random.
    _, near = KDTree(offered @ axes + jitter).query(wanted @ axes, k=[*range(1, min(NEIGHBOURS, len(seen)) + 1)])
    donor = near[np.arange(len(unseen)), rng.integers(near.shape[1], size=len(unseen))]
    # On a scale, the donor lends its residual, so a unit beyond all donors is not pulled in towards them.
    on_scale = len(own) == 1 and len(np.unique(values)) > 12
    known[unseen[:, None], own] = values[donor] + on_scale * (wanted - offered[donor])


def _ridge(x: Floats, y: Floats, weight: Floats) -> Floats:
    return invert((x.T * weight) @ x + np.eye(x.shape[1])) @ ((x.T * weight) @ y)
