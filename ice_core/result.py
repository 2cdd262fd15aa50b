"""An analysis with its fit. The pages, the brief, the script, the study file and the command read this alone."""

import io
import math
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from ice_core.analysis import Analysis, ResearchQuestion
from ice_core.base.work import Work
from ice_core.fit import Fit
from ice_core.storage.study_file import PathOrBytes, Saved, read_study, write_study


@dataclass(frozen=True, eq=False)
class Result:
    analysis: Analysis
    fit: Fit  # At the question's rho.
    raw: pd.DataFrame | None = None  # The table before the steps, if there are any.
    rows_left: tuple[int, ...] = ()  # After each step.

    def __post_init__(self) -> None:
        if not self.fit.method.as_published and self.fit.rho != self.question.rho:
            object.__setattr__(self, "fit", self.fit.with_rho(self.question.rho))

    @property
    def question(self) -> ResearchQuestion:
        return self.analysis.question

    def asking(self, question: ResearchQuestion) -> Self:
        """Another result, from the same fit."""
        return replace(self, analysis=replace(self.analysis, question=question))

    def saved(self) -> Saved:
        return Saved(self.analysis, self.fit.stages, self.fit.release, self.raw, self.rows_left)

    def study_file(self, most_bytes: float = math.inf, work: Work | None = None) -> bytes:
        content = io.BytesIO()
        write_study(self.saved(), content, most_bytes, work)
        return content.getvalue()


def open_study(source: PathOrBytes, name: str = "The study file", most_bytes: float = math.inf) -> Result:
    saved = read_study(source, name, most_bytes)
    return Result(saved.analysis, Fit.reopened(saved), saved.raw, saved.rows_left)
