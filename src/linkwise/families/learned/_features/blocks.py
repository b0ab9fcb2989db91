"""The few shapes that a feature takes. A block of one shape fills some columns of a table."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, f32, i64, u32, u64
from linkwise.compiling import kernel, vector_kernel
from linkwise.families._sparse_rows import rescaled
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.selection import seek
from linkwise.sampling.training import HUB_DEGREE

Space = TypeVar("Space")

_MOST_COMPARED = 24
_AHEAD = 8


class Pairs(NamedTuple):
    """The first end is the source of an arc, the left node of a bipartite pair, and otherwise the
    one of lower degree.

    One of the two ends is a pair's owner. Its surroundings are laid out by node once, for the run
    of pairs that it owns, and each pair then costs one pass over the links of its other end.
    """

    first: Nodes
    second: Nodes
    owner: Nodes


class Block(NamedTuple):
    reasons: dict[str, str]
    """By the name of each column, the reason that it gives in an explanation."""
    fill: Callable[[Pairs, Singles, int], None]
    """Writes the columns, from the given one on."""


class Scratch(Generic[Space]):
    """Lends working space as large as the graph, so that a small request need not allocate it."""

    def __init__(self, make: Callable[[], Space]) -> None:
        self._make = make
        self._spare: list[Space] = []

    @contextmanager
    def lend(self) -> Iterator[Space]:
        """The borrower must leave it as it was."""
        try:
            space = self._spare.pop()
        except IndexError:
            space = self._make()
        yield space
        self._spare.append(space)


def of_each_end(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}, {end} end" for end in ("first", "second") for name in names)


def ends(reason: str, measures: Mapping[str, Array]) -> Block:
    """Each measure of a node, for both ends."""
    return end_rows(reason, list(measures), np.stack(list(measures.values()), 1, dtype=np.float32))


def end_rows(reason: str, names: list[str], table: Singles) -> Block:
    def fill(pairs: Pairs, out: Singles, at: int) -> None:
        _copy_rows(table, pairs.first, out, at)
        _copy_rows(table, pairs.second, out, at + len(names))

    return Block(dict.fromkeys(of_each_end(*names), reason), fill)


def computed(reason: str, name: str, function: Callable[[Nodes, Nodes], Array]) -> Block:
    def fill(pairs: Pairs, out: Singles, at: int) -> None:
        out[:, at] = function(pairs.first, pairs.second)

    return Block({name: reason}, fill)


def products(reason: str, name: str, left: Singles, right: Singles, gap: bool = False) -> Block:
    """The inner product of the first end's row of ``left`` and the second's of ``right``, or with
    ``gap`` the distance between them."""
    left, right = (np.ascontiguousarray(side, np.float32) for side in (left, right))

    def fill(pairs: Pairs, out: Singles, at: int) -> None:
        _compare_rows(left, right, pairs.first, pairs.second, gap, out, at)

    return Block({name: reason}, fill)


def entries(matrix: Any) -> Callable[[Nodes, Nodes], Singles]:
    """Looks up a sparse matrix by rows and columns, of which -1 is empty."""
    table = Rows.of(matrix.tocsr().sorted_indices())

    def look_up(rows: Nodes, columns: Nodes) -> Singles:
        found = np.empty(len(rows), np.float32)
        _look_up(table, rows, columns, found)
        return found

    return look_up


def closest(reason: str, name: str, vectors: Singles, lists: "Rows") -> Block:
    """For each end, its least distance to a neighbour of the other end; of a hub's, to some."""

    def fill(pairs: Pairs, out: Singles, at: int) -> None:
        _least_gaps(vectors, lists, pairs.first, pairs.second, out, at)
        _least_gaps(vectors, lists, pairs.second, pairs.first, out, at + 1)

    return Block(dict.fromkeys(of_each_end(name), reason), fill)


class Rows(NamedTuple):
    """A sparse matrix, for kernels."""

    indptr: Offsets
    indices: Nodes
    values: Singles

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        matrix = matrix.tocsr()
        return cls(
            matrix.indptr.astype(np.int64, copy=False),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.float32, copy=False),
        )


