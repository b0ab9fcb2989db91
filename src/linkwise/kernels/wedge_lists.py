"""The exact k best targets of each source under a wedge score.

A source's sums are gathered by opening the target list of each of its middles. Lists that are far
longer than all the shorter ones together, those of hubs, are not opened whole. The targets found
so far are looked up in them, and then they are read side by side from the front, only until no
unread target could enter the best k. Targets are numbered by size, and ties go to the lower
number, so a hub's best targets come first.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.selection import Lists, Mask, beats, offer_all, seek, sort_list, worst_slot
from linkwise.kernels.wedges import FRACTION, NOTHING, ONE, Wedges, divided, term

_LOOKUP_COST = 3
"""A binary search costs about as much as adding this many entries of a list."""
_SHORTEST_HUB = 64
_BLOCK = 16
"""Lists are copied in whole blocks, which is faster than stopping at the right place."""


class Reach(NamedTuple):
    """The targets of each middle, numbered in the order of their sizes."""

    indptr: Offsets
    indices: Nodes
    values: Floats
    peaks: Floats
    """The largest value of each middle."""
    sizes: Floats
    nodes: Nodes
    """The node that has each number."""
    numbers: Nodes


class _Scratch(NamedTuple):
    sums: Floats
    """By target: 0 between steps, or minus infinity if it may not be offered."""
    met: Nodes
    totals: Floats
    """Targets and their terms, one per wedge; then the distinct targets and their sums."""
    slots: Offsets
    """The source's entries in ``Wedges``, the hubs last."""
    cursors: Offsets


def best_targets(wedges: Wedges, reach: Reach, sources: Nodes, k: int, mask: Mask) -> Lists:
    n = len(reach.nodes)
    widest = int((wedges.indptr[sources + 1] - wedges.indptr[sources]).max(initial=0))
    room = 2 * n + widest + _BLOCK
    slots = np.empty((2, widest), np.int64)
    scratch = _Scratch(np.zeros(n), np.empty(room, np.int32), np.empty(room), *slots)
    out = Lists.room(len(sources), k)
    _best_targets(wedges, reach, sources, k, mask, mask.allowed.all(), scratch, out)
    return out.trimmed()


@kernel
def _best_targets(
    wedges: Wedges, reach: Reach, sources: Nodes, k: int, mask: Mask, any_target: bool,
    scratch: _Scratch, out: Lists,
) -> None:  # fmt: skip
    first = i64(0)
    for i in range(len(sources)):
        source, size = i64(sources[i]), i64(0)
        _prefetch_lists(wedges, reach, sources, i)
        light, work = _set_hubs_aside(wedges, reach, source, k, scratch.slots)
        hubs = scratch.slots[light : wedges.indptr[source + 1] - wedges.indptr[source]]
        _set_masked(wedges, reach, mask, source, scratch.sums, -np.inf)
        if work > len(scratch.sums):
            stop = _sum_densely(wedges, reach, scratch.slots[:light], scratch)
        else:
            stop = i64(0)
            for slot in scratch.slots[:light]:
                middle = u32(wedges.indices[slot])
                row = reach.indptr[middle], reach.indptr[middle + 1]
                stop = _copy_terms(wedges, reach, slot, row[0], row[1], scratch, stop)
            stop = _sum_terms(scratch, 0, stop)

        start, settled = i64(0), stop if len(hubs) else 0
        if len(hubs):
            _look_up(wedges, reach, hubs, scratch, settled)
            _set_masked(wedges, reach, mask, source, scratch.sums, -np.inf)
        longest = 1 + len(scratch.sums) // max(len(hubs), 1)
        stretch = min(k + 1, longest)
        while True:
            targets, scores = scratch.met[start:stop], scratch.totals[start:stop]
            _finish(wedges, reach, source, mask, any_target, targets, scores)
            size = offer_all(out, first, size, k, targets, scores, 0.0)
            ceiling, lowest, limit = _unread(wedges, reach, source, hubs, scratch.cursors, stretch)
            if ceiling == 0 or (
                size == k
                and not beats(
                    ceiling, lowest, out.scores[worst_slot(first, k)],
                    out.targets[worst_slot(first, k)],
                )
            ):  # fmt: skip
                break
            start, stop = settled, _read_hubs(wedges, reach, hubs, stretch, limit, scratch, settled)
            stretch = min(3 * stretch, longest)

        for target in scratch.met[:settled]:
            scratch.sums[u32(target)] = 0.0
        _set_masked(wedges, reach, mask, source, scratch.sums, 0.0)
        sort_list(out, first, size, k)
        if wedges.divisor != NOTHING:
            for j in range(first, first + size):
                out.targets[j] = reach.nodes[out.targets[j]]
        out.counts[i] = size
        first += size


