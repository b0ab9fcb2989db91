"""The features of a pair. Each means the same in every fold, and from whichever end it is computed.

Pairs are grouped by one end, their owner, whose surroundings are laid out by node once. A pair then
costs one pass over the neighbours and the signature of its other end.
"""

from typing import NamedTuple

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, f32, i64, u8, u32, u64
from linkwise.compiling import inline, kernel, vector_kernel
from linkwise.families.learned._global_view import FAR, RANKS, landmark_distances, spectrum
from linkwise.families.learned._profiles import (
    BEST_DAMPED,
    BEST_THREE,
    BEST_TWO,
    STATISTICS,
    Profiles,
    profiles,
)
from linkwise.families.learned._spreading import DAMPED, THREE, TWO
from linkwise.graph import Graph
from linkwise.sampling.training import HUB_DEGREE, affinities
from linkwise.streams import generator

_NEIGHBORS = "common neighbours"
_PATHS = "paths of three links"
_WALKS = "longer walks"
_POSITION = "position in the network"
_DIRECTION = "direction of nearby links"
_ENDS = "how well connected each is"


def _of_each_end(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}, {end} end" for end in ("first", "second") for name in names)


GROUPS = {
    _NEIGHBORS: (
        "common neighbors", "adamic-adar", "resource allocation", "jaccard", "hub promoted",
        "hub depressed", "clustered neighbors", *_of_each_end("two-step against best"),
    ),
    _PATHS: (
        "three-paths", "l3", "three-step", "l3 per degree", "three-path density",
        *_of_each_end("three-step against best", "likest neighbor"),
    ),
    _WALKS: (
        "four-step", "five-step", "six-step", "two-step cosine", "three-step cosine",
        "pagerank product", "pagerank cosine", *_of_each_end("pagerank", "pagerank against best"),
    ),
    _POSITION: (
        *(f"{name} {rank}" for rank in RANKS for name in ("reconstruction", "spectral cosine")),
        "distance at most", "distance at least", "landmark difference",
    ),
    _ENDS: ("degree product", *_of_each_end(*STATISTICS)),
    _DIRECTION: ("reverse arc", "out-out", "out-in", "in-out", "in-in"),
}  # fmt: skip
"""The features in order, under the reason that they give. The first end is the source of an arc,
the left node of a bipartite pair, and otherwise the one of lower degree."""

MODEL_REASONS = (_NEIGHBORS, _PATHS, _ENDS, _DIRECTION)
"""The reason that each simple link model gives, the uniform one aside."""

NAMES = [name for names in GROUPS.values() for name in names]
_AT_NEIGHBORS, _AT_PATHS, _AT_WALKS, _AT_POSITION, _AT_ENDS, _AT_DIRECTION = (
    NAMES.index(names[0]) for names in GROUPS.values()
)
_OUT, _IN = 1, 2
PAIRS_PER_CHUNK = 1 << 15


class _Structure(NamedTuple):
    indptr: Offsets
    indices: Nodes
    arcs: Array
    """For each entry, ``_OUT``, ``_IN`` or both; empty without direction."""
    weights: Singles
    """For each node, what it adds as a middle: 1 / ln k, 1 / k, 1 / sqrt k and its clustering."""
    eigenvalues: Singles
    eigenvectors: Singles
    distances: Array
    by_degree: bool
    """Whether the ends are ordered by degree."""


class _Layout(NamedTuple):
    """The surroundings of the current owner, by node."""

    arcs: Array
    """Not 0 for its neighbours."""
    paths: Floats
    """Its two-step paths to a node: their number, and with the weights 1 / k and 1 / sqrt k."""
    met: Nodes
    slots: Nodes
    """One more than a node's place in its signature."""
    signature: Floats


