"""Features of what links carry: direction, weight and relation; and of known non-links."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Floats
from linkwise.families.learned._features.blocks import (
    Block,
    Paths,
    Rows,
    computed,
    ends,
    entries,
    middle,
    normalised,
    products,
    ranks,
    unit_rows,
)
from linkwise.families.learned._features.global_view import spectrum
from linkwise.graph import Adjacency, Graph
from linkwise.graph.core import Direction
from linkwise.streams import generator

DIRECTION = "direction of nearby links"
WEIGHTS = "weights of nearby links"
RELATIONS = "links of each kind"
ABSENT = "pairs known to be absent or unobserved"

_KINDS = 6
_RANKS = (3, 10, 32)
_PAGERANK_STEPS, _DAMPING = 12, 0.85


def matrix_of(graph: Graph, values: Array | None = None, direction: Direction = "both") -> Any:
    """The links as a sparse matrix, with one value for each, or else ones."""
    if values is None:
        return graph.adjacency(direction).to_scipy(np.float32)
    return graph.adjacency(direction, values.astype(np.float32)).to_scipy()


def valued_paths(paths: Paths, reason: str, name: str, valued: Any, plain: Any) -> list[Block]:
    """Paths of two and three steps, some along a symmetric matrix and the rest along another."""
    own, other = Rows.of(valued), Rows.of(plain)
    own_middle, other_middle = middle(valued, True), middle(plain, True)
    return [
        paths.sum(reason, f"{name}, both of two steps", own, own),
        paths.sum(reason, f"{name}, first of two steps", own, other),
        paths.sum(reason, f"{name}, last of two steps", other, own),
        paths.sum(reason, f"{name}, all of three steps", own, own, own_middle),
        paths.sum(reason, f"{name}, outer of three steps", own, own, other_middle),
    ]


def direction(graph: Graph, paths: Paths, seed: int) -> list[Block]:
    """Returned arcs, wedges and paths by the directions of their arcs, and who points at whom."""
    arcs, n = matrix_of(graph, direction="out"), graph.n_nodes
    mutual, scaled = arcs.multiply(arcs.T).tocsr(), normalised(arcs)
    plain = {"out": Rows.of(arcs), "in": Rows.of(arcs.T)}
    steps = {"out": Rows.of(scaled), "in": Rows.of(scaled.T)}
    blocks = [computed(DIRECTION, "reverse arc", entries(arcs.T))]
    forth, back = middle(scaled)
    for a, b in itertools.product(steps, repeat=2):
        blocks += [
            paths.sum(DIRECTION, f"{a}-{b}", plain[a], plain[b]),
            paths.sum(DIRECTION, f"{a}-{b} walk", steps[a], steps[b]),
            paths.sum(DIRECTION, f"{a}-forth-{b} walk", steps[a], steps[b], (forth, back)),
            paths.sum(DIRECTION, f"{a}-back-{b} walk", steps[a], steps[b], (back, forth)),
        ]
    both = Rows.of(normalised(mutual))
    blocks.append(paths.sum(DIRECTION, "mutual wedges", both, both))

    # With each node split into a sender and a receiver, eigenvectors are singular vectors.
    cover = Adjacency.from_scipy(sparse.block_array([[None, arcs], [arcs.T, None]]).astype(bool))
    values, vectors = spectrum(cover, generator(seed, "arcs"))
    leading = np.argsort(-values, kind="stable")[: _RANKS[-1]]
    vectors = vectors[:, leading] * np.sqrt(values[leading].clip(min=0))
    for rank in _RANKS:
        send, receive = vectors[:n, :rank], vectors[n:, :rank]
        blocks += [
            products(DIRECTION, f"arc reconstruction {rank}", send, receive),
            products(DIRECTION, f"arc cosine {rank}", unit_rows(send), unit_rows(receive)),
        ]

    out, into, returned = arcs.sum(1), arcs.sum(0), mutual.sum(1)
    measures = {
        "out-degree": out,
        "in-degree": into,
        "arcs returned": returned,
        "share of arcs out returned": (returned + 0.5) / (out + 1),
        "share of arcs in returned": (returned + 0.5) / (into + 1),
        "in-degree of targets": arcs @ into / np.maximum(out, 1),
        "out-degree of sources": arcs.T @ out / np.maximum(into, 1),
        "pagerank along arcs": _pagerank(arcs),
        "pagerank against arcs": _pagerank(arcs.T),
    }
    return [*blocks, ends(DIRECTION, measures)]


def _pagerank(arcs: Any) -> Floats:
    visits, share = np.ones(arcs.shape[0]), _DAMPING / np.maximum(arcs.sum(1), 1)
    for _ in range(_PAGERANK_STEPS):
        visits = 1 + arcs.T @ (visits * share)
    return visits


def weights(graph: Graph, paths: Paths, signed: bool) -> list[Block]:
    """Paths along strong links, by the size and the rank of their weights, and negative ones."""
    weight, plain = graph.links.weight, matrix_of(graph)
    sizes = np.abs(weight) / max(np.abs(weight).max(initial=0), 1e-300)
    sized = matrix_of(graph, sizes / max(sizes.sum(), 1e-300) * len(sizes) + 1e-9)
    shares = (ranks(weight) / len(weight)) ** 2
    ranked, steps = matrix_of(graph, shares), normalised(plain)
    blocks = valued_paths(paths, WEIGHTS, "weight", normalised(sized), steps)
    blocks += valued_paths(paths, WEIGHTS, "weight rank", normalised(ranked, plain), steps)
    measures = {
        "strength": sized.sum(1),
        "mean weight rank": ranked.sum(1) / np.maximum(plain.sum(1), 1),
        "greatest weight": sized.max(1).toarray().ravel(),
    }
    if signed:
        negative = matrix_of(graph, weight < 0)
        blocks += valued_paths(paths, WEIGHTS, "negative", normalised(negative, plain), steps)
        measures["negative links"] = negative.sum(1)
    if graph.directed:
        into = matrix_of(graph, shares, "in")
        blocks.append(computed(WEIGHTS, "weight of reverse arc", entries(into)))
        measures |= {"strength in": into.sum(1), "strength out": into.sum(0)}
    return [*blocks, ends(WEIGHTS, measures)]


def relation_kinds(graph: Graph, relation: int | None) -> Array:
    """For each relation its kind, from 0. The asked one comes first, then those that touch its
    nodes most, and the rarest share the last kind."""
    if graph.relations is None or graph.records.relation is None:
        return np.empty(0, np.int64)
    records, near = graph.records, graph.of_relation(relation).adjacency().degree > 0
    touches = near[records.source].astype(float) + near[records.target]
    counts = np.bincount(graph.records.relation, touches, len(graph.relations))
    if relation is not None:
        counts[relation] = np.inf
    return np.argsort(np.argsort(-counts, kind="stable")).clip(max=_KINDS - 1)


def relations(graph: Graph, paths: Paths, kinds: Array) -> list[Block]:
    """The pair's own links, and its paths, by the kinds of their relations."""
    assert graph.records.relation is not None
    kind_of = kinds[graph.records.relation]
    parts = [graph.keep_records(kind_of == kind) for kind in range(kinds.max() + 1)]
    ways: tuple[Direction, ...] = ("out", "in") if graph.directed else ("both",)
    arcs = {(k, way): matrix_of(part, None, way) for k, part in enumerate(parts) for way in ways}
    blocks = [computed(RELATIONS, f"kind {key}", entries(own)) for key, own in arcs.items()]
    blocks.append(ends(RELATIONS, {f"degree {key}": own.sum(1) for key, own in arcs.items()}))
    steps = {key: Rows.of(normalised(own)) for key, own in arcs.items()}
    for (a, left), (b, right) in itertools.product(steps.items(), repeat=2):
        blocks.append(paths.sum(RELATIONS, f"kinds {a} then {b}", left, right))
    # One end resembles a node that has the first kind of link with the other.
    scaled = [normalised(matrix_of(part)) for part in parts]
    first = steps[0, ways[0]], steps[0, ways[-1]]
    for kind, matrix in enumerate(scaled[1:], 1):
        own, between = Rows.of(matrix), middle(matrix, True)
        blocks += [
            paths.sum(RELATIONS, f"first end alike in kind {kind}", own, first[1], between),
            paths.sum(RELATIONS, f"second end alike in kind {kind}", first[0], own, between),
        ]
    return blocks


def absences(graph: Graph, paths: Paths) -> list[Block]:
    """How much is known of each end, and whether nodes like one end are known to lack the other."""
    absent, unknown = (
        graph.pair_lists(pairs.source, pairs.target).to_scipy(np.float32)
        for pairs in (graph.non_links, graph.unknown)
    )
    steps = normalised(matrix_of(graph))
    link, between = Rows.of(steps), middle(steps, True)
    measures, blocks = {}, []
    for name, pairs in (("absent", absent), ("unobserved", unknown)):
        scaled = normalised(pairs)
        forth, back = Rows.of(scaled), Rows.of(scaled.T)
        blocks += [
            paths.sum(ABSENT, f"{name} then link", forth, link),
            paths.sum(ABSENT, f"link then {name}", link, back),
            paths.sum(ABSENT, f"{name} then two links", forth, link, between),
            paths.sum(ABSENT, f"two links then {name}", link, back, between),
        ]
        measures[f"{name} pairs"] = pairs.sum(0) + pairs.sum(1)
    return [*blocks, ends(ABSENT, measures)]
