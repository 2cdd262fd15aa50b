"""Column names that are tidy, never blank and never repeated."""

import unicodedata
from collections.abc import Iterable
from itertools import count

from ice_core.base.wording import counted
from ice_core.data.reading.grid import PADDING
from ice_core.data.reading.records import InputFile, listed


def unique_names(typed: Iterable[object], infile: InputFile) -> list[str]:
    tidy = [" ".join(unicodedata.normalize("NFC", str(name)).strip(PADDING).split()) for name in typed]
    taken, seen = set(tidy), set()
    names, invented = [], []
    for position, name in enumerate(tidy, 1):
        if not name or name in seen:
            candidates = (f"{name} ({n})" for n in count(2)) if name else (f"column {n}" for n in count(position))
            name = next(candidate for candidate in candidates if candidate not in taken)
            taken.add(name)
            invented.append(name)
        seen.add(name)
        names.append(name)
    if invented:
        infile.note(f"Named {counted(len(invented), 'column')} whose name was blank or repeated: {listed(invented)}.")
    return names
