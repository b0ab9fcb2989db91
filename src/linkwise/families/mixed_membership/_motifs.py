"""The bag of triangular motifs: triples of nodes with two links or three.

Delta-subsampling lets a node of higher degree keep only delta (delta - 1) / 2 of the pairs of its
neighbours; a closed triangle kept by several corners counts once. The variational fit never
stores the bag. It draws a node's motifs at each visit, weighted by their chance of being kept.
"""

from typing import NamedTuple

import numpy as np

from linkwise import streams
from linkwise.arrays import Array, Flags, Floats, Nodes, Offsets, i64, offsets, u64
from linkwise.compiling import inline, kernel
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.prefetch import prefetch
from linkwise.streams import random_bits, uniform

# What a motif is to the node that is visited.
CENTRE, END, CLOSED = range(3)

EVERY = 1 << 31
"""As a number of draws: take every motif once."""
_LEAST_DRAWS = 8
_MOST_HELD_OUT = 20_000
_LEAST_HELD_OUT = 200


class Motifs(NamedTuple):
    """A run of motifs for each visited node."""

    bounds: Offsets
    others: Nodes
    """Two columns. At an ``END``, the first is the centre."""
    kinds: Array
    weights: Floats


class Triples(NamedTuple):
    """Motifs as rows of (centre, end, end)."""

    nodes: Nodes
    closed: Flags


class Bag(NamedTuple):
    indptr: Offsets
    indices: Nodes
    kept: Floats
    """For each node, the share of the pairs of its neighbours that it keeps."""
    draws: int
    """Motifs drawn per link at a visit: so many as a centre, and so many as an end."""
    key: int
    held_share: float
    """The share of the triples, chosen by ``key``, that the fit never sees."""
    unknown_bounds: Offsets
    unknown: Nodes
    """Pairs that were not observed. A wedge between them may be a triangle, so it is left out."""

    @classmethod
    def of(cls, graph: Graph, delta: int | None, draws: int, seed: int) -> "Bag":
        lists, unknown = (
            graph.adjacency(),
            graph.pair_lists(graph.unknown.source, graph.unknown.target),
        )
        kept = kept_shares(lists, delta)
        size = bag_size(lists, delta)
        share = 0.0 if size < 10 * _LEAST_HELD_OUT else np.clip(_MOST_HELD_OUT / size, 0.02, 0.1)
        key = streams.stream_key(seed, "held out")
        return cls(
            lists.indptr,
            lists.indices,
            kept,
            draws,
            key,
            float(share),
            unknown.indptr,
            unknown.indices,
        )

    def masses(self, lists: Adjacency) -> Floats:
        """How many kept motifs each node is in, with a closed one counted at every corner."""
        return self.kept * _pairs(lists.degree) + lists.to_scipy() @ (
            self.kept * (lists.degree - 1)
        )

    def work(self, lists: Adjacency) -> Offsets:
        """The most motifs that a visit to each node draws."""
        degree = lists.degree
        most = degree * np.maximum(self.draws, _LEAST_DRAWS // degree.clip(1))
        return np.minimum(most, _pairs(degree)) + np.minimum(most, lists.to_scipy() @ (degree - 1))

    def draw(self, nodes: Nodes, room: int, key: int) -> Motifs:
        """A sample of each node's motifs whose weighted sums are unbiased."""
        out = Motifs(
            np.zeros(len(nodes) + 1, np.int64), np.empty((room, 2), np.int32),
            np.empty(room, np.uint8), np.empty(room),
        )  # fmt: skip
        _draw(self, nodes, key, out)
        return out

    def held_out(self, lists: Adjacency, rng: np.random.Generator) -> Triples:
        """A sample of the motifs that the fit never sees; in a tiny bag, of those that it does."""
        pairs = _pairs(lists.degree)
        mass = self.kept * pairs
        if not mass.any():
            return Triples(np.empty((0, 3), np.int32), np.empty(0, np.bool_))
        tries = int(min(_MOST_HELD_OUT / (self.held_share or 1), 20 * mass.sum()))
        centres = np.repeat(np.arange(len(mass)), rng.multinomial(tries, mass / mass.sum()))
        nodes = _wedges(lists, centres, rng.integers(pairs[centres]))
        nodes = nodes[self.hides(nodes)] if self.held_share else nodes
        nodes = nodes[self.observes(nodes)]
        closed = lists.contains(nodes[:, 1], nodes[:, 2])
        kept = self.kept[nodes]
        once = ~closed | (rng.random(len(nodes)) < (1 - (1 - kept).prod(axis=1)) / kept.sum(axis=1))
        return Triples(nodes[once], closed[once])

    def hides(self, nodes: Nodes) -> Flags:
        hidden = np.empty(len(nodes), np.bool_)
        _flag_hidden(self, nodes, hidden)
        return hidden

    def observes(self, nodes: Nodes) -> Flags:
        unknown = Adjacency(self.unknown_bounds, self.unknown, len(self.kept))
        return ~unknown.contains(nodes[:, 1], nodes[:, 2])


def kept_shares(lists: Adjacency, delta: int | None) -> Floats:
    most = np.inf if delta is None else delta * (delta - 1) / 2
    return np.minimum(1.0, most / _pairs(lists.degree).clip(1))


def bag_size(lists: Adjacency, delta: int | None) -> float:
    """The number of kept motifs, with a closed one counted at each corner that keeps it."""
    return float(kept_shares(lists, delta) @ _pairs(lists.degree))


def subsample(lists: Adjacency, kept: Floats, rng: np.random.Generator) -> Triples:
    """One delta-subsample, written out."""
    pairs = _pairs(lists.degree)
    counts = np.rint(kept * pairs).astype(np.int64)
    bounds, centres = offsets(counts), np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(centres)) - bounds[centres]
    for hub in np.flatnonzero(counts < pairs):
        numbers[bounds[hub] : bounds[hub + 1]] = rng.choice(pairs[hub], counts[hub], replace=False)
    nodes = _wedges(lists, centres, numbers)
    closed = lists.contains(nodes[:, 1], nodes[:, 2])
    nodes = np.vstack([np.unique(np.sort(nodes[closed]), axis=0), nodes[~closed]])
    return Triples(nodes, np.arange(len(nodes)) < len(nodes) - (~closed).sum())


