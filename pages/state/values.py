"""What a visitor works on. Each is frozen: a change makes a new one."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from ice_core.analysis import Analysis, Source
from ice_core.carry_over import carried_over, lost
from ice_core.data.columns import looks_like_id
from ice_core.data.reading import Assumption, read_table
from ice_core.fit import Fit
from ice_core.result import Result
from ice_core.server.hosting import HOSTING
from ice_core.server.memo import Memo


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    content: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def table(self) -> pd.DataFrame:
        return read_table(self.content, name=self.name, most_bytes=HOSTING.upload_bytes)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table as it was read."""

    raw: pd.DataFrame
    source: Source
    identity: Hashable  # Equal only for equal tables.
    upload: Upload | None = None
    assumed: tuple[Assumption, ...] = ()
    public: bool = False  # An example, and so the same for every visitor.

    @property
    def sheet(self) -> Hashable:
        """Equal for one sheet of one file, however it is read."""
        sheet = next((one.value for one in self.assumed if one.keyword == "sheet"), None)
        return self.identity if self.upload is None else (self.upload.digest, sheet)

    @cached_property
    def id_columns(self) -> list[Hashable]:
        return [name for name, values in self.raw.items() if looks_like_id(values)]


@dataclass(frozen=True, eq=False)
class Draft:
    """The analysis that the Data and Design pages show, with the table that its steps give."""

    dataset: Dataset
    analysis: Analysis
    table: pd.DataFrame
    rows_left: tuple[int, ...] = ()
    memo: Memo = field(default_factory=Memo)  # What follows from the table alone.
    preset: Analysis | None = None  # As an example or the lab supplied it.
    inherited: tuple[Analysis, Analysis] | None = None  # What was carried over to this table, and what that gave.

    @classmethod
    def of(cls, dataset: Dataset, analysis: Analysis) -> "Draft":
        """With as much of the analysis as applies."""
        prepared = carried_over(analysis, dataset.source, dataset.raw)
        return cls(
            dataset, prepared.analysis, prepared.table, prepared.rows_left, inherited=(analysis, prepared.analysis)
        )

    @classmethod
    def blank(cls, dataset: Dataset, passed_over: Analysis | None = None) -> "Draft":
        draft = cls.of(dataset, Analysis().with_question(id_column=next(iter(dataset.id_columns), None)))
        return replace(draft, inherited=None if passed_over is None else (passed_over, draft.analysis))

    @classmethod
    def from_preset(cls, dataset: Dataset, analysis: Analysis) -> "Draft":
        draft = cls.of(dataset, analysis)
        return replace(draft, preset=draft.analysis)

    @property
    def name(self) -> str:
        return self.analysis.source.name

    @property
    def table_key(self) -> Hashable:
        return self.dataset.identity, self.analysis.steps

    @property
    def public(self) -> bool:
        return self.dataset.public and not self.analysis.steps

    @property
    def to_carry_over(self) -> Analysis:
        """A table that was only looked at, such as a wrong file, takes nothing from the analysis that passes by it."""
        return self.inherited[0] if self.inherited and self.inherited[1] == self.analysis else self.analysis

    @property
    def to_keep(self) -> Analysis:
        """For the browser, which has room for one."""
        return self.to_carry_over if lost(self.to_carry_over, self.analysis) else self.analysis

    @property
    def is_own_work(self) -> bool:
        """Whether it would take more than a click to get back."""
        return self.analysis != self.preset and self.analysis.names_a_column


@dataclass(frozen=True, eq=False)
class KeptResult(Result):
    """A result with the answers worked out from it so far."""

    data: Hashable = None  # Its dataset's identity.
    public: bool = False
    memo: Memo = field(default_factory=Memo)  # Follows from the fit alone, so others may share it.
    own: Memo = field(default_factory=Memo)  # What follows from this visitor's uploads and requests.

    @property
    def id_column(self) -> Hashable | None:
        return self.question.id_column

    @property
    def fit_for_any_rho(self) -> Fit:
        return self.fit.with_rho(None)

    def is_fit_of(self, draft: Draft) -> bool:
        return self.data == draft.dataset.identity and self.analysis.fits_like(draft.analysis)
