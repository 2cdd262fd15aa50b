"""`ice-explorer run`: from a data file to a folder of results, with no browser."""

import argparse
import re
import sys
from collections.abc import Hashable, Sequence
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from ice_core.analysis import Analysis, Source
from ice_core.base.errors import InputError
from ice_core.base.work import Work
from ice_core.carry_over import after_change, carried_over, changes_the_estimate, lost
from ice_core.cli.progress import ProgressBar
from ice_core.data.columns import column
from ice_core.data.reading import read_table
from ice_core.data.reading.records import COLUMN_TYPES, Options
from ice_core.data.suspicions import suspicions
from ice_core.designs import column_roles
from ice_core.estimation import run as run_fit
from ice_core.examples import example_for
from ice_core.matching.matcher import PROCEDURES, procedure_of
from ice_core.report.folder import require_room, write_result
from ice_core.report.text.headline import first_sentence
from ice_core.report.text.tables import unit_named
from ice_core.report.text.voice import PUBLISHED, Voice
from ice_core.result import Result
from ice_core.sampler.outcome_kinds import OUTCOME_KINDS
from ice_core.settings import Adjustment, Matching, Method, Roles, UnitPrior, checked_rho, names
from ice_core.storage import recipe

LISTS = {
    "covariates": "columns known before treatment",
    "treated": "the treatment's levels that count as treated",
    "control": "its levels that count as controls",
    "exact": "columns to match exactly",
}
FITTING = 0.6  # Of the progress bar.


