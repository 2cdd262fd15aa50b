"""A result's units, as the pages that list them need them."""

from dataclasses import dataclass

import pandas as pd

from ice_core.fit import Fit
from ice_core.report.text import tables
from ice_core.report.text.voice import Voice
from pages.state.values import KeptResult
from pages.widgets.results import names_of


@dataclass(frozen=True)
class Units:
    result: KeptResult
    voice: Voice
    answers: pd.DataFrame

    @property
    def fit(self) -> Fit:
        return self.result.fit

    @property
    def names(self) -> pd.Series:
        return names_of(self.result)

    def readable(self, answers: pd.DataFrame) -> pd.DataFrame:
        return tables.unit_table(self.fit, answers, self.names.loc[answers.index], self.voice)


def units_of(result: KeptResult, voice: Voice) -> Units:
    fit = result.fit
    answers = result.memo.get_or(
        ("answers", fit.rho), lambda: fit.units().join(fit.verdicts().drop(columns="p_positive"))
    )
    return Units(result, voice, answers)