class Features:
    """Describes pairs by one graph's structure."""

    def __init__(self, graph: Graph, budget: int, width: int, seed: int) -> None:
        lists, self.graph = graph.adjacency(), graph
        self.profiles = profiles(graph, budget, width)
        arcs = np.empty(0, np.uint8)
        if graph.directed:
            out = graph.adjacency("out", np.full(graph.n_edges, _OUT, np.uint8))
            arcs = np.asarray(
                (out + graph.adjacency("in", np.full(graph.n_edges, _IN, np.uint8))).values
            )
        degree = np.maximum(lists.degree, 1)
        clustering = self.profiles.statistics[:, STATISTICS.index("clustering")]
        weights: list[Array] = [
            1 / np.log(np.maximum(degree, 2)),
            1 / degree,
            degree**-0.5,
            clustering,
        ]
        self._structure = _Structure(
            lists.indptr,
            lists.indices,
            arcs,
            np.column_stack(weights).astype(np.float32),
            *spectrum(lists, generator(seed, "spectrum")),
            landmark_distances(lists, generator(seed, "landmarks")),
            not graph.directed and not graph.bipartite,
        )
        statistics = self.profiles.statistics
        self._layout_cost = lists.degree * statistics[:, STATISTICS.index("mean neighbor degree")]

    def of_many(self, sources: Nodes, targets: Nodes) -> Singles:
        """:meth:`of`, in chunks."""
        chunks = threads.spans(len(sources), PAIRS_PER_CHUNK)
        rows = threads.run_chunks(lambda s: self.of(sources[s], targets[s]), chunks, "Describing")
        return np.concatenate(rows)

    def of(self, sources: Nodes, targets: Nodes) -> Singles:
        """A row of ``NAMES`` for each pair."""
        n, degree = self.graph.n_nodes, self.graph.adjacency().degree
        if not self.graph.directed:
            first = np.minimum(sources, targets), np.maximum(sources, targets)
        else:
            first = sources, targets
        # The owner is the end that makes the pair cheaper, its layout being shared by its pairs.
        uses = np.bincount(sources, minlength=n) + np.bincount(targets, minlength=n)
        width = self.profiles.nodes.shape[1]
        cost = [
            3 * (self._layout_cost[own] + width) / uses[own] + degree[other]
            for own, other in ((sources, targets), (targets, sources))
        ]
        owners = np.where(cost[0] <= cost[1], sources, targets)
        layout = _Layout(
            np.zeros(n, np.uint8),
            np.zeros((n, 3)),
            np.empty(n + 1, np.int32),
            np.zeros(n, np.int32),
            np.zeros((width + 1, 3)),
        )
        out = np.zeros((len(sources), len(NAMES)), np.float32)
        order = np.argsort(owners, kind="stable")
        _describe(self._structure, self.profiles, *first, owners, order, layout, out)
        return out


def affinities_of(rows: Singles) -> Floats:
    names = "resource allocation", "three-step", "degree product", "reverse arc"
    return affinities(*(rows[:, NAMES.index(name)] for name in names))


@kernel
def _describe(
    graph: _Structure, nodes: Profiles, sources: Nodes, targets: Nodes, owners: Nodes,
    order: Offsets, layout: _Layout, out: Singles,
) -> None:  # fmt: skip
    owner, met = i64(-1), i64(0)
    for i in order:
        if owners[i] != owner:
            if owner >= 0:
                _clear(graph, nodes, owner, met, layout)
            owner = i64(owners[i])
            met = _lay_out(graph, nodes, owner, layout)
        first, second = i64(sources[i]), i64(targets[i])
        if graph.by_degree and nodes.statistics[first, 0] > nodes.statistics[second, 0]:
            first, second = second, first
        other, end, row = first + second - owner, i64(owner == second), out[i]
        _short_paths(graph, nodes, owner, other, end, layout, row)
        _walks(graph, nodes, owner, other, end, layout, row)
        _position(graph, first, second, nodes.component[first] == nodes.component[second], row)
        row[_AT_ENDS] = nodes.statistics[first, 0] * nodes.statistics[second, 0]
        for j in range(u64(nodes.statistics.shape[1])):
            row[u64(_AT_ENDS + 1) + j] = nodes.statistics[first, j]
            row[u64(_AT_ENDS + 1 + nodes.statistics.shape[1]) + j] = nodes.statistics[second, j]
        if len(graph.arcs):
            _direction(graph, other, end, layout, row)


@inline
def _lay_out(graph: _Structure, nodes: Profiles, owner: int, layout: _Layout) -> int:
    met = u64(0)
    for slot in range(graph.indptr[owner], graph.indptr[owner + 1]):
        near = u32(graph.indices[slot])
        layout.arcs[near] = graph.arcs[slot] if len(graph.arcs) else _OUT
        start, stop = graph.indptr[near], graph.indptr[near + 1]
        inverse, inverse_root = graph.weights[near, 1], graph.weights[near, 2]
        for j in range(u64(start), u64(stop if stop - start <= HUB_DEGREE else start)):
            far = u32(graph.indices[j])
            layout.met[met] = far
            met += u64(layout.paths[far, 0] == 0)
            layout.paths[far, 0] += 1
            layout.paths[far, 1] += inverse
            layout.paths[far, 2] += inverse_root
    for j in range(nodes.lengths[owner]):
        layout.slots[nodes.nodes[owner, j]] = j + 1
        for column in range(3):
            layout.signature[j + 1, column] = nodes.mass[owner, j, column]
    return i64(met)


@inline
def _clear(graph: _Structure, nodes: Profiles, owner: int, met: int, layout: _Layout) -> None:
    for near in graph.indices[graph.indptr[owner] : graph.indptr[owner + 1]]:
        layout.arcs[u32(near)] = 0
    for far in layout.met[:met]:
        for column in range(3):
            layout.paths[u32(far), column] = 0
    for node in nodes.nodes[owner, : nodes.lengths[owner]]:
        layout.slots[u32(node)] = 0


