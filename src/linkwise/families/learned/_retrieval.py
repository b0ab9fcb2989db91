"""The candidates that are worth ranking for each source."""

import numpy as np

from linkwise.arrays import Nodes, Offsets, i64, u32, u64
from linkwise.compiling import kernel
from linkwise.families.learned._spreading import (
    DAMPED,
    THREE,
    TWO,
    Walk,
    choose_largest,
    clear,
    spread,
)
from linkwise.graph import Adjacency
from linkwise.kernels.selection import Lists, Mask, offerable

_POPULAR_SHARE = 16
"""At least one candidate in this many is simply a node of high degree."""


def retrieve(
    lists: Adjacency, popular: Nodes, sources: Nodes, room: int, budget: int, mask: Mask
) -> Lists:
    """Up to ``room`` offerable targets per source, without scores.

    They are the nodes on which a walk from the source is thickest, and then the first of
    ``popular``. If there is room for every offerable target, all are taken.
    """
    out = Lists.room(len(sources), room)
    walk = Walk.room(lists.n_rows)
    _retrieve(lists.indptr, lists.indices, popular, sources, room, budget, mask, walk, out)
    return out.trimmed()


@kernel
def _retrieve(
    indptr: Offsets, indices: Nodes, popular: Nodes, sources: Nodes, room: int, budget: int,
    mask: Mask, walk: Walk, out: Lists,
) -> None:  # fmt: skip
    used = 0
    for i in range(len(sources)):
        source, reached, chosen = i64(sources[i]), i64(0), i64(0)
        if room < len(popular):
            reached, _ = spread(indptr, indices, source, budget, walk)
            walk.mass[source, DAMPED] = 0
            for j in range(mask.indptr[source], mask.indptr[source + 1]):
                walk.mass[mask.indices[j], DAMPED] = 0
            for j in range(u64(reached)):
                node = u32(walk.reached[j])
                mass = walk.mass[node]
                allowed = mask.allowed[node] & (mass[DAMPED] > 0)
                scale = np.float32(1) / np.sqrt(
                    np.sqrt(np.float32(indptr[node + 1] - indptr[node]))
                )
                walk.values[j] = (mass[DAMPED] + mass[TWO] + mass[THREE]) * scale * allowed
            chosen = choose_largest(reached, room - room // _POPULAR_SHARE, walk)
            clear(reached, walk)
        for j in range(chosen):
            out.targets[used + j] = walk.chosen[j]
            walk.mass[walk.chosen[j], DAMPED] = 1
        count = chosen
        for target in popular:
            if count == room:
                break
            if walk.mass[target, DAMPED] == 0 and offerable(mask, source, target):
                out.targets[used + count] = target
                count += 1
        for j in range(chosen):
            walk.mass[walk.chosen[j], DAMPED] = 0
        out.counts[i] = count
        used += count
