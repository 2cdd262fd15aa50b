"""Settle the decimal mark and the date order: by the column, else by the rest of the file, else by asking."""

from dataclasses import dataclass

import pandas as pd

from ice_core.base.errors import Question
from ice_core.data.reading.records import InputFile, listed
from ice_core.data.reading.survey import Survey


@dataclass(frozen=True)
class Convention:
    keyword: str
    question: str
    choices: dict[str, str]


DECIMAL = Convention(
    "decimal", "Which is the decimal mark?", {"Decimal point (1,234.5)": ".", "Decimal comma (1.234,5)": ","}
)
DATE_ORDER = Convention(
    "date_order", "Which comes first, the day or the month?", {"Day first (31/01)": "dmy", "Month first (01/31)": "mdy"}
)


def settle_numbers(
    surveys: list[Survey], plain_points: bool, separator: str | None, infile: InputFile
) -> dict[str, pd.Series]:
    """`plain_points` says that a column outside `surveys` has decimal points beyond doubt."""
    for survey in surveys:
        if survey.column.has_fractions:
            stored = survey.texts.str.fullmatch(r"-?\d+\.\d+")
            survey.readings[","] = survey.readings[","].mask(stored, survey.readings["."])
    evidence = set().union(*(survey.evidence() for survey in surveys), "." if plain_points else "")
    commas = [survey for survey in surveys if survey.ambiguous().str.contains(",", regex=False).any()]
    if not evidence and not commas and separator != ";":
        # 1.234 in a file with no sign of decimal commas is what it seems.
        evidence = {"."}
    if separator == ",":
        if "." in evidence:
            _ask_about_lists(surveys, infile)
        # Commas between columns speak against decimal commas, so 1.234 is not made a thousand unasked.
        evidence |= {"."} if evidence else set()
    return _settle(surveys, DECIMAL, evidence, infile.options.decimal, infile)


def settle_dates(surveys: list[Survey], infile: InputFile) -> dict[str, pd.Series]:
    evidence = set().union(*(survey.evidence() for survey in surveys))
    return _settle(surveys, DATE_ORDER, evidence, infile.options.date_order, infile)


def _ask_about_lists(surveys: list[Survey], infile: InputFile) -> None:
    """Beside decimal points, "1,3" is as likely to be two ticked boxes as a number."""
    for survey in surveys:
        name = survey.column.name
        if survey.evidence() == {","} and name not in infile.options.types:
            example = survey.locate(survey.texts[survey.readings[","].notna() & survey.readings["."].isna()])
            prompt = f"Column '{name}' has {example}, but other columns use a decimal point. Is it numbers or text?"
            raise Question(prompt, "types", infile.options.type_choices(name, "number", "text"))


def _settle(
    surveys: list[Survey], convention: Convention, evidence: set[str], answer: str | None, infile: InputFile
) -> dict[str, pd.Series]:
    usual = answer or (next(iter(evidence)) if len(evidence) == 1 else None)
    values, open_to_doubt = {}, []
    proven: dict[str, list[str]] = {choice: [] for choice in convention.choices.values()}
    for survey in surveys:
        name, own, ambiguous = survey.column.name, survey.evidence(), survey.ambiguous()
        chosen = next(iter(own)) if len(own) == 1 else None
        if chosen is None and len(ambiguous):
            if usual is None or (own and answer is None):
                prompt = f"Column '{name}' can be read in two ways: {survey.locate(ambiguous)}. {convention.question}"
                raise Question(prompt, convention.keyword, convention.choices)
            chosen = usual
            open_to_doubt.append(name)
        for choice in own:
            proven[choice].append(name)
        values[name] = survey.by_row(survey.values(chosen or next(iter(proven))))
    for label, choice in convention.choices.items():
        if proven[choice] and choice != ".":
            infile.note(f"{label} in {listed(proven[choice])}, as the values show.")
        if open_to_doubt and choice == usual:
            infile.note(
                f"{label} is assumed in {listed(open_to_doubt)}.", convention.keyword, usual, convention.choices
            )
    return values
