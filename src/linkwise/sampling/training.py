"""Training sets without leaks: links are hidden, and described by the graph that remains.

Non-links come from a few simple link models, most of them near a node, since those are the ones
to tell from links. The rate at which any pair is drawn is known, so a learner can correct for it.
"""

from dataclasses import dataclass

import numpy as np

from linkwise.arrays import Array, Flags, Floats, Nodes
from linkwise.graph import Adjacency, Graph
from linkwise.streams import generator

FOLDS = 10
HUB_DEGREE = 2048
"""Three-step paths through a node with more neighbours than this are neither drawn nor counted."""

MODELS = ("two steps", "three steps", "degrees", "uniform", "reverse")
_MIX = np.array([0.4, 0.3, 0.12, 0.18, 0.15])
_ENOUGH_LINKS = 20_000
_MOST_LINKS = 40_000


@dataclass(frozen=True)
class TrainingSet:
    graph: Graph
    """What features may be computed from. It holds none of the hidden links."""
    sources: Nodes
    targets: Nodes
    labels: Flags
    """True for a hidden link, and false for a pair that is no link of the whole graph."""
    hidden_share: float
    """The share of the links that ``graph`` lacks."""
    kept: float
    """The share of the hidden links that are among the pairs."""
    drawn: Floats
    """For each of ``MODELS``, how many of the non-links came from it."""
    scale: Floats
    """For each of ``MODELS``, what turns its :func:`affinities` into expected draws of a pair."""


def fold_count(graph: Graph) -> int:
    """How many of the folds give enough hidden links to learn from: all on a small graph."""
    return int(np.clip(round(FOLDS * _ENOUGH_LINKS / graph.n_edges), 1, min(FOLDS, graph.n_edges)))


def training_set(graph: Graph, fold: int, seed: int, negatives: float = 10) -> TrainingSet:
    """One fold's hidden links, and about ``negatives`` non-links for each."""
    hidden = generator(seed, "folds").permutation(graph.n_edges)[fold::FOLDS]
    rest, rng = graph.without_links(hidden), generator(seed, "non-links", fold)
    shown = hidden[:_MOST_LINKS]
    mix = _MIX * [not graph.bipartite, rest.n_edges > 0, rest.n_edges > 0, 1, graph.directed]
    mix[[0, 4]] *= rest.n_edges > 0
    wanted = np.ceil(negatives * len(shown) * mix / mix.sum()).astype(int)

    sources, targets = [graph.links.source[shown]], [graph.links.target[shown]]
    drawn, scale = np.zeros((2, len(MODELS)))
    for model in np.flatnonzero(wanted):
        # A first draw shows how many more it takes, since some draws are links.
        trial = _usable(graph, *_draw(rest, MODELS[model], 256, rng)[:2]).mean()
        draws = int(wanted[model] / max(trial, 0.1))
        u, v, total = _draw(rest, MODELS[model], draws, rng)
        usable = _usable(graph, u, v)
        sources.append(u[usable])
        targets.append(v[usable])
        drawn[model], scale[model] = usable.sum(), draws * (1 if graph.directed else 2) / total
    u, v = np.concatenate(sources), np.concatenate(targets)
    if not graph.directed:
        u, v = np.minimum(u, v), np.maximum(u, v)
    labels = np.arange(len(u)) < len(shown)
    share, kept = len(hidden) / graph.n_edges, len(shown) / len(hidden)
    return TrainingSet(
        rest, u.astype(np.int32), v.astype(np.int32), labels, share, kept, drawn, scale
    )


def affinities(two_steps: Array, three_steps: Array, degrees: Array, reverse: Array) -> Floats:
    """What each of ``MODELS`` draws a pair in proportion to, as a column.

    Args:
        two_steps: The sum over common neighbours z of 1 / k(z).
        three_steps: The sum over paths u - a - b - v of 1 / (k(a) k(b)).
        degrees: k(u) k(v).
        reverse: Whether the opposite arc exists.
    """
    return np.column_stack([two_steps, three_steps, degrees, np.ones(len(degrees)), reverse])


def _draw(
    graph: Graph, model: str, size: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Ordered pairs, and the sum of the model's affinity over all ordered pairs."""
    lists, n = graph.adjacency(), graph.n_nodes
    entries = len(lists.indices)
    u: Array
    if model == "uniform":
        first = graph.n_left if graph.bipartite else 0
        u, v = rng.integers(graph.n_left, size=size), rng.integers(first, n, size=size)
        return u, v, graph.n_left * (n - first) * (1 + graph.bipartite)
    if model == "reverse":
        links = rng.integers(graph.n_edges, size=size)
        return graph.links.target[links], graph.links.source[links], graph.n_edges
    u = lists.indices[rng.integers(entries, size=size)]
    if model == "degrees":
        return u, lists.indices[rng.integers(entries, size=size)], float(entries) ** 2
    a = _step(lists, u, rng)
    b = _step(lists, a, rng)
    if model == "two steps":
        return u, b, entries
    through_hub = np.maximum(lists.degree[a], lists.degree[b]) > HUB_DEGREE
    return u, np.where(through_hub, u, _step(lists, b, rng)), entries


def _step(lists: Adjacency, nodes: Array, rng: np.random.Generator) -> Array:
    return lists.indices[lists.indptr[nodes] + rng.integers(lists.degree[nodes])]


def _usable(graph: Graph, u: Array, v: Array) -> Flags:
    usable = (u < graph.n_left) != (v < graph.n_left) if graph.bipartite else u != v
    return usable & ~graph.adjacency("out").contains(u, v)
