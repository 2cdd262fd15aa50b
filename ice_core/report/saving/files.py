"""Saving and opening a study, and every refusal to."""

import io
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from ice_core.base.errors import InputError
from ice_core.base.files import replacing
from ice_core.fit import Fit
from ice_core.report.context import Context
from ice_core.report.saving import archive
from ice_core.report.saving.records import Packer, Unknown, Unpacker
from ice_core.report.saving.soundness import is_sound
from ice_core.report.saving.values import Unsavable, pack, unpack

EXTENSION = ".ice"
FORMAT, VERSION = "ICE Explorer study", 1
Source = str | os.PathLike[str] | bytes


@dataclass(frozen=True)
class Saved:
    fit: Fit
    context: Context


def save(fit: Fit, path: str | os.PathLike[str], context: Context | None = None) -> None:
    """Write the fit, with its whole table, to one file. An earlier file stays until the new one is whole."""
    with replacing(Path(path)) as file:
        _write(fit, context or Context(), file)


def as_bytes(fit: Fit, context: Context | None = None) -> bytes:
    content = io.BytesIO()
    _write(fit, context or Context(), content)
    return content.getvalue()


def _write(fit: Fit, context: Context, file: BinaryIO) -> None:
    try:
        with zipfile.ZipFile(file, "w") as zipped:
            writer = archive.Writer(zipped)
            writer.document("format.json", {"format": FORMAT, "version": VERSION})
            packer = Packer(writer)
            writer.document("study.json", {"fit": pack(fit, packer), "context": pack(context, packer)})
    except Unsavable as error:
        raise InputError(f"A study file cannot hold {error}. Make it text or a number, or remove it.") from error
    except archive.TooLarge as error:
        raise InputError(f"This study is {_past_limit()}. Keep only the columns that it needs.") from error


def _past_limit() -> str:
    return f"larger than a study file may be ({archive.most_bytes() / 2**30:.2g} GB unpacked)"


def load(source: Source) -> Fit:
    """The fit in a study file, given its path or its bytes."""
    return open_study(source).fit


def open_study(source: Source, name: str = "The study file") -> Saved:
    """The fit and all that was saved with it. `name` stands for bytes in messages."""
    if isinstance(source, bytes):
        return _refusing(io.BytesIO(source), name)
    try:
        with Path(source).open("rb") as file:
            return _refusing(file, f"'{Path(source).name}'")
    except OSError as error:
        raise InputError(f"'{source}' cannot be opened ({error.strerror}). Check the path.") from error


def _refusing(file: BinaryIO, name: str) -> Saved:
    try:
        return _read(file)
    except Unknown as error:
        raise InputError(f"{name} was saved by a newer ICE Explorer. Upgrade this one to open it.") from error
    except archive.TooLarge as error:
        raise InputError(f"{name} is {_past_limit()}. Ask for one with fewer rows or columns.") from error
    except MemoryError as error:
        raise InputError(f"{name} needs more memory than is free. Open it on a larger machine.") from error
    except Exception as error:  # Damage can surface in any of the parsers, as any of their errors.
        raise InputError(f"{name} is damaged, or is no study file. Save it again, or ask for a fresh copy.") from error


def _read(file: BinaryIO) -> Saved:
    with zipfile.ZipFile(file) as zipped:
        reader = archive.Reader(zipped)
        label = reader.document("format.json")
        if label["format"] != FORMAT or label["version"] < 1:
            raise ValueError("the format is another")
        if label["version"] > VERSION:
            raise Unknown
        document, unpacker = reader.document("study.json"), Unpacker(reader)
        fit, context = (unpack(document[part], unpacker) for part in ("fit", "context"))
    if not (isinstance(fit, Fit) and isinstance(context, Context) and is_sound(fit)):
        raise ValueError("the parts do not belong together")
    return Saved(fit, context)
