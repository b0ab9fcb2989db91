"""A random walk from one node, followed only where it is thickest, so that its cost is bounded."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Nodes, Offsets, Singles, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.kernels.prefetch import prefetch

STEPS = 8
_DAMPING = 0.8
_AHEAD = 4
_BINS = 1024
_SHIFT = 21
"""Dropping this many bits of a positive float32 leaves four bins to an octave."""

# The columns of ``Walk.mass``
TWO, THREE, DAMPED, NEXT = range(4)


class Walk(NamedTuple):
    """Scratch space. After :func:`spread`, the first entries of ``reached`` hold the result."""

    mass: Singles
    """For each node: the chance to be there after two steps, after three, and a damped sum over
    all steps, which is a truncated rooted PageRank."""
    reached: Nodes
    front: Nodes
    values: Singles
    bits: Array
    """``values``, seen as integers."""
    histogram: Offsets
    chosen: Nodes

    @classmethod
    def room(cls, n: int) -> "Walk":
        values, (reached, front, chosen) = (
            np.empty(n + 1, np.float32),
            np.empty((3, n + 1), np.int32),
        )
        mass, histogram = np.zeros((n, 4), np.float32), np.zeros(_BINS, np.int64)
        return cls(mass, reached, front, values, values.view(np.uint32), histogram, chosen)


@kernel
def spread(
    indptr: Offsets, indices: Nodes, source: int, budget: int, walk: Walk
) -> tuple[int, int]:
    """Walk along about ``budget`` links; give the nodes reached, and those within two steps."""
    mass, front, share = walk.mass, walk.front, walk.values
    front[0], share[0] = source, 1.0 / max(indptr[source + 1] - indptr[source], 1)
    active, reached, near, weight = i64(1), i64(0), i64(0), np.float32(1.0)
    for step in range(1, STEPS + 1):
        found = u64(0)
        for i in range(u64(active)):
            node, amount = u32(front[i]), share[i]
            prefetch(indices, indptr[u32(front[min(i64(i) + _AHEAD, active - 1)])])
            start = indptr[node]
            stop = min(indptr[node + 1], start + max(budget, 0)) if step > 1 else indptr[node + 1]
            for j in range(u64(start), u64(stop)):
                target = u32(indices[j])
                before = mass[target, NEXT]
                prefetch(indptr, target)
                mass[target, NEXT] = before + amount
                walk.chosen[found] = target
                found += u64(before == 0)
            budget -= (stop - start) * (step > 1)
        for i in range(found):
            node = u32(walk.chosen[i])
            amount = mass[node, NEXT]
            walk.reached[u64(reached)] = node
            reached += mass[node, DAMPED] == 0
            mass[node, DAMPED] += weight * amount
            mass[node, NEXT] = 0
            if step == 2 or step == 3:
                mass[node, TWO if step == 2 else THREE] = amount
            share[i] = max(amount / np.float32(indptr[node + 1] - indptr[node]), np.float32(1e-30))
        near = reached if step <= 2 else near
        if step == STEPS or budget <= 0:
            break
        active = _keep_thickest(indptr, i64(found), budget // 2 if step < 3 else budget // 3, walk)
        weight *= np.float32(_DAMPING)
    return reached, near


@inline
def _keep_thickest(indptr: Offsets, found: int, allowance: int, walk: Walk) -> int:
    """Make a front of the nodes that send the most along each link, within the allowance."""
    low, high = _BINS, 0
    for i in range(u64(found)):
        node, level = u32(walk.chosen[i]), u32(walk.bits[i] >> u32(_SHIFT))
        walk.histogram[level] += indptr[node + 1] - indptr[node]
        low, high = min(low, i64(level)), max(high, i64(level))
    cut = _cut(walk.histogram, low, high, allowance)
    cut = min(cut, high)  # the thickest always go on
    kept = u64(0)
    for i in range(u64(found)):
        passes = i64(walk.bits[i] >> u32(_SHIFT)) >= cut
        walk.front[kept], walk.values[kept] = walk.chosen[i], walk.values[i]
        kept += u64(passes)
    return i64(kept)


@inline
def _cut(histogram: Offsets, low: int, high: int, allowance: int) -> int:
    """The lowest bin down to which the counts fit in the allowance. Clears the histogram."""
    cut, total = high + 1, 0
    for level in range(high, low - 1, -1):
        total += histogram[level]
        histogram[level] = 0
        cut = level if total <= allowance else cut
    return cut


@kernel
def choose_largest(reached: int, room: int, walk: Walk) -> int:
    """Put in ``walk.chosen`` up to ``room`` of the reached nodes, those with about the largest
    positive ``walk.values``; give their number."""
    low, high = _BINS, 0
    for i in range(u64(reached)):
        level = u32(walk.bits[i] >> u32(_SHIFT))
        walk.histogram[level] += 1
        low, high = min(low, i64(level) if level else _BINS), max(high, i64(level))
    walk.histogram[0] = 0
    cut, kept = max(_cut(walk.histogram, low, high, room), 1), u64(0)
    for i in range(u64(reached)):
        walk.chosen[kept] = walk.reached[i]
        kept += u64(i64(walk.bits[i] >> u32(_SHIFT)) >= cut)
    for i in range(u64(reached if cut > 1 else 0)):
        walk.chosen[kept] = walk.reached[i]
        kept += u64((i64(walk.bits[i] >> u32(_SHIFT)) == cut - 1) & (i64(kept) < room))
    return i64(kept)


@inline
def clear(reached: int, walk: Walk) -> None:
    for i in range(u64(reached)):
        for column in range(4):
            walk.mass[u32(walk.reached[i]), column] = 0
