"""One visitor's data, choices and results. Nothing here is replaced until its replacement is known to be sound."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ice_core.data.preparation import Step, prepare
from ice_core.data.reading import Assumption
from ice_core.effects.decisions.stakes import Stakes
from ice_core.fit import Fit
from ice_core.report.context import Grouping, Origin
from ice_core.report.saving import Saved
from ice_core.server.jobs import Job
from ice_core.server.memo import Memo, size_of
from ice_core.settings import Method, Roles

MOST_RESULTS = 6
MOST_RESULT_ROWS = 2_000_000  # Over all kept results but the latest.
_serial = itertools.count()


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    keywords: dict[str, Any] = field(default_factory=dict)
    serial: int = field(default_factory=_serial.__next__)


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

    @property
    def shared(self) -> bool:
        """Whether this is an example as it ships, and so the same for every visitor."""
        return self.came_from.example is not None and self.source == self.came_from.example and not self.steps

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
    memo: Memo = field(default_factory=Memo)  # Follows from the fit alone, so others may share it.
    origin: Origin = field(default_factory=Origin)  # Of its own table, whatever is loaded later.
    subgroups: tuple[Grouping, ...] = ()  # Those that came with a study file.
    shared: bool = False
    own: Memo = field(default_factory=Memo)  # What follows from this visitor's uploads and requests.
    # What the visitor last looked at, for the brief.
    seen_groups: list[Grouping] = field(default_factory=list)
    outcomes: tuple[Hashable, ...] | None = None
    stakes: Stakes | None = None


@dataclass(frozen=True)
class Run:
    """A result under way."""

    job: Job[tuple[Fit, Memo]]
    request: Request
    data: Data
    needs: int  # Bytes.


@dataclass(eq=False)
class Workspace:
    data: Data | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    request: Request | None = None  # What the Design page last showed, if that was complete.
    results: list[Result] = field(default_factory=list)  # The last is the one shown.
    running: Run | None = None
    reading: tuple[Upload, Job[Data | Saved]] | None = None
    failure: str | None = None
    memo: Memo = field(default_factory=Memo)  # Work that belongs to no table or result.
    file: Memo = field(default_factory=Memo)  # The large download that was last asked for.
    visitor: int = field(default_factory=_serial.__next__)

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
        kept = [one for one in self.results if one is not result][1 - MOST_RESULTS :]
        while sum(len(one.fit.study.table) for one in kept) > MOST_RESULT_ROWS:
            kept.pop(0)
        self.results = [*kept, result]

    def stop(self) -> None:
        if self.running is not None:
            self.running.job.cancel(self.visitor)
        self.running = None

    def forget(self) -> None:
        """Let go of everything, also where an open page still holds this workspace."""
        self.stop()
        memos = [self.memo, self.file, *(memo for result in self.results for memo in (result.memo, result.own))]
        for job in [job for memo in memos for job in memo.jobs()] + ([self.reading[1]] if self.reading else []):
            job.cancel(self.visitor)
        vars(self).update(vars(Workspace()))

    def size(self) -> int:
        """Roughly, in bytes. What all visitors share is not counted."""
        own = [result for result in self.results if not result.shared]
        tables = [result.fit.study.table for result in own] + [result.origin.raw for result in own]
        tables += [self.data.raw, self.data.table] if self.data and not self.data.shared else []
        uploads = [self.data.upload if self.data else None, self.reading[0] if self.reading else None]
        uploads += [value for value in list(self.choices.values()) if isinstance(value, Upload)]
        held = {id(one): one for one in (*tables, *uploads, *(result.fit for result in own))}
        memos = [self.memo, self.file, *(result.memo for result in own), *(result.own for result in self.results)]
        return size_of(held) + sum(memo.size() for memo in memos) + (self.running.needs if self.running else 0)
