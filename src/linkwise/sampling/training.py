"""Training sets without leaks: links are hidden, and described by the graph that remains.

Non-links come from a few simple link models, most of them near a node, since those are the ones
to tell from links. The rate at which any pair is drawn is known, so a learner can correct for it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Flags, Floats, Nodes
from linkwise.graph import Adjacency, Graph
from linkwise.sampling.folds import Fold, random_fold
from linkwise.streams import generator

HUB_DEGREE = 2048
"""Three-step paths through a node with more neighbours than this are neither drawn nor counted."""

MODELS = ("two steps", "three steps", "pull", "uniform", "hint")
_MIX = np.array([0.4, 0.3, 0.12, 0.18, 0.15])
_MOST_LINKS = 40_000
FEW_LINKS = 1000
"""With fewer, near pairs soon repeat, so most draws are uniform."""


class Guide(NamedTuple):
    """Where links are likely, apart from near each other."""

    out_pull: Floats
    in_pull: Floats
    """How readily each node starts and ends a link. Without direction the two are the same."""
    hints: Any
    """A sparse COO matrix that weighs signs of a link, such as an arc the other way."""


@dataclass(frozen=True)
class TrainingSet:
    graph: Graph
    """What features may be computed from. It holds none of the hidden links."""
    sources: Nodes
    targets: Nodes
    labels: Flags
    """True for a hidden link, and false for a pair that is no link of the whole graph."""
    kept: float
    """The share of the hidden links that are among the pairs."""
    drawn: Floats
    """For each of ``MODELS``, how many of the non-links came from it."""
    scale: Floats
    """For each of ``MODELS``, what turns its :func:`affinities` into expected draws of a pair."""


def training_set(graph: Graph, fold: int, seed: int, negatives: float = 10) -> TrainingSet:
    """:func:`draw` for a random fold, with degrees as the pull and reversed arcs as the hints."""
    hiding = random_fold(graph, fold, seed)
    rest, degree = hiding.graph, hiding.graph.adjacency().strength()
    hints = sparse.coo_array(rest.adjacency("in").to_scipy(float) * graph.directed)
    hints.eliminate_zeros()
    return draw(hiding, Guide(degree, degree, hints), negatives, generator(seed, "non-links", fold))


def draw(fold: Fold, guide: Guide, negatives: float, rng: np.random.Generator) -> TrainingSet:
    """A fold's hidden links, and about ``negatives`` non-links for each."""
    graph, linked = fold.graph, fold.graph.n_edges > 0
    shown = fold.hidden.take(rng.permutation(len(fold.hidden))[:_MOST_LINKS])
    pulled = guide.out_pull.any() and guide.in_pull.any()
    uniform = 5 if graph.n_edges < FEW_LINKS else 1
    mix = _MIX * [linked and not graph.bipartite, linked, pulled, uniform, guide.hints.nnz > 0]
    wanted = np.ceil(negatives * max(len(shown), 1) * mix / mix.sum()).astype(int)

    sources, targets = [shown.source], [shown.target]
    drawn, scale = np.zeros((2, len(MODELS)))
    for model in np.flatnonzero(wanted):
        # A first draw shows how many more it takes, since some draws are links.
        trial = _usable(fold, *_draw(graph, guide, MODELS[model], 256, rng)[:2]).mean()
        draws = int(wanted[model] / max(trial, 0.1))
        u, v, total = _draw(graph, guide, MODELS[model], draws, rng)
        usable = _usable(fold, u, v)
        sources.append(u[usable])
        targets.append(v[usable])
        drawn[model], scale[model] = usable.sum(), draws * (1 if graph.directed else 2) / total
    u, v = np.concatenate(sources), np.concatenate(targets)
    if not graph.directed:
        u, v = np.minimum(u, v), np.maximum(u, v)
    labels, kept = np.arange(len(u)) < len(shown), max(len(shown), 1) / max(len(fold.hidden), 1)
    return TrainingSet(graph, u.astype(np.int32), v.astype(np.int32), labels, kept, drawn, scale)


def affinities(two_steps: Array, three_steps: Array, pull: Array, hint: Array) -> Floats:
    """What each of ``MODELS`` draws a pair in proportion to, as a column.

    Args:
        two_steps: The sum over common neighbours z of 1 / k(z).
        three_steps: The sum over paths u - a - b - v of 1 / (k(a) k(b)).
        pull: The guide's ``out_pull`` of u times its ``in_pull`` of v.
        hint: The pair's weight among the guide's hints.
    """
    return np.column_stack([two_steps, three_steps, pull, np.ones(len(pull)), hint])


def _draw(
    graph: Graph, guide: Guide, model: str, size: int, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Ordered pairs, and the sum of the model's affinity over all ordered pairs."""
    lists, n = graph.adjacency(), graph.n_nodes
    entries = len(lists.indices)
    u: Array
    if model == "uniform":
        first = graph.n_left if graph.bipartite else 0
        u, v = rng.integers(graph.n_left, size=size), rng.integers(first, n, size=size)
        return u, v, graph.n_left * (n - first) * (1 + graph.bipartite)
    if model == "hint":
        picks = _by_weight(guide.hints.data, size, rng)
        return guide.hints.row[picks], guide.hints.col[picks], guide.hints.data.sum(dtype=float)
    if model == "pull":
        u, v = _by_weight(guide.out_pull, size, rng), _by_weight(guide.in_pull, size, rng)
        return u, v, guide.out_pull.sum() * guide.in_pull.sum()
    u = lists.indices[rng.integers(entries, size=size)]
    a = _step(lists, u, rng)
    b = _step(lists, a, rng)
    if model == "two steps":
        return u, b, entries
    through_hub = np.maximum(lists.degree[a], lists.degree[b]) > HUB_DEGREE
    return u, np.where(through_hub, u, _step(lists, b, rng)), entries


def _by_weight(weights: Array, size: int, rng: np.random.Generator) -> Array:
    return rng.choice(len(weights), size, p=weights / weights.sum(dtype=np.float64))


def _step(lists: Adjacency, nodes: Array, rng: np.random.Generator) -> Array:
    return lists.indices[lists.indptr[nodes] + rng.integers(lists.degree[nodes])]


def _usable(fold: Fold, u: Array, v: Array) -> Flags:
    graph = fold.graph
    usable = (u < graph.n_left) != (v < graph.n_left) if graph.bipartite else u != v
    return usable & (fold.exposure[u] * fold.exposure[v] > 0) & ~fold.taken.contains(u, v)
