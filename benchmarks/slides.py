"""Run the slides' grid, and set its results beside the slides' conclusions. Fails if it takes over 20 minutes."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import timed
from benchmarks.page import Row, options, publish
from benchmarks.serving import COMMAND
from ice_core.simulation.lab import summary, words
from ice_core.simulation.lab.folder import RESULTS, read_results
from ice_core.simulation.lab.grid import LEVELS, NO_POOL, USUAL, Spec

MOST_MINUTES = 20
CHOSEN = "predictive_mean"


def by_method(results: pd.DataFrame, target: str) -> list[Row]:
    return words.readable(summary.compare(results, "method"), "method", target).to_dict("records")


def paired(results: pd.DataFrame, factor: str, level: object, base: object, **held: object) -> str:
    """One level's loss less another's on the same data sets, and on how many it was the lower."""
    fits = results
    for name, value in ({"method": CHOSEN} | USUAL | held).items():
        fits = fits if name == factor else fits[fits[name].isin([value, NO_POOL])]
    loss = fits.pivot(index=list(summary.SAMPLE), columns=factor, values="ice_loss")
    gap = (loss[level] - loss[base]).dropna()
    return f"{gap.mean():+.2f} ({gap.sem():.2f}), {(gap < 0).sum()} of {len(gap)}".replace("-", "−")


def contrasts(results: pd.DataFrame) -> list[Row]:
    pairs = [("method", method, CHOSEN) for method in LEVELS["method"] if method != CHOSEN]
    pairs += [("covariates", 5, 7), ("covariates", 10, 7), ("pool", "20-30", "25"), ("pool", "5-45", "25")]
    pairs += [("pool", pool, "10%") for pool in ("1%", "5%", "25%", "50%")]
    return [
        {"Change": f"{words.FACTORS[factor]}: {words.level(factor, base)} → {words.level(factor, level)}"}
        | {f"{rows:,} units": paired(results, factor, level, base, rows=rows) for rows in results.rows.unique()}
        for factor, level, base in pairs
    ]


def by_level(results: pd.DataFrame) -> list[Row]:
    rows = []
    for factor in (name for name in Spec._fields if name not in ("method", "pool")):
        table = summary.compare(results[results.method == CHOSEN], factor)
        for row in words.readable(table, factor, "ice").drop(columns="Method").to_dict("records"):
            rows.append({"Level": f"{words.FACTORS[factor]}: {row.pop(words.FACTORS[factor])}"} | row)
    return rows


def main() -> int:
    parser = options(__doc__)
    parser.add_argument("--out", type=Path, help="a folder to resume, or whose finished run to tabulate")
    given = parser.parse_args()
    small = ["--rows", "100", "--draws", "100", "--covariates", "5", "7", "10", "--pool", *LEVELS["pool"]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.out or Path(scratch)
        command = [*COMMAND, "simulate", "--out", folder, *(small if given.quick else [])]
        seconds, _ = timed(lambda: subprocess.run(command, check=True))
        results = read_results((folder / RESULTS).read_bytes(), RESULTS)
    print(f"The command took {seconds / 60:.1f} minutes.")
    tables = {target: by_method(results, target) for target in words.TARGETS}
    for name, rows in (tables | {"contrasts": contrasts(results), "levels": by_level(results)}).items():
        publish(f"lab {name}", "slides", rows, quick=given.quick)
    return int(seconds > 60 * MOST_MINUTES)


if __name__ == "__main__":
    sys.exit(main())
