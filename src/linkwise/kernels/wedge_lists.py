"""The exact k best targets of each source under a wedge score.

A source's sums are gathered by opening the target list of each of its middles, the shorter ones
first. The longest, those of hubs, stay shut if it is cheaper to look up in them the targets met so
far. They are then read side by side from the front, where their best targets are, and only until
no unread target could enter the best k.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64, u32, u64
from linkwise.compiling import inline, kernel
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.selection import Lists, Mask, beats, offer_all, seek, sort_list, worst_slot
from linkwise.kernels.wedge_sums import (
    LAST_STAMP,
    LONG,
    TALLY_CELLS,
    Reach,
    Sums,
    add_densely,
    add_lists,
    add_stretch,
    add_thinly,
    length,
)
from linkwise.kernels.wedges import FRACTION, NOTHING, ONE, Wedges, divide_all, divided, term

_LOOKUP_COST = 20
"""A binary search costs about as much as adding this many entries of a list."""
_ALIKE = 12
"""Lists within this factor of a source's longest are tried as hubs together."""
_THIN_CREDIT = 4096
"""Thinning pays only while lists hardly overlap: each entry earns it 1, and each repeat costs 8."""


class _Scratch(NamedTuple):
    sums: Sums
    places: Nodes
    sizes: Floats
    scores: Floats
    """The finished candidates."""
    slots: Offsets
    """The source's entries in ``Wedges``, the hubs last."""
    cursors: Offsets
    """How far each hub's list has been read."""


def best_targets(wedges: Wedges, reach: Reach, sources: Nodes, k: int, mask: Mask) -> Lists:
    n = len(reach.nodes)
    widest = int((wedges.indptr[sources + 1] - wedges.indptr[sources]).max(initial=0))
    slots = np.empty((2, widest), np.int64)
    met, kept = np.empty((2, n + 1), np.int32)
    sums = Sums(np.zeros(n), met, kept, np.empty(n), np.zeros(TALLY_CELLS, np.uint8))
    scratch = _Scratch(sums, np.empty(n, np.int32), np.empty(n), np.empty(n), *slots)
    out = Lists.room(len(sources), k)
    _best_targets(wedges, reach, sources, k, mask, bool(mask.allowed.all()), scratch, out)
    counts, places, scores = out.trimmed()
    return Lists(counts, places if wedges.divisor == NOTHING else reach.nodes[places], scores)


@kernel
def _best_targets(
    wedges: Wedges, reach: Reach, sources: Nodes, k: int, mask: Mask, any_target: bool,
    scratch: _Scratch, out: Lists,
) -> None:  # fmt: skip
    sums, may_thin = scratch.sums, any_target and wedges.combine == ONE
    first = stamp = i64(0)
    credit = _THIN_CREDIT
    for i in range(len(sources)):
        source = i64(sources[i])
        _prefetch_lists(wedges, reach, sources, i)
        barred = mask.indices[mask.indptr[source] : mask.indptr[source + 1]]
        _set(sums.by_target, barred, source, -np.inf)
        slots = scratch.slots[: wedges.indptr[source + 1] - wedges.indptr[source]]
        work, longest = _list_slots(wedges, reach, source, slots)

        thin = may_thin and credit > 0 and longest > LONG and work < len(sums.by_target)
        if thin and 2 * _LOOKUP_COST * (work - longest) > longest:
            stamp = _next_stamp(sums, stamp)
            sums.tally[source & (TALLY_CELLS - 1)] = stamp
            met, repeats = add_thinly(wedges, reach, slots, barred, k, stamp, sums)
            opened, credit = len(slots), min(credit + work - 8 * repeats, _THIN_CREDIT)
        else:
            met, opened = _open_lists(wedges, reach, slots, work, longest, k, sums)
            credit += credit <= 0
        hubs = slots[opened:]
        _look_up(wedges, reach, hubs, scratch, met)

        size = offered = i64(0)
        stretch = k + 1
        while True:
            found = _finish(wedges, reach, source, mask, any_target, scratch, offered, met, hubs)
            size = offer_all(out, first, size, k, scratch.places[:found], scratch.scores, 0.0)
            ceiling, lowest, limit = _unread(wedges, reach, source, hubs, scratch.cursors, stretch)
            worst = worst_slot(first, k)
            if ceiling == 0 or (
                size == k and not beats(ceiling, lowest, out.scores[worst], out.targets[worst])
            ):
                break
            offered, met = met, _read_hubs(wedges, reach, hubs, limit, scratch, met)
            stretch *= 4

        _set(sums.by_target, sums.met[: met if len(hubs) else 0], source, 0.0)
        _set(sums.by_target, barred, source, 0.0)
        sort_list(out, first, size, k)
        out.counts[i] = size
        first += size


