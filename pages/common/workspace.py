"""One visitor's data, choices and results. Nothing here is replaced until its replacement is known to be sound."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from ice_core.data.preparation import Step, prepare
from ice_core.data.reading import Assumption
from ice_core.fit import Fit
from ice_core.jobs import Job
from ice_core.report.context import Grouping, Origin
from ice_core.report.saving import Saved
from ice_core.settings import Method, Roles

Value = TypeVar("Value")
MOST_RESULTS = 6
MOST_RESULT_ROWS = 2_000_000  # Over all kept results but the latest.
MOST_ANSWERS = 60
BYTES_PER_UNIT, BYTES_PER_RESULT = 400, 12_000_000
_serial = itertools.count()


class Memo(dict[Hashable, Any]):
    """Answers already worked out, of which the most recently used are kept."""

    def get_or(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        self[key] = value = self.pop(key) if key in self else compute()
        for old in list(self)[:-MOST_ANSWERS]:
            self.pop(old, None)
        return value


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Data:
    name: str
    raw: pd.DataFrame
    table: pd.DataFrame  # After the steps.
    about: str = ""
    upload: Upload | None = None
    assumed: tuple[Assumption, ...] = ()
    steps: tuple[Step, ...] = ()
    rows_left: tuple[int, ...] = ()
    source: Hashable = field(default_factory=_serial.__next__)
    memo: Memo = field(default_factory=Memo)
    came_from: Origin = field(default_factory=Origin)  # The file or example, which outlives the upload when saved.

    @property
    def key(self) -> Hashable:
        return self.source, self.steps

    @property
    def origin(self) -> Origin:
        prepared = replace(
            self.came_from, steps=self.steps, rows_left=self.rows_left, raw=self.raw if self.steps else None
        )
        return replace(prepared, name=self.name, about=self.about)

    def with_steps(self, steps: tuple[Step, ...]) -> "Data":
        table, rows_left = prepare(self.raw, steps)
        return replace(self, table=table, steps=steps, rows_left=rows_left, memo=Memo())


@dataclass(frozen=True)
class Request:
    data: Hashable
    roles: Roles
    method: Method


@dataclass(eq=False)
class Result:
    request: Request
    data_name: str
    fit: Fit
    # How the result is spoken of. Changing these refits nothing.
    higher_is_better: bool | None = None
    id_column: Hashable | None = None
    memo: Memo = field(default_factory=Memo)
    origin: Origin | None = None  # Of its own table, whatever is loaded later.
    subgroups: tuple[Grouping, ...] = ()  # Those that came with a study file.


@dataclass(eq=False)
class Workspace:
    data: Data | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    request: Request | None = None  # What the Design page last showed, if that was complete.
    results: list[Result] = field(default_factory=list)  # The last is the one shown.
    running: Job[Result] | None = None
    reading: tuple[Upload, Job[Data | Saved]] | None = None
    failure: str | None = None
    memo: Memo = field(default_factory=Memo)  # Work that belongs to no table or result.

    @property
    def result(self) -> Result | None:
        return self.results[-1] if self.results else None

    @property
    def higher_is_better(self) -> bool | None:
        return {"Higher": True, "Lower": False}.get(self.choices.get("better", ""))

    def load(self, data: Data) -> None:
        """Choices carry over only to a table with the same columns."""
        if self.data is None or list(self.data.raw.columns) != list(data.raw.columns):
            self.choices = {}
        self.data, self.failure = data, None

    def show(self, result: Result) -> None:
        if result.origin is None and self.data is not None and self.data.key == result.request.data:
            result.origin = self.data.origin
        kept = [one for one in self.results if one is not result][1 - MOST_RESULTS :]
        while sum(len(one.fit.study.table) for one in kept) > MOST_RESULT_ROWS:
            kept.pop(0)
        self.results = [*kept, result]

    def stop(self) -> None:
        if self.running is not None:
            self.running.cancel()
        self.running = None

    def size(self) -> int:
        """Roughly, in bytes."""
        tables = {id(result.fit.study.table): result.fit.study.table for result in self.results}
        origins = (result.origin for result in self.results if result.origin)
        tables |= {id(origin.raw): origin.raw for origin in origins if origin.raw is not None}
        tables |= {id(self.data.raw): self.data.raw} if self.data else {}
        uploads = [self.data.upload if self.data else None, self.reading[0] if self.reading else None]
        cells = sum(table.size for table in tables.values())
        fits = sum(BYTES_PER_RESULT + BYTES_PER_UNIT * len(result.fit.study) for result in self.results)
        return 8 * cells + fits + sum(len(upload.content) for upload in uploads if upload)
