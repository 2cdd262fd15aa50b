"""Turn columns of text into numbers, dates and categories."""

import numpy as np
import pandas as pd

from ice_core.data.reading import numbers
from ice_core.data.reading.conventions import settle_dates, settle_numbers
from ice_core.data.reading.grid import TextColumn
from ice_core.data.reading.records import Job, counted, listed
from ice_core.data.reading.spellings import merge_spellings
from ice_core.data.reading.survey import Survey, survey_column


def type_columns(
    columns: list[TextColumn], job: Job, *, separator: str | None = None, default: str | None = None
) -> dict[str, np.ndarray | pd.Series]:
    """Each column's values by name. `default` is the type of columns for which the caller gave none."""
    typed: dict[str, np.ndarray | pd.Series] = {}
    surveys: dict[str, list[Survey]] = {"number": [], "date": [], "text": [], "verbatim": []}
    blank_words: dict[str, int] = {}
    plain_points = False
    for column in columns:
        wanted = job.options.types.get(column.name, default)
        cells, blank_words[column.name] = numbers.without_blank_words(column.cells)
        if wanted is None and (values := numbers.plain_numbers(cells)) is not None:
            typed[column.name] = values
            plain_points = plain_points or (not column.has_fractions and numbers.proves_decimal_point(cells))
        else:
            survey = survey_column(column, wanted, job)
            surveys[survey.kind].append(survey)
            is_blank = survey.texts.isin(numbers.BLANK_WORDS) & bool(survey.readings)
            blank_words[column.name] = survey.counts[is_blank].sum()
    for name, series in settle_numbers(surveys["number"], plain_points, separator, job).items():
        typed[name] = numbers.narrowed(series.to_numpy())
    typed |= settle_dates(surveys["date"], job)
    typed |= {survey.column.name: _text(survey, job) for survey in surveys["text"] + surveys["verbatim"]}
    if names := [name for name, count in blank_words.items() if count]:
        job.note(f"Read {counted(sum(blank_words.values()), 'cell')} such as NA or #N/A as blank, in {listed(names)}.")
    return {column.name: typed[column.name] for column in columns}


def _text(survey: Survey, job: Job) -> pd.Series:
    if survey.kind == "verbatim":
        return survey.by_row(survey.texts)
    return survey.by_row(merge_spellings(survey.column.name, survey.texts, survey.counts, job))
