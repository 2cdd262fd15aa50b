"""Time every page, control, download, API call and command, on a table that no other benchmark uses.

Fails unless, after a fit, each page and control answers within 1 s up to 50,000 rows and 3 s at 1,000,000; work that
refits or exports shows its progress within the same time; no chart sends over 2 MB; and a warm start reaches the first
screen within 4 s.
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from playwright.sync_api import Browser, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import ice_core as ice
from benchmarks.chromium import Visitor, launch
from benchmarks.crawling import Crawler, Timing
from benchmarks.measuring import timed
from benchmarks.page import Row, options, publish
from benchmarks.register import COVARIATES, KEYWORDS, register
from benchmarks.remote import Remote
from benchmarks.serving import COMMAND, ENVIRONMENT, server
from ice_core.examples import EXAMPLES
from ice_core.teaching import LESSONS

MOST_SECONDS = {500: 1, 50_000: 1, 1_000_000: 3}
MOST_CHART_BYTES, MOST_START_SECONDS, NEW_ROWS = 2_000_000, 4, 5000
READING_SECONDS = 8  # On the first lesson, before the next.
RESULT_PAGES = ("Effects", "Subgroups", "Checks", "SUTVA", "Targeting", "Share")
# The starts of the progress bars' titles for work that reads a file, fits a model or writes a file.
REFITS = (
    *("Reading", "Running the analysis", "Running the checks", "Fitting each arm", "Trying other methods"),
    *("Shuffling", "Analysing the placebo", "Comparing the two versions", "Testing on held-out", "Finding groups"),
    *("Preparing", "Sending", "Simulating"),
)
DESIGN = {
    "Treatment": "letter",
    "Which levels are treated?": KEYWORDS["treated"],
    "Which are the controls?": KEYWORDS["control"],
    "Outcome": "spend",
    "Which is better?": "Higher",
    "Covariates": COVARIATES,
}
VALUES = {
    "Find a unit": "C499",
    "Unit's ID": "C7",
    "Which column labels": "client",
    "Against": "income",
    "Split by": "region",
    "And by": "score",
    "Levels": None,
    "Change": None,  # How the file is read, which is one more upload.
    "Cut points": ["0.3"],
    "Further outcomes": ["spend_before"],
    "An outcome that": "spend_before",
    "Column that names the versions": "letter",
    "Crossed with": "postage",
    "Column that names the groups": "street",
    "First coordinate": "east",
    "Second coordinate": "north",
    "Radius": 1.5,
    "They are latitude": None,
    "The study's column": "client",
    "Column": "age",
    "Columns that may not": ["age"],
    "Step": "Winsorise",
} | dict.fromkeys(DESIGN)
HIDDEN_LATER = {"Targeting": {"Share to treat": 30, "Cost of treating": 0.5}}  # By the control before them.
LEFT_ALONE = {
    "Run",
    "Next: choose treatment and outcome",
    "Remove",
    "Undo",
    "Start afresh",
    "Forget my work",
    "Add prior",
    "Previous",
    "Next",
    "Lesson",
}
LEFT_ALONE |= {preset.question for example in EXAMPLES for preset in example.presets}
Seconds = dict[str, float]


def as_file(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def dashboard(table: pd.DataFrame, content: bytes, browser: Browser) -> tuple[list[Timing], Seconds, int]:
    """Each control's timing, each page's time in Chromium, and the largest chart's bytes."""
    links = pd.DataFrame({"a": table.client, "b": table.client.sample(frac=1, random_state=0).to_numpy()})
    more = as_file(register(NEW_ROWS, seed=1))
    files = {"Upload a study": content, "A table whose": as_file(links.head(100_000)), "Upload": more}
    with server() as host:
        visitor = Remote(host.address)
        crawler = Crawler(visitor, VALUES, files, LEFT_ALONE)
        crawler.open("Data")
        crawler.record("Upload", partial(visitor.upload, "register.csv", content))
        crawler.open("Design")
        for label, value in DESIGN.items():
            crawler.record(label, partial(visitor.set, label, value))
        crawler.record("Run", partial(visitor.press, "Run"))
        for page in RESULT_PAGES:
            crawler.open(page)
            for label, value in HIDDEN_LATER.get(page, {}).items():
                crawler.record(label, partial(visitor.set, label, value))
            crawler.crawl()
        drawn = in_chromium(browser, visitor)
        for page in ("Data", "Design"):  # Last, since they change what is analysed.
            crawler.open(page)
            crawler.crawl()
        return crawler.timings, drawn, visitor.largest_chart


def teaching() -> list[Timing]:
    with server() as host:
        crawler = Crawler(Remote(host.address), {}, {}, LEFT_ALONE)
        crawler.open("Learn")
        time.sleep(READING_SECONDS)
        for key in LESSONS:
            crawler.open("Learn", f"lesson={key}")
            crawler.crawl()
        crawler.open("Simulation lab")
        crawler.record("Run", partial(crawler.visitor.press, "Run"))
        crawler.record("Score", partial(crawler.visitor.set, "Score", "The average effect"))
        crawler.record("Compare by", partial(crawler.visitor.set, "Compare by", "Assignment"))
        return crawler.timings


def in_chromium(browser: Browser, remote: Remote) -> Seconds:
    """The same visitor's pages, from the click until they are painted."""
    visitor = Visitor(browser, remote.address)
    cookies = remote.http.cookies.items()
    visitor.context.add_cookies([{"name": name, "value": value, "url": remote.address} for name, value in cookies])
    for page in RESULT_PAGES:  # The first visit also fetches the chart library.
        visitor.open(page.lower())
    seconds = {page: visitor.seconds_to(page) for page in RESULT_PAGES}
    visitor.context.close()
    return seconds


