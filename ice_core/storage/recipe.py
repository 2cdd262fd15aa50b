"""An analysis as JSON. Every setting is written out, so that a later default cannot change an old recipe."""

import json
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np

from ice_core.analysis import Analysis
from ice_core.base.errors import InputError
from ice_core.base.files import MEGABYTE
from ice_core.data import preparation
from ice_core.matching.matcher import PROCEDURES
from ice_core.report.saving.values import Unsavable, pack, unpack

EXTENSION = ".json"
FORMAT, VERSION = "ICE Explorer recipe", 1
MOST_BYTES = 2 * MEGABYTE
STEPS: dict[str, type[preparation.Step]] = {
    "keep rows": preparation.KeepRows,
    "change type": preparation.ChangeType,
    "merge levels": preparation.MergeLevels,
    "cut": preparation.Cut,
    "log": preparation.Log,
    "winsorise": preparation.Winsorise,
    "mark missing": preparation.MarkMissing,
}
Value = TypeVar("Value")


class UnknownSetting(InputError):
    """One that is misspelt, or that only a later release can have written."""


def as_tree(value: Any) -> Any:
    """Settings as dicts and tuples."""
    if is_dataclass(value):
        step = next(({"step": name} for name, kind in STEPS.items() if type(value) is kind), {})
        return step | {field.name: as_tree(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple):
        return tuple(map(as_tree, value))
    return value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value


def from_tree(kind: type[Value], tree: Any, place: str = "") -> Value:
    from pydantic import ValidationError  # A tenth of a second, which only those who open a file should wait for.

    try:
        return _validator(kind).validate_python([tree])[0]  # type: ignore[arg-type]
    except ValidationError as errors:
        error = errors.errors()[0]
        setting = ".".join(map(str, filter(lambda part: part != "", (place, *error["loc"][1:]))))
        if error["type"] == "unexpected_keyword_argument":
            raise UnknownSetting(f"there is no setting '{setting}'") from errors
        cause = str(error.get("ctx", {}).get("error", error["msg"])).rstrip(".")
        raise InputError(f"'{setting}' is not usable. {cause}") from errors


@cache
def _validator(kind: type) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # Inside a list, because a bare dataclass takes no configuration.
    return TypeAdapter(list[kind], config=ConfigDict(extra="forbid"))  # type: ignore[valid-type]


def recipe_tree(analysis: Analysis) -> dict[str, Any]:
    tree = as_tree(analysis)
    del tree["question"]["stakes"]["higher_is_better"]
    return {"format": FORMAT, "version": VERSION} | tree


def analysis_from(tree: dict[str, Any]) -> Analysis:
    if tree["format"] != FORMAT:
        raise ValueError("the format is another")
    if tree["version"] > VERSION:
        raise UnknownSetting(f"it has version {tree['version']} of the format")
    if "higher_is_better" in tree.get("question", {}).get("stakes", {}):
        raise InputError("'higher_is_better' belongs in 'question', and not in its 'stakes'")
    steps = []
    for number, step in enumerate(tree.get("steps", ())):
        if "step" not in step:
            raise InputError(f"'steps.{number}' needs \"step\", which is one of: {', '.join(STEPS)}")
        if step["step"] not in STEPS:
            raise UnknownSetting(f"there is no step '{step['step']}'")
        steps.append(from_tree(STEPS[step["step"]], _without(step, "step"), f"steps.{number}"))
    analysis = from_tree(Analysis, _without(tree, "format", "version", "steps"))
    if unknown := [one.method for one in analysis.method.matching if one.method not in PROCEDURES]:
        raise UnknownSetting(f"there is no matching method '{unknown[0]}'")
    return replace(analysis, steps=tuple(steps))


def _without(tree: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in tree.items() if key not in keys}


def as_recipe(analysis: Analysis) -> str:
    try:
        return json.dumps(pack(recipe_tree(analysis)), indent=2, ensure_ascii=False) + "\n"
    except Unsavable as error:
        raise InputError(f"A recipe cannot hold {error}. Make it text or a number.") from error


def read_recipe(content: bytes | str, name: str = "The recipe") -> Analysis:
    if len(content) > MOST_BYTES:
        raise InputError(f"{name} is no recipe: one has at most {MOST_BYTES // MEGABYTE} MB. Save data as CSV instead.")
    try:
        return analysis_from(unpack(json.loads(content)))
    except UnknownSetting as error:
        raise InputError(f"{name} cannot be used: {error}. Check the spelling, or upgrade ICE Explorer.") from error
    except InputError as error:
        raise InputError(f"{name} cannot be used: {error}.") from error
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name} is not valid JSON at line {error.lineno}. Correct it, or download it again."
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{name} is no recipe of ICE Explorer. Download one from the Design page.") from error
