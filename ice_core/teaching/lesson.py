"""The shape that all lessons share: settings, what the core finds at them, and the scene that shows it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import plotly.graph_objects as go

from ice_core.base.work import Work

Found = TypeVar("Found")
Settings = Mapping[str, str]  # By key, both spelt as in a lesson's address.


@dataclass(frozen=True)
class Control:
    key: str
    label: str
    options: Mapping[str, str]  # Each value's label.
    default: str
    refits: bool = False  # Whether the core must run again. Other controls only change what is shown.

    def read(self, text: str | None) -> str:
        """Only listed values pass, so an address can neither ask for more work nor put words on the page."""
        return text if text is not None and text in self.options else self.default


# Few enough that a class soon finds all of them computed.
SAMPLE = Control("sample", "Sample", {str(number): str(number) for number in range(1, 6)}, "1", refits=True)


@dataclass(frozen=True)
class Answer:
    text: str
    why: str  # Must hold at every setting. Whatever depends on the settings belongs in the scene's finding.
    right: bool = False


@dataclass(frozen=True)
class Scene:
    pictures: tuple[go.Figure, ...]
    caption: str
    revealed: tuple[go.Figure, ...]  # The pictures with the truth added.
    finding: str  # The reveal's figures at these settings.


@dataclass(frozen=True, eq=False)
class Lesson(Generic[Found]):
    """`measure` is pure, and sees only the settings that refit. It returns a small value that can be hashed."""

    key: str
    title: str
    story: str
    controls: tuple[Control, ...]
    question: str
    answers: tuple[Answer, ...]
    source: str  # Where the data come from, and what was run on them.
    measure: Callable[[Settings, Work], Found]
    stage: Callable[[Found, Settings], Scene]

    def settings(self, address: Mapping[str, str]) -> dict[str, str]:
        return {control.key: control.read(address.get(control.key)) for control in self.controls}

    def refitting(self, settings: Settings) -> dict[str, str]:
        return {control.key: settings[control.key] for control in self.controls if control.refits}