_NO_ROWS = Rows(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
Middle = tuple[Rows, Rows]


def middle(matrix: Any, symmetric: bool = False) -> Middle:
    """The middle step of a path, in both orientations, and without the links of hubs."""
    matrix = sparse.csr_array(matrix)
    counts = np.diff(matrix.indptr), np.bincount(matrix.indices, minlength=matrix.shape[1])
    if max(count.max(initial=0) for count in counts) > HUB_DEGREE:
        rows, columns = (sparse.diags_array((c <= HUB_DEGREE).astype(np.float32)) for c in counts)
        matrix = rows @ matrix @ columns
    forth = Rows.of(matrix)
    return forth, forth if symmetric else Rows.of(matrix.T)


class Paths:
    """Makes blocks that sum over paths, whose steps may each be of another kind."""

    def __init__(self, width: int) -> None:
        """No step may lead to more than ``width`` places."""
        self._scratch = Scratch(lambda: (np.zeros(width), np.empty(width + 1, np.int32)))

    def sum(
        self, reason: str, name: str, left: Rows, right: Rows, between: Middle | None = None
    ) -> Block:
        """The pair's entry in ``left @ right.T``, or in ``left @ between @ right.T``."""
        forth, back = between or (_NO_ROWS, _NO_ROWS)

        def fill(pairs: Pairs, out: Singles, at: int) -> None:
            first, second, owner = pairs
            with self._scratch.lend() as space:
                _sum_paths(left, forth, right, first, second, owner, *space, out, at)
                _sum_paths(right, back, left, second, first, owner, *space, out, at)

        return Block({name: reason}, fill)


def normalised(matrix: Any, like: Any = None) -> Any:
    """Each entry over the roots of the sums of its row and its column, or of those of ``like``."""
    like = matrix if like is None else like
    return rescaled(matrix, *(np.maximum(like.sum(axis), 1e-12) ** -0.5 for axis in (1, 0)))


def ranks(values: Array) -> Floats:
    """From 1, with ties averaged and NaN kept. Importing SciPy's would slow every small run."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(values), np.nan, (np.cumsum(counts) - (counts - 1) / 2)[level])


def unit_rows(vectors: Array) -> Singles:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return np.ascontiguousarray(vectors / np.maximum(lengths, 1e-12)[:, None], np.float32)


@kernel
def _copy_rows(table: Singles, nodes: Nodes, out: Singles, at: int) -> None:
    for i in range(u64(len(nodes))):
        for j in range(u64(table.shape[1])):
            out[i, u64(at) + j] = table[u32(nodes[i]), j]


@kernel
def _look_up(table: Rows, rows: Nodes, columns: Nodes, out: Singles) -> None:
    for i in range(len(rows)):
        prefetch(table.indptr, rows[min(i + 2 * _AHEAD, len(rows) - 1)])
        prefetch(table.indices, table.indptr[rows[min(i + _AHEAD, len(rows) - 1)]])
        start, stop = table.indptr[max(rows[i], 0)], table.indptr[rows[i] + 1]
        slot = seek(table.indices, start, stop, columns[i])
        out[i] = table.values[slot] if slot < stop and table.indices[slot] == columns[i] else 0


@vector_kernel
def _compare_rows(
    left: Singles, right: Singles, first: Nodes, second: Nodes, gap: bool, out: Singles, at: int
) -> None:
    for i in range(u64(len(first))):
        u, v, product, square = u32(first[i]), u32(second[i]), f32(0), f32(0)
        for j in range(u64(left.shape[1])):
            product += left[u, j] * right[v, j]
            square += (left[u, j] - right[v, j]) ** 2
        out[i, at] = np.sqrt(square) if gap else product


@vector_kernel
def _least_gaps(
    vectors: Singles, lists: Rows, ends: Nodes, others: Nodes, out: Singles, at: int
) -> None:
    for i in range(u64(len(ends))):
        start, stop, least = lists.indptr[others[i]], lists.indptr[others[i] + 1], f32(np.inf)
        for entry in range(start, stop, 1 + (stop - start) // _MOST_COMPARED):
            u, v, square = u32(ends[i]), u32(lists.indices[entry]), f32(0)
            for j in range(u64(vectors.shape[1])):
                square += (vectors[u, j] - vectors[v, j]) ** 2
            least = min(least, square)
        out[i, at] = np.sqrt(least) if start < stop else -1


@kernel
def _sum_paths(
    near: Rows, between: Rows, far: Rows, ends: Nodes, others: Nodes, owners: Nodes,
    sums: Floats, met: Nodes, out: Singles, at: int,
) -> None:  # fmt: skip
    """Serves the pairs whose owner is in ``ends``."""
    owner, count = i64(-1), u64(0)
    for i in range(u64(len(ends))):
        if ends[i] != owners[i]:
            continue
        if ends[i] != owner:
            for j in range(count):
                sums[u32(met[j])] = 0
            owner = i64(ends[i])
            count = u64(_lay_out(near, between, owner, sums, met))
        total = 0.0
        for j in range(u64(far.indptr[others[i]]), u64(far.indptr[others[i] + 1])):
            total += sums[u32(far.indices[j])] * far.values[j]
        out[i, at] = total
    for j in range(count):
        sums[u32(met[j])] = 0


@kernel
def _lay_out(near: Rows, between: Rows, owner: int, sums: Floats, met: Nodes) -> int:
    count = u64(0)
    for slot in range(near.indptr[owner], near.indptr[owner + 1]):
        node, value = near.indices[slot], np.float64(near.values[slot])
        if not len(between.indptr):
            met[count], sums[node] = node, value
            count += u64(1)
            continue
        for j in range(u64(between.indptr[node]), u64(between.indptr[node + 1])):
            far = u32(between.indices[j])
            before = sums[far]
            met[count], sums[far] = far, before + value * between.values[j]
            count += u64((before == 0) & (sums[far] != 0))  # middle steps are never negative
    return i64(count)
