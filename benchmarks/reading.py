"""Time read_table against pandas.read_csv on 1,000,000 rows and 20 columns. Fails above twice pandas' time.

Run from the repository's root: python -m benchmarks.reading [--rows N] [--repeats N]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ice_core.data.reading import read_table

MOST_RATIO = 2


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


def timed(read: Callable[[Path], pd.DataFrame], path: Path, repeats: int) -> tuple[float, pd.DataFrame]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        table = read(path)
        seconds.append(time.perf_counter() - start)
    return min(seconds), table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "survey.csv"
        write_survey(path, arguments.rows)
        theirs, expected = timed(pd.read_csv, path, arguments.repeats)
        ours, table = timed(read_table, path, arguments.repeats)
        print(f"{arguments.rows:,} rows, 20 columns, {path.stat().st_size / 2**20:.0f} MB")
    pd.testing.assert_frame_equal(table, expected)
    print(f"pandas.read_csv {theirs:.2f} s, read_table {ours:.2f} s, ratio {ours / theirs:.2f}")
    return int(ours > MOST_RATIO * theirs)


if __name__ == "__main__":
    sys.exit(main())
