"""Saving and opening a study, and every refusal to. docs/formats.md describes the file."""

import io
import math
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from ice_core.analysis import Analysis
from ice_core.base.arrays import Bools
from ice_core.base.errors import InputError
from ice_core.base.work import Work, one_blas_thread
from ice_core.effects.averages import Averages
from ice_core.effects.splits import subgroups_of
from ice_core.report.saving.values import Unsavable
from ice_core.settings import Method
from ice_core.storage import archive, version_1
from ice_core.storage.frames import TooLarge
from ice_core.storage.recipe import UnknownSetting, analysis_from, as_tree, from_tree, recipe_tree
from ice_core.storage.results import stage_from, stage_tree

EXTENSION = ".ice"
FORMAT, VERSION = "ICE Explorer study", 2
PathOrBytes = str | os.PathLike[str] | bytes


@dataclass(frozen=True, eq=False)
class Saved:
    analysis: Analysis
    stages: Sequence[Averages]  # The effect on the outcome, then any first stage.
    release: str  # That worked the results out.
    raw: pd.DataFrame | None = None  # The table before the steps, if there are any.
    rows_left: tuple[int, ...] = ()


@one_blas_thread()
def write_study(saved: Saved, file: BinaryIO, most_bytes: float = math.inf, work: Work | None = None) -> None:
    most_bytes, first = min(most_bytes, archive.MOST_BYTES), saved.stages[0]
    groups, work = list(_reported(saved)), replace(work or Work(), seed=first.posterior.method.seed)
    results = {
        "release": saved.release,
        "table": first.study.table,
        "raw": saved.raw,
        "rows_left": saved.rows_left,
        "method": as_tree(first.posterior.method),  # A run may settle weights that the recipe leaves open.
        "stages": tuple(stage_tree(stage, groups, part) for stage, part in work.split(saved.stages)),
    }
    try:
        with zipfile.ZipFile(file, "w") as zipped:
            writer = archive.Writer(zipped, most_bytes)
            writer.document("format.json", {"format": FORMAT, "version": VERSION})
            writer.document("recipe.json", recipe_tree(saved.analysis))
            writer.document("results.json", results)
    except Unsavable as error:
        raise InputError(f"A study file cannot hold {error}. Make it text or a number, or remove it.") from error
    except TooLarge as error:
        raise InputError(f"This study is {_past(most_bytes)}. Keep only the columns that it needs.") from error


def _reported(saved: Saved) -> Iterator[Bools]:
    first, study = saved.stages[0], saved.stages[0].study
    yield from (estimand.units(study) for estimand in first.design.estimands)
    for grouping in saved.analysis.question.subgroups:
        with suppress(InputError):  # A subgroup that cannot be shown must not keep the study from being saved.
            masks = subgroups_of(study, grouping, first.headline_units)
            yield from (rows[study.rows] & first.headline_units for rows in masks.values())


def _past(most_bytes: float) -> str:
    return f"larger than a study file may be ({most_bytes / 2**30:.2g} GB unpacked)"


def read_study(source: PathOrBytes, name: str = "The study file", most_bytes: float = math.inf) -> Saved:
    """`name` stands for bytes in messages."""
    most_bytes = min(most_bytes, archive.MOST_BYTES)
    if isinstance(source, bytes):
        return _refusing(io.BytesIO(source), name, most_bytes)
    try:
        with Path(source).open("rb") as file:
            return _refusing(file, f"'{Path(source).name}'", most_bytes)
    except OSError as error:
        raise InputError(f"'{source}' cannot be opened ({error.strerror}). Check the path.") from error


def _refusing(file: BinaryIO, name: str, most_bytes: float) -> Saved:
    try:
        with zipfile.ZipFile(file) as zipped:
            return _saved(*_documents(archive.Reader(zipped, most_bytes)))
    except UnknownSetting as error:
        raise InputError(f"{name} was saved by a newer ICE Explorer. Upgrade this one to open it.") from error
    except TooLarge as error:
        raise InputError(f"{name} is {_past(most_bytes)}. Ask for one with fewer rows or columns.") from error
    except MemoryError as error:
        raise InputError(f"{name} needs more memory than is free. Open it on a larger machine.") from error
    except Exception as error:  # Damage can surface in any of the parsers, as any of their errors.
        raise InputError(f"{name} is damaged, or is no study file. Save it again, or ask for a fresh copy.") from error


def _documents(reader: archive.Reader) -> tuple[dict[str, Any], dict[str, Any]]:
    """The recipe and the results, as the current version has them."""
    label = reader.document("format.json")
    if label["format"] != FORMAT or label["version"] < 1:
        raise ValueError("the format is another")
    if label["version"] > VERSION:
        raise UnknownSetting("the version is later")
    if label["version"] == 1:
        return version_1.migrate(reader.document("study.json"))
    return reader.document("recipe.json"), reader.document("results.json")


def _saved(recipe: dict[str, Any], results: dict[str, Any]) -> Saved:
    analysis, method = analysis_from(recipe), from_tree(Method, results["method"])
    stages = [stage_from(one, results["table"], analysis.roles, method) for one in results["stages"]]
    expected = 1 + stages[0].design.offers("two stages")
    if len(stages) != expected or not isinstance(results["raw"], pd.DataFrame | None):
        raise ValueError("the parts do not belong together")
    return Saved(analysis, stages, str(results["release"]), results["raw"], results["rows_left"])
