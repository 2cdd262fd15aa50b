"""Work every control that a page shows, and those that appear as a result, and time each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamlit.proto.WidgetStates_pb2 import WidgetState

from benchmarks.remote import Answer, Remote, plain

CONTROLS = ("selectbox", "multiselect", "checkbox", "slider", "number_input", "text_input", "text_area")
OTHERS = ("button", "download_button", "file_uploader", "expandable")
SWITCHES = ("button_group", "radio")  # Each of their options may show other controls.


@dataclass(frozen=True)
class Timing:
    page: str
    what: str
    answer: Answer


class Crawler:
    def __init__(self, visitor: Remote, values: dict[str, Any], files: dict[str, bytes], left_alone: set[str]) -> None:
        """`values` and `files` are for controls that need a fitting one, by the start of their labels."""
        self.visitor, self.values, self.files, self.left_alone = visitor, values, files, left_alone
        self.timings: list[Timing] = []
        self._page, self._done = "", set()

    def record(self, what: str, act: Callable[[], Answer]) -> None:
        timing = Timing(self._page, what, act())
        if errors := self.visitor.errors():
            raise RuntimeError(f"{self._page}, {what}: {errors}")
        self.timings.append(timing)
        print(f"{timing.answer.done:6.2f} s  {self._page}: {what}  {'; '.join(timing.answer.bars)}", flush=True)

    def open(self, title: str, query: str = "") -> None:
        self._page, self._done = title, set(self.left_alone)
        path = "" if title == "Data" else title.lower().replace(" ", "_")
        self.record(f"Open the page {query}".strip(), partial(self.visitor.go, path, query))

    def crawl(self) -> None:
        switches = list(self._fresh(SWITCHES))
        while (found := next(self._fresh(CONTROLS + OTHERS), None)) is not None:
            self._work(*found)
        for _, element, label in reversed([*switches, *self._fresh(SWITCHES)]):
            for option in [getattr(option, "content", option) for option in element.options][::-1]:
                self.record(f"{label[:30]}: {plain(option)}", partial(self.visitor.set, label, option))
                self.crawl()

    def _fresh(self, kinds: tuple[str, ...]) -> Iterator[tuple[str, Any, str]]:
        for kind, element in list(self.visitor.each(*kinds)):
            label = plain(element.label)
            key = (label, getattr(element, "id", "")) if kind == "download_button" else label
            if getattr(element, "id", "") and not getattr(element, "disabled", False) and not {key, label} & self._done:
                self._done.add(key)
                yield kind, element, label

    def _work(self, kind: str, element: Any, label: str) -> None:
        visitor, what = self.visitor, label[:50]
        if kind == "download_button":
            self.record(what, partial(visitor.download, label))
        elif kind == "button":
            self.record(what, partial(visitor.change, WidgetState(id=element.id, trigger_value=True)))
        elif kind == "file_uploader":
            start = next(start for start in self.files if label.startswith(start))
            self.record(what, partial(visitor.upload, "register.csv", self.files[start]))
        elif (value := self._another_value(kind, element, label)) is not None:
            self.record(what, partial(visitor.set, label, value))

    def _another_value(self, kind: str, element: Any, label: str) -> Any:
        if starts := [start for start in self.values if label.startswith(start)]:
            value = self.values[starts[0]]
            assert kind != "selectbox" or value in (None, *element.options), f"{label} does not offer {value}"
            return value
        if options := list(getattr(element, "options", ())):
            return options[-1]
        if kind in ("slider", "number_input"):
            return (element.min + element.max) / 3 if kind == "slider" else max(element.min, 0) + 2
        return {"checkbox": True, "expandable": True, "text_input": "7", "text_area": "A note"}.get(kind)
