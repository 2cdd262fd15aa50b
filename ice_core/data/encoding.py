"""Covariates as one standardised matrix."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ice_core.base.arrays import Bools, Floats, Ints
from ice_core.base.errors import InputError
from ice_core.data.codes import answers, is_nominal
from ice_core.data.columns import categories, column_name, is_number, numbers, spelling
from ice_core.settings import Roles

MOST_COLUMNS = 500
MOST_LEVELS = 200
MOST_DESIGN_LEVELS = 80
LEAST_BLANKS = 5  # Fewer can tell nothing.
MOST_CELLS = 200_000_000
FARTHEST = 1e4  # SDs. No unit of a study gets this far, and a new one beyond would overflow the models.


@dataclass(frozen=True)
class Covariate:
    """One column of the table, and how it becomes columns of the matrix."""

    name: Hashable
    levels: tuple[str, ...] | None  # None for a number. Of two levels, only the second has a column.
    mean: Floats
    sd: Floats

    def raw(self, values: pd.Series) -> Floats:
        """(n, width), NaN in blank rows. An unknown level is none of the known ones."""
        if self.levels is None:
            if not is_number(values) and values.notna().any():
                raise InputError(f"'{self.name}' holds text here but numbers in the study. Make it numeric.")
            return numbers(values)[:, None]
        indicators = np.eye(len(self.levels) + 2, len(self.levels), dtype=np.float32)[:, -len(self.mean) :]
        indicators[-1] = np.nan
        return indicators[self.positions(values)]

    def titles(self, name: str, labels: Mapping[str, str]) -> list[str]:
        if self.levels is None:
            return [name]
        return [f"{name}: {labels.get(level, level)}" for level in self.levels[-len(self.mean) :]]

    def positions(self, values: pd.Series) -> Ints:
        """Each row's place among the levels: one past them for an unknown level, -1 for a blank."""
        codes, found = categories(values)
        place = {level: k for k, level in enumerate(self.levels or ())}
        return np.array([*(place.get(spelling(level), len(place)) for level in found), -1])[codes]


@dataclass(frozen=True)
class TreatmentRate(Covariate):
    """Groups too many for a column each, as their mean treatment. That alone removes their confounding (Mundlak)."""

    rates: Floats  # (levels,)

    def titles(self, name: str, labels: Mapping[str, str]) -> list[str]:
        return [f"mean treatment in its {name}"]

    def raw(self, values: pd.Series) -> Floats:
        return np.concatenate([self.rates, self.mean, [np.nan]])[self.positions(values), None]


@dataclass(frozen=True)
class BlankIndicator(Covariate):
    """Which cells of a covariate are blank. A skipped measurement can tell as much about a unit as its value."""

    blanks: int

    def titles(self, name: str, labels: Mapping[str, str]) -> list[str]:
        return [f"{name}: blank"]

    def raw(self, values: pd.Series) -> Floats:
        return 1.0 * blank(values)[:, None]


@dataclass(frozen=True)
class Encoder:
    covariates: tuple[Covariate, ...]

    @property
    def sources(self) -> list[Hashable]:
        """The table's column behind each of the matrix's."""
        return [covariate.name for covariate in self.covariates for _ in covariate.mean]

    @property
    def holds_values(self) -> Bools:
        """For each of the matrix's columns, whether it is other than a `BlankIndicator`."""
        return np.array([not isinstance(one, BlankIndicator) for one in self.covariates for _ in one.mean], bool)

    def encode(self, table: pd.DataFrame, rows: Ints | slice = slice(None)) -> Floats:
        """(n, p) in single precision, with NaN for blanks."""
        x, at = np.empty((len(table.index[rows]), len(self.sources)), np.float32), 0
        for covariate in self.covariates:
            raw = covariate.raw(answers(table, covariate.name).iloc[rows])
            x[:, at : at + raw.shape[1]] = np.clip((raw - covariate.mean) / covariate.sd, -FARTHEST, FARTHEST)
            at += raw.shape[1]
        return x

    def titles(self, table: pd.DataFrame) -> list[str]:
        """A name for each of the matrix's columns."""
        titles = []
        for one in self.covariates:
            labels = table.attrs.get("value_labels", {}).get(one.name, {})
            titles += one.titles(column_name(table, one.name), {spelling(code): labels[code] for code in labels})
        return titles

    def decode(self, means: Floats) -> Floats:
        """Means of the matrix's columns in the table's own units; for a level, its share."""
        mean = [value for covariate in self.covariates for value in covariate.mean]
        return mean + means * [value for covariate in self.covariates for value in covariate.sd]

    def unknown_level(self, table: pd.DataFrame) -> Floats:
        """1 in rows with a category that the study never saw, else 0."""
        found = np.zeros(len(table))
        for covariate in self.covariates:
            if covariate.levels is not None:
                found[covariate.positions(answers(table, covariate.name)) == len(covariate.levels)] = 1
        return found


