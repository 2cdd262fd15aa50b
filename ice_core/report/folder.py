"""Everything that can be shared, written to one folder."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from ice_core.base.errors import InputError
from ice_core.base.files import unwritable
from ice_core.base.work import Work
from ice_core.fit import Fit
from ice_core.report import saving
from ice_core.report.context import Context
from ice_core.report.documents import exports
from ice_core.report.documents.brief import render
from ice_core.report.documents.findings import find
from ice_core.report.documents.spreadsheets import as_csv, as_excel
from ice_core.report.script import script
from ice_core.report.text.groups import all_groups

BRIEF, STUDY, SCRIPT, WORKBOOK = "brief.html", "study.ice", "analysis.py", "tables.xlsx"
UNITS, AVERAGES = "individual_effects.csv", "averages.csv"
UNIT_DRAWS, AVERAGE_DRAWS = "unit_draws.parquet", "average_draws.parquet"
FILES = (BRIEF, WORKBOOK, UNITS, AVERAGES, UNIT_DRAWS, AVERAGE_DRAWS, SCRIPT, STUDY)


def require_room(folder: Path, *, overwrite: bool) -> None:
    """Cheap enough to ask before a long run."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"'{nearest}' is no folder that can be written to. Choose another.")
    if not overwrite and (taken := [name for name in FILES if os.path.lexists(folder / name)]):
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
    """No file appears until all are ready, so that a stopped run leaves no mix of old and new."""
    folder = Path(folder)
    require_room(folder, overwrite=overwrite)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".part", ".", folder) as drafts:
            _write_all(fit, Path(drafts), context or Context(), work or Work())
            require_room(folder, overwrite=overwrite)
            for name in FILES:
                Path(drafts, name).replace(folder / name)
    except OSError as error:
        raise unwritable(folder, error) from error


def _write_all(fit: Fit, folder: Path, context: Context, work: Work) -> None:
    voice = context.voice(fit)
    findings = find(fit, context, work.stage(0, 0.4))
    groups = all_groups(fit, context.subgroups)
    sheets = exports.sheets(fit, groups, voice, context.id_column)
    (folder / WORKBOOK).write_bytes(as_excel(sheets, work.stage(0.4, 0.8, f"Writing {WORKBOOK}")))
    contents: dict[str, Callable[[], bytes]] = {
        BRIEF: lambda: render(findings, context.title, context.notes).encode(),
        UNITS: lambda: as_csv(sheets["Individual effects"]),
        AVERAGES: lambda: as_csv(sheets["Averages"]),
        UNIT_DRAWS: lambda: exports.unit_draws(fit, context.id_column),
        AVERAGE_DRAWS: lambda: exports.average_draws(fit, groups),
        SCRIPT: lambda: script(fit, context).encode(),
    }
    for name, _ in work.stage(0.8, 0.95, "Writing the other files").split(list(contents)):
        (folder / name).write_bytes(contents[name]())
    work.stage(0.95, 1, f"Writing {STUDY}")
    saving.save(fit, folder / STUDY, context)
