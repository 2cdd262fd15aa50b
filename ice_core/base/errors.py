"""Everything that the core raises or warns on purpose."""

import re
from collections.abc import Mapping


def plain(message: str) -> str:
    """Without its hints for programmers."""
    return re.sub(r" \([a-z_]+=[^()]*\)", "", message)


class InputError(ValueError):
    """A refusal. The message names the column or file, the cause and what to do."""

    @property
    def plain(self) -> str:
        return plain(str(self))


class Question(InputError):
    """A refusal that one answer settles, so that a page can ask instead of failing.

    `prompt` is the question in plain words, `keyword` the argument that takes the answer, and
    `choices` maps each answer as a person would read it to the value for that argument.
    """

    def __init__(self, prompt: str, keyword: str, choices: Mapping[str, object]) -> None:
        shown = " or ".join(f"{keyword}={value!r}" for value in list(choices.values())[:6])
        super().__init__(f"{prompt} Pass {shown}.")
        self.prompt, self.keyword, self.choices = prompt, keyword, dict(choices)

    @property
    def plain(self) -> str:
        return self.prompt


class Busy(InputError):
    """A refusal for want of room on a shared server. The same request may succeed later."""


class StudyWarning(UserWarning):
    """A suspicion about the data that does not stop the analysis."""


class Cancelled(Exception):
    """The caller's `cancel` callback asked for the work to stop."""
