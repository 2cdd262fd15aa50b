"""What a file declares about a column's codes: which are no answer, which mean yes, and whether they have a size."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ice_core.data.columns import categories, column, is_number, level_name, spelling, yes_level

_NUMBERING = re.compile(r"^\W*\d+\s*[.:)=\]-]+\s*(?=[^\d\s])")  # As Stata's numlabel adds.
_NO_ANSWER = re.compile(
    r"\W*(d(o|oes|id)\s?n[o'’`]?t know|refus(ed|al|e)(?! (?!to (answer|say)|answer)\w)|no (answer|response|data)"
    r"|not (answered|applicable|ascertained|asked|available|known|recorded|reported|specified|stated)|missing(?! \w)"
    r"|can(no|['’])?t (say|choose|tell)|(prefer|rather) not|declined to|inapplicable|unknown|skipped(?! \w)"
    r"|(dk|n/?a|iap|niu)(?![ -]?\w)|no sabe|no contesta|ne sait pas|wei(ß|ss) nicht|keine angabe)(?!\w)",
    re.IGNORECASE,
)
_UNSURE = re.compile(r"not sure|unsure|undecided|no opinion", re.IGNORECASE)
_YES_OR_NO = re.compile(r"^(yes|no)\b\s*[,:;(-].*", re.IGNORECASE)
LEAST_INITIALS = 4  # Among this many, DK is Denmark.
LEAST_LABELLED = 0.8  # Of a column's codes. A scale has labels at its ends and its middle only.
MOST_UNLABELLED_CODES = 30  # SPSS calls a column nominal unless told otherwise, so many values overrule it.


def _labels(table: pd.DataFrame, name: Hashable) -> dict[Hashable, str]:
    labels = table.attrs.get("value_labels", {}).get(name, {})
    return {code: _NUMBERING.sub("", str(label)) for code, label in labels.items()}


def _non_answers(values: pd.Series, labels: dict[Hashable, str]) -> list[Hashable]:
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        labels = {level: _NUMBERING.sub("", str(level)) for level in values.cat.categories}
    initials = {label for label in labels.values() if len(label) <= 3 and label.isupper()}
    places = initials if len(initials) >= LEAST_INITIALS else ()
    codes = [code for code, label in labels.items() if _NO_ANSWER.match(label) and label not in places]
    answered = [code for code in labels if code not in codes]
    if is_number(values) and answered:  # In the middle of a scale, "Not sure" is one of its steps.
        codes += [code for code in (min(answered), max(answered)) if _UNSURE.fullmatch(labels[code])]  # type: ignore[type-var]
    if not codes:
        return []
    seen = set(values.dropna().unique())
    # Beside one other value, "Refused" is an answer: to a loan, say.
    return [code for code in codes if code in seen] if len(seen.difference(codes)) >= 2 else []


def non_answers(table: pd.DataFrame, name: Hashable) -> list[Hashable]:
    """The codes in use whose labels say that there is no answer, such as "Don't know"."""
    return _non_answers(column(table, name), _labels(table, name))


def answers(table: pd.DataFrame, name: Hashable) -> pd.Series:
    """The column with those codes blank."""
    values = column(table, name)
    if not (codes := _non_answers(values, _labels(table, name))):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.remove_categories(codes)
    return values.mask(values.isin(codes))


def is_nominal(table: pd.DataFrame, name: Hashable) -> bool:
    """Whether a column's numbers only stand for three or more categories."""
    measure, labels = table.attrs.get("measures", {}).get(name), _labels(table, name)
    if measure == "ordinal" or not (labels or measure == "nominal"):
        return False
    values = answers(table, name)
    if values.dtype.kind not in "iuf" or len(seen := values.dropna().unique()) <= 2:
        return False
    if np.mean([labels.get(code, "")[:1].isalpha() for code in seen[:1000]]) >= LEAST_LABELLED:
        return True
    return measure == "nominal" and len(seen) <= MOST_UNLABELLED_CODES and bool((seen == np.round(seen)).all())


def plain_yes(table: pd.DataFrame, name: Hashable, levels: list[Hashable]) -> Hashable | None:
    """Of two levels, the one that plainly means yes or treated. Labels overrule codes."""
    labels = _labels(table, name)
    words: list[Hashable] = [_YES_OR_NO.sub(r"\1", str(labels.get(level, spelling(level)))) for level in levels]
    return levels[words.index(yes)] if (yes := yes_level(words)) is not None else yes_level(levels)


def event_name(table: pd.DataFrame, name: Hashable, highest: float) -> str:
    """The level of a two-valued outcome whose chance is estimated, where it was read as `highest`."""
    levels = categories(values := answers(table, name))[1]
    yes = plain_yes(table, name, levels)
    if yes is not None and highest == 1:
        return _NUMBERING.sub("", level_name(table, name, yes))
    if highest in levels:
        return _NUMBERING.sub("", level_name(table, name, levels[levels.index(highest)]))
    ranked = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    return str(values.max()) if ranked else f"{highest:g}"