def _pairs(degree: Offsets) -> Offsets:
    return degree * (degree - 1) // 2


def _wedges(lists: Adjacency, centres: Array, numbers: Array) -> Nodes:
    """Pair number t of d neighbours joins neighbour t mod d to the one 1 + t div d further on."""
    degree, start = lists.degree[centres], lists.indptr[centres]
    gap, first = np.divmod(numbers, degree)
    ends = lists.indices[start + first], lists.indices[start + (first + gap + 1) % degree]
    return np.column_stack([centres.astype(np.int32), *ends])


@inline
def listed(indptr: Offsets, indices: Nodes, row: int, node: int) -> bool:
    """Whether a sorted list holds a node."""
    low, size = indptr[row], indptr[row + 1] - indptr[row]
    while size > 1:
        half = size >> 1
        low += half * (indices[u64(low + half)] <= node)
        size -= half
    return size > 0 and indices[u64(low)] == node


@inline
def jittered(key: int, draw: int, draws: int, total: int) -> int:
    """A uniform pick from stretch ``draw`` of ``range(total)`` cut into ``draws`` stretches."""
    if draws == total:
        return draw
    return min(i64((draw + uniform(key, draw)) * (total / draws)), total - 1)


@inline
def _hidden(bag: Bag, i: int, j: int, k: int) -> bool:
    mixed = random_bits(bag.key, i) + random_bits(bag.key, j) + random_bits(bag.key, k)
    return (mixed >> u64(11)) * 2.0**-53 < bag.held_share


@kernel
def _flag_hidden(bag: Bag, nodes: Nodes, hidden: Flags) -> None:
    for row in range(len(nodes)):
        hidden[row] = _hidden(bag, i64(nodes[row, 0]), i64(nodes[row, 1]), i64(nodes[row, 2]))


@inline
def _put(bag: Bag, out: Motifs, slot: int, i: int, j: int, k: int, kind: int, weight: float) -> int:
    if kind == CLOSED:  # It is met from each of its corners, but kept once.
        p, q, r = bag.kept[i], bag.kept[j], bag.kept[k]
        weight *= (1 - (1 - p) * (1 - q) * (1 - r)) / (p + q + r)
    elif len(bag.unknown) and listed(bag.unknown_bounds, bag.unknown, k, i if kind == END else j):
        return slot
    out.others[slot, 0], out.others[slot, 1] = j, k
    out.kinds[slot], out.weights[slot] = kind, weight
    return slot + (not _hidden(bag, i, j, k))


@kernel
def _draw(bag: Bag, nodes: Nodes, key: int, out: Motifs) -> None:
    indptr, indices, slot, last = bag.indptr, bag.indices, i64(0), len(nodes) - 1
    for row in range(len(nodes)):
        later, soon = nodes[min(row + 2, last)], nodes[min(row + 1, last)]
        prefetch(indices, indptr[nodes[min(row + 4, last)]])
        for link in range(indptr[later], indptr[later + 1]):
            prefetch(indptr, indices[link])
            prefetch(bag.kept, indices[link])
        for link in range(indptr[soon], indptr[soon + 1]):
            prefetch(indices, indptr[indices[link]])

        i = i64(nodes[row])
        start, degree = indptr[i], indptr[i + 1] - indptr[i]
        each, stream = max(bag.draws, _LEAST_DRAWS // max(degree, 1)), random_bits(key, i)
        total = degree * (degree - 1) // 2
        draws = min(total, each * degree)
        for draw in range(draws):
            gap, first = divmod(jittered(stream, draw, draws, total), degree)
            second = first + gap + 1
            j = i64(indices[start + first])
            k = i64(indices[start + second - degree * (second >= degree)])
            kind = CLOSED if listed(indptr, indices, j, k) else CENTRE
            slot = _put(bag, out, slot, i, j, k, kind, bag.kept[i] * total / draws)
        for link in range(start, start + degree):
            j = i64(indices[link])
            total, further = indptr[j + 1] - indptr[j] - 1, random_bits(stream, -1 - link)
            draws = min(total, each)
            for draw in range(draws):
                place = indptr[j] + jittered(further, draw, draws, total)
                k = i64(indices[place + (indices[place] >= i)])
                kind = CLOSED if listed(indptr, indices, i, k) else END
                slot = _put(bag, out, slot, i, j, k, kind, bag.kept[j] * total / draws)
        out.bounds[row + 1] = slot