@inline
def _prefetch_lists(wedges: Wedges, reach: Reach, sources: Nodes, i: int) -> None:
    """Ask for the lists of the next source, and for where those of the one after it are."""
    if i + 2 < len(sources):
        slot, stop = u64(wedges.indptr[sources[i + 2]]), u64(wedges.indptr[sources[i + 2] + 1])
        while slot < stop:
            prefetch(reach.indptr, wedges.indices[slot])
            prefetch(wedges.middle_weights, wedges.indices[slot])
            slot += reach.one
        slot, stop = u64(wedges.indptr[sources[i + 1]]), u64(wedges.indptr[sources[i + 1] + 1])
        while slot < stop:
            start = reach.indptr[u32(wedges.indices[slot])]
            prefetch(reach.indices, start)
            prefetch(reach.indices, start + 15)
            slot += reach.one


@inline
def _set(by_target: Floats, targets: Nodes, source: int, value: float) -> None:
    by_target[source] = value
    for target in targets:
        by_target[u32(target)] = value


@inline
def _list_slots(wedges: Wedges, reach: Reach, source: int, slots: Offsets) -> tuple[int, int]:
    """Fill in the source's slots, the longest list's first; give the total and greatest length."""
    work = longest = place = 0
    for j in range(len(slots)):
        slots[j] = wedges.indptr[source] + j
        entries = length(wedges, reach, slots[j])
        place = j if entries > longest else place
        work, longest = work + entries, max(longest, entries)
    if place and longest > LONG:
        slots[0], slots[place] = slots[place], slots[0]
    return work, longest


@inline
def _next_stamp(sums: Sums, stamp: int) -> int:
    if stamp < LAST_STAMP:
        return stamp + 2
    for cell in range(TALLY_CELLS):
        sums.tally[cell] = 0
    return 2