@inline
def _prefetch_lists(wedges: Wedges, reach: Reach, sources: Nodes, i: int) -> None:
    """Ask for the lists of the next source, and for where those of the one after it are."""
    if i + 2 < len(sources):
        for slot in range(wedges.indptr[sources[i + 2]], wedges.indptr[sources[i + 2] + 1]):
            prefetch(reach.indptr, wedges.indices[u64(slot)])
            prefetch(wedges.middle_weights, wedges.indices[u64(slot)])
        for slot in range(wedges.indptr[sources[i + 1]], wedges.indptr[sources[i + 1] + 1]):
            start = reach.indptr[u32(wedges.indices[u64(slot)])]
            prefetch(reach.indices, start)
            prefetch(reach.indices, start + _BLOCK - 1)


@inline
def _set_masked(
    wedges: Wedges, reach: Reach, mask: Mask, source: int, sums: Floats, value: float
) -> None:
    sums[reach.numbers[source]] = value
    for j in range(u64(mask.indptr[source]), u64(mask.indptr[source + 1])):
        node = u32(mask.indices[j])
        sums[node if wedges.divisor == NOTHING else u32(reach.numbers[node])] = value


@inline
def _set_hubs_aside(
    wedges: Wedges, reach: Reach, source: int, k: int, slots: Offsets
) -> tuple[int, int]:
    """Order the source's entries, hubs last; give how many are not hubs, and their total length."""
    start, count = wedges.indptr[source], wedges.indptr[source + 1] - wedges.indptr[source]
    light = work = 0
    while True:
        limit, before = max(_SHORTEST_HUB, _LOOKUP_COST * work) + k, light
        for j in range(u64(before), u64(count)):
            slot = slots[j] if before else start + i64(j)
            middle = u32(wedges.indices[u64(slot)])
            length = reach.indptr[middle + 1] - reach.indptr[middle]
            slots[j] = slots[u64(light)]
            slots[u64(light) if length <= limit else j] = slot
            light += length <= limit
            work += length * (length <= limit)
        if (light == before) | (light == count):
            return light, work


@inline
def _term(wedges: Wedges, slot: int, values: Floats, entry: int) -> float:
    weight = wedges.middle_weights[u32(wedges.indices[slot])]
    if wedges.combine == ONE:
        return weight
    return term(wedges.combine, weight, wedges.values[slot], values[entry])


@inline
def _copy_terms(
    wedges: Wedges, reach: Reach, slot: int, start: int, stop: int, scratch: _Scratch, used: int
) -> int:
    """Append a stretch of one middle's list, with its terms; give the new length.

    Summing one long run costs far fewer mispredicted branches than summing many short ones.
    """
    weight = wedges.middle_weights[u32(wedges.indices[slot])]
    here, there, length = u64(used), u64(start), u64(stop - start)
    if stop + _BLOCK <= len(reach.indices):
        for block in range(u64(0), length, u64(_BLOCK)):
            for j in range(u64(_BLOCK)):
                scratch.met[here + block + j] = reach.indices[there + block + j]
            for j in range(u64(_BLOCK)):
                scratch.totals[here + block + j] = weight
    else:
        for j in range(length):
            scratch.met[here + j], scratch.totals[here + j] = reach.indices[there + j], weight
    if wedges.combine != ONE:
        near = wedges.values[slot]
        for j in range(length):
            scratch.totals[here + j] = term(wedges.combine, weight, near, reach.values[there + j])
    return used + stop - start


@inline
def _sum_terms(scratch: _Scratch, start: int, stop: int) -> int:
    """Merge a run of terms into one sum per target that may be offered; give its new end."""
    sums, met, totals = scratch.sums, scratch.met, scratch.totals
    for j in range(u64(start), u64(stop)):
        sums[u32(met[j])] += totals[j]
    kept = u64(start)
    for j in range(u64(start), u64(stop)):
        target = u32(met[j])
        total = sums[target]
        sums[target] = 0.0
        met[kept], totals[kept] = target, total
        kept += u64(total > 0.0)
    return i64(kept)


