"""The array types that kernels take. One dtype for each role makes each kernel compile once."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Nodes = NDArray[np.int32]
"""Node positions."""
Offsets = NDArray[np.int64]
"""Positions among links, and counts of them."""
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]

# Casts inside kernels. An unsigned index spares an inner loop Numba's test for a negative one,
# and ``i64(0)`` in place of ``0`` spares the kernels that it is passed to a second compilation.
i64 = cast(Callable[[Any], int], np.int64)
u64 = cast(Callable[[Any], int], np.uint64)
u32 = cast(Callable[[Any], int], np.uint32)
u8 = cast(Callable[[Any], int], np.uint8)
f32 = cast(Callable[[Any], float], np.float32)


def run_starts(*columns: Array) -> Offsets:
    """Where each run of equal rows begins, in a table given as columns."""
    starts = np.zeros(len(columns[0]), np.bool_)
    starts[:1] = True
    for column in columns:
        starts[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(starts)


def offsets(counts: Array) -> Offsets:
    """The boundaries of consecutive runs with these lengths."""
    bounds = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=bounds[1:])
    return bounds


def stretches(starts: Array, lengths: Array) -> Offsets:
    """The ranges with these starts and lengths, one after another."""
    bounds = offsets(lengths)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)
