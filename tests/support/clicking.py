"""Driving the pages through Streamlit's AppTest."""

import re
import shutil
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from streamlit.testing.v1 import AppTest

# Streamlit looks for the pages beside the script that it runs.
FOLDER = tempfile.TemporaryDirectory()
ENTRY = Path(FOLDER.name) / "entry.py"
ENTRY.write_text("import app\napp.main()\n")
shutil.copytree(
    Path(__file__).parents[2] / "pages",
    ENTRY.with_name("pages"),
    ignore=shutil.ignore_patterns("state", "widgets", "views", "__*"),
)


class Dashboard:
    def __init__(self, beside=None):
        """`beside` is another tab of the same browser."""
        self.app = AppTest.from_file(str(ENTRY), default_timeout=120)
        if beside is not None:
            self.app.session_state["workspace"] = beside.space
        self.settle()

    def settle(self):
        self.app.run()
        while self.app.get("progress"):
            time.sleep(0.05)
            self.app.run()
        assert not self.app.exception
        assert "went wrong inside" not in self.text
        return self

    def widget(self, label):
        kinds = (
            "selectbox",
            "multiselect",
            "checkbox",
            "toggle",
            "radio",
            "number_input",
            "text_input",
            "text_area",
            "slider",
            "button",
        )
        return next(one for kind in kinds for one in getattr(self.app, kind) if plain(one.label).startswith(label))

    def set(self, label, value):
        self.widget(label).set_value(value)
        return self.settle()

    def press(self, label):
        self.widget(label).click()
        return self.settle()

    def view(self, title):
        self.app.get("button_group")[0].set_value(title)
        return self.settle()

    def go(self, page):
        self.app.switch_page(f"pages/{page}.py")
        return self.settle()

    def upload(self, name, content):
        self.app.file_uploader[0].set_value((name, content, "text/csv"))
        return self.settle()

    def download(self, label):
        saved = []
        with patch("pages.widgets.browser.save", lambda name, content: saved.append(content)):
            self.press(label)
        (content,) = saved
        return content

    @property
    def space(self):
        return self.app.session_state["workspace"]

    @property
    def text(self):
        kinds = ("title", "subheader", "markdown", "caption", "info", "warning", "error")
        return plain(" ".join(one.value for kind in kinds for one in getattr(self.app, kind)))


def plain(markdown):
    return re.sub(r"\\(.)", r"\1", markdown).replace("\u2060", "")


def uploaded(table, name="study.csv"):
    return Dashboard().upload(name, table.to_csv(index=False).encode())


def designed(table, treatment="invited", outcome="attendance", covariates=("distance_km", "mountainous")):
    board = uploaded(table).go("design").set("Treatment", treatment).set("Outcome", outcome)
    return board.set("Covariates", list(covariates))
