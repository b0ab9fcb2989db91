"""Features of what the two nodes are, and of what their neighbours are."""

from typing import Any

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.families._sparse_rows import rescaled, unit_sparse_rows
from linkwise.families.learned._features.blocks import (
    Block,
    Pairs,
    Paths,
    Rows,
    closest,
    computed,
    ends,
    entries,
    middle,
    normalised,
    products,
    unit_rows,
)
from linkwise.families.learned._features.links import matrix_of
from linkwise.families.learned._features.traits import Space, Traits, indicators
from linkwise.graph import Graph
from linkwise.streams import generator

_UNKNOWN = -1.0
_SAMPLE, _BEST_OF_SAMPLE = 512, 3


def attributes(graph: Graph, paths: Paths, traits: Traits, seed: int) -> list[Block]:
    """``graph`` holds the links of the kind that is asked for."""
    links, blocks = matrix_of(graph), []
    for name, (values, ranks) in traits.numbers.items():
        blocks += _number(name, values, ranks, links)
    for name, codes in traits.categories.items():
        blocks.append(mixing(name, name, codes, graph))
    for space in traits.spaces:
        blocks += _space(paths, space, links, seed)
    return blocks


def _number(name: str, values: Floats, ranks: Floats, links: Any) -> list[Block]:
    known = ~np.isnan(values)
    around = links @ np.nan_to_num(values) / np.maximum(links @ known, 1)

    def gap(left: Floats, right: Floats, label: str) -> Block:
        def between(u: Nodes, v: Nodes) -> Array:
            return np.nan_to_num(np.abs(left[u] - right[v]), nan=_UNKNOWN)

        return computed(name, f"{name}, {label}", between)

    return [
        gap(values, values, "difference"),
        gap(values, around, "first end against the other's neighbors"),
        gap(around, values, "second end against the other's neighbors"),
        computed(name, f"{name}, rise", lambda u, v: np.nan_to_num(ranks[v] - ranks[u])),
        ends(name, {name: np.nan_to_num(ranks, nan=_UNKNOWN)}),
    ]


def mixing(reason: str, name: str, codes: Array, graph: Graph) -> Block:
    """Whether two nodes are of one class, and how readily they and their classes link."""
    codes = codes.astype(np.int32)
    members = indicators(codes)
    out = matrix_of(graph, direction="out") @ members
    into = matrix_of(graph, direction="in") @ members if graph.directed else out
    between, sizes = members.T @ out, np.maximum(members.sum(0), 1)
    sent, received, total = between.sum(1) + 1, between.sum(0) + 1, max(out.sum(), 1)
    out_share, in_share = (out.sum(1) + 1) / total, (into.sum(1) + 1) / total
    joining, sending = entries(between), entries(out)
    receiving = entries(into) if graph.directed else sending

    def fill(pairs: Pairs, rows: Singles, at: int) -> None:
        u, v = pairs.first, pairs.second
        a, b = codes[u], codes[v]
        links = joining(a, b)
        rows[:, at] = ((a == b) & (a >= 0)) / sizes[a]
        rows[:, at + 1] = links / (sent[a] / total * received[b])
        rows[:, at + 2] = links / (sizes[a] * sizes[b])
        rows[:, at + 3] = sending(u, b) / (out_share[u] * received[b])
        rows[:, at + 4] = receiving(v, a) / (in_share[v] * sent[a])

    measures = "lift", "density", "first end's liking", "second end's liking"
    names = [f"same {name}", *(f"{name}, {measure}" for measure in measures)]
    return Block(dict.fromkeys(names, reason), fill)


