"""One check in plain words: what was tested, what was found, and what to do."""

from dataclasses import dataclass

from ice_core.effects.estimates import FINE, Finding

NOTHING = "Nothing."


@dataclass(frozen=True)
class Assessment:
    title: str
    finding: Finding
    tested: str
    found: str
    advice: str


def assessed(title: str, finding: Finding, tested: str, found: str, if_poor: str) -> Assessment:
    return Assessment(title, finding, tested, found, NOTHING if finding == FINE else if_poor)
