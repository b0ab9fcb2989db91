"""Path and walk scores as dense matrices, straight from their definitions."""

import numpy as np
import pytest

import linkwise as lw
from tests.graphs import random_rows


def _rows(seed):
    """Two pieces, with dead ends if directed."""
    far = random_rows(6, 9, seed + 1)
    far = far.with_columns(far["source"] + 20, far["target"] + 20)
    return random_rows(18, 48, seed).vstack(far)


GRAPHS = {
    "undirected": lw.Graph(_rows(0), nodes=[99]),
    "directed": lw.Graph(_rows(2), directed=True, nodes=[99]),
    "bipartite": lw.Graph(_rows(4), bipartite=True),
}


def on_every_graph(test):
    kinds = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
    return pytest.mark.parametrize("weighted", [False, True])(kinds(test))


def matrix(graph, weighted=False):
    a = np.zeros((graph.n_nodes, graph.n_nodes))
    a[graph.links.source, graph.links.target] = graph.links.weight if weighted else 1
    return a if graph.directed else a + a.T


def assert_scores(model, expected, rel=1e-9, abs=1e-12):
    """Every pair of different nodes, linked or not."""
    u, v = (ends.astype(np.int32) for ends in np.nonzero(~np.eye(len(expected), dtype=bool)))
    np.testing.assert_allclose(model.score_positions(u, v), expected[u, v], rtol=rel, atol=abs)


def both_ways(graph, scores):
    return scores if graph.directed else scores + scores.T


def stochastic(a):
    return a / np.maximum(a.sum(axis=1, keepdims=True), 1e-300)


def walk_from(a, root, restart=0.0):
    """The transition matrix of a walk that returns to its root by chance and from dead ends."""
    q = (1 - restart) * stochastic(a)
    q[:, root] += 1 - q.sum(axis=1)
    return q


def distances(a):
    with np.errstate(divide="ignore"):
        d = 1 / a
    np.fill_diagonal(d, 0)
    for k in range(len(a)):
        d = np.minimum(d, d[:, [k]] + d[k])
    return d


def katz(a, beta):
    return sum(np.linalg.matrix_power(beta * a, length) for length in range(1, 200))


def l3(a, directed):
    size = np.maximum(a.sum(axis=1) + directed * a.sum(axis=0), 1e-300)
    return np.einsum("ua,ab,bv,a,b->uv", a, a, a, size**-0.5, size**-0.5, optimize=True)


def local_random_walk(a, steps):
    rows = [np.linalg.matrix_power(walk_from(a, u), steps)[u] for u in range(len(a))]
    return a.sum(axis=1, keepdims=True) / a.sum() * rows


def rooted_pagerank(a, restart):
    return np.array(
        [np.linalg.matrix_power(walk_from(a, u, restart), 1024)[u] for u in range(len(a))]
    )


def propflow(a, steps):
    q, hops, flows = stochastic(a), distances(1.0 * (a > 0)), np.eye(len(a))
    for level in range(steps):
        flows = flows + (flows * (hops == level)) @ q
    return flows


def hitting_times(a, restart):
    """One linear system for each pair. Without restart, arcs between strong components go."""
    reach = np.isfinite(distances(a))
    if not restart:
        reach &= reach.T
        a = a * reach
    times = np.full(a.shape, np.inf)
    for x, y in zip(*np.nonzero(reach & ~np.eye(len(a), dtype=bool)), strict=True):
        others = np.flatnonzero(reach[x] & (np.arange(len(a)) != y))
        q = walk_from(a, x, restart)[np.ix_(others, others)]
        steps = np.linalg.solve(np.eye(len(q)) - q, np.ones(len(q)))
        times[x, y] = steps[others == x][0]
    return times


def stationary(a, directed, restart):
    """In each node's own strong component; PageRank for a directed walk with restart."""
    n, reach = len(a), np.isfinite(distances(a))
    if directed and restart:
        q = (1 - restart) * stochastic(a)
        return np.linalg.matrix_power(q + (1 - q.sum(axis=1, keepdims=True)) / n, 1024)[0]
    q = stochastic(a * reach * reach.T)
    return np.linalg.matrix_power(q / 2 + np.diag(1 - q.sum(axis=1) / 2), 1 << 14).diagonal()


def simrank(a, decay, steps=200):
    q, s = stochastic(a.T), np.eye(len(a))
    for _ in range(steps):
        s = decay * q @ s @ q.T
        np.fill_diagonal(s, 1)
    return s


def low_rank(a, rank):
    u, sizes, vt = np.linalg.svd(a)
    return u[:, :rank] * sizes[:rank] @ vt[:rank]


def list_recall(model, exact, k=10):
    """The share of the best ``k`` under the matrix ``exact`` that the model's lists hold."""
    exact = np.where(matrix(model.graph) + np.eye(len(exact)) > 0, -np.inf, exact)
    bar, lists = np.sort(exact)[:, -k], model.recommend(k)
    u, v = (model.graph.index.locate(lists[end]) for end in ("source", "target"))
    np.testing.assert_allclose(lists["score"], model.score_positions(u, v), rtol=1e-9)
    np.testing.assert_allclose(
        lists["score"],
        model.score_positions(v, u) if not model.graph.directed else lists["score"],
        rtol=1e-9,
    )
    wanted = np.minimum((exact > model.scorer.floor).sum(axis=1), k).sum()
    return (exact[u, v] >= bar[u] - 1e-9 * np.abs(bar[u])).sum() / wanted
