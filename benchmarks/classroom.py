"""A class on one server: 40 visitors at once each open a lesson, run an example and visit the result pages.

One more uploads a large table and runs it meanwhile. Fails unless there are no errors, 95% of responses come within
3 s, and the server stays under 3 GB. A response lasts until the page is whole, with no progress bar left on it.
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.page import options, publish
from benchmarks.remote import Answer, Remote
from benchmarks.serving import server
from ice_core.cli.serve import PHRASE_VARIABLE
from ice_core.examples import EXAMPLES
from ice_core.simulation.catalogue import simulate
from ice_core.teaching import LESSONS

PHRASE = "a phrase for the benchmark"
RESULT_PAGES = ("subgroups", "checks", "sutva", "targeting", "share", "effects")
QUESTIONS = [preset.question for example in EXAMPLES for preset in example.presets]
THOUGHT = (2, 6)  # Seconds between clicks.
MOST_SECONDS, MOST_GIGABYTES, LARGE_ROWS = 3, 3, 200_000
Step = tuple[str, Answer]


def student(address: str, number: int) -> list[Step]:
    rng, steps = random.Random(number), []
    time.sleep(rng.uniform(0, THOUGHT[1]))
    visitor = Remote(address, PHRASE)

    def click(what: str, act: Callable[[], Answer]) -> None:
        steps.append((what, act()))
        if visitor.errors() or not visitor.text() or "No results yet" in visitor.text():
            raise RuntimeError(f"Visitor {number}, {what}: {visitor.errors() or visitor.text()}")
        time.sleep(rng.uniform(*THOUGHT))

    click("Open a lesson", partial(visitor.go, "learn", f"lesson={list(LESSONS)[number % len(LESSONS)]}"))
    click("Data", partial(visitor.go, ""))
    click("Run an example", partial(visitor.press, QUESTIONS[number % len(QUESTIONS)]))
    click("Unit by unit", partial(visitor.set, "Show", "Unit by unit"))
    for page in RESULT_PAGES:
        click(page.upper() if page == "sutva" else page.title(), partial(visitor.go, page))
    return steps


def large_run(address: str, content: bytes, covariates: list[str]) -> Answer:
    visitor = Remote(address, PHRASE)
    visitor.go("")
    visitor.upload("large.parquet", content)
    visitor.go("design")
    for label, value in {"Treatment": "w", "Outcome": "y", "Covariates": covariates}.items():
        visitor.set(label, value)
    answer = visitor.press("Run")
    if visitor.errors() or "95% interval" not in visitor.text():
        raise RuntimeError(f"The large run: {visitor.errors() or visitor.text()}")
    return answer


def row(what: str, answers: list[Answer]) -> dict[str, str]:
    seconds = [answer.done for answer in answers]
    middle, high, most = (f"{value:.2f}" for value in np.quantile(seconds, [0.5, 0.95, 1]))
    return {"Response": what, "Count": str(len(seconds)), "Median (s)": middle, "95% (s)": high, "Slowest (s)": most}


def main() -> int:
    quick = options(__doc__).parse_args().quick
    study, by_step = simulate("plain", rows=LARGE_ROWS), defaultdict(list)
    content = study.table.to_parquet()
    with server("serve", **{PHRASE_VARIABLE: PHRASE}) as host, ThreadPoolExecutor(50) as pool:
        host.wait_for("Ready")
        large = pool.submit(large_run, host.address, content, study.keywords["covariates"])
        students = [pool.submit(student, host.address, number) for number in range(8 if quick else 40)]
        errors = [str(error) for visit in (*students, large) if (error := visit.exception())]
        peak, errors = host.peak_gigabytes(), errors + ["A traceback in the server's log"] * host.tracebacks()
    if errors:
        print(*errors, sep="\n", file=sys.stderr)
        return 1
    for what, answer in (step for visit in students for step in visit.result()):
        by_step[what].append(answer)
    everything = [answer for answers in by_step.values() for answer in answers]
    rows = [*(row(*step) for step in by_step.items()), row("All of these", everything)]
    rows += [row(f"Meanwhile, a run of {LARGE_ROWS:,} rows", [large.result()])]
    publish("classroom", "classroom", rows, quick=quick, note=f"No errors. The server's peak memory was {peak:.2f} GB.")
    return int(np.quantile([answer.done for answer in everything], 0.95) > MOST_SECONDS or peak >= MOST_GIGABYTES)


if __name__ == "__main__":
    sys.exit(main())
