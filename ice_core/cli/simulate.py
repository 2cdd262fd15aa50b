"""`ice-explorer simulate`: the slides' study, or a slice of it, from the command line."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ice_core.base.errors import InputError
from ice_core.base.wording import counted
from ice_core.base.work import Work
from ice_core.cli.progress import ProgressBar
from ice_core.simulation.lab import summary
from ice_core.simulation.lab.cluster import cluster
from ice_core.simulation.lab.folder import COMPARISONS, RESULTS, SUMMARY, Folder
from ice_core.simulation.lab.grid import LEVELS, Plan, Run, Slice, Spec, slides_grid
from ice_core.simulation.lab.running import as_finished, processes

MOST_WORKERS = 8  # Unless asked for. Each needs up to a gigabyte.
LOG_LINES = 20
MOST_REASONS = 5


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="FOLDER", type=Path, required=True, help="where the results go; give it again to resume")
    add("--replications", type=int, default=Plan.replications, help="data sets of each kind (default: %(default)s)")
    add("--draws", type=int, default=Plan.draws, help="in each fit (default: %(default)s)")
    add("--seed", type=int, default=Plan.seed)
    add("--quiet", action="store_true", help="show no progress")
    place = parser.add_mutually_exclusive_group().add_argument
    place("--workers", type=int, metavar="COUNT", help=f"processes (default: one a core, up to {MOST_WORKERS})")
    place("--dask", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is there")
    about = "With none of these, the slides' grid is run. With any, every combination of their levels is."
    levels = parser.add_argument_group("a slice", about)
    for factor, among in LEVELS.items():
        usual = getattr(Slice, factor)
        offered = "units in a data set" if factor == "rows" else f"of {', '.join(map(str, among))}"
        hint = f"{offered} (default: {'all' if usual == among else usual[0]})".replace("%", "%%")
        levels.add_argument(f"--{factor}", nargs="+", action="extend", type=type(among[0]), metavar="LEVEL", help=hint)


def command_line(part: Slice, plan: Plan) -> str:
    """The command that runs this slice, with the plan's settings."""
    chosen = {name: getattr(part, name) for name in LEVELS}
    # The size is always named, since with no level at all the command would run the whole grid.
    named = {name: levels for name, levels in chosen.items() if name == "rows" or levels != getattr(Slice, name)}
    named |= {name: (getattr(plan, name),) for name in ("replications", "draws", "seed")}
    options = (f"--{name} {' '.join(map(str, values))}" for name, values in named.items())
    return f"ice-explorer simulate {' '.join(options)} --out results"


def _plan(options: argparse.Namespace) -> Plan:
    levels = {factor: tuple(getattr(options, factor)) for factor in LEVELS if getattr(options, factor)}
    specs = Slice(**levels).specs() if levels else slides_grid()
    return Plan(specs, options.replications, options.seed, options.draws)


def _workers(asked: int | None) -> int:
    if asked is not None and asked < 1:
        raise InputError(f"--workers must be a whole number from 1, not {asked}.")
    return asked or min(os.cpu_count() or 1, MOST_WORKERS)


def _fit_all(runs: Sequence[Run], folder: Folder, options: argparse.Namespace) -> None:
    bar, plan = ProgressBar(sys.stderr), folder.plan
    work, total = Work(progress=None if options.quiet else bar), plan.seconds
    left, label = sum(run.seconds for run in runs), "Starting the workers"
    place = processes(_workers(options.workers)) if options.dask is None else cluster(options.dask)
    with closing(bar):
        work.stage(max(1 - left / total, 0), 1, label if options.dask is None else "Waiting for the cluster")
        with place as executor, closing(as_finished(runs, executor)) as finished:
            folder.open()
            for done, (one, row) in enumerate(finished, plan.size - len(runs) + 1):
                folder.add(row)
                before, left = left, left - one.seconds
                # A log gets a line for each new label, so there the label changes seldom.
                milestone = LOG_LINES * before // total != LOG_LINES * left // total or done == plan.size
                label = f"{done:,} of {counted(plan.size, 'fit')}" if sys.stderr.isatty() or milestone else label
                work.stage(1 - left / total, 1, label)


def run(options: argparse.Namespace) -> None:
    plan = _plan(options)
    folder = Folder(options.out, plan)
    runs = folder.unfinished()
    if len(runs) < plan.size and not options.quiet:
        print(f"Resuming: {plan.size - len(runs):,} of {counted(plan.size, 'fit')} already done.", file=sys.stderr)
    if runs:
        _fit_all(runs, folder, options)
    results = folder.close()
    refused = summary.refusals(results)
    for reason, count in refused.head(MOST_REASONS).items():
        print(f"Warning: {counted(count, 'fit')} refused. {reason}", file=sys.stderr)
    if refused.sum() == len(results):
        raise InputError(f"Every fit was refused. '{options.out / RESULTS}' gives each reason.")
    folder.write_table(SUMMARY, summary.averaged(results, Spec._fields))
    folder.write_table(COMPARISONS, summary.comparisons(results))
    size = f"{counted(len(plan.specs), 'specification')}, {counted(plan.replications, 'replication')}"
    print(f"{size}: {len(results) - refused.sum():,} fitted, {refused.sum():,} refused. All data are simulated.")
    print(f"The results are in {options.out}.")
