"""A run's folder. Results are appended a line at a time, so an interruption loses only the fits under way."""

import codecs
import csv
import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ice_core.base.errors import InputError
from ice_core.base.files import replacing, unwritable
from ice_core.base.release import release
from ice_core.simulation.lab.grid import NO_POOL, POOLED, Plan, Run, Spec, require_level
from ice_core.simulation.lab.scoring import COLUMNS, KEY, SCORES, Row, key_of

SETTINGS, RESULTS, SUMMARY, COMPARISONS = "settings.json", "results.csv", "summary.csv", "comparisons.csv"
HEADER = ",".join(COLUMNS).encode()
_TYPES = (
    dict.fromkeys(COLUMNS, "str")
    | dict.fromkeys(SCORES, "float64")
    | dict.fromkeys(("outcome", "rows", "covariates", "replication"), "int64")
)


def read_results(content: bytes, name: str) -> pd.DataFrame:
    """A last line with no end was cut short by an interruption, and is left out."""
    whole = content[: content.rfind(b"\n") + 1]
    if whole.partition(b"\n")[0].removeprefix(codecs.BOM_UTF8).replace(b'"', b"").strip() != HEADER:
        raise InputError(f"'{name}' is not a {RESULTS} from ice-explorer simulate: its first line names other columns.")
    try:
        blanks = dict.fromkeys(SCORES, ("", "nan"))
        options = {"keep_default_na": False, "na_values": blanks, "index_col": False}
        results = pd.read_csv(io.BytesIO(whole), dtype=_TYPES, **options)
        _require_sound(results)
    except (ValueError, OverflowError) as error:
        raise InputError(f"'{name}' is damaged: {str(error).strip()}") from error
    return results.drop_duplicates(list(KEY), ignore_index=True)


def _require_sound(results: pd.DataFrame) -> None:
    pooled = results["method"].isin(POOLED)
    for factor in Spec._fields:
        for level in (results[pooled] if factor == "pool" else results)[factor].unique().tolist():
            require_level(factor, level)
    scored = results[list(SCORES)].abs().lt(float("inf")).all(axis=1)
    if (unsound := (scored == results["refusal"].ne("")) | (~pooled & results["pool"].ne(NO_POOL))).any():
        raise ValueError(f"line {unsound.argmax() + 2} holds neither a whole result nor a refusal.")


def _settings(plan: Plan) -> dict[str, Any]:
    """All that decides a row, and which rows there are. More replications only add rows."""
    digest = hashlib.sha256(json.dumps(plan.specs).encode()).hexdigest()[:8]
    specs = f"{len(plan.specs)} specifications, {digest}"
    return {"release": release(), "seed": plan.seed, "draws": plan.draws, "slice": specs}


class Folder:
    def __init__(self, path: Path, plan: Plan) -> None:
        self.path, self.plan = path, plan

    def unfinished(self) -> list[Run]:
        """The runs still to do. A folder made with other settings is refused and left as it is."""
        with self._refusing():
            if not (self.path / SETTINGS).exists():
                self._require_empty()
                return self.plan.runs()
            self._require_same_settings()
            done = self._results() if (self.path / RESULTS).exists() else pd.DataFrame(columns=COLUMNS)
        if (most := done["replication"].max()) > self.plan.replications:
            raise InputError(f"'{self.path}' holds {most} replications. Ask for as many or more, or use a new folder.")
        finished = set(done[list(KEY)].itertuples(index=False, name=None))
        return [run for run in self.plan.runs() if key_of(run) not in finished]

    def open(self) -> None:
        """Make it ready for `add`, and cut off any half-written line."""
        with self._refusing():
            self.path.mkdir(parents=True, exist_ok=True)
            self._write(SETTINGS, json.dumps(_settings(self.plan), indent=2).encode())
            for stale in (SUMMARY, COMPARISONS):
                (self.path / stale).unlink(missing_ok=True)
            content = (self.path / RESULTS).read_bytes() if (self.path / RESULTS).exists() else HEADER + b"\n"
            self._write(RESULTS, content[: content.rfind(b"\n") + 1])

    def add(self, row: Row) -> None:
        with self._refusing(), (self.path / RESULTS).open("a", encoding="utf-8", newline="") as file:
            csv.DictWriter(file, COLUMNS, lineterminator="\n").writerow(row)

    def close(self) -> pd.DataFrame:
        """Put the results in the plan's order, whatever order they finished in."""
        order = pd.DataFrame(map(key_of, self.plan.runs()), columns=KEY)
        with self._refusing():
            results = order.merge(self._results(), on=list(KEY))
        self.write_table(RESULTS, results)
        return results

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        self._write(name, table.to_csv(index=False, lineterminator="\n").encode())

    def _write(self, name: str, content: bytes) -> None:
        with replacing(self.path / name) as file:
            file.write(content)

    def _results(self) -> pd.DataFrame:
        return read_results((self.path / RESULTS).read_bytes(), str(self.path / RESULTS))

    def _require_empty(self) -> None:
        if taken := [name for name in (RESULTS, SUMMARY, COMPARISONS) if (self.path / name).exists()]:
            raise InputError(f"'{self.path}' holds {taken[0]} but no {SETTINGS} to resume from. Use a new folder.")

    def _require_same_settings(self) -> None:
        now = _settings(self.plan)
        try:
            saved = json.loads((self.path / SETTINGS).read_bytes())
            changed = [f"{name} was {saved[name]} and is now {now[name]}" for name in now if saved[name] != now[name]]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"'{self.path / SETTINGS}' is not from this command. Use a new folder.") from error
        if changed:
            raise InputError(
                f"'{self.path}' was made with other settings: {'; '.join(changed)}. "
                "Give the earlier settings to resume it, or use a new folder."
            )

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unwritable(self.path, error) from error
