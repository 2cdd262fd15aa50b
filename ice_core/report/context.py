"""How a Python program says what goes with a bare fit. Downloaded scripts import these names from here."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ice_core.analysis import Analysis, ResearchQuestion, Source
from ice_core.data.preparation import Step
from ice_core.data.reading.records import Options
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Grouping
from ice_core.fit import Fit
from ice_core.result import Result


@dataclass(frozen=True, eq=False)
class Origin:
    """From a file, or an example, to the table that was analysed."""

    name: str = ""
    about: str = ""
    file: str | None = None
    example: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)  # Keywords of `read_table`.
    steps: tuple[Step, ...] = ()
    rows_left: tuple[int, ...] = ()
    raw: pd.DataFrame | None = None  # The table before the steps, if there are any.


@dataclass(frozen=True, eq=False)
class Context:
    origin: Origin = field(default_factory=Origin)
    title: str = ""
    notes: str = ""
    higher_is_better: bool | None = None
    id_column: Hashable | None = None
    subgroups: tuple[Grouping, ...] = ()
    names: Mapping[Hashable, str] = field(default_factory=dict)
    outcomes: tuple[Hashable, ...] | None = None  # Further ones. Unless None, the brief compares arms and outcomes.
    stakes: Stakes | None = None  # With these, the brief says whom to treat.
    confirmed: tuple[str, ...] = ()  # The analyst's answers to suspicions about the data.

    @classmethod
    def of(cls, analysis: Analysis) -> "Context":
        source, asked = analysis.source, analysis.question
        return cls(
            Origin(source.name, source.about, source.file, source.example, source.reading.given(), analysis.steps),
            asked.title,
            asked.notes,
            asked.higher_is_better,
            asked.id_column,
            asked.subgroups,
            dict(asked.names),
            asked.outcomes if asked.compare else None,
            asked.stakes if asked.target else None,
            analysis.confirmed,
        )

    def result(self, fit: Fit) -> Result:
        origin, stakes = self.origin, self.stakes or Stakes()
        question = ResearchQuestion(
            stakes.higher_is_better if self.higher_is_better is None else self.higher_is_better,
            self.id_column,
            None if fit.method.as_published else fit.rho,
            tuple(self.names.items()),
            self.subgroups,
            self.outcomes or (),
            self.outcomes is not None,
            stakes,
            self.stakes is not None,
            self.title or "",
            self.notes or "",
        )
        source = Source(origin.name, origin.about, origin.file, origin.example, Options(**origin.reading))
        read = fit.study.table if origin.raw is None else origin.raw
        analysis = Analysis(source, tuple(origin.steps), fit.study.roles, fit.method, question, tuple(self.confirmed))
        return Result(analysis.on_rows_of(read), fit, origin.raw, origin.rows_left)
