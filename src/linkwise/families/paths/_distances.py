"""Lengths of shortest paths, by searches that stop as soon as they have their answer."""

import heapq

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64, u32, u64
from linkwise.compiling import allocating_kernel, kernel
from linkwise.families._row_scorer import SourceScorer
from linkwise.graph import Adjacency
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists, Mask, offerable
from linkwise.kernels.tally import Tally, add, clear, list_best, value_at

_MANY_TARGETS = 256
"""With this many targets, one search from the source beats one from both ends of each pair."""


class Distances(SourceScorer):
    """Minus the length of the shortest path. Arcs have length 1 unless they carry values."""

    sources_per_chunk = 1 << 12

    def __init__(self, forward: Adjacency, backward: Adjacency) -> None:
        super().__init__(forward.n_rows, forward is backward)
        self._hops = forward.values is None
        self._forward, self._backward = Matrix.of(forward), Matrix.of(backward)
        self.roots_per_chunk = 4096 if self._hops else 64
        self.floor = -self.n * float(self._forward.values.max())

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        lengths, near = np.empty(len(targets)), Tally.room(self.n)
        if self._hops:
            far = Tally.room(self.n)
            _count_hops(self._forward, self._backward, roots, bounds, targets, near, far, lengths)
        else:
            _measure(self._forward, roots, bounds, targets, near, lengths)
        return np.maximum(-lengths, self.floor)

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        out = Lists.room(len(sources), k)
        search = _fewest_hops if self._hops else _nearest
        search(self._forward, sources, k, mask, Tally.room(self.n), out)
        return out.trimmed()


# A tally holds 1 + the hops to each node that a search has met, so that 0 means not met.


@kernel
def _next_level(arcs: Matrix, seen: Tally, start: int, stop: int) -> int:
    """Add the nodes that are one hop past those in these slots; give the new end."""
    end, level = stop, seen.values[start] + 1
    for node in seen.nodes[start:stop]:
        for j in range(u64(arcs.indptr[node]), u64(arcs.indptr[node + 1])):
            if not seen.slots[u32(arcs.indices[j])]:
                end = add(seen, end, arcs.indices[j], level)
    return end


@kernel
def _count_hops(
    forward: Matrix, backward: Matrix, roots: Nodes, bounds: Offsets, targets: Nodes, near: Tally,
    far: Tally, lengths: Floats,
) -> None:  # fmt: skip
    """Grow the smaller frontier until the two meet. The source's side serves all its targets."""
    for i, source in enumerate(roots):
        start, stop = i64(1), add(near, i64(1), source, 1.0)
        share = min(bounds[i + 1] - bounds[i], _MANY_TARGETS)
        for pair in range(bounds[i], bounds[i + 1]):
            first, last = i64(1), add(far, i64(1), targets[pair], 1.0)
            while True:
                length = np.inf
                for slot in range(first, last):
                    reached = value_at(near, far.nodes[slot])
                    if reached:
                        length = min(length, reached + far.values[slot] - 2)
                if length < np.inf or start == stop or first == last:
                    break
                if stop - start <= share * (last - first):
                    start, stop = stop, _next_level(forward, near, start, stop)
                else:
                    first, last = last, _next_level(backward, far, first, last)
            lengths[pair] = length
            clear(far, last)
        clear(near, stop)


@kernel
def _fewest_hops(arcs: Matrix, sources: Nodes, k: int, mask: Mask, seen: Tally, out: Lists) -> None:
    first = i64(0)
    for i, source in enumerate(sources):
        start, stop, found = i64(1), add(seen, i64(1), source, 1.0), 0
        while start < stop and found < k:
            start, stop = stop, _next_level(arcs, seen, start, stop)
            for node in seen.nodes[start:stop]:
                found += found < k and offerable(mask, i64(source), i64(node))
        for slot in range(1, stop):
            seen.values[slot] = 1 - seen.values[slot]
        nodes, scores = seen.nodes[1:stop], seen.values[1:stop]
        size = list_best(nodes, scores, -np.inf, i64(source), mask, k, out, first)
        out.counts[i], first = size, first + size
        clear(seen, stop)


@allocating_kernel
def _settle(arcs: Matrix, heap: list[tuple[float, int]], seen: Tally, end: int) -> tuple[int, int]:
    """One step of Dijkstra's search: the node settled, or -1, and the new end.

    Here the tally holds minus the shortest length so far.
    """
    length, node = heapq.heappop(heap)
    if -length < value_at(seen, node):
        return -1, end
    for j in range(arcs.indptr[node], arcs.indptr[node + 1]):
        near, further = i64(arcs.indices[j]), length + arcs.values[j]
        if not seen.slots[near] or -further > value_at(seen, near):
            end = add(seen, end, near, 0.0)
            seen.values[seen.slots[near]] = -further
            heapq.heappush(heap, (further, near))
    return node, end


@allocating_kernel
def _measure(
    arcs: Matrix, roots: Nodes, bounds: Offsets, targets: Nodes, seen: Tally, lengths: Floats
) -> None:
    for i, source in enumerate(roots):
        heap, end = [(0.0, i64(source))], add(seen, i64(1), source, 0.0)
        for pair in range(bounds[i], bounds[i + 1]):
            target = targets[pair]
            while heap and not (seen.slots[target] and -value_at(seen, target) <= heap[0][0]):
                end = _settle(arcs, heap, seen, end)[1]
            lengths[pair] = -value_at(seen, target) if seen.slots[target] else np.inf
        clear(seen, end)


@allocating_kernel
def _nearest(arcs: Matrix, sources: Nodes, k: int, mask: Mask, seen: Tally, out: Lists) -> None:
    first = i64(0)
    for i, source in enumerate(sources):
        heap, end = [(0.0, i64(source))], add(seen, i64(1), source, 0.0)
        found = 0
        while heap and found < k:
            node, end = _settle(arcs, heap, seen, end)
            found += node >= 0 and offerable(mask, i64(source), node)
        nodes, scores = seen.nodes[1:end], seen.values[1:end]
        size = list_best(nodes, scores, -np.inf, i64(source), mask, k, out, first)
        out.counts[i], first = size, first + size
        clear(seen, end)