def blank(values: pd.Series) -> Bools:
    return np.isnan(numbers(values)) if is_number(values) else categories(values)[0] < 0


def fit_encoder(table: pd.DataFrame, roles: Roles, rows: Ints, w: Floats) -> Encoder:
    """Constant columns are passed over. The order is by name, so that the caller's order changes nothing."""
    names = roles.covariates
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{len(names):,} covariates are past the limit of {MOST_COLUMNS}. Choose fewer.")
    found = []
    for name in sorted({*names, *roles.exact, roles.strata} - {None}, key=str):
        values = answers(table, name).iloc[rows]
        found.append(
            _covariate(values, as_levels=is_nominal(table, name)) if name in names else _design_covariate(values, w)
        )
    encoder = Encoder(tuple(covariate for covariate in found if covariate is not None))
    width, most = len(encoder.sources), min(MOST_COLUMNS, MOST_CELLS // len(rows))
    if width > most:
        widest = max(encoder.covariates, key=lambda covariate: len(covariate.mean))
        raise InputError(
            f"The covariates come to {width:,} columns once each category level has its own, and the limit for "
            f"{len(rows):,} rows is {most}. Choose fewer, or merge levels of '{widest.name}'."
        )
    return Encoder((*encoder.covariates, *_blank_indicators(table, sorted(names, key=str), rows)))


def _blank_indicators(table: pd.DataFrame, names: list[Hashable], rows: Ints) -> Iterator[BlankIndicator]:
    """Columns that are blank in the same rows share one."""
    patterns = set()
    for name in names:
        gaps = blank(answers(table, name))[rows]
        if min(gaps.sum(), (~gaps).sum()) >= LEAST_BLANKS and (pattern := np.packbits(gaps).tobytes()) not in patterns:
            patterns.add(pattern)
            share = gaps.mean(keepdims=True)
            yield BlankIndicator(name, None, share, _level_sd(share), int(gaps.sum()))


def _level_sd(share: Floats) -> Floats:
    """A rare level is not stretched to unit variance: its few rows would then be far from everyone."""
    return np.maximum(np.sqrt(share * (1 - share)), 0.2)


def _design_covariate(values: pd.Series, w: Floats) -> Covariate | None:
    """Strata and exactly matched columns are covariates of the models too."""
    codes, levels = categories(values)
    if len(levels) <= min(MOST_DESIGN_LEVELS, len(w) // 6):
        return _covariate(values, as_levels=True)
    rates = np.bincount(codes, w) / np.bincount(codes)
    if np.ptp(rates) <= 1e-9 * w.std():
        return None
    spelt = tuple(spelling(level) for level in levels)
    return TreatmentRate(values.name, spelt, w.mean(keepdims=True), rates[codes].std(keepdims=True), rates)


def _covariate(values: pd.Series, *, as_levels: bool) -> Covariate | None:
    if is_number(values) and not as_levels:
        known = numbers(values)
        known = known[~np.isnan(known)]
        if not len(known) or known.min() == known.max():
            return None
        return Covariate(
            values.name, None, known.mean(keepdims=True), (known / np.ptp(known)).std(keepdims=True) * np.ptp(known)
        )
    codes, levels = categories(values)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    if len(levels) < 2:
        return None
    _refuse_many_levels(values, levels, counts)
    kept = slice(1, None) if len(levels) == 2 else slice(None)
    share = counts[kept] / counts.sum()
    return Covariate(values.name, tuple(spelling(level) for level in levels), share, _level_sd(share))


def _refuse_many_levels(values: pd.Series, levels: list[Hashable], counts: Ints) -> None:
    name = values.name
    if len(levels) > 20:
        words = pd.to_numeric(pd.Series(levels[:2000], dtype=object), errors="coerce").isna()
        if 0 < words.mean() < 0.1:
            raise InputError(
                f"'{name}' holds numbers and also text such as {levels[int(words.idxmax())]!r}. "
                "Correct those cells or leave them blank."
            )
    if len(levels) > 10 and len(levels) > 0.8 * counts.sum():
        raise InputError(f"'{name}' differs in nearly every row, like an ID. Leave it out of the covariates.")
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f"'{name}' has {len(levels):,} levels, and a covariate may have {MOST_LEVELS}. "
            "Merge levels, or match on it exactly (exact=), or name it as the strata (strata=)."
        )
