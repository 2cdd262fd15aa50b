"""What the caller tells the reader, and what the reader hands back."""

import math
import mmap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ice_core.base.errors import InputError

Content = bytes | mmap.mmap
COLUMN_TYPES = {"number": "Numbers", "date": "Dates", "text": "Text", "verbatim": "Text, every spelling kept"}


@dataclass(frozen=True)
class Assumption:
    """One thing the reader decided. With a `keyword`, passing one of `choices` for it decides otherwise."""

    sentence: str
    keyword: str | None = None
    value: object = None
    choices: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, the names of the file's sheets or R data frames, and what was assumed on the way."""

    table: pd.DataFrame
    sheets: tuple[str, ...]
    assumed: tuple[Assumption, ...]


@dataclass(frozen=True)
class Options:
    """The keywords of `read_file`. None leaves the decision to the reader."""

    sheet: str | int | None = None
    separator: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    keep_notes: bool = False
    decimal: str | None = None
    date_order: str | None = None
    types: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        _require("decimal", self.decimal, (None, ".", ","))
        _require("date_order", self.date_order, (None, "dmy", "mdy"))
        for column, kind in self.types.items():
            _require(f"types[{column!r}]", kind, tuple(COLUMN_TYPES))
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise InputError(f"separator={self.separator!r} cannot be used. Pass one character, such as ',' or ';'.")

    def given(self) -> dict[str, Any]:
        """The keywords that decide something."""
        return {name: value for name, value in vars(self).items() if value != getattr(Options(), name)}

    def type_choices(self, column: str, *kinds: str) -> dict[str, object]:
        """Values for `types` that set this column's type and keep the earlier answers."""
        return {COLUMN_TYPES[kind]: {**self.types, column: kind} for kind in kinds}


@dataclass
class InputFile:
    """One file being read: its name for messages, the caller's keywords, and the decisions so far.

    `path` is set where the very bytes being read are also on disk.
    """

    name: str
    options: Options
    most_bytes: float = math.inf  # The caller's limit, where it is below the reader's own.
    path: Path | None = None
    sheets: tuple[str, ...] = ()
    assumed: list[Assumption] = field(default_factory=list)

    def note(
        self, sentence: str, keyword: str | None = None, value: object = None, choices: Mapping | None = None
    ) -> None:
        self.assumed.append(Assumption(sentence, keyword, value, choices or {}))

    def note_type(self, sentence: str, column: str, kind: str, alternative: str) -> None:
        choices = self.options.type_choices(column, kind, alternative)
        self.note(sentence, "types", choices[COLUMN_TYPES[kind]], choices)

    def note_sheet(self, sheets: Sequence[str], chosen: str | None) -> None:
        self.sheets = tuple(sheets)
        if chosen is None:
            raise self.refusal(f"has no sheet {self.options.sheet!r}. Choose one of {listed(sheets)}.")
        if len(sheets) > 1:
            sentence = f"Read '{chosen}', one of {len(sheets)} tables in the file."
            self.note(sentence, "sheet", chosen, {sheet: sheet for sheet in sheets})

    def refusal(self, predicate: str) -> InputError:
        return InputError(f"'{self.name}' {predicate}")

    def damaged(self, detail: object) -> InputError:
        return self.refusal(
            f"cannot be read ({str(detail)[:200]}). It may be damaged, locked with a password, or not the format "
            "that its name says. Save it again from the program that made it, or as CSV."
        )


def listed(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(f"'{str(value)[:60]}'" for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def _require(keyword: str, value: object, allowed: tuple[str | None, ...]) -> None:
    if value not in allowed:
        raise InputError(f"{keyword}={value!r} is not known. Pass one of {listed([a for a in allowed if a])}.")
