"""Scores that are a sum over wedges, source - middle - target, divided by the ends' sizes.

This file defines such a score and gives it for listed pairs; ``wedge_lists`` finds the best pairs.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Offsets, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.kernels.prefetch import prefetch

# How the values a and b of a wedge's two links combine.
ONE, SUM, PRODUCT, LESSER = range(4)

# What the sum is divided by, given the sizes x and y of the ends.
NOTHING, UNION, GEOMETRIC_MEAN, MEAN, SMALLER, LARGER, BOTH, FRACTION = range(8)

FRACTION_UNIT = 2.0**-26
"""With ``FRACTION`` the sum holds two counts, i + j * unit, and the score is i / (j + x)."""

_GROUPED_DEGREE = 16
_AHEAD = 8


class Wedges(NamedTuple):
    indptr: Offsets
    indices: Nodes
    """The middles of each source, and then, from row ``target_row`` on, of each target."""
    values: Floats
    """Positive; empty if ``combine`` is ``ONE``."""
    sizes: Floats
    """One per row; empty if ``divisor`` is ``NOTHING``."""
    target_row: int
    """0 if sources and targets have the same middles."""
    middle_weights: Floats
    combine: int
    divisor: int


@inline
def term(combine: int, weight: float, a: float, b: float) -> float:
    """What one wedge adds to the sum. It never falls as ``b`` grows."""
    if combine == SUM:
        return weight * (a + b)
    return weight * (a * b if combine == PRODUCT else min(a, b))


@inline
def divided(divisor: int, total: float, x: float, y: float) -> float:
    """The score of a positive sum. It never grows as ``y`` grows."""
    # Choosing values rather than branches lets a loop of these vectorise.
    whole = np.floor(total)
    below = x + y - total
    below = np.sqrt(x * y) if divisor == GEOMETRIC_MEAN else below
    below = (x + y) / 2 if divisor == MEAN else below
    below = min(x, y) if divisor == SMALLER else below
    below = max(x, y) if divisor == LARGER else below
    below = x * y if divisor == BOTH else below
    below = (total - whole) / FRACTION_UNIT + x if divisor == FRACTION else below
    return (whole if divisor == FRACTION else total) / below


@kernel
def divide_all(divisor: int, totals: Floats, x: float, y: Floats) -> None:
    for j in range(len(totals)):
        totals[j] = divided(divisor, totals[j], x, y[j])


def score_pairs(wedges: Wedges, sources: Nodes, targets: Nodes) -> Floats:
    """The score of each pair.

    Pairs are grouped by their end with more middles. Its middles are marked once for the whole
    group, so a pair costs only as much as its lighter end.
    """
    queue = np.empty((len(sources), 3), np.int32)
    tally = np.zeros(len(wedges.indptr), np.int32)
    _group(wedges, sources, targets, tally, np.empty_like(queue), queue)
    middles = len(wedges.middle_weights)
    scores = np.empty(len(sources))
    scratch = np.zeros(middles, np.uint8), np.empty(middles), np.empty(middles + 1, np.int64)
    _score_groups(wedges, queue, *scratch, scores)
    return scores


@kernel
def _group(
    wedges: Wedges, sources: Nodes, targets: Nodes, tally: Nodes, spare: Nodes, queue: Nodes
) -> None:
    """Fill ``queue`` with (heavier row, lighter row, pair number), grouped by the first."""
    indptr, n = wedges.indptr, len(sources)
    placed = grouped = 0
    for i in range(n):
        soon = min(i + 2 * _AHEAD, n - 1)
        prefetch(indptr, sources[soon])
        prefetch(indptr, targets[soon] + wedges.target_row)
        u, v = u32(sources[i]), u32(targets[i] + wedges.target_row)
        du, dv = indptr[u + 1] - indptr[u], indptr[v + 1] - indptr[v]
        swap = u32(u ^ v) * u32(dv > du)
        for table, row in ((queue, u64(placed)), (spare, u64(grouped))):
            table[row, 0], table[row, 1], table[row, 2] = u ^ swap, v ^ swap, i
        heavy = max(du, dv) > _GROUPED_DEGREE
        grouped += heavy
        placed += not heavy
    for i in range(grouped):
        tally[u32(spare[i, 0])] -= 1
    for i in range(grouped):
        owner = u32(spare[i, 0])
        slot = i64(tally[owner])
        if slot < 0:  # still the group's size: this is its first pair
            slot, placed = placed, placed - slot
        tally[owner] = slot + 1
        for column in range(3):
            queue[u64(slot), column] = spare[i, column]


@kernel
def _score_groups(
    wedges: Wedges, queue: Nodes, marked: Array, held: Floats, shared: Offsets, scores: Floats
) -> None:
    indptr, indices, values = wedges.indptr, wedges.indices, wedges.values
    n, owner = len(queue), u32(0)
    start = stop = u64(0)
    for i in range(n):
        for end in range(2):
            prefetch(indptr, queue[min(i + 2 * _AHEAD, n - 1), end])
            soon = indptr[u32(queue[min(i + _AHEAD, n - 1), end])]
            prefetch(indices, soon)
            prefetch(indices, soon + 12)
        if i == 0 or queue[i, 0] != owner:
            for j in range(start, stop):
                marked[u32(indices[j])] = 0
            owner = u32(queue[i, 0])
            start, stop = u64(indptr[owner]), u64(indptr[owner + 1])
            for j in range(start, stop):
                marked[u32(indices[j])] = 1
            if wedges.combine != ONE:
                for j in range(start, stop):
                    held[u32(indices[j])] = values[j]
        other, count = u32(queue[i, 1]), u64(0)
        for j in range(u64(indptr[other]), u64(indptr[other + 1])):
            shared[count] = j
            count += marked[u32(indices[j])]
        total = 0.0
        for hit in range(count):
            slot = u64(shared[hit])
            middle = u32(indices[slot])
            weight = wedges.middle_weights[middle]
            if wedges.combine != ONE:
                weight = term(wedges.combine, weight, held[middle], values[slot])
            total += weight
        if wedges.divisor != NOTHING and total > 0:
            total = divided(wedges.divisor, total, wedges.sizes[owner], wedges.sizes[other])
        scores[u32(queue[i, 2])] = total
