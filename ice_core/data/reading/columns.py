"""Turn columns of text into numbers, dates and categories."""

import numpy as np
import pandas as pd

from ice_core.data.reading import numbers
from ice_core.data.reading.conventions import settle_dates, settle_numbers
from ice_core.data.reading.grid import TextColumn
from ice_core.data.reading.records import COLUMN_TYPES, InputFile, Options
from ice_core.data.reading.spellings import merge_spellings
from ice_core.data.reading.survey import Survey, survey_column


def type_columns(
    columns: list[TextColumn],
    infile: InputFile,
    *,
    separator: str | None = None,
    default: str | None = None,
    plain_points: bool = False,
) -> dict[str, np.ndarray | pd.Series]:
    """Each column's values by name.

    `default` is the type of columns for which the caller gave none. `plain_points` says that other columns of
    the file have decimal points.
    """
    typed: dict[str, np.ndarray | pd.Series] = {}
    surveys: dict[str, list[Survey]] = {kind: [] for kind in COLUMN_TYPES}
    for column in columns:
        wanted = infile.options.types.get(column.name, default)
        if wanted is None and (values := numbers.plain_numbers(column.cells)) is not None:
            typed[column.name] = values
            plain_points = plain_points or (not column.has_fractions and numbers.proves_decimal_point(column.cells))
        else:
            survey = survey_column(column, wanted, infile)
            surveys[survey.kind].append(survey)
    for name, series in settle_numbers(surveys["number"], plain_points, separator, infile).items():
        typed[name] = numbers.narrowed(series.to_numpy())
    typed |= settle_dates(surveys["date"], infile)
    typed |= {survey.column.name: _text(survey, infile) for survey in surveys["text"] + surveys["verbatim"]}
    return {column.name: typed[column.name] for column in columns}


def convert(name: str, texts: pd.Series, options: Options) -> pd.Series:
    """One column of a table as the type that `options` gives it, by the same rules as in a file."""
    return pd.Series(type_columns([TextColumn.of(name, texts)], InputFile(name, options))[name]).set_axis(texts.index)


def _text(survey: Survey, infile: InputFile) -> pd.Series:
    if survey.kind == "verbatim":
        return survey.by_row(survey.texts)
    return survey.by_row(merge_spellings(survey.column.name, survey.texts, survey.counts, infile))