@inline
def _against_best(nodes: Profiles, node: int, best: int, value: float) -> float:
    return value / (nodes.statistics[node, best] + 1e-12)


@inline
def _short_paths(
    graph: _Structure, nodes: Profiles, owner: int, other: int, end: int, layout: _Layout,
    row: Singles,
) -> None:  # fmt: skip
    """``end`` is 0 if the owner is the pair's first end, and 1 if it is the second."""
    common = adamic = resource = clustered = paths = l3 = three = likest = 0.0
    for j in range(u64(graph.indptr[other]), u64(graph.indptr[other + 1])):
        near = u32(graph.indices[j])
        shared = np.float64(layout.arcs[near] != 0)
        inverse, inverse_root = graph.weights[near, 1], graph.weights[near, 2]
        common += shared
        adamic += shared * graph.weights[near, 0]
        resource += shared * inverse
        clustered += shared * graph.weights[near, 3]
        counted = np.float64(inverse >= 1 / HUB_DEGREE)
        paths += counted * layout.paths[near, 0]
        three += counted * layout.paths[near, 1] * inverse
        l3 += counted * layout.paths[near, 2] * inverse_root
        likest = max(likest, layout.signature[u32(layout.slots[near]), TWO] * inverse_root)
    own, its = max(nodes.statistics[owner, 0], 1.0), max(nodes.statistics[other, 0], 1.0)
    root = np.sqrt(own * its)
    at = _AT_NEIGHBORS
    row[at], row[at + 1], row[at + 2], row[at + 6] = common, adamic, resource, clustered
    row[at + 3] = common / max(own + its - common, 1.0)
    row[at + 4], row[at + 5] = common / min(own, its), common / max(own, its)
    row[at + 7 + end] = _against_best(nodes, owner, BEST_TWO, resource / (own * np.sqrt(its)))
    row[at + 8 - end] = _against_best(nodes, other, BEST_TWO, resource / (its * np.sqrt(own)))
    at = _AT_PATHS
    row[at], row[at + 1], row[at + 2] = paths, l3, three
    row[at + 3], row[at + 4] = l3 / root, paths / (own * its)
    row[at + 5 + 2 * end] = _against_best(nodes, owner, BEST_THREE, three / (own * np.sqrt(its)))
    row[at + 7 - 2 * end] = _against_best(nodes, other, BEST_THREE, three / (its * np.sqrt(own)))
    row[at + 6 + 2 * end] = likest * own


@inline
def _walks(
    graph: _Structure, nodes: Profiles, owner: int, other: int, end: int, layout: _Layout,
    row: Singles,
) -> None:  # fmt: skip
    four = five = six = damped = back = likest = 0.0
    ids, mass, signature = nodes.nodes[other], nodes.mass[other], layout.signature
    for j in range(u64(nodes.lengths[other])):
        node = u32(ids[j])
        slot = u32(layout.slots[node])
        four += signature[slot, TWO] * mass[j, TWO]
        five += signature[slot, TWO] * mass[j, THREE] + signature[slot, THREE] * mass[j, TWO]
        six += signature[slot, THREE] * mass[j, THREE]
        damped += signature[slot, DAMPED] * mass[j, DAMPED]
        back = mass[j, DAMPED] if node == owner else back
        if layout.arcs[node]:
            likest = max(likest, np.float64(mass[j, TWO]) * graph.weights[node, 2])
    forth = signature[layout.slots[other], DAMPED]
    its = max(nodes.statistics[other, 0], 1.0)
    root = np.sqrt(max(nodes.statistics[owner, 0], 1.0) * its)
    row[_AT_PATHS + 8 - 2 * end] = likest * its
    at = _AT_WALKS
    row[at], row[at + 1], row[at + 2], row[at + 5] = (
        four * root,
        five * root,
        six * root,
        damped * root,
    )
    row[at + 3] = _cosine(four, nodes.norms[owner, TWO], nodes.norms[other, TWO])
    row[at + 4] = _cosine(six, nodes.norms[owner, THREE], nodes.norms[other, THREE])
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


@inline
def _direction(graph: _Structure, other: int, end: int, layout: _Layout, row: Singles) -> None:
    """The opposite arc, and resource allocation by the directions of a wedge's two arcs."""
    row[_AT_DIRECTION] = (layout.arcs[other] & (_OUT if end else _IN)) != 0
    for j in range(graph.indptr[other], graph.indptr[other + 1]):
        near = graph.indices[j]
        own, its = layout.arcs[near], graph.arcs[j]
        if own:
            first, second = (its, own) if end else (own, its)
            for motif in range(4):
                present = (first >> (motif >> 1)) & (second >> (motif & 1)) & 1
                row[_AT_DIRECTION + 1 + motif] += present * graph.weights[near, 2]
