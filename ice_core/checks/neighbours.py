"""Who is whose neighbour: by group, by distance or by a table of links. All arrays are over the table's rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ice_core.base.arrays import Floats, Ints, unique_rows
from ice_core.base.errors import InputError
from ice_core.data.columns import categories, column, is_number, numbers, spelling
from ice_core.data.study import Study

MOST_PAIRS = 30_000_000
EARTH_KM = 6371.0
BLOCK_RADII = 5


@dataclass(frozen=True)
class Neighbours:
    treated: Floats  # 1, 0, or NaN for a row whose arm is unknown or not compared. Rows with no outcome still count.
    block: Ints  # Units in different blocks are taken as unrelated.
    links: sparse.csr_array | None  # None where the blocks are the neighbourhoods.

    def _around(self, values: Floats) -> Floats:
        return np.bincount(self.block, values)[self.block] - values if self.links is None else self.links @ values

    def share(self, values: Floats) -> Floats:
        """The mean over each row's neighbours, itself apart. NaN if it has none."""
        count = self._around(1.0 * ~np.isnan(values))
        return self._around(np.nan_to_num(values)) / np.where(count > 0.5, count, np.nan)

    def assignment_variance(self, residual: Floats) -> float:
        """Of `residual @ share(treated)` over reassignments, however the residuals hang together across blocks."""
        if self.links is None:
            return 0.0
        reach = self._around(residual / np.maximum(self._around(1.0 * ~np.isnan(self.treated)), 1))
        return float(np.nansum(((self.treated - np.nanmean(self.treated)) * reach) ** 2))


def find_neighbours(
    study: Study,
    group: Hashable | None = None,
    coordinates: Sequence[Hashable] | None = None,
    radius: float | None = None,
    degrees: bool = False,
    links: pd.DataFrame | None = None,
    id_column: Hashable | None = None,
) -> Neighbours:
    if sum(way is not None for way in (group, coordinates, links)) != 1:
        raise InputError("Say who neighbours whom in one way: group=, or coordinates= with radius=, or links=.")
    arms = study.arms.assigned(study.table, study.rows, study.w)
    treated = np.where(arms < 0, np.nan, arms)
    if group is not None:
        codes = categories(column(study.table, group))[0]
        return Neighbours(treated, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes), None)
    if coordinates is not None:
        return Neighbours(treated, *_within_radius(study.table, coordinates, radius, degrees))
    matrix = _adjacency(_linked_rows(study.table, links, id_column), len(treated))
    _, component = connected_components(matrix, directed=False)
    # One large component is no block: there, the variance over reassignments has to serve alone.
    large = np.bincount(component)[component] > len(component) / 20
    return Neighbours(treated, np.where(large, len(component) + np.arange(len(component)), component), matrix)


def _within_radius(
    table: pd.DataFrame, names: Sequence[Hashable], radius: float | None, degrees: bool
) -> tuple[Ints, sparse.csr_array]:
    if radius is None or not 0 < radius < np.inf:
        raise InputError(f"Coordinates need a radius above 0 (radius=), not {radius!r}.")
    if isinstance(names, str) or len(names) != 2 or not all(is_number(column(table, name)) for name in names):
        raise InputError(f"Coordinates must be two numeric columns, not {names!r}.")
    points = np.column_stack([numbers(column(table, name)) for name in names])
    if degrees:
        if np.nanmax(np.abs(points[:, 0])) > 90:
            raise InputError(
                f"'{names[0]}' goes past 90, so it is no latitude. Give the latitude first, then the longitude."
            )
        north, east = np.radians(points).T
        points = EARTH_KM * np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    placed = np.flatnonzero(~np.isnan(points).any(1))
    tree, some = KDTree(points[placed], balanced_tree=False), points[placed[:: 1 + len(placed) // 500]]
    if len(placed) and tree.query_ball_point(some, radius, return_length=True).mean() * len(placed) / 2 > MOST_PAIRS:
        raise InputError(f"A radius of {radius:g} makes over {MOST_PAIRS:,} pairs of neighbours. Choose a smaller one.")
    block = unique_rows(np.nan_to_num(points // (BLOCK_RADII * radius)))[1]
    return block, _adjacency(placed[tree.query_pairs(radius, output_type="ndarray")], len(table))


def _linked_rows(table: pd.DataFrame, links: pd.DataFrame | None, id_column: Hashable | None) -> Ints:
    if not isinstance(links, pd.DataFrame) or links.shape[1] < 2 or len(links) > MOST_PAIRS:
        raise InputError(
            f"Links must be a table of up to {MOST_PAIRS:,} rows whose first two columns name two linked units."
        )
    labels, where = (
        (table.index, "the table's index") if id_column is None else (column(table, id_column), f"'{id_column}'")
    )
    known = pd.Index([spelling(label) for label in labels.tolist()])
    if not known.is_unique:
        raise InputError(f"Links name units by {where}, which has repeats. Choose a column of IDs.")
    codes, named = pd.factorize(links.iloc[:, :2].dropna().to_numpy().ravel())
    rows = known.get_indexer([spelling(label) for label in named])
    if np.mean(rows < 0 if len(rows) else True) > 0.5:
        raise InputError(
            f"Most units that the links name are not in {where}. Choose the column that holds the same IDs."
        )
    pairs = rows[codes].reshape(-1, 2)
    return pairs[(pairs >= 0).all(1) & (pairs[:, 0] != pairs[:, 1])]


def _adjacency(pairs: Ints, size: int) -> sparse.csr_array:
    """Links run both ways, and count once."""
    one_way = sparse.csr_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(size, size))
    return one_way + one_way.T
