"""Progress on a terminal or in a log."""

from typing import TextIO

BAR_WIDTH = 30


class ProgressBar:
    """Redrawn in place on a terminal. A log gets one line a stage."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.shown, self.label = stream, "", ""

    def __call__(self, fraction: float, label: str) -> None:
        line = f"[{'#' * round(BAR_WIDTH * fraction):<{BAR_WIDTH}}] {fraction:4.0%} {label}"
        if self.stream.isatty() and line != self.shown:
            print(f"\r{line:<{len(self.shown)}}", end="", file=self.stream, flush=True)
        elif not self.stream.isatty() and label != self.label:
            print(line, file=self.stream, flush=True)
        self.shown, self.label = line, label

    def close(self) -> None:
        if self.shown and self.stream.isatty():
            print(file=self.stream)
