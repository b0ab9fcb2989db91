"""Small graphs that tests share."""

import itertools

import networkx as nx
import numpy as np
import polars as pl

import linkwise as lw


def pairs(text):
    """``"a-b b-c"`` as a list of pairs."""
    return [tuple(link.split("-")) for link in text.split()]


def planted(blocks=3, size=14, inside=0.6, between=0.02, seed=0):
    """The links of a graph whose node i belongs to block ``i // size``."""
    return list(nx.planted_partition_graph(blocks, size, inside, between, seed=seed).edges)


def random_rows(n, m, seed):
    """Rows with repeats, reversals, loops, hubs, weights and times."""
    rng = np.random.default_rng(seed)
    ends = (n * rng.random((m, 2)) ** 2).astype(int)
    weight, time = rng.integers(1, 6, m) / 2, rng.integers(0, 50, m)
    return pl.DataFrame(
        {"source": ends[:, 0], "target": ends[:, 1], "weight": weight, "time": time}
    )


AWKWARD = {
    "one link": lambda: lw.Graph(pairs("a-b")),
    "three links": lambda: lw.Graph(pairs("a-b b-c c-d")),
    "complete": lambda: lw.Graph(list(itertools.combinations("abcde", 2))),
    "star": lambda: lw.Graph([(0, leaf) for leaf in range(1, 12)]),
    "pieces": lambda: lw.Graph(pairs("a-b b-c c-a c-d x-y y-w b-b"), nodes=["z", "a"]),
    "arc and isolated node": lambda: lw.Graph(pairs("a-b"), directed=True, nodes=["z"]),
    "blocks": lambda: lw.Graph([(f"n{u}", f"n{v}") for u, v in planted()]),
    "weighted and timed": lambda: lw.Graph(random_rows(25, 140, 1)),
    "directed": lambda: lw.Graph(random_rows(25, 140, 2), directed=True),
    "bipartite": lambda: lw.Graph(random_rows(15, 70, 3), bipartite=True),
}
"""Every registered method meets each of these."""


def open_pairs(graph):
    """Every ordered pair of labels that could be offered, by brute force."""
    linked = set(graph.index.frame(graph.links.source, graph.links.target).rows())
    if graph.bipartite:
        every = itertools.product(graph.labels[: graph.n_left], graph.labels[graph.n_left :])
    else:
        every = itertools.permutations(graph.labels, 2)
        if not graph.directed:
            linked |= {(v, u) for u, v in linked}
    return [pair for pair in every if pair not in linked]


def hide(links, share, seed=0):
    links = np.random.default_rng(seed).permutation(np.array(links))
    cut = int(share * len(links))
    return links[cut:], {frozenset(link) for link in links[:cut].tolist()}


def precision(top, hidden):
    return np.mean([frozenset(pair) in hidden for pair in top.select("source", "target").rows()])
