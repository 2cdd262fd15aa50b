"""Time read_table against pandas.read_csv on 1,000,000 rows and 20 columns. Fails above twice pandas' time."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.measuring import timed
from benchmarks.page import options, publish
from ice_core.data.reading import read_table

MOST_RATIO = 2
ROWS, REPEATS = 1_000_000, 5


def write_survey(path: Path, rows: int) -> None:
    """Ten measurements, two of them with blanks, seven whole numbers and three categories."""
    rng = np.random.default_rng(0)
    columns = {f"measure{i}": rng.normal(50, 20, rows).round(2 + i % 5) for i in range(10)}
    for name in ("measure0", "measure1"):
        columns[name][rng.random(rows) < 0.05] = np.nan
    columns |= {f"count{i}": rng.integers(0, 2 * 5**i, rows) for i in range(7)}
    columns |= {f"place{i}": rng.choice(["North", "South", "Zürich", "São Tomé"], rows) for i in range(3)}
    pyarrow.csv.write_csv(
        pa.Table.from_pandas(pd.DataFrame(columns)), path, pyarrow.csv.WriteOptions(quoting_style="none")
    )


def main() -> int:
    quick = options(__doc__).parse_args().quick
    rows = 50_000 if quick else ROWS
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survey.csv"
        write_survey(path, rows)
        theirs, expected = timed(lambda: pd.read_csv(path), REPEATS)
        ours, table = timed(lambda: read_table(path), REPEATS)
        file = f"{rows:,} rows, {table.shape[1]} columns, {path.stat().st_size / 2**20:.0f} MB"
    pd.testing.assert_frame_equal(table, expected)
    times = {"`read_table` (s)": f"{ours:.2f}", "`pandas.read_csv` (s)": f"{theirs:.2f}"}
    publish("reading", "reading", [{"File": file, **times, "Ratio": f"{ours / theirs:.2f}"}], quick=quick)
    return int(not quick and ours > MOST_RATIO * theirs)  # On a small file, fixed costs decide the ratio.


if __name__ == "__main__":
    sys.exit(main())
