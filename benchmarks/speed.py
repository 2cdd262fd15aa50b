"""Time and memory of a default fit: on large tables, at the first run, for each design, and beside a peer."""

import os
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest import mock

from benchmarks.measuring import fit_with_units, timed
from benchmarks.page import Row, options, publish
from benchmarks.peers import causal_forest
from ice_core.simulation.catalogue import simulate
from ice_core.simulation.designs import DESIGNS
from ice_core.simulation.truth import Simulated, expected_coverage, own_coverage, root_pehe

WARMING_ROWS = 1000
MOST_REPEATED_ROWS = 2000


def in_fresh_process(job: Callable[[int], Row], rows: int) -> Row:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, rows).result()


def seconds_for(method: Callable[[Simulated], object], study: Simulated) -> float:
    """Short runs are the noisy ones, and cheap to repeat."""
    return timed(lambda: method(study), 2 if len(study.table) <= MOST_REPEATED_ROWS else 1)[0]


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def large_row(rows: int) -> Row:
    fit_with_units(simulate("plain", rows=WARMING_ROWS))
    study = simulate("plain", rows=rows)
    seconds, (fit, units) = timed(lambda: fit_with_units(study))
    subgroup_seconds, _ = timed(lambda: fit.average(study.table["x1"] > 0))
    return {
        "Rows": f"{rows:,}",
        "Fit (s)": f"{seconds:.1f}",
        "Peak memory (GB)": f"{peak_gigabytes():.2f}",
        "Subgroup (s)": f"{subgroup_seconds:.2f}",
        "Root-PEHE": f"{root_pehe(units, study):.3f}",
        "Expected covered": f"{expected_coverage(units, study):.1%}",
        "Own covered": f"{own_coverage(units, study):.1%}",
    }


def large_tables(quick: bool) -> list[Row]:
    fit_with_units(simulate("plain", rows=WARMING_ROWS))  # Else the first process would count the compiler's memory.
    return [in_fresh_process(large_row, rows) for rows in ([5000] if quick else [100_000, 300_000, 1_000_000])]


def first_run_row(rows: int) -> Row:
    study = simulate("plain", rows=rows)
    first, second = (timed(lambda: fit_with_units(study))[0] for _ in range(2))
    return {"First fit (s)": f"{first:.1f}", "Second fit (s)": f"{second:.2f}"}


def first_run(quick: bool) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        return [{"Cache": state} | in_fresh_process(first_run_row, WARMING_ROWS) for state in ("empty", "filled")]


def designs(quick: bool) -> list[Row]:
    table = {name: {"Design": name} for name in DESIGNS}
    # The small size comes first, and its repeat leaves each design's own loops compiled for the large one.
    for rows in [300] if quick else [2000, 50_000]:
        seconds = {name: seconds_for(fit_with_units, simulate(name, rows=rows)) for name in DESIGNS}
        for name, row in table.items():
            row[f"{rows:,} rows"] = f"{seconds[name] / seconds['plain']:.2f} ({seconds[name]:.2f} s)"
    return list(table.values())


def peer_row(name: str, study: Simulated) -> Row:
    ours, theirs = seconds_for(fit_with_units, study), seconds_for(lambda data: causal_forest(data, jobs=-1), study)
    return {
        "Data": name,
        "Ours (s)": f"{ours:.2f}",
        "CausalForestDML (s)": f"{theirs:.2f}",
        "Ratio": f"{ours / theirs:.2f}",
    }


def beside_peer(quick: bool) -> list[Row]:
    # The small size comes first, and its repeat warms both sides.
    studies = {f"{rows:,} rows": simulate("plain", rows=rows) for rows in ([300] if quick else [1000, 5000, 50_000])}
    return [peer_row(name, study) for name, study in studies.items()]


# A child's peak memory starts from its parent's, so the large tables go first, while the parent is small.
PARTS = {"large": large_tables, "first-run": first_run, "designs": designs, "peer": beside_peer}


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--part", choices=PARTS, help="run this table alone")
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else PARTS:
        rows, peers = PARTS[part](arguments.quick), ["econml"] if part == "peer" else []
        publish(f"speed {part}", f"speed --part {part}", rows, quick=arguments.quick, peers=peers)


if __name__ == "__main__":
    main()
