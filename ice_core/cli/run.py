"""`ice-explorer run`: from a data file to a folder of results, with no browser."""

import argparse
import re
import sys
import warnings
from collections.abc import Hashable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TextIO, get_args

import pandas as pd

from ice_core.base.errors import InputError, StudyWarning
from ice_core.base.work import Work
from ice_core.data.columns import column
from ice_core.data.reading import read_table
from ice_core.data.reading.records import COLUMN_TYPES, Options
from ice_core.estimation import estimate
from ice_core.fit import Fit
from ice_core.matching.matcher import PROCEDURES, WITH_POOL_SIZE
from ice_core.report.context import Context, Origin
from ice_core.report.folder import require_room, write_folder
from ice_core.report.text import sentences
from ice_core.report.text.voice import PUBLISHED
from ice_core.settings import Adjustment, Matching, Method, Roles, UnitPrior

COLUMNS = {
    "cluster": "the groups to which treatment was given",
    "strata": "the blocks within which it was randomised",
    "weights": "sampling weights",
    "instrument": "what pushed units towards treatment",
    "unit": "the unit in each row of a panel",
    "time": "the period in each row of a panel",
}
LISTS = {
    "covariates": "columns known before treatment",
    "treated": "the treatment's levels that count as treated",
    "control": "its levels that count as controls",
    "exact": "columns to match exactly",
}
FITTING = 0.6  # Of the progress bar.
BAR_WIDTH = 30


def _count_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", type=Path, help="the table, one row a unit")
    parser.add_argument("--treatment", metavar="COLUMN", required=True)
    parser.add_argument("--outcome", metavar="COLUMN", required=True)
    parser.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="where the results go")
    for add in (_add_roles, _add_method, _add_reading, _add_output):
        add(parser)


