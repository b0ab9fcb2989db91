"""The features that links alone give, without direction: short paths, walks and position."""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, f32, i64, u8, u32, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.learned._features.blocks import Block, Pairs, Scratch, end_rows, of_each_end
from linkwise.families.learned._features.global_view import FAR, RANKS, landmark_distances, spectrum
from linkwise.families.learned._features.profiles import (
    BEST_DAMPED,
    BEST_THREE,
    BEST_TWO,
    CLUSTERING,
    DEGREE,
    SHARE,
    STATISTICS,
    Profiles,
    profiles,
)
from linkwise.families.learned._spreading import DAMPED, THREE, TWO
from linkwise.graph import Adjacency
from linkwise.kernels.prefetch import prefetch
from linkwise.sampling.training import HUB_DEGREE
from linkwise.streams import generator

NEIGHBORS = "common neighbours"
PATHS = "paths of three links"
WALKS = "longer walks"
POSITION = "position in the network"
ENDS = "how well connected each is"

_GROUPS = {
    NEIGHBORS: (
        "common neighbors", "adamic-adar", "resource allocation", "jaccard", "hub promoted",
        "hub depressed", "clustered neighbors", "closure",
        *of_each_end("two-step against best", "closure"),
    ),
    PATHS: (
        "three-paths", "l3", "three-step", "l3 per degree", "three-path density",
        *of_each_end("three-step against best", "likest neighbor", "like neighbors"),
    ),
    WALKS: (
        "four-step", "five-step", "six-step", "two-step cosine", "three-step cosine",
        "pagerank product", "pagerank cosine", *of_each_end("pagerank", "pagerank against best"),
    ),
    POSITION: (
        *(f"{name} {rank}" for rank in RANKS for name in ("reconstruction", "spectral cosine")),
        "distance at most", "distance at least", "landmark difference",
    ),
}  # fmt: skip
_REASONS = {name: reason for reason, names in _GROUPS.items() for name in names}
_AT_NEIGHBORS, _AT_PATHS, _AT_WALKS, _AT_POSITION = (
    list(_REASONS).index(names[0]) for names in _GROUPS.values()
)

# The columns of ``_Structure.weights``: 1 / k, 1 / sqrt k, and what turns a walk's mass at the
# node into a cosine.
_INVERSE, _INVERSE_ROOT, _LIKENESS = range(3)
# The columns of ``_Layout.gains``
_COMMON, _ADAMIC, _RESOURCE, _CLUSTERED, _CLOSURE, _PATHS, _THREE, _L3 = range(8)
_NEIGHBOR_LIKENESS = 3
"""The column of ``_Layout.signature`` after the walk's own."""
_NODES_IN_CACHE = 50_000
_AHEAD = 3


class _Structure(NamedTuple):
    indptr: Offsets
    indices: Nodes
    weights: Singles
    eigenvalues: Singles
    eigenvectors: Singles
    distances: Array


