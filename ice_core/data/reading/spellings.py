"""One spelling for each category, since "Yes" and "yes " are the same answer, and one name for each column."""

import unicodedata
from collections.abc import Iterable
from itertools import count

import pandas as pd

from ice_core.base.wording import counted
from ice_core.data.reading.grid import PADDING
from ice_core.data.reading.records import InputFile, listed

# Past this a column holds identifiers or free text, where letter case may be all that tells two values apart.
_MOST_CATEGORIES = 1000


def merge_spellings(name: str, texts: pd.Series, counts: pd.Series, infile: InputFile) -> pd.Series:
    """Give each distinct text the most frequent spelling among those that differ only in case and spaces."""
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFC")
    keys = texts.str.lower().str.replace("[ \t\r\n\u00a0]+", " ", regex=True)
    categories = keys.nunique()
    # A column that would end as one category, such as the genotypes AA, Aa and aa, means its capitals.
    if categories == texts.nunique() or not 1 < categories <= min(_MOST_CATEGORIES, counts.sum() * 0.8):
        return texts
    by_frequency = counts.sort_values(ascending=False, kind="stable").index
    merged = texts[by_frequency].groupby(keys).transform("first").reindex(texts.index)
    changed = merged != texts
    examples = ", ".join(f"'{old}' as '{new}'" for old, new in zip(texts[changed][:3], merged[changed], strict=False))
    sentence = f"In '{name}', {counted(counts[changed].sum(), 'cell')} took a more common spelling: {examples}."
    infile.note_type(sentence, name, "text", "verbatim")
    return merged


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
