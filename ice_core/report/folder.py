"""Everything that can be shared, written to one folder."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from ice_core.base.errors import InputError
from ice_core.base.files import replacing, unwritable
from ice_core.base.work import Work
from ice_core.comparison import Row, compare
from ice_core.fit import Fit
from ice_core.report.context import Context
from ice_core.report.documents import exports
from ice_core.report.documents.brief import render
from ice_core.report.documents.findings import Findings, find
from ice_core.report.documents.spreadsheets import as_csv, as_excel
from ice_core.report.script import script
from ice_core.report.text.groups import all_groups
from ice_core.report.text.voice import Voice
from ice_core.result import Result
from ice_core.settings import Roles
from ice_core.storage.recipe import as_recipe
from ice_core.storage.study_file import write_study

BRIEF, STUDY, SCRIPT, RECIPE, WORKBOOK = "brief.html", "study.ice", "analysis.py", "recipe.json", "tables.xlsx"
UNITS, AVERAGES = "individual_effects.csv", "averages.csv"
UNIT_DRAWS, AVERAGE_DRAWS = "unit_draws.parquet", "average_draws.parquet"
FILES = (BRIEF, WORKBOOK, UNITS, AVERAGES, UNIT_DRAWS, AVERAGE_DRAWS, SCRIPT, RECIPE, STUDY)
IF_ASKED = COMPARISONS, RANKED = "arms_and_outcomes.csv", "ranked_list.csv"


def require_room(folder: Path, *, overwrite: bool) -> None:
    """Cheap enough to ask before a long run."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"'{nearest}' is no folder that can be written to. Choose another.")
    if not overwrite and (taken := [name for name in (*FILES, *IF_ASKED) if os.path.lexists(folder / name)]):
        raise InputError(
            f"'{folder}' already holds {', '.join(taken)}. Choose another folder, or replace them (overwrite=True)."
        )


def write_folder(
    fit: Fit,
    folder: str | os.PathLike[str],
    context: Context | None = None,
    *,
    overwrite: bool = False,
    work: Work | None = None,
) -> None:
    write_result((context or Context()).result(fit), Path(folder), overwrite=overwrite, work=work or Work())


def write_result(result: Result, folder: Path, *, overwrite: bool, work: Work) -> Findings:
    """No file appears until all are ready, so that a stopped run leaves no mix of old and new."""
    require_room(folder, overwrite=overwrite)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".", folder) as drafts:
            findings = _write_all(result, Path(drafts), work)
            require_room(folder, overwrite=overwrite)
            for name in (*FILES, *IF_ASKED):
                if Path(drafts, name).exists():
                    Path(drafts, name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    return findings


def _write_all(result: Result, folder: Path, work: Work) -> Findings:
    fit, question, voice = result.fit, result.question, Voice.of_result(result)
    compared: dict[Roles, Row] = {}
    findings = find(result, work.stage(0, 0.4), compared)
    groups = all_groups(fit, question.subgroups)
    sheets = exports.sheets(fit, groups, voice, question.id_column)
    (folder / WORKBOOK).write_bytes(as_excel(sheets, work.stage(0.4, 0.8, f"Writing {WORKBOOK}")))
    contents: dict[str, Callable[[], bytes]] = {
        BRIEF: lambda: render(findings, question.title, question.notes).encode(),
        UNITS: lambda: as_csv(sheets["Individual effects"]),
        AVERAGES: lambda: as_csv(sheets["Averages"]),
        UNIT_DRAWS: lambda: exports.unit_draws(fit, question.id_column),
        AVERAGE_DRAWS: lambda: exports.average_draws(fit, groups),
        SCRIPT: lambda: script(fit, Context.of(result.analysis)).encode(),
        RECIPE: lambda: as_recipe(result.analysis).encode(),
    }
    if question.compare:
        contents[COMPARISONS] = lambda: as_csv(compare(fit, question.outcomes, known=compared))
    if (targeting := findings.targeting) is not None:
        contents[RANKED] = lambda: as_csv(exports.ranked_list(fit, targeting, voice, question.id_column))
    for name, _ in work.stage(0.8, 0.95, "Writing the other files").split(list(contents)):
        (folder / name).write_bytes(contents[name]())
    with replacing(folder / STUDY) as file:
        write_study(result.saved(), file, work=work.stage(0.95, 1, f"Writing {STUDY}"))
    return findings