@inline
def _open_lists(
    wedges: Wedges, reach: Reach, slots: Offsets, work: int, longest: int, k: int, sums: Sums
) -> tuple[int, int]:
    """Add the lists that are not worth keeping shut; give the targets met and the lists opened."""
    met = opened = i64(0)
    up_to = max(longest // _ALIKE, 2 * LONG + k)
    while opened < len(slots):
        before, shut = opened, work
        if up_to >= longest:
            opened, work = len(slots), 0
        for j in range(opened, len(slots)):
            slot = slots[j]
            if length(wedges, reach, slot) <= up_to:
                slots[j], slots[opened] = slots[opened], slot
                opened, work = opened + 1, work - length(wedges, reach, slot)
        if shut - work > len(sums.by_target):
            return add_densely(wedges, reach, slots[before:], sums), len(slots)
        met = add_lists(wedges, reach, slots[before:opened], sums, met)
        if _LOOKUP_COST * met * (len(slots) - opened) <= work:
            break
        up_to = longest if work > len(sums.by_target) else max(up_to + 1, longest - 1)
    return met, opened


@inline
def _seek(wedges: Wedges, reach: Reach, start: int, stop: int, place: int) -> int:
    """The first entry in a stretch of a long list with at least this place, or else ``stop``."""
    if wedges.divisor == NOTHING:  # each target's place is its position
        return seek(reach.indices, start, stop, place)
    left = stop - start
    while left > 1:
        half = left >> 1
        start += half * (reach.places[u32(reach.indices[u64(start + half - 1)])] < place)
        left -= half
    return start + (left == 1 and reach.places[reach.indices[start]] < place)


@inline
def _term(wedges: Wedges, slot: int, values: Floats, entry: int) -> float:
    weight = wedges.middle_weights[wedges.indices[slot]]
    if wedges.combine == ONE:
        return weight
    return term(wedges.combine, weight, wedges.values[slot], values[entry])


@inline
def _look_up(wedges: Wedges, reach: Reach, hubs: Offsets, scratch: _Scratch, met: int) -> None:
    """Complete the sums of the targets met so far, and make ready to read the hubs for others."""
    for h in range(len(hubs)):
        hub = wedges.indices[hubs[h]]
        start, stop = reach.indptr[hub], reach.indptr[hub + 1]
        scratch.cursors[h] = start
        for target in scratch.sums.met[:met]:
            entry = min(_seek(wedges, reach, start, stop, reach.places[target]), stop - 1)
            if reach.indices[entry] == target:
                scratch.sums.by_target[target] += _term(wedges, hubs[h], reach.values, entry)


@inline
def _finish(
    wedges: Wedges, reach: Reach, source: int, mask: Mask, any_target: bool, scratch: _Scratch,
    start: int, stop: int, hubs: Offsets,
) -> int:  # fmt: skip
    """Turn a stretch of the targets met into candidates, scored 0 if they are not allowed."""
    met, sums, scores = scratch.sums.met[start:stop], scratch.sums.by_target, scratch.scores
    spent = -np.inf if len(hubs) else 0.0  # reading the hubs must not meet them again
    for j in range(u64(len(met))):
        target = u32(met[j])
        scratch.places[j], scores[j] = target, sums[target]
        sums[target] = spent
    if wedges.divisor != NOTHING:
        own, sizes = wedges.sizes[source], wedges.sizes[wedges.target_row :]
        for j in range(u64(len(met))):
            target = u32(met[j])
            scratch.places[j], scratch.sizes[j] = reach.places[target], sizes[target]
        divide_all(wedges.divisor, scores[: len(met)], own, scratch.sizes)
    if not any_target:
        for j in range(u64(len(met))):
            scores[j] *= mask.allowed[u32(met[j])]
    return len(met)


@inline
def _unread(
    wedges: Wedges, reach: Reach, source: int, hubs: Offsets, cursors: Offsets, stretch: int
) -> tuple[float, int, int]:
    """The best score that the hubs could still give, their first unread place, and the place
    up to which they can be read without passing ``stretch`` entries of any."""
    ceiling, lowest, limit = 0.0, len(reach.nodes), len(reach.nodes)
    for h in range(len(hubs)):
        hub = i64(wedges.indices[hubs[h]])
        left = reach.indptr[hub + 1] - cursors[h]
        if left:
            ceiling += _term(wedges, hubs[h], reach.peaks, hub)
            lowest = min(lowest, reach.places[reach.indices[cursors[h]]])
        if left > stretch:
            limit = min(limit, reach.places[reach.indices[cursors[h] + stretch]])
    if ceiling > 0 and wedges.divisor != NOTHING:
        own, least = wedges.sizes[source], wedges.sizes[wedges.target_row + reach.nodes[lowest]]
        ceiling = np.floor(ceiling) if wedges.divisor == FRACTION else ceiling
        ceiling = divided(wedges.divisor, ceiling, own, least)
    return ceiling, lowest, limit


@inline
def _read_hubs(
    wedges: Wedges, reach: Reach, hubs: Offsets, limit: int, scratch: _Scratch, met: int
) -> int:
    """Add the hubs' unread targets whose places are below ``limit``; give the number met."""
    for h in range(len(hubs)):
        start, end = scratch.cursors[h], reach.indptr[wedges.indices[hubs[h]] + 1]
        scratch.cursors[h] = _seek(wedges, reach, start, end, limit)
        met = add_stretch(wedges, reach, hubs[h], start, scratch.cursors[h], scratch.sums, met)
    return met
