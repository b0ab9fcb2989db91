"""Ways to add the target lists of a source's middles to its sums, each fastest somewhere."""

from typing import NamedTuple

from linkwise.arrays import Array, Floats, Nodes, Offsets, i64, u8, u32, u64
from linkwise.compiling import inline
from linkwise.kernels.prefetch import prefetch
from linkwise.kernels.wedges import ONE, Wedges, term

LONG = 48
"""A list longer than this is sorted by its targets' places, so its best targets come first."""

TALLY_CELLS = 1 << 17
LAST_STAMP = 254


class Reach(NamedTuple):
    """The targets of each middle."""

    indptr: Offsets
    indices: Nodes
    values: Floats
    peaks: Floats
    """The largest value of each middle."""
    places: Nodes
    """The place of each target in the order of their sizes. Ties go to the lower place."""
    nodes: Nodes
    """The target in each place."""
    one: int = u64(1)
    """A step that the compiler cannot see through. It keeps it from unrolling loops over lists,
    most of which are so short that the extra branches would cost more than they save."""


class Sums(NamedTuple):
    by_target: Floats
    """0 if the target was not met, and minus infinity if it may not be offered."""
    met: Nodes
    kept: Nodes
    terms: Floats
    """The wedges that are left after thinning."""
    tally: Array
    """By the low bits of a target: the source's stamp if it was met once, one more if again."""


@inline
def length(wedges: Wedges, reach: Reach, slot: int) -> int:
    """How many targets the middle in this slot of ``wedges`` has."""
    middle = u32(wedges.indices[u64(slot)])
    return reach.indptr[middle + 1] - reach.indptr[middle]


@inline
def _add(sums: Sums, target: int, amount: float, met: int) -> int:
    before = sums.by_target[u32(target)]
    sums.by_target[u32(target)] = before + amount
    sums.met[u64(met)] = target
    return met + (before == 0.0)


@inline
def add_stretch(
    wedges: Wedges, reach: Reach, slot: int, start: int, stop: int, sums: Sums, met: int
) -> int:
    """Add part of one list, and note the targets that are new; give the number met."""
    weight = wedges.middle_weights[u32(wedges.indices[u64(slot)])]
    if wedges.combine == ONE:
        j = u64(start)
        while j < u64(stop):
            met = _add(sums, reach.indices[j], weight, met)
            j += reach.one
    else:
        near = wedges.values[slot]
        for j in range(u64(start), u64(stop)):
            met = _add(
                sums, reach.indices[j], term(wedges.combine, weight, near, reach.values[j]), met
            )
    return met


@inline
def add_lists(wedges: Wedges, reach: Reach, slots: Offsets, sums: Sums, met: int) -> int:
    """Add whole lists; give the number of targets met."""
    for slot in slots:
        middle = u32(wedges.indices[u64(slot)])
        start, stop = reach.indptr[middle], reach.indptr[middle + 1]
        met = add_stretch(wedges, reach, slot, start, stop, sums, met)
    return met


@inline
def add_densely(wedges: Wedges, reach: Reach, slots: Offsets, sums: Sums) -> int:
    """For more wedges than there are nodes: add blindly, then look for the targets met."""
    for slot in slots:
        middle = u32(wedges.indices[slot])
        weight = wedges.middle_weights[middle]
        near = 1.0 if wedges.combine == ONE else wedges.values[slot]
        for j in range(u64(reach.indptr[middle]), u64(reach.indptr[middle + 1])):
            added = (
                weight
                if wedges.combine == ONE
                else term(wedges.combine, weight, near, reach.values[j])
            )
            sums.by_target[u32(reach.indices[j])] += added
    count = u64(0)
    for target in range(u64(len(sums.by_target))):
        sums.met[count] = target
        count += u64(sums.by_target[target] > 0.0)
    return i64(count)


@inline
def add_thinly(
    wedges: Wedges, reach: Reach, slots: Offsets, barred: Nodes, k: int, stamp: int, sums: Sums
) -> tuple[int, int]:
    """For unweighted lists that hardly overlap; gives the targets met and the repeated entries.

    A tally that fits in the cache finds the targets that may be in two lists, or are ``barred``.
    Of the others, only the first k of a long list can be among the best, and none if another list
    had k better. There must be fewer wedges than nodes, and the first list should be the longest:
    it is only compared with the tally, not entered.
    """
    tally, low = sums.tally, u32(TALLY_CELLS - 1)
    for target in barred:
        tally[u32(target) & low] = stamp
    for slot in slots[1:]:
        middle = u32(wedges.indices[u64(slot)])
        entry, stop = u64(reach.indptr[middle]), u64(reach.indptr[middle + 1])
        while entry < stop:
            cell = u32(reach.indices[entry]) & low
            tally[cell] = u8(stamp) + u8(tally[cell] >= u8(stamp))
            entry += reach.one
    kept, bar = u64(0), 0.0
    for i in range(len(slots)):
        middle = u32(wedges.indices[u64(slots[i])])
        weight, first, alone = wedges.middle_weights[middle], kept, u8(stamp - (i == 0))
        entry, stop = u64(reach.indptr[middle]), u64(reach.indptr[middle + 1])
        if weight >= bar:
            singles, wanted = 0, k if stop - entry > LONG else LONG
            while (entry < stop) & (singles < wanted):
                sums.kept[kept] = reach.indices[entry]
                singles += tally[u32(reach.indices[entry]) & low] <= alone
                entry, kept = entry + u64(1), kept + u64(1)
            bar = weight if singles >= k else bar
        while entry < stop:
            if tally[u32(reach.indices[entry]) & low] > alone:
                sums.kept[kept] = reach.indices[entry]
                kept += u64(1)
            entry += reach.one
        for j in range(first, kept):
            sums.terms[j] = weight
            prefetch(sums.by_target, sums.kept[j])
        for j in range(u64(0) if i else kept):
            tally[u32(sums.kept[j]) & low] = stamp + 1
    met = 0
    for j in range(kept):
        met = _add(sums, sums.kept[j], sums.terms[j], met)
    return met, i64(kept) - met
