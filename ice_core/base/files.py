"""Writing files so that a failure, or a reader, never meets half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ice_core.base.errors import InputError

MEGABYTE = 2**20


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole, and keeps that file's permissions."""
    draft = path.parent / f".{secrets.token_hex(8)}.part"
    try:
        file = draft.open("xb")
    except OSError as error:
        raise unwritable(path, error) from error
    try:
        with file:
            if path.is_file():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        draft.unlink(missing_ok=True)


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"'{path}' cannot be written ({error.strerror}). Choose another place, or free some space.")