@inline
def _sum_densely(wedges: Wedges, reach: Reach, slots: Offsets, scratch: _Scratch) -> int:
    """The sums of a source with more wedges than the graph has nodes; give their number."""
    sums = scratch.sums
    for slot in slots:
        middle = u32(wedges.indices[slot])
        weight = wedges.middle_weights[middle]
        start, stop = u64(reach.indptr[middle]), u64(reach.indptr[middle + 1])
        if wedges.combine == ONE:
            for j in range(start, stop):
                sums[u32(reach.indices[j])] += weight
        else:
            near = wedges.values[slot]
            for j in range(start, stop):
                sums[u32(reach.indices[j])] += term(wedges.combine, weight, near, reach.values[j])
    kept = u64(0)
    for target in range(u64(len(sums))):
        total = sums[target]
        sums[target] = 0.0
        scratch.met[kept], scratch.totals[kept] = target, total
        kept += u64(total > 0.0)
    return i64(kept)


@inline
def _look_up(wedges: Wedges, reach: Reach, hubs: Offsets, scratch: _Scratch, met: int) -> None:
    """Complete the sums found so far, and make ready to read the hubs for other targets."""
    for h in range(len(hubs)):
        hub = wedges.indices[hubs[h]]
        start, stop = reach.indptr[hub], reach.indptr[hub + 1]
        scratch.cursors[h] = start
        for j in range(u64(met)):
            entry = min(seek(reach.indices, start, stop, scratch.met[j]), stop - 1)
            if reach.indices[entry] == scratch.met[j]:
                scratch.totals[j] += _term(wedges, hubs[h], reach.values, entry)
    for target in scratch.met[:met]:
        scratch.sums[u32(target)] = -np.inf


@inline
def _finish(
    wedges: Wedges, reach: Reach, source: int, mask: Mask, any_target: bool, targets: Nodes,
    totals: Floats,
) -> None:  # fmt: skip
    """Turn sums into scores, and those of targets that are not allowed into 0."""
    if wedges.divisor != NOTHING:
        own = wedges.sizes[source]
        for j in range(u64(len(targets))):
            totals[j] = divided(wedges.divisor, totals[j], own, reach.sizes[u32(targets[j])])
    if not any_target:
        for j in range(len(targets)):
            totals[j] *= mask.allowed[reach.nodes[targets[j]]]


@inline
def _unread(
    wedges: Wedges, reach: Reach, source: int, hubs: Offsets, cursors: Offsets, stretch: int
) -> tuple[float, int, int]:
    """Of the hubs' unread targets: the best possible score, the first, and the first past the
    next stretch."""
    ceiling, lowest, limit = 0.0, len(reach.nodes), len(reach.nodes)
    for h in range(len(hubs)):
        hub = i64(wedges.indices[hubs[h]])
        left = reach.indptr[hub + 1] - cursors[h]
        if left:
            ceiling += _term(wedges, hubs[h], reach.peaks, hub)
            lowest = min(lowest, reach.indices[cursors[h]])
        if left > stretch:
            limit = min(limit, reach.indices[cursors[h] + stretch])
    if ceiling > 0 and wedges.divisor != NOTHING:
        ceiling = np.floor(ceiling) if wedges.divisor == FRACTION else ceiling
        ceiling = divided(wedges.divisor, ceiling, wedges.sizes[source], reach.sizes[lowest])
    return ceiling, lowest, limit


@inline
def _read_hubs(
    wedges: Wedges, reach: Reach, hubs: Offsets, stretch: int, limit: int, scratch: _Scratch,
    start: int,
) -> int:  # fmt: skip
    """Sum the hubs' unread targets below ``limit``, from slot ``start`` on; give the end."""
    stop = start
    for h in range(len(hubs)):
        cursor, end = scratch.cursors[h], reach.indptr[wedges.indices[hubs[h]] + 1]
        scratch.cursors[h] = seek(reach.indices, cursor, min(end, cursor + stretch), limit)
        stop = _copy_terms(wedges, reach, hubs[h], cursor, scratch.cursors[h], scratch, stop)
    return _sum_terms(scratch, start, stop)
