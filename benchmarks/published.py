"""Time the slides' largest run against a plain per-unit sampler. Fails if slow, or if the two disagree."""

import sys

import numpy as np
import pandas as pd

import ice_core as ice
from benchmarks.measuring import fit_with_units, timed
from benchmarks.page import Row, options, publish
from benchmarks.plain_sampler import PlainSampler
from ice_core.base.arrays import Floats
from ice_core.matching.matcher import PROCEDURES
from ice_core.simulation.catalogue import simulate
from ice_core.simulation.truth import Simulated

MOST_SECONDS, LEAST_SPEED_UP = 2, 50
ROWS, DRAWS, PLAIN_DRAWS = 5000, 2000, 4
# Agreement takes many plain draws of each unit, which only a small table affords.
CHECKED_ROWS, CHECKED_DRAWS = 300, 200
MOST_GAP, MOST_MISCOVERAGE = 1.5, 0.01


def study_of(rows: int) -> Simulated:
    study = simulate("outcome 2, random assignment", rows=rows)
    return study.with_keywords(covariates=list(study.table.filter(like="x")))


def ours(study: Simulated, procedure: str) -> pd.DataFrame:
    return fit_with_units(study, matching=ice.Matching(procedure), as_published=True, draws=DRAWS)[1]


def plain(study: Simulated, procedure: str, draws: int) -> Floats:
    x, w, y = (study.table[name].to_numpy() for name in (study.keywords["covariates"], "w", "y"))
    return PlainSampler(x, w, y, np.random.default_rng(0)).effects(procedure, draws)


def agreement(procedure: str) -> tuple[float, float]:
    """The gap between units' means in Monte Carlo errors, and the share of plain draws within our intervals."""
    study = study_of(CHECKED_ROWS)
    units, draws = ours(study, procedure), plain(study, procedure, CHECKED_DRAWS)
    gaps = (draws.mean(0) - units["effect"]) / (draws.std(0) * np.sqrt(1 / CHECKED_DRAWS + 1 / DRAWS))
    within = (units["effect_low"].to_numpy() <= draws) & (draws <= units["effect_high"].to_numpy())
    return float(np.sqrt(np.mean(gaps**2))), float(within.mean())


def measure(procedure: str, study: Simulated, repeats: int) -> Row:
    gap, within = agreement(procedure)  # This also compiles the procedure, so the timed runs are warm.
    seconds, _ = timed(lambda: ours(study, procedure), repeats)
    plain_seconds = timed(lambda: plain(study, procedure, PLAIN_DRAWS), repeats)[0] * DRAWS / PLAIN_DRAWS
    failures = {
        "slow": seconds >= MOST_SECONDS or plain_seconds < LEAST_SPEED_UP * seconds,
        "disagrees": not (gap < MOST_GAP and abs(within - 0.95) < MOST_MISCOVERAGE),
    }
    return {
        "Procedure": PROCEDURES[procedure].title,
        "Ours (s)": f"{seconds:.2f}",
        "Plain (s)": f"{plain_seconds:.0f}",
        "Speed-up": f"{plain_seconds / seconds:.0f}",
        "Gap in means": f"{gap:.2f}",
        "Plain draws within": f"{within:.1%}",
        "Verdict": ", ".join(name for name, failed in failures.items() if failed) or "passes",
    }


def main() -> int:
    quick = options(__doc__).parse_args().quick
    study = study_of(500 if quick else ROWS)
    rows = [measure(procedure, study, 1 if quick else 3) for procedure in PROCEDURES]
    publish("published", "published", rows, quick=quick)
    return int(any(row["Verdict"] != "passes" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
