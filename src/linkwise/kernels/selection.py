"""Keeping the k best targets of each source, and the pairs that may not be offered.

A kernel keeps a source's list in the output arrays, from slot ``first`` on: it calls
:func:`offer` for each candidate and then :func:`sort_list`. Ties go to the lower target.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Flags, Floats, Nodes, Offsets, i64, u64
from linkwise.compiling import inline, kernel

_SHORT = 32
"""A list of up to this many is kept sorted; a longer one is a heap."""


class Mask(NamedTuple):
    """What a source may not be offered, besides itself."""

    indptr: Offsets
    indices: Nodes
    """For each source, sorted: its known links and its excluded pairs."""
    allowed: Flags
    """For each node, whether it may be a target at all."""


class Lists(NamedTuple):
    """The best targets of some sources: one run per source, best first."""

    counts: Offsets
    targets: Nodes
    scores: Floats

    @classmethod
    def room(cls, sources: int, k: int) -> "Lists":
        size = sources * k
        return cls(np.zeros(sources, np.int64), np.empty(size, np.int32), np.empty(size))

    def trimmed(self) -> "Lists":
        used = int(self.counts.sum())
        return Lists(self.counts, self.targets[:used], self.scores[:used])


@inline
def beats(score: float, target: int, other_score: float, other_target: int) -> bool:
    return (score >= other_score) & ((score > other_score) | (target < other_target))


@inline
def worst_slot(first: int, k: int) -> int:
    """Where the worst entry of a full list is."""
    return first + k - 1 if k <= _SHORT else first


@inline
def offer(out: Lists, first: int, size: int, k: int, target: int, score: float) -> int:
    """Add a candidate to a list of ``size`` if it is among the best ``k``; give the new size."""
    scores, targets = out.scores, out.targets
    worst = worst_slot(first, k)
    if size == k and not beats(score, target, scores[worst], targets[worst]):
        return size
    if k > _SHORT:
        _push(scores, targets, first, size, k, target, score)
    else:
        slot = u64(first + min(size, k - 1))
        while slot > u64(first):
            above = slot - u64(1)
            if scores[above] > score or (scores[above] == score and targets[above] < target):
                break
            scores[slot], targets[slot] = scores[above], targets[above]
            slot = above
        scores[slot], targets[slot] = score, target
    return min(size + 1, k)


@inline
def offer_all(
    out: Lists, first: int, size: int, k: int, targets: Nodes, scores: Floats, floor: float
) -> int:
    """:func:`offer` each target whose score exceeds ``floor``; give the list's new size."""
    j, stop, worst = u64(0), u64(len(targets)), u64(worst_slot(first, k))
    while size < k and j < stop:
        if scores[j] > floor:
            size = offer(out, first, size, k, i64(targets[j]), scores[j])
        j += u64(1)
    while j < stop:
        bar, bar_target = out.scores[worst], out.targets[worst]
        while j < stop and (scores[j] < bar or (scores[j] == bar and targets[j] > bar_target)):
            j += u64(1)
        if j < stop:
            offer(out, first, k, k, i64(targets[j]), scores[j])
            j += u64(1)
    return size


@inline
def sort_list(out: Lists, first: int, size: int, k: int) -> None:
    """Put a finished list in order, best first."""
    if k > _SHORT:
        scores, targets = out.scores, out.targets
        for last in range(size - 1, 0, -1):
            score, target = scores[first + last], i64(targets[first + last])
            scores[first + last], targets[first + last] = scores[first], targets[first]
            _push(scores, targets, first, last, last, target, score)


@kernel
def _push(
    scores: Floats, targets: Nodes, first: int, size: int, k: int, target: int, score: float
) -> None:
    """Add to a heap whose root is its worst entry; if it is full, in place of the root."""
    slot = 0
    if size < k:
        slot = size
        while slot:
            parent = first + (slot - 1) // 2
            if beats(score, target, scores[parent], targets[parent]):
                break
            scores[first + slot], targets[first + slot] = scores[parent], targets[parent]
            slot = parent - first
    else:
        while 2 * slot + 1 < size:
            child = first + 2 * slot + 1
            if 2 * slot + 2 < size:
                child += beats(scores[child], targets[child], scores[child + 1], targets[child + 1])
            if beats(scores[child], targets[child], score, target):
                break
            scores[first + slot], targets[first + slot] = scores[child], targets[child]
            slot = child - first
    scores[first + slot], targets[first + slot] = score, target


@inline
def seek(indices: Nodes, start: int, stop: int, value: int) -> int:
    """The first slot in a sorted range whose entry is at least ``value``, or else ``stop``."""
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (indices[u64(start + half - 1)] < value)
        length -= half
    return start + (length == 1 and indices[u64(start)] < value)


@inline
def offerable(mask: Mask, source: int, target: int) -> bool:
    if source == target or not mask.allowed[target]:
        return False
    stop = mask.indptr[source + 1]
    slot = seek(mask.indices, mask.indptr[source], stop, target)
    return slot == stop or mask.indices[slot] != target


@kernel
def best_of_runs(
    sources: Nodes, bounds: Offsets, targets: Nodes, scores: Floats, floor: float, mask: Mask,
    k: int, out: Lists,
) -> None:  # fmt: skip
    """Each source's best among its own run of scored targets; scores must exceed ``floor``."""
    first = 0
    for i in range(len(sources)):
        size, least = i64(0), floor
        for j in range(bounds[i], bounds[i + 1]):
            target, score = i64(targets[j]), scores[j]
            if score >= least and score > floor and offerable(mask, sources[i], target):
                size = offer(out, first, size, k, target, score)
                if size == k:
                    least = out.scores[worst_slot(first, k)]
        sort_list(out, first, size, k)
        out.counts[i] = size
        first += size
