"""A sparse vector over the nodes, for walks that stay near their source."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists, Mask, offer, offerable, sort_list, worst_slot

_SPLITTER = 2.0**13 + 1


class Tally(NamedTuple):
    """Entries fill slots 1 to ``end - 1`` in the order met; kernels pass ``end`` along.

    Slot 0 holds 0, so ``values[slots[node]]`` is right for a node that was never met.
    """

    slots: Nodes
    nodes: Nodes
    values: Floats

    @classmethod
    def room(cls, n: int) -> "Tally":
        return cls(np.zeros(n, np.int32), np.empty(n + 2, np.int32), np.zeros(n + 2))


@inline
def add(tally: Tally, end: int, node: int, value: float) -> int:
    """Add to one node; give the new end."""
    slot = u32(tally.slots[u32(node)])
    new = slot == 0
    slot = u32(slot + u32(end) * u32(new))
    tally.slots[u32(node)], tally.nodes[u64(end)] = slot, node
    tally.values[slot] += value
    return end + new


@kernel
def spread(tally: Tally, end: int, matrix: Matrix, row: int, amount: float) -> int:
    """Add a multiple of one row of a matrix; give the new end."""
    for j in range(u64(matrix.indptr[row]), u64(matrix.indptr[row + 1])):
        end = add(tally, end, matrix.indices[j], amount * matrix.values[j])
    return end


@inline
def value_at(tally: Tally, node: int) -> float:
    return tally.values[u32(tally.slots[u32(node)])]


@kernel
def clear(tally: Tally, end: int) -> int:
    """Empty the tally; give the new end."""
    for slot in range(u64(1), u64(end)):
        tally.slots[u32(tally.nodes[slot])], tally.values[slot] = 0, 0.0
    return 1


@inline
def rounded(score: float) -> float:
    """The score to 12 digits, so that sums that differ only in their order nearly always tie."""
    split = score * _SPLITTER
    return split - (split - score)


@kernel
def list_best(
    nodes: Nodes, scores: Floats, floor: float, source: int, mask: Mask, k: int, out: Lists,
    first: int,
) -> int:  # fmt: skip
    """Write one source's best ``k`` of these nodes from slot ``first`` on; give their number."""
    size, least = i64(0), floor
    for j in range(u64(len(nodes))):
        score = rounded(scores[j])
        if score >= least and scores[j] > floor and offerable(mask, source, i64(nodes[j])):
            size = offer(out, first, size, k, i64(nodes[j]), score)
            if size == k:
                least = out.scores[worst_slot(first, k)]
    sort_list(out, first, size, k)
    return size


@kernel
def round_scores(scores: Floats, floor: float) -> None:
    for j in range(len(scores)):
        scores[j] = rounded(scores[j]) if scores[j] > floor else floor
