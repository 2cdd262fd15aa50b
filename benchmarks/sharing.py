"""Time the brief and the study file. Fails if either takes over 3 s at 5,000 rows, or over 30 s at 1,000,000."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import ice_core as ice
from benchmarks.measuring import fit_with_units, timed
from benchmarks.page import Row, options, publish
from ice_core.simulation.catalogue import simulate

MOST_SECONDS = {5_000: 3, 50_000: 10, 1_000_000: 30}
WARMING_ROWS = 1000
NOTE = (
    "The move is that on reopening, as a share of the interval's width, over 12 groups that the file does not report."
)


def moved(fit: ice.Fit, again: ice.Fit) -> float:
    table, moves = fit.study.table, []
    for name, share in product(fit.study.roles.covariates[:4], (0.5, 0.05, 0.005)):
        group = table[name] >= table[name].quantile(1 - share)
        before, after = fit.average(group), again.average(group)
        assert before.mean == after.mean
        moves.append(max(abs(after.low - before.low), abs(after.high - before.high)) / (before.high - before.low))
    return max(moves)


def measure(rows: int) -> tuple[Row, float]:
    """The table's row, and the slower of brief and save. Each runs once, since a fit keeps the checks it has made."""
    fit, units = fit_with_units(simulate("plain", rows=rows))
    briefing, _ = timed(lambda: ice.brief(fit))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.ice"
        saving, _ = timed(lambda: fit.save(path))
        loading, again = timed(lambda: ice.load(path))
        megabytes = path.stat().st_size / 2**20
    assert again.units().equals(units)
    seconds = {"Brief (s)": f"{briefing:.1f}", "Save (s)": f"{saving:.1f}", "Load (s)": f"{loading:.1f}"}
    kept = {"Study file (MB)": f"{megabytes:,.0f}", "Largest move of an interval's end": f"{moved(fit, again):.1%}"}
    return {"Rows": f"{rows:,}", **seconds, **kept}, max(briefing, saving)


def main() -> int:
    quick = options(__doc__).parse_args().quick
    measure(WARMING_ROWS)
    found = {rows: measure(rows) for rows in list(MOST_SECONDS)[: 1 if quick else None]}
    publish("sharing", "sharing", [row for row, _ in found.values()], quick=quick, note=NOTE)
    return int(not quick and any(seconds > MOST_SECONDS[rows] for rows, (_, seconds) in found.items()))


if __name__ == "__main__":
    sys.exit(main())