def warm_start(browser: Browser) -> float:
    """From the command to the first screen's last example."""
    visitor, start = Visitor(browser, ""), time.perf_counter()
    with server() as host:
        visitor.page.goto(host.address)
        visitor.main.get_by_role("button", name=EXAMPLES[-1].presets[-1].question).wait_for()
        seconds = time.perf_counter() - start
    visitor.context.close()
    return seconds


def api(data: Path) -> Seconds:
    seconds, saved, new = {}, data.with_name("study.ice"), register(NEW_ROWS, seed=1)

    def call(name: str, job: Callable[[], Any]) -> Any:
        seconds[f"`{name}`"], value = timed(job)
        return value

    table = call("read_table", lambda: ice.read_table(data))
    fit, young = call("estimate", lambda: ice.estimate(table, **KEYWORDS)), table.age < 50
    given = {"average": (young,), "difference": (young, ~young), "along": ("income",), "versions": ("letter",)}
    given |= {"unit_draws": (7,), "donors": (7,), "predict": (new,), "save": (saved,)}
    plain = ("units", "verdicts", "share_negative", "quantiles", "spread", "heterogeneity", "drivers", "discover")
    for name, arguments in (dict.fromkeys(plain, ()) | given).items():
        call(name, partial(getattr(fit, name), *arguments))
    call("spillover", lambda: fit.spillover(group="street"))
    call("target", lambda: fit.target(higher_is_better=True))
    call("brief", lambda: ice.brief(fit))
    call("load", lambda: ice.load(saved))
    return seconds


def commands(data: Path) -> Seconds:
    def command(*arguments: str) -> float:
        run = partial(subprocess.run, check=True, capture_output=True, env=ENVIRONMENT, cwd=data.parent)
        return timed(lambda: run([*COMMAND, *arguments]))[0]

    def opened() -> None:
        with server("open", str(data.with_name("study.ice"))) as host:
            Remote(host.address).go("")

    roles = [part for name, value in KEYWORDS.items() for part in (f"--{name}", *ice.settings.several(value))]
    return {
        "`ice-explorer --help`": command("--help"),
        "`ice-explorer run`": command("run", data.name, *roles, "--out", "results"),
        "`ice-explorer open`": timed(opened)[0],
    }


def refits(timing: Timing) -> bool:
    return any(bar.startswith(REFITS) for bar in timing.answer.bars)


def judged(timing: Timing) -> float:
    return timing.answer.drawn if refits(timing) else timing.answer.done


def summed_up(timings: list[Timing]) -> tuple[Seconds, Seconds]:
    """The slowest answer on each page, and the longest wait for each kind of work that refits or exports."""
    answers, waits = defaultdict(float), defaultdict(float)
    for one in timings:
        answers[one.page] = max(answers[one.page], judged(one))
        if refits(one):
            title = f"{one.page}: {next(bar for bar in one.answer.bars if bar.startswith(REFITS)).lower()}"
            waits[title] = max(waits[title], one.answer.done)
    return answers, waits


def side_by_side(header: str, by_size: dict[int, Seconds]) -> list[Row]:
    table = pd.DataFrame({f"{rows:,} rows (s)": seconds for rows, seconds in reversed(by_size.items())}).iloc[:, ::-1]
    shown = table.map("{:.2f}".format, na_action="ignore").fillna("–")
    return shown.rename_axis(header).reset_index().to_dict("records")


def main() -> int:
    parser = options(__doc__)
    parser.add_argument("--rows", type=int, choices=MOST_SECONDS, help="this size alone, which leaves the page alone")
    given, slow, largest = parser.parse_args(), [], 0
    only = given.rows or (500 if given.quick else None)
    answers, waits, calls = {}, {}, {}
    ice.brief(ice.estimate(register(500, seed=2), **KEYWORDS))  # Compiles, as an earlier use would have.
    with sync_playwright() as playwright:
        browser = launch(playwright)
        start, lessons = sorted(warm_start(browser) for _ in range(3))[1], [] if given.rows else teaching()
        for rows in [only] if only else MOST_SECONDS:
            table = register(rows)
            timings, drawn, chart = dashboard(table, content := as_file(table), browser)
            timings += lessons if rows == min(MOST_SECONDS) else []
            answers[rows], waits[rows] = summed_up(timings)
            answers[rows]["Slowest result page in Chromium"], largest = max(drawn.values()), max(largest, chart)
            late = {f"{one.page}: {one.what}": judged(one) for one in timings if judged(one) > MOST_SECONDS[rows]}
            late |= {f"{page} in Chromium": taken for page, taken in drawn.items() if taken > MOST_SECONDS[rows]}
            slow += [f"{seconds:.2f} s at {rows:,} rows. {what}" for what, seconds in late.items()]
            with tempfile.TemporaryDirectory() as folder:
                (data := Path(folder, "register.csv")).write_bytes(content)
                calls[rows] = api(data) | commands(data)
    note = f"A warm start reached the first screen in {start:.1f} s. The largest chart was {largest / 1e6:.2f} MB."
    show = partial(publish, command="interfaces", quick=bool(only))
    show("interface answers", rows=side_by_side("Slowest answer", answers), note=note)
    show("interface waits", rows=side_by_side("Work with a progress bar", waits))
    show("interface calls", rows=side_by_side("Call", calls))
    print(*(f"Too slow: {line}" for line in slow), sep="\n", file=sys.stderr)
    return int(bool(slow) or largest > MOST_CHART_BYTES or start > MOST_START_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
