"""Array types, and the one way that loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def kernel(function: Callable[..., Any], *, reorder: bool = True) -> Callable[..., Any]:
    """Compile a loop that releases the GIL. Threads come from `work`: numba's own abort under two visitors."""
    liberties = {"reassoc", "contract", "nsz", "arcp"} if reorder else False
    # Unless inlined, a kernel that another calls rounds one way when just compiled and another way from the cache.
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=liberties, forceinline=True)(function)
    with contextlib.suppress(RuntimeError):  # No writable cache folder: compile in every process instead.
        compiled.enable_caching()
    return compiled


def exact_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A loop that rounds alike whichever caller it is compiled into, so a reopened study gives the same digits."""
    return kernel(function, reorder=False)


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into nearly equal slices of at most `size`."""
    count = max(1, -(-length // max(1, size)))
    return [slice(length * k // count, length * (k + 1) // count) for k in range(count)]


def unique_rows(values: Any) -> tuple[Any, Ints]:
    """The distinct rows in order, and each row's place among them. NumPy's own way is ten times slower."""
    place = np.zeros(len(values), np.int64)
    for column in values.T:
        codes, levels = pd.factorize(column, sort=True)
        place = pd.factorize(place * len(levels) + codes, sort=True)[0]
    found = np.empty((place.max(initial=-1) + 1, values.shape[1]), values.dtype)
    found[place] = values
    return found, place


def group_means(values: Floats, group: Ints) -> Floats:
    """(groups, k), of values (n, k)."""
    size = np.bincount(group)
    return np.column_stack([np.bincount(group, one) / size for one in values.T])
