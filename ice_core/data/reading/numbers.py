"""Numbers as people write them, read once with a decimal point and once with a decimal comma."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# "None" and "-" are absent on purpose: either may mean zero, so they are put to the user.
BLANK_WORDS = frozenset(
    ["NA", "na", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N", ".", ".."]
    + ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"]
    + [f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
)
_SIGN = r"(?:US|R|A|C)?\$|[€£¥₹₩₽₦₱₪₺%]|USD|EUR|GBP|CHF"
_LOOKALIKES = str.maketrans(
    {chr(0xFF00 + i): chr(0x20 + i) for i in range(1, 26)}
    | {"−": "-", "–": "-", "’": "'"}
    | dict.fromkeys("\u00a0\u202f\u2009", " ")
)
_EXACT_INTEGERS = 2**53
_BLANK_ARRAY = pa.array(sorted(BLANK_WORDS))
_PROBE = 1000


def plain_numbers(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for a column that can mean only one thing. None sends it the careful way."""
    kind = pa.float64() if proves_decimal_point(cells) else pa.int64()
    try:
        # Arrow is slow to fail on a long column of words, so a few cells go first.
        _cast(cells[:_PROBE], kind)
        values = _cast(cells, kind)
    except pa.ArrowInvalid:
        return None
    # In the order of text, exactly the cells such as 007 and 0x1F lie between these two.
    padded = pc.any(pc.and_(pc.greater_equal(cells, "00"), pc.less(cells, "1"))).as_py()
    return None if padded or too_long(values) else narrowed(values)


def proves_decimal_point(cells: pa.ChunkedArray) -> bool:
    """Whether one of the first cells has a point that cannot separate thousands."""
    return bool(pc.any(pc.match_substring_regex(cells[:_PROBE], r"\.(\d\d?|\d{4,})([eE]|$)|^-?0?\.|\d{4}\.")).as_py())


def number_readings(texts: pd.Series) -> dict[str, pd.Series]:
    """The value of each text under either decimal mark, NaN where it is no number under that mark."""
    bare = _without_signs(_plain_characters(texts))
    return {".": _read(bare, ".", ","), ",": _read(bare, ",", ".")}


def signs(texts: pd.Series) -> pd.Series:
    """The currency or percent sign of each text, or an empty string."""
    found = pc.extract_regex(pa.array(texts), f"(?P<sign>{_SIGN})")
    return pd.Series(pc.struct_field(found, "sign").fill_null(""), index=texts.index, dtype="str")


def look_like_codes(texts: pd.Series) -> bool:
    """Whether reading these as numbers would lose leading zeros, or digits that a float cannot hold."""
    long = texts[texts.str.fullmatch(r"\d{16,}")]
    return bool(texts.str.fullmatch(r"0\d+(\.\d+)?").any() or too_long(long.to_numpy(float)))


def too_long(values: np.ndarray) -> bool:
    """Whether some value has more digits than a float holds exactly."""
    return bool(
        np.fmax.reduce(values, initial=0) >= _EXACT_INTEGERS or np.fmin.reduce(values, initial=0) <= -_EXACT_INTEGERS
    )


def narrowed(values: np.ndarray) -> np.ndarray:
    """Integers where every value is whole, so that 12.0 and 12 give the same table."""
    whole = values.dtype.kind == "f" and all((part == np.trunc(part)).all() for part in (values[:_PROBE], values))
    return values.astype(np.int64) if whole and not too_long(values) else values


def _cast(cells: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray:
    return pc.cast(pc.if_else(pc.is_in(cells, _BLANK_ARRAY), None, cells), kind).to_numpy()


def _plain_characters(texts: pd.Series) -> pd.Series:
    exotic = texts[~texts.str.isascii()]
    return texts.mask(texts.index.isin(exotic.index), exotic.str.translate(_LOOKALIKES))


def _without_signs(texts: pd.Series) -> pd.Series:
    if texts.str.fullmatch(r"-?[\d.,]+").all():
        return texts
    for pattern, replacement in (
        (rf"^([-+(]?) ?(?:{_SIGN}) ?", r"\1"),
        (rf" ?(?:{_SIGN})(\)?)$", r"\1"),
        (r"^\(([\d.,' ]+)\)$", r"-\1"),
        (r"^([\d.,' ]+)-$", r"-\1"),
    ):
        texts = texts.str.replace(pattern, replacement, regex=True)
    return texts


def _read(texts: pd.Series, decimal: str, thousands: str) -> pd.Series:
    # The last alternative is India's grouping, as in 12,34,567.
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+|[1-9]\d?(?:,\d\d)+[{thousands}]\d{{3}})"
    number = rf"[-+]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
    digits = texts.where(texts.str.fullmatch(number))
    for old, new in ((thousands, ""), ("'", ""), (" ", ""), (decimal, ".")):
        digits = digits.str.replace(old, new, regex=False)
    return pd.Series(pc.cast(pa.array(digits), pa.float64()).to_numpy(zero_copy_only=False), index=texts.index)