def _add_roles(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the study").add_argument
    for name, about in LISTS.items():
        add(f"--{name}", nargs="+", action="extend", metavar="NAME", help=about)
    for name, about in COLUMNS.items():
        add(f"--{name}", metavar="COLUMN", help=about)
    add("--dose", action="store_true", help="the treatment is an amount")


def _add_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the method").add_argument
    add("--matching", nargs="+", choices=PROCEDURES, default=[Matching.method], metavar="METHOD", help="of %(choices)s")
    add("--pool", nargs="+", type=_count_or_text, metavar="SIZE", help="20, 10%% (the default), or a range: 5 50")
    add("--subclasses", type=int, metavar="COUNT")
    add("--caliper", type=float, metavar="SDS", help="the farthest donor allowed")
    add("--distance-weighted", action="store_true", help="give closer donors more weight")
    add("--adjustment", choices=get_args(Adjustment), help="default: learned")
    add("--as-published", action="store_true", help="the paper's sampler, for replication and teaching")
    add("--supported-only", action="store_true", help="leave out units with no comparable units in the other arm")
    add("--weigh-by-balance", action="store_true", help="favour the matching methods that balance better")
    add("--prior", nargs=3, action="append", metavar=("UNIT", "MEAN", "SD"), help="on one unit's effect, by ID or row")
    add("--rho", type=float, help="fix the correlation of a unit's two outcomes")
    add("--draws", type=int)
    add("--seed", type=int, default=0)
    add("--threads", type=int)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME")
    add("--separator", metavar="CHARACTER")
    add("--encoding")
    add("--header-row", type=int, metavar="ROW")
    add("--keep-notes", action="store_true", help="keep rows that look like notes under the table")
    add("--decimal", choices=(".", ","), metavar="MARK")
    add("--date-order", choices=("dmy", "mdy"))
    add("--types", nargs=2, action="append", metavar=("COLUMN", "TYPE"), help=f"one of {', '.join(COLUMN_TYPES)}")


def _add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the output").add_argument
    add("--id", metavar="COLUMN", help="labels the units (default: row numbers)")
    add("--better", choices=("higher", "lower"), help="which outcome counts as being helped")
    add("--title", default="", help="of the brief")
    add("--notes", default="", help="shown under the title")
    add("--overwrite", action="store_true", help="replace earlier results in the folder")
    add("--quiet", action="store_true", help="show no progress")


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


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(options, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def _matchings(options: argparse.Namespace) -> list[Matching]:
    """Each option goes to the methods that take it."""
    near, classes = _given(options, "pool", "caliper", "distance_weighted"), _given(options, "subclasses")
    if len(near.get("pool", ())) == 1:
        near["pool"] = near["pool"][0]
    own = dict.fromkeys(WITH_POOL_SIZE, near) | {"subclassification": classes}
    if unused := {*near, *classes} - {name for method in options.matching for name in own.get(method, ())}:
        raise InputError(f"--{min(unused).replace('_', '-')} does not apply to the matching chosen. Leave it out.")
    return [Matching(method, **own.get(method, {})) for method in options.matching]


def _prior(table: pd.DataFrame, id_column: Hashable | None, unit: str, mean: str, sd: str) -> UnitPrior:
    names = table.index + 1 if id_column is None else table[id_column]
    if len(found := table.index[names.astype(str) == unit]) != 1:
        raise InputError(f"--prior names '{unit}', which labels {len(found)} rows. Name exactly one unit.")
    guess, spread = (float(pd.to_numeric(text, errors="coerce")) for text in (mean, sd))
    return UnitPrior(found[0], guess, spread)


def _estimate(table: pd.DataFrame, options: argparse.Namespace, work: Work) -> Fit:
    keywords = _given(options, *(field.name for field in (*fields(Roles), *fields(Method))), "rho", "threads")
    priors = [_prior(table, options.id, *prior) for prior in options.prior or ()]
    keywords |= {"matching": _matchings(options), "priors": priors}
    return estimate(table, **keywords, progress=lambda done, label: replace(work, label=label).report(done))


def _read(options: argparse.Namespace) -> tuple[pd.DataFrame, Context]:
    reading = _given(options, *(field.name for field in fields(Options)))
    reading |= {"types": dict(options.types)} if options.types else {}
    table = read_table(options.data, **reading)
    if options.id is not None:
        column(table, options.id)
    origin = Origin(options.data.name, file=options.data.name, reading=reading)
    better = None if options.better is None else options.better == "higher"
    return table, Context(origin, options.title, options.notes, better, options.id)


def run(options: argparse.Namespace) -> None:
    require_room(options.out, overwrite=options.overwrite)
    bar = ProgressBar(sys.stderr)
    work = Work(progress=None if options.quiet else bar)
    with warnings.catch_warnings(record=True) as suspicions:
        warnings.simplefilter("always", StudyWarning)
        try:
            work.stage(0, 0, "Reading the file")
            table, context = _read(options)
            fit = _estimate(table, options, work.stage(0, FITTING))
            write_folder(fit, options.out, context, overwrite=options.overwrite, work=work.stage(FITTING, 1))
            work.stage(1, 1, "Done")
        finally:
            bar.close()
    for text in [*(str(one.message) for one in suspicions), *([PUBLISHED] if options.as_published else [])]:
        print(f"Warning: {in_options(text)}", file=sys.stderr)
    print(sentences.headline(fit, context.voice(fit)))
    print(f"The results are in {options.out}. The tables, draws and study file hold individuals' data.")


def in_options(message: str) -> str:
    """The API's keywords in a message, as the command spells them."""
    known = "|".join([*LISTS, *COLUMNS, *(field.name for field in (*fields(Method), *fields(Options)))])
    spelt = re.sub(
        rf"\b({known}|dose|rho|overwrite)=(True)?",
        lambda hint: f"--{hint[1].replace('_', '-')}{' ' * (not hint[2])}",
        message,
    )
    return re.sub(r"(--[a-z-]+) (?=[).,])", r"\1", spelt)
