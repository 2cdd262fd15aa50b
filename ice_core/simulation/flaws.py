"""Studies with one flaw each, for measuring whether the checks notice it."""

import numpy as np
from scipy.special import expit

from ice_core.simulation.shapes import ROWS, mixed, mixed_baseline, mixed_effect
from ice_core.simulation.truth import Simulated, add_up, paired_noise, toss


def poor_overlap(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    x = rng.normal(size=(10, rows))
    return add_up(x, toss(rng, expit(3.5 * x[0])), mixed_baseline(x), mixed_effect(x), paired_noise(rng, rows))


def uneven_attrition(rng: np.random.Generator, rows: int = ROWS, *, gap: float = 0.1) -> Simulated:
    """A tenth of the outcomes is lost at random, and in the control arm also the lowest `gap` of them."""
    study = mixed(rng, rows)
    y, control = study.table.y, study.table.w == 0
    return study.with_columns(y=y.mask(toss(rng, np.full(rows, 0.1)) | (control & (y < y[control].quantile(gap)))))


def wild_rows(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """Four treated outcomes have a misplaced decimal point."""
    study = mixed(rng, rows)
    treated = study.table.w == 1
    return study.with_columns(y=study.table.y + 100 * (treated & (treated.cumsum() <= 4)))


def hidden_confounder(rng: np.random.Generator, rows: int = ROWS) -> Simulated:
    """No effect. The unrecorded confounder is somewhat weaker than x1, and `before` was measured ahead of treatment."""
    x, hidden = rng.normal(size=(10, rows)), rng.normal(size=rows)
    w, baseline = toss(rng, expit(x[0] + 0.7 * hidden)), x[0] + 0.7 * hidden
    study = add_up(x, w, baseline, np.zeros(rows), rng.normal(size=rows))
    return study.with_columns(before=baseline + rng.normal(size=rows))


def neighbourhoods(rng: np.random.Generator, rows: int = ROWS, *, spillover: float = 0) -> Simulated:
    """Villages of 12 on a map. They differ in level, along a smooth slope too, and in their treated share."""
    village, x = np.arange(rows) // 12, rng.normal(size=(10, rows))
    count = village[-1] + 1
    centre = 10.0 * np.array(np.divmod(village, int(np.ceil(np.sqrt(count)))))
    w = toss(rng, rng.uniform(0.1, 0.9, count)[village])
    others = (np.bincount(village, w)[village] - w) / np.maximum(np.bincount(village)[village] - 1, 1)
    baseline = (
        mixed_baseline(x) + 0.5 * rng.normal(size=count)[village] + 0.3 * np.sin(centre[0] / 30) + spillover * others
    )
    east, north = centre + rng.random((2, rows))
    study = add_up(x, w, baseline, np.full(rows, 0.5), paired_noise(rng, rows))
    return study.with_columns(village=village, east=east, north=north)