def _space(paths: Paths, space: Space, links: Any, seed: int) -> list[Block]:
    reason, own, gap = f"likeness of {space.name}", space.vectors, not space.by_angle
    degree = links.sum(1).astype(np.float32)[:, None]

    def compare(name: str, left: Singles, right: Singles) -> Block:
        return products(reason, f"{space.name}, {name}", left, right, gap)

    def averaged(vectors: Singles) -> Singles:
        """Over each node and its neighbours."""
        if gap:
            return (vectors + links @ vectors) / (degree + 1)
        vectors = vectors / np.sqrt(degree + 1)
        return unit_rows(vectors + links @ vectors)

    around = links @ own
    around = np.where(degree > 0, around / np.maximum(degree, 1), own) if gap else unit_rows(around)
    once = averaged(own)
    twice = averaged(once)
    blocks = [
        compare("own", own, own),
        compare("first end and the other's neighbors", own, around),
        compare("second end and the other's neighbors", around, own),
        compare("averaged once", once, once),
        compare("averaged twice", twice, twice),
    ]
    measures = {f"{space.name}, nearest": space.reach}
    if gap:
        squares = np.square(own, dtype=float).sum(axis=1)
        spread = degree[:, 0] * squares + links @ squares - 2 * (own * (links @ own)).sum(axis=1)
        measures[f"{space.name}, length of links"] = np.sqrt(
            spread.clip(min=0) / (degree[:, 0] + 1)
        )
    else:
        measures[f"{space.name}, own and neighbors'"] = (own * around).sum(axis=1)
        for name, vectors, best in (
            ("own", own, space.reach),
            ("averaged once", once, _best_of_sample(once, seed)),
            ("averaged twice", twice, _best_of_sample(twice, seed)),
        ):
            blocks += _against_best(compare(name, vectors, vectors), best)
    if space.exact is not None:
        blocks += _exact(paths, reason, space, links)

    near, steps = normalised(space.alike), normalised(links)
    alike, link = Rows.of(near), Rows.of(steps)
    return [
        *blocks,
        ends(reason, measures),
        closest(reason, f"{space.name}, closest neighbor", own, link),
        paths.sum(reason, f"{space.name}, alike twice", alike, alike),
        paths.sum(reason, f"{space.name}, alike then link", alike, link),
        paths.sum(reason, f"{space.name}, link then alike", link, alike),
        paths.sum(reason, f"{space.name}, alike neighbors", link, link, middle(near, True)),
        paths.sum(reason, f"{space.name}, linked alikes", alike, alike, middle(steps, True)),
    ]


def _exact(paths: Paths, reason: str, space: Space, links: Any) -> list[Block]:
    """Cosines of the sparse vectors, which keep the rare words that the leading axes lose."""
    own = once = Rows.of(space.exact)
    if space.light:
        damped = rescaled(space.exact, (links.sum(1) + 1) ** -0.5, np.ones(space.exact.shape[1]))
        once = Rows.of(unit_sparse_rows(damped + links @ damped))
    return [
        paths.sum(reason, f"{space.name}, exact", own, own),
        paths.sum(reason, f"{space.name}, exact, first end averaged", once, own),
        paths.sum(reason, f"{space.name}, exact, second end averaged", own, once),
        paths.sum(reason, f"{space.name}, exact, both averaged", once, once),
    ]


def _best_of_sample(vectors: Singles, seed: int) -> Singles:
    """Each node's mean cosine to the nearest few of a sample of the others."""
    sample = generator(seed, "sample").permutation(len(vectors))[:_SAMPLE]
    others, best = vectors[sample].T, np.empty(len(vectors), np.float32)
    for span in threads.spans(len(vectors), 1 << 12):
        threads.checkpoint()
        cosines = vectors[span] @ others
        inside = np.flatnonzero((sample >= span.start) & (sample < span.stop))
        cosines[sample[inside] - span.start, inside] = 0
        best[span] = np.sort(cosines, axis=1)[:, -_BEST_OF_SAMPLE:].mean(axis=1)
    return best


def _against_best(block: Block, best: Singles) -> list[Block]:
    ((name, reason),) = block.reasons.items()

    def fill(pairs: Any, out: Singles, at: int) -> None:
        block.fill(pairs, out, at)
        out[:, at + 1] = out[:, at] / np.maximum(best[pairs.second], 0.01)
        out[:, at] /= np.maximum(best[pairs.first], 0.01)

    return [Block({f"{name}, against the {end} end's best": reason for end in "12"}, fill)]