def _count_or_text(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", type=Path, nargs="?", help="the table, one row a unit (default: the recipe's)")
    add("--recipe", metavar="FILE", type=Path, help="an analysis from the dashboard; other options change it")
    add("--treatment", metavar="COLUMN")
    add("--outcome", metavar="COLUMN")
    add("--out", metavar="FOLDER", type=Path, help="where the results go")
    for add_group in (_add_roles, _add_method, _add_reading, _add_output):
        add_group(parser)
    parser.set_defaults(usage_error=parser.error)


def _add_roles(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the study").add_argument
    for name, about in LISTS.items():
        add(f"--{name}", nargs="+", action="extend", metavar="NAME", help=about)
    for role in column_roles():
        add(f"--{role.name}", metavar="COLUMN", help=role.meaning[0].lower() + role.meaning[1:].rstrip("."))
    add("--dose", action="store_true", help="the treatment is an amount")
    add("--step", type=float, metavar="AMOUNT", help="of the dose, that each effect is of (default: 1)")
    add(
        "--randomised", action="store_true", help="a lottery assigned the treatment or, if there is one, the instrument"
    )
    add("--outcome-type", choices=OUTCOME_KINDS, help="default: as its values suggest")


def _add_method(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the method").add_argument
    add("--matching", nargs="+", choices=PROCEDURES, metavar="METHOD", help="of %(choices)s")
    add("--pool", nargs="+", type=_count_or_text, metavar="SIZE", help="20, 10%%, root, or a range: 5 50")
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
    add("--repeats", type=int, help="of the cross-fitting")
    add("--seed", type=int)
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
    add("--title", help="of the brief")
    add("--notes", help="shown under the title")
    add("--overwrite", action="store_true", help="replace earlier results in the folder")
    add("--quiet", action="store_true", help="show no progress")


def _given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(options, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def _matchings(options: argparse.Namespace, usual: Sequence[Matching]) -> tuple[Matching, ...]:
    """Each option goes to the methods that take it."""
    given = _given(options, "pool", "caliper", "distance_weighted", "subclasses")
    if len(given.get("pool", ())) == 1:
        given["pool"] = given["pool"][0]
    chosen = [Matching(method) for method in options.matching] if options.matching else usual
    if unused := given.keys() - {name for one in chosen for name in procedure_of(one).options}:
        raise InputError(f"--{min(unused).replace('_', '-')} does not apply to the matching chosen. Leave it out.")
    return tuple(
        replace(one, **{name: given[name] for name in procedure_of(one).options if name in given}) for one in chosen
    )


def _prior(table: pd.DataFrame, id_column: Hashable | None, unit: str, mean: str, sd: str) -> UnitPrior:
    guess, spread = (float(pd.to_numeric(text, errors="coerce")) for text in (mean, sd))
    return UnitPrior(unit_named(table, id_column, unit), guess, spread)


def _recipe(path: Path) -> Analysis:
    try:
        with path.open("rb") as file:
            return recipe.read_recipe(file.read(recipe.MOST_BYTES + 1), f"'{path.name}'")
    except OSError as error:
        raise InputError(f"'{path}' cannot be opened ({error.strerror}). Check the path.") from error


def _read(options: argparse.Namespace, earlier: Source) -> tuple[Source, pd.DataFrame]:
    if options.data is None and (example := example_for(earlier)) is not None:
        return example.source, example.table()
    if options.data is None and earlier.file is None:
        raise InputError("The recipe names no data file. Give one, as in: ice-explorer run DATA --recipe FILE.")
    path, given = options.data or Path(Path(str(earlier.file)).name), _given(options, *vars(earlier.reading))
    given["types"] = {**earlier.reading.types, **dict(options.types or ())}
    reading = replace(earlier.reading, **given)
    return Source(path.name, file=path.name, reading=reading), read_table(path, **reading.given())


def _with_design(analysis: Analysis, options: argparse.Namespace) -> Analysis:
    roles = {name: names(value) if name in LISTS else value for name, value in _given(options, *vars(Roles())).items()}
    analysis = analysis.as_published(True) if options.as_published else analysis
    if options.adjustment and not analysis.method.as_published:
        analysis = analysis.with_adjustment(options.adjustment)
    method = _given(options, *vars(Method())) | {"matching": _matchings(options, analysis.method.matching)}
    return analysis.with_roles(**roles).with_method(**method)


def _with_question(analysis: Analysis, options: argparse.Namespace, table: pd.DataFrame) -> Analysis:
    asked = _given(options, "rho", "title", "notes")
    asked |= {} if options.id is None else {"id_column": column(table, options.id).name}
    asked |= {} if options.better is None else {"higher_is_better": options.better == "higher"}
    analysis = analysis.with_question(**asked)
    checked_rho(analysis.question.rho, analysis.method)
    priors = tuple(_prior(table, analysis.question.id_column, *prior) for prior in options.prior or ())
    return analysis.with_method(priors=priors or analysis.method.priors)


def _analysed(options: argparse.Namespace, work: Work) -> tuple[Result, list[str]]:
    """The result, and what to warn of."""
    earlier = Analysis() if options.recipe is None else _recipe(options.recipe)
    source, raw = _read(options, earlier.source)
    wanted = _with_design(earlier, options)
    prepared = carried_over(after_change(earlier, wanted), source, raw)
    analysis, table, left_out = prepared.analysis, prepared.table, lost(wanted, prepared.analysis)
    if changes_the_estimate(wanted, analysis):
        if options.recipe is not None:
            raise InputError(
                f"The recipe does not fit {source.name}, where these cannot be used: {'; '.join(left_out)}. "
                "Correct the data or the recipe, or apply it on the Data page and adjust it there."
            )
        analysis = replace(analysis, roles=wanted.roles, method=wanted.method)  # The run names what is wrong.
    if None in (analysis.roles.treatment, analysis.roles.outcome):
        raise InputError("The recipe has no treatment or no outcome yet. Add --treatment and --outcome.")
    analysis = _with_question(analysis, options, table).on_rows_of(raw)
    fit = run_fit(table, analysis.roles, analysis.method, work)
    warnings = [f"Left out of the recipe, since it does not apply here: {part}." for part in lost(wanted, analysis)]
    warnings += [one.warning for one in suspicions(table, analysis.roles, analysis.confirmed)]
    warnings += fit.notes + [PUBLISHED] * analysis.method.as_published
    return Result(analysis, fit, raw if analysis.steps else None, prepared.rows_left), warnings


def run(options: argparse.Namespace) -> None:
    needed = {"--out": options.out}
    if options.recipe is None:
        needed = {"DATA": options.data, "--treatment": options.treatment, "--outcome": options.outcome} | needed
    if absent := [name for name, value in needed.items() if value is None]:
        options.usage_error(f"the following arguments are required: {', '.join(absent)}")
    require_room(options.out, overwrite=options.overwrite)
    with closing(ProgressBar(sys.stderr)) as bar:
        work = Work(threads=options.threads, progress=None if options.quiet else bar)
        result, warnings = _analysed(options, work.stage(0, FITTING, "Reading the file"))
        findings = write_result(result, options.out, overwrite=options.overwrite, work=work.stage(FITTING, 1))
        work.stage(1, 1, "Done")
    if findings.why_no_targeting:
        warnings.append(f"Whom to treat could not be worked out. {findings.why_no_targeting}")
    for text in warnings:
        print(f"Warning: {in_options(text)}", file=sys.stderr)
    print(first_sentence(result.fit, Voice.of_result(result)))
    print(f"The results are in {options.out}. The tables, draws and study file hold individuals' data.")


def in_options(message: str) -> str:
    """The API's keywords in a message, as the command spells them."""
    known = "|".join([*(field.name for field in (*fields(Roles), *fields(Method), *fields(Options)))])
    spelt = re.sub(
        rf"\b({known}|rho|overwrite)=(True)?",
        lambda hint: f"--{hint[1].replace('_', '-')}{' ' * (not hint[2])}",
        message,
    )
    return re.sub(r"(--[a-z-]+) (?=[).,])", r"\1", spelt)
