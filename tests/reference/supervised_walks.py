"""A graph whose later links are where a walk with known weights leads."""

import networkx as nx
import numpy as np
import polars as pl

import linkwise as lw


def planted_walks(weights, n, seed=0):
    """The graph, and the options under which a supervised random walk can find ``weights``.

    They belong to an arc's weight and to its head's attribute x, both standardised.
    """
    rng = np.random.default_rng(seed)
    a = nx.to_numpy_array(nx.barabasi_albert_graph(n, 3, seed=seed))
    tails, heads = a.nonzero()
    x, raw = rng.normal(size=n), rng.normal(size=len(tails))
    features = np.column_stack([raw, x[heads]])
    a[tails, heads] = np.exp((features - features.mean(axis=0)) / features.std(axis=0) @ weights)
    later = []
    for source in range(n):
        ball = np.flatnonzero(a[source] + a[source] @ a)
        q = a[np.ix_(ball, ball)]
        q = q / q.sum(axis=1, keepdims=True)
        visits = np.linalg.solve(np.eye(len(ball)) - 0.7 * q.T, ball == source)
        visits[(ball == source) | (a[source, ball] > 0)] = 0
        later += [(source, target) for target in ball[np.argsort(-visits)[:3]]]
    old = pl.DataFrame({"source": tails, "target": heads, "weight": np.sinh(raw), "time": 0})
    new = pl.DataFrame(np.array(later), ["source", "target"]).with_columns(weight=1.0, time=1)
    nodes = pl.DataFrame({"node": range(n), "x": x})
    graph = lw.Graph(pl.concat([old, new], how="vertical_relaxed"), directed=True, nodes=nodes)
    options = {"features": ("weight", "x of head (attribute)"), "strength": "exponential"}
    return graph, options | {"edge_types": False, "width": 0.02, "fit_weight": 100}
