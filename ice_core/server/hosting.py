"""How this process serves the dashboard. The command line sets it once, before the server starts."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from ice_core.base.files import MEGABYTE


@dataclass
class Hosting:
    study: Path | None = None  # One saved study, shown read-only.
    shared: bool = False  # Many people use the server, so none may take all of it.
    pass_phrase: str | None = field(default=None, repr=False)
    uploads: bool = True
    visitor_bytes: float = math.inf
    total_bytes: float = 6000 * MEGABYTE  # Over all visitors' kept work.
    keep_minutes: int = 240

    @property
    def upload_bytes(self) -> float:
        """A table and its analysis take about ten times the size of its file."""
        return self.visitor_bytes / 10


HOSTING = Hosting()
