"""Neighbourhood scores against the fastest peers. Our times include the fit."""

from functools import partial

import numpy as np

import linkwise as lw
from benchmarks.common import Table, geometric_mean, load, race
from benchmarks.peers import similarity

GRAPHS = ["ca-AstroPh", "com-DBLP", "web-NotreDame", "BlogCatalog", "BA-1M"]
OTHERS = {
    "common-neighbors": {},
    "jaccard": {},
    "hub-promoted": {},
    "resource-allocation": {"weighted": True},
    "total-neighbors": {},
    "preferential-attachment": {},
}


def run(data):
    graphs = {name: load(data, name) for name in GRAPHS}
    top_ten(graphs)
    given_pairs({name: graphs[name] for name in ("ca-AstroPh", "BA-1M")})
    other_scores(graphs)


def recommend(graph, method, **options):
    return lw.fit(graph, method, **options).recommend(10)


def turns(graph):
    return int(np.clip(1.5e7 // graph.n_edges, 3, 12))


def top_ten(graphs):
    table = Table(
        "Adamic-Adar, top 10 for every node (seconds)",
        *("network", "linkwise", "sparse_dot_topn", "ratio", "largest relative difference"),
    )
    ratios = []
    for name, graph in graphs.items():
        ours, peer = partial(recommend, graph, "adamic-adar"), similarity.sparse_dot_topn(graph, 10)
        difference = np.abs(peer().data / ours()["score"].to_numpy() - 1).max()
        mine, theirs = race({"ours": ours, "peer": peer}, turns(graph) + 1).values()
        ratios.append(theirs / mine)
        table.row(name, mine, theirs, f"{ratios[-1]:.1f}x", f"{difference:.0e}")
    table.row("geometric mean", "", "", f"{geometric_mean(ratios):.1f}x", "")


def given_pairs(graphs):
    table = Table(
        "Adamic-Adar, a million given pairs (seconds)",
        *("network", "pairs", "linkwise", "SciPy", "GraphBLAS", "graph-tool", "ratio to fastest"),
    )
    for name, graph in graphs.items():
        for kind, pairs in draw_pairs(graph, 1_000_000).items():
            runners = {
                "ours": lambda graph=graph, pairs=pairs: lw.fit(graph, "adamic-adar").score(pairs),
                "scipy": similarity.scipy_rows(graph, pairs),
                "graphblas": similarity.graphblas_masked(graph, pairs),
            }
            np.testing.assert_allclose(runners["ours"](), runners["scipy"](), rtol=1e-9)
            mine, *others = race(runners, 3).values()
            others.append(similarity.graph_tool_seconds(graph, pairs, 3))
            table.row(name, kind, mine, *others, f"{np.nanmin(others) / mine:.1f}x")


def draw_pairs(graph, count):
    """Uniform pairs, and the ends of two-step walks from uniform nodes."""
    rng, lists = np.random.default_rng(0), graph.adjacency()
    starts = ends = rng.choice(np.flatnonzero(lists.degree), 2 * count)
    for _ in range(2):
        ends = lists.indices[lists.indptr[ends] + rng.integers(lists.degree[ends])]
    kinds = {"random": rng.integers(graph.n_nodes, size=2 * count), "two-hop": ends}
    return {
        kind: np.column_stack([starts, ends])[starts != ends][:count]
        for kind, ends in kinds.items()
    }


def other_scores(graphs):
    names = (method + ", weighted" * bool(options) for method, options in OTHERS.items())
    table = Table("Other scores, top 10 for every node (seconds)", "network", *names)
    for name, graph in graphs.items():
        jobs = {m: partial(recommend, graph, m, **options) for m, options in OTHERS.items()}
        table.row(name, *race(jobs, 2).values())