class _Layout(NamedTuple):
    """The surroundings of the current owner. Slot 0 serves all the nodes outside them."""

    slots: Nodes
    met: Nodes
    gains: Floats
    """By slot, what a pair gains if its other end has that node as a neighbour."""
    likeness: Singles
    """By slot, the cosine between the node's neighbours and the owner's."""
    signature: Singles
    marks: Array
    """A bit for each node with a slot. Unlike the slots, these stay in the processor's cache."""
    marked: Offsets
    """Room for the entries of one list that are marked."""

    @classmethod
    def room(cls, n: int) -> "_Layout":
        slots, met = np.zeros((2, n + 2), np.int32)
        singles = np.zeros(n + 1, np.float32), np.zeros((n + 1, 4), np.float32)
        marks, marked = np.zeros(n // 64 + 1, np.uint64), np.empty(n + 1, np.int64)
        return cls(slots, met, np.zeros((n + 1, 8)), *singles, marks, marked)


def structure(
    lists: Adjacency, communities: list[Nodes], budget: int, width: int, seed: int
) -> list[Block]:
    """``budget`` is the links that a walk may follow, and ``width`` the size of its signature.

    A graph that outgrows the processor's cache is renumbered by its ``communities``, the finest
    first, so that a walk stays within a few stretches of memory.
    """
    place = np.arange(lists.n_rows, dtype=np.int32)
    if lists.n_rows > _NODES_IN_CACHE:
        place[np.lexsort(np.stack([-lists.degree, *communities]))] = place.copy()
        shape = lists.n_rows, lists.n_rows
        lists = Adjacency.from_pairs(place[lists.rows()], place[lists.indices], shape)
    nodes, degree = profiles(lists, budget, width), np.maximum(lists.degree, 1)
    share = np.maximum(nodes.statistics[:, SHARE], 1e-12)
    graph = _Structure(
        lists.indptr,
        lists.indices,
        np.stack([1 / degree, degree**-0.5, np.sqrt(degree / share)], 1, dtype=np.float32),
        *spectrum(lists, generator(seed, "spectrum")),
        landmark_distances(lists, generator(seed, "landmarks")),
    )
    scratch = Scratch(lambda: _Layout.room(lists.n_rows))

    def fill(pairs: Pairs, out: Singles, at: int) -> None:
        with scratch.lend() as layout:
            _describe(graph, nodes, Pairs(*(place[end] for end in pairs)), layout, out, at)

    return [Block(_REASONS, fill), end_rows(ENDS, STATISTICS, nodes.statistics[place])]


@kernel
def _describe(
    graph: _Structure, nodes: Profiles, pairs: Pairs, layout: _Layout, out: Singles, at: int
) -> None:
    owner, met = i64(-1), i64(0)
    for i in range(len(pairs.owner)):
        if pairs.owner[i] != owner:
            _clear(met, layout)
            owner = i64(pairs.owner[i])
            met = _lay_out(graph, nodes, owner, layout)
        coming = min(i + 2, len(pairs.owner) - 1)
        _fetch(graph, nodes, i64(pairs.first[coming] + pairs.second[coming] - pairs.owner[coming]))
        first, second = i64(pairs.first[i]), i64(pairs.second[i])
        other, end, row = first + second - owner, i64(owner == second), out[i, at:]
        _short_paths(graph, nodes, owner, other, end, layout, row)
        _walks(graph, nodes, owner, other, end, layout, row)
        _position(graph, first, second, nodes.component[first] == nodes.component[second], row)
    _clear(met, layout)


@inline
def _fetch(graph: _Structure, nodes: Profiles, node: int) -> None:
    """Start loading what a pair needs of its other end. On a large graph that wait is the cost."""
    width = nodes.nodes.shape[1]
    for line in range(0, 64, 16):
        prefetch(graph.indices, graph.indptr[node] + line)
        prefetch(graph.eigenvectors, node * graph.eigenvectors.shape[1] + line)
    for line in range(0, 32, 16):
        prefetch(nodes.nodes, node * width + line)
    for line in range(0, 96, 16):
        prefetch(nodes.mass, 3 * node * width + line)
    prefetch(graph.distances, node * graph.distances.shape[1])
    prefetch(nodes.statistics, node * nodes.statistics.shape[1])
    prefetch(nodes.norms, 3 * node)
    prefetch(nodes.lengths, node)


@inline
def _meet(node: int, met: int, layout: _Layout) -> tuple[int, int]:
    """A node's slot, and how many are taken now."""
    slot = layout.slots[u32(node)]
    layout.met[u64(met + 1)] = node
    met += slot == 0
    slot = layout.slots[u32(node)] = slot if slot else met
    return u32(slot), met


@kernel
def _lay_out(graph: _Structure, nodes: Profiles, owner: int, layout: _Layout) -> int:
    met, gains, weights = i64(0), layout.gains, graph.weights
    first, last = graph.indptr[owner], graph.indptr[owner + 1] - 1
    for entry in range(first, last + 1):
        near, later = u32(graph.indices[entry]), i64(graph.indices[min(entry + 2 * _AHEAD, last)])
        prefetch(graph.indptr, later)
        prefetch(weights, later * weights.shape[1])
        prefetch(nodes.statistics, later * nodes.statistics.shape[1])
        prefetch(graph.indices, graph.indptr[graph.indices[min(entry + _AHEAD, last)]])
        start, stop = graph.indptr[near], graph.indptr[near + 1]
        inverse, inverse_root = weights[near, _INVERSE], weights[near, _INVERSE_ROOT]
        slot, met = _meet(near, met, layout)
        gains[slot, _COMMON], gains[slot, _RESOURCE] = 1, inverse
        gains[slot, _ADAMIC] = 1 / np.log(max(stop - start, 2))
        gains[slot, _CLUSTERED] = nodes.statistics[near, CLUSTERING]
        gains[slot, _CLOSURE] = nodes.closure[entry]
        layout.signature[slot, _NEIGHBOR_LIKENESS] = weights[near, _LIKENESS]
        for j in range(u64(start), u64(stop if stop - start <= HUB_DEGREE else start)):
            prefetch(weights, i64(graph.indices[j]) * weights.shape[1])
            slot, met = _meet(graph.indices[j], met, layout)
            gains[slot, _PATHS] += 1
            gains[slot, _THREE] += inverse
            gains[slot, _L3] += inverse_root
    for slot in range(u64(1), u64(met + 1)):
        far = u32(layout.met[slot])
        counted = weights[far, _INVERSE] >= 1 / HUB_DEGREE
        gains[slot, _PATHS] *= counted
        gains[slot, _THREE] *= counted * weights[far, _INVERSE]
        gains[slot, _L3] *= counted * weights[far, _INVERSE_ROOT]
    for j in range(nodes.lengths[owner]):
        reached = nodes.nodes[owner, j]
        slot, met = _meet(reached, met, layout)
        layout.likeness[slot] = nodes.mass[owner, j, TWO] * weights[reached, _LIKENESS]
        for column in range(3):
            layout.signature[slot, column] = nodes.mass[owner, j, column]
    for slot in range(u64(1), u64(met + 1)):
        node = u64(layout.met[slot])
        layout.marks[node >> u64(6)] |= u64(1) << (node & u64(63))
    return met


@kernel
def _clear(met: int, layout: _Layout) -> None:
    for slot in range(u64(1), u64(met + 1)):
        layout.slots[u32(layout.met[slot])] = layout.likeness[slot] = 0
        layout.marks[u64(layout.met[slot]) >> u64(6)] = 0
        for column in range(8):
            layout.gains[slot, column] = 0
        for column in range(4):
            layout.signature[slot, column] = 0


@inline
def _against_best(nodes: Profiles, node: int, best: int, value: float) -> float:
    return value / (nodes.statistics[node, best] + 1e-12)


@inline
def _set_likeness(
    graph: _Structure, node: int, end: int, likest: float, squares: float, row: Singles
) -> None:
    """How like ``node``, at the given end, the neighbours of the other end are."""
    scale = np.float64(graph.weights[node, _LIKENESS]) / graph.weights[node, _INVERSE_ROOT]
    row[_AT_PATHS + 6 + 3 * end] = likest * scale
    row[_AT_PATHS + 7 + 3 * end] = squares * scale * scale


@inline
def _short_paths(
    graph: _Structure, nodes: Profiles, owner: int, other: int, end: int, layout: _Layout,
    row: Singles,
) -> None:  # fmt: skip
    """``end`` is 0 if the owner is the pair's first end, and 1 if it is the second."""
    common = adamic = resource = clustered = paths = l3 = three = likest = squares = 0.0
    closure = own_closure = its_closure = 0.0
    gains, count = layout.gains, u64(0)
    for j in range(u64(graph.indptr[other]), u64(graph.indptr[other + 1])):
        node, layout.marked[count] = u64(u32(graph.indices[j])), j
        count += (layout.marks[node >> u64(6)] >> (node & u64(63))) & u64(1)
    for i in range(count):
        j = u64(layout.marked[i])
        slot = u32(layout.slots[u32(graph.indices[j])])
        common += gains[slot, _COMMON]
        adamic += gains[slot, _ADAMIC]
        resource += gains[slot, _RESOURCE]
        clustered += gains[slot, _CLUSTERED]
        closure += gains[slot, _CLOSURE] * nodes.closure[j]
        own_closure += gains[slot, _CLOSURE]
        its_closure += gains[slot, _COMMON] * nodes.closure[j]
        paths += gains[slot, _PATHS]
        three += gains[slot, _THREE]
        l3 += gains[slot, _L3]
        likeness = np.float64(layout.likeness[slot])
        likest, squares = max(likest, likeness), squares + likeness * likeness
    own, its = max(nodes.statistics[owner, DEGREE], 1.0), max(nodes.statistics[other, DEGREE], 1.0)
    root = np.sqrt(own * its)
    at = _AT_NEIGHBORS
    row[at], row[at + 1], row[at + 2] = common, adamic, resource
    row[at + 3] = common / max(own + its - common, 1.0)
    row[at + 4], row[at + 5] = common / min(own, its), common / max(own, its)
    row[at + 6], row[at + 7] = clustered, closure
    row[at + 8 + 2 * end] = _against_best(nodes, owner, BEST_TWO, resource / (own * np.sqrt(its)))
    row[at + 10 - 2 * end] = _against_best(nodes, other, BEST_TWO, resource / (its * np.sqrt(own)))
    row[at + 9 + 2 * end], row[at + 11 - 2 * end] = own_closure, its_closure
    at = _AT_PATHS
    row[at], row[at + 1], row[at + 2] = paths, l3, three
    row[at + 3], row[at + 4] = l3 / root, paths / (own * its)
    row[at + 5 + 3 * end] = _against_best(nodes, owner, BEST_THREE, three / (own * np.sqrt(its)))
    row[at + 8 - 3 * end] = _against_best(nodes, other, BEST_THREE, three / (its * np.sqrt(own)))
    _set_likeness(graph, owner, end, likest, squares, row)


@inline
def _walks(
    graph: _Structure, nodes: Profiles, owner: int, other: int, end: int, layout: _Layout,
    row: Singles,
) -> None:  # fmt: skip
    four = five = six = damped = back = likest = squares = 0.0
    ids, mass, signature = nodes.nodes[other], nodes.mass[other], layout.signature
    for j in range(u64(nodes.lengths[other])):
        node = u32(ids[j])
        slot = u32(layout.slots[node])
        four += signature[slot, TWO] * mass[j, TWO]
        five += signature[slot, TWO] * mass[j, THREE] + signature[slot, THREE] * mass[j, TWO]
        six += signature[slot, THREE] * mass[j, THREE]
        damped += signature[slot, DAMPED] * mass[j, DAMPED]
        back = mass[j, DAMPED] if node == owner else back
        likeness = np.float64(mass[j, TWO] * signature[slot, _NEIGHBOR_LIKENESS])
        likest, squares = max(likest, likeness), squares + likeness * likeness
    _set_likeness(graph, other, 1 - end, likest, squares, row)
    forth = signature[layout.slots[other], DAMPED]
    own, its = max(nodes.statistics[owner, DEGREE], 1.0), max(nodes.statistics[other, DEGREE], 1.0)
    root, at = np.sqrt(own * its), _AT_WALKS
    row[at], row[at + 1], row[at + 2] = four * root, five * root, six * root
    row[at + 3] = _cosine(four, nodes.norms[owner, TWO], nodes.norms[other, TWO])
    row[at + 4] = _cosine(six, nodes.norms[owner, THREE], nodes.norms[other, THREE])
    row[at + 5] = damped * root
    row[at + 6] = _cosine(damped, nodes.norms[owner, DAMPED], nodes.norms[other, DAMPED])
    row[at + 7 + 2 * end], row[at + 9 - 2 * end] = forth, back
    row[at + 8 + 2 * end] = _against_best(nodes, owner, BEST_DAMPED, forth)
    row[at + 10 - 2 * end] = _against_best(nodes, other, BEST_DAMPED, back)


@inline
def _cosine(product: float, square: float, other_square: float) -> float:
    return product / np.sqrt(np.float64(square) * other_square + 1e-40)


@vector_kernel
def _position(graph: _Structure, first: int, second: int, connected: bool, row: Singles) -> None:
    x, y, start = graph.eigenvectors[first], graph.eigenvectors[second], 0
    rebuilt = product = square = other_square = f32(0)
    for i in range(len(RANKS)):
        for j in range(u64(start), u64(RANKS[i])):
            value = graph.eigenvalues[j]
            weight = max(value, f32(0))
            rebuilt += value * x[j] * y[j]
            product += weight * x[j] * y[j]
            square += weight * x[j] * x[j]
            other_square += weight * y[j] * y[j]
        row[_AT_POSITION + 2 * i] = rebuilt
        row[_AT_POSITION + 2 * i + 1] = _cosine(product, square, other_square)
        start = RANKS[i]
    most, least, difference = u8(2 * FAR), u8(0), 0
    for j in range(u64(graph.distances.shape[1])):
        a, b = graph.distances[first, j], graph.distances[second, j]
        gap = u8(max(a, b) - min(a, b))
        most, least, difference = min(most, u8(a + b)), max(least, gap), difference + gap
    at = _AT_POSITION + 2 * len(RANKS)
    row[at], row[at + 1], row[at + 2] = most if connected else 3 * FAR, least, difference
