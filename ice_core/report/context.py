"""What goes with a fit when it is shared: where its table came from, and how it is spoken of."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ice_core.data.preparation import Step
from ice_core.effects.decisions.stakes import Stakes
from ice_core.effects.splits import Split
from ice_core.fit import Fit
from ice_core.report.text.voice import Names, Voice

Grouping = tuple[Split, ...]  # Splits that are crossed with each other.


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
    choices: Mapping[str, Any] = field(default_factory=dict)  # The dashboard's controls.
    names: Names = field(default_factory=dict)
    outcomes: tuple[Hashable, ...] | None = None  # Further ones. Unless None, the brief compares arms and outcomes.
    stakes: Stakes | None = None  # With these, the brief says whom to treat.

    def voice(self, fit: Fit) -> Voice:
        return Voice.of(fit, self.higher_is_better, self.names)
