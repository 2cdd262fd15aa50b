"""A visitor who speaks Streamlit's own protocol to a real server, as a browser does, but draws nothing.

Forty copies of Chromium would take more of a small machine than the server that they test.
"""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import requests
from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

PATIENCE = 120
_FIELDS = {"checkbox": "bool_value", "expandable": "bool_value", "number_input": "double_value"}


def plain(markdown: str) -> str:
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u2060", "")


@dataclass(frozen=True)
class Answer:
    """Seconds from a click until the page was drawn, perhaps with a progress bar, and until all its work was done."""

    drawn: float
    done: float
    bars: tuple[str, ...]  # The titles of the progress bars that it showed.


class Remote:
    def __init__(self, address: str, pass_phrase: str | None = None) -> None:
        self.address, self.http = address, requests.Session()
        self.http.trust_env = False
        if pass_phrase is not None:
            self.http.post(address, {"phrase": pass_phrase}).raise_for_status()
        self.http.get(f"{address}/_stcore/health").raise_for_status()
        cookies = "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())
        stream = f"ws{address.removeprefix('http')}/_stcore/stream"
        options: dict[str, Any] = {"max_size": None, "proxy": None, "ping_interval": None, "open_timeout": 60}
        opening = connect(stream, additional_headers={"Cookie": cookies}, origin=address, **options)
        self.socket = opening.__enter__()  # It stays open for as long as the server does.
        self.shown: dict[tuple[int, ...], tuple[str, Any]] = {}
        self.largest_chart = 0
        self._states: dict[str, WidgetState] = {}
        self._session = self._page = self._query = ""
        self._polling: tuple[str, float] | None = None

    def each(self, *kinds: str) -> Iterator[tuple[str, Any]]:
        return (shown for _, shown in sorted(self.shown.items()) if shown[0] in kinds)

    def find(self, label: str) -> tuple[str, Any]:
        """The control with this label, or else the first whose label holds it."""
        controls = [shown for _, shown in sorted(self.shown.items()) if getattr(shown[1], "id", "")]
        for matches in (str.__eq__, str.__contains__):
            for kind, element in controls:
                if matches(plain(getattr(element, "label", "")), label):
                    return kind, element
        raise LookupError(f"Nothing is labelled {label!r}. The page says: {self.text()[:600]}")

    def text(self) -> str:
        return " ".join(plain(element.body) for _, element in self.each("heading", "markdown", "alert"))

    def errors(self) -> list[str]:
        alerts = [plain(alert.body) for _, alert in self.each("alert") if alert.format == Alert.ERROR]
        return alerts + [error.message for _, error in self.each("exception")]

    def go(self, page: str, query: str = "") -> Answer:
        self._states, self._page, self._query = {}, "", query
        return self._answer(page_name=page)

    def press(self, label: str) -> Answer:
        return self.change(WidgetState(id=self.find(label)[1].id, trigger_value=True))

    def set(self, label: str, value: Any) -> Answer:
        kind, element = self.find(label)
        state = WidgetState(id=element.id)
        if kind == "slider" and not element.options:
            state.double_array_value.data[:] = [value]
        elif kind in ("multiselect", "button_group", "slider"):
            state.string_array_value.data[:] = value if isinstance(value, list) else [value]
        else:
            setattr(state, _FIELDS.get(kind, "string_value"), value)
        return self.change(state)

    def change(self, state: WidgetState) -> Answer:
        if state.trigger_value:
            return self._answer(state)
        self._states[state.id] = state
        return self._answer()

    def upload(self, name: str, content: bytes) -> Answer:
        start, asking = time.perf_counter(), BackMsg()
        asking.file_urls_request.request_id, asking.file_urls_request.session_id = name, self._session
        asking.file_urls_request.file_names.append(name)
        urls = self._exchange(asking, lambda message: message.HasField("file_urls_response")).file_urls_response
        url, token = urls.file_urls[0], {"X-Xsrftoken": self.http.cookies["_streamlit_xsrf"]}
        self.http.put(self.address + url.upload_url, files={name: (name, content)}, headers=token).raise_for_status()
        state = WidgetState(id=next(self.each("file_uploader"))[1].id)
        state.file_uploader_state_value.uploaded_file_info.add(name=name, file_id=url.file_id, file_urls=url)
        sent, answer = time.perf_counter() - start, self.change(state)
        return Answer(answer.drawn, sent + answer.done, answer.bars)

    def download(self, label: str) -> Answer:
        """A browser shows its own bar while a large file arrives."""
        button, asking, start = self.find(label)[1], BackMsg(), time.perf_counter()
        url = button.url
        if button.deferred_file_id:
            request = asking.backend_operation_request
            request.request_id, request.session_id = label, self._session
            request.deferred_file.file_id = button.deferred_file_id
            reply = self._exchange(asking, lambda message: message.HasField("backend_operation_response"))
            url = reply.backend_operation_response.deferred_file.url
        response = self.http.get(self.address + url, stream=True)
        response.raise_for_status()
        begun, size = time.perf_counter() - start, sum(map(len, response.iter_content(2**20)))
        return Answer(begun, time.perf_counter() - start, ("Sending the file",) * (size > 100 * 2**20))

    def _answer(self, *triggers: WidgetState, page_name: str = "") -> Answer:
        start, bars = time.perf_counter(), {}
        self._run(triggers, page_name=page_name)
        drawn = time.perf_counter() - start
        while self._polling is not None:
            bars |= {plain(bar.text).split(". ")[0].rstrip("."): True for _, bar in self.each("progress")}
            fragment, interval = self._polling
            time.sleep(interval)
            self._run((), fragment_id=fragment, is_auto_rerun=True)
        return Answer(drawn, time.perf_counter() - start, tuple(bars))

    def _run(self, triggers: tuple[WidgetState, ...], **how: Any) -> None:
        asking = BackMsg()
        asking.rerun_script.MergeFrom(
            type(asking.rerun_script)(query_string=self._query, page_script_hash=self._page, **how)
        )
        on_page = {getattr(element, "id", None) for _, element in self.shown.values()}  # A browser forgets the rest.
        self._states = {key: state for key, state in self._states.items() if key in on_page}
        asking.rerun_script.widget_states.widgets.extend([*self._states.values(), *triggers])
        early = ForwardMsg.FINISHED_EARLY_FOR_RERUN
        self._exchange(asking, lambda one: one.HasField("script_finished") and one.script_finished != early)

    def _exchange(self, asking: BackMsg, is_last: Callable[[ForwardMsg], bool]) -> ForwardMsg:
        self.socket.send(asking.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self.socket.recv(PATIENCE))
            self._take(message)
            if is_last(message):
                return message

    def _take(self, message: ForwardMsg) -> None:
        match message.WhichOneof("type"):
            case "new_session":
                self._session = message.new_session.initialize.session_id
                if not message.metadata.run.fragment_ids:
                    self.shown, self._polling = {}, None
            case "navigation":
                self._page = message.navigation.page_script_hash
            case "page_info_changed":
                self._query = message.page_info_changed.query_string
            case "auto_rerun":
                self._polling = message.auto_rerun.fragment_id, message.auto_rerun.interval
            case "delta" if (holder := message.delta.WhichOneof("type")) in ("new_element", "add_block"):
                part = getattr(message.delta, holder)
                if (kind := part.WhichOneof("type")) is not None:
                    self.shown[tuple(message.metadata.delta_path)] = kind, (element := getattr(part, kind))
                    if kind == "plotly_chart":
                        self.largest_chart = max(self.largest_chart, element.ByteSize())
                    if getattr(element, "set_value", False):  # The server's value then replaces the browser's.
                        self._states.pop(element.id, None)
