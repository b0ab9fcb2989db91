import networkx as nx
import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.families.walks import _resistance, simrank
from tests.reference import proximity as dense
from tests.reference.proximity import GRAPHS, assert_scores, matrix, on_every_graph

_LINKS = pl.DataFrame(
    list(nx.powerlaw_cluster_graph(500, 3, 0.6, seed=0).edges), ["source", "target"], orient="row"
)
SOCIAL = lw.Graph(_LINKS.with_columns(weight=1 + pl.col("target") % 3))


@on_every_graph
@pytest.mark.parametrize("solver", ["exact", "iterate", "push"])
def test_rooted_pagerank(graph, weighted, solver):
    expected = dense.both_ways(graph, dense.rooted_pagerank(matrix(graph, weighted), 0.2))
    model = lw.fit(graph, "rooted-pagerank", restart=0.2, weighted=weighted, solver=solver)
    assert_scores(model, expected, abs=1e-4 if solver == "push" else 1e-10)


def test_push_finds_the_best_of_rooted_pagerank():
    exact = lw.fit(SOCIAL, "rooted-pagerank", solver="exact").score_rows(SOCIAL.labels)
    recalls = [
        dense.list_recall(lw.fit(SOCIAL, "rooted-pagerank", solver="push", effort=effort), exact)
        for effort in (4, 64)
    ]
    assert recalls[0] < recalls[1] > 0.95


def passage_scores(graph, weighted, restart, normed):
    a = matrix(graph, weighted)
    times = dense.hitting_times(a, restart)
    if normed:
        times *= dense.stationary(a, graph.directed, restart)
    hitting = times if graph.directed else np.minimum(times, times.T)
    return {"hitting-time": hitting, "commute-time": times + times.T}


@on_every_graph
@pytest.mark.parametrize("restart", [0, 0.2])
@pytest.mark.parametrize("normed", [False, True])
def test_hitting_and_commute_times(graph, weighted, restart, normed):
    options = {"weighted": weighted, "restart": restart, "normed": normed}
    scores = passage_scores(graph, weighted, restart, normed)
    for method, times in scores.items():
        expected = -np.minimum(times, 1e30)
        assert_scores(lw.fit(graph, method, **options), expected, rel=1e-8)
        if restart or not graph.directed:
            sketched = lw.fit(graph, method, solver="sketch", effort=1024, **options)
            errors = np.abs(
                sketched.score_rows(graph.labels[: graph.n_left]) - expected[: graph.n_left]
            )
            allowed = 0.02 * times if restart else 0.15 * scores["commute-time"]
            assert (errors <= np.where(np.isfinite(times), allowed, 0)[: graph.n_left]).all()


@pytest.mark.parametrize("few_cycles", [0, 10_000], ids=["iterated", "factorised"])
def test_the_sketch_of_commute_times_is_close(few_cycles, monkeypatch):
    monkeypatch.setattr(_resistance, "_FEW_CYCLES", few_cycles)
    exact = lw.fit(SOCIAL, "commute-time").score_rows(SOCIAL.labels)
    model = lw.fit(SOCIAL, "commute-time", solver="sketch")
    errors = np.abs(model.score_rows(range(50)) / exact[:50] - 1)
    assert np.median(errors) < 0.05
    assert errors.max() < 0.3
    assert dense.list_recall(model, exact) > 0.7


def test_lists_of_hitting_times_with_restart_are_close():
    options = {"restart": 0.15, "normed": True}
    exact = lw.fit(SOCIAL, "hitting-time", **options).score_rows(SOCIAL.labels)
    assert (
        dense.list_recall(lw.fit(SOCIAL, "hitting-time", solver="sketch", **options), exact) > 0.85
    )


def test_a_directed_walk_without_restart_has_no_sketch():
    with pytest.raises(lw.UnsupportedError, match="Set restart above 0"):
        lw.fit(GRAPHS["directed"], "hitting-time", restart=0, solver="sketch")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_simrank(kind, weighted):
    graph, a = GRAPHS[kind], matrix(GRAPHS[kind], weighted)
    for options, steps, error in [
        ({}, 200, 1e-4),
        ({"tolerance": 1e-12}, 200, 1e-12),
        ({"steps": 3}, 3, 1e-12),
        ({"solver": "sketch", "effort": 2048}, 200, 0.01),
    ]:
        model = lw.fit(graph, "simrank", decay=0.7, weighted=weighted, **options)
        assert_scores(model, dense.simrank(a, 0.7, steps), abs=error)


def test_simrank_in_single_precision_keeps_its_tolerance(monkeypatch):
    monkeypatch.setattr(simrank, "_MOST_NODES_IN_DOUBLES", 0)
    assert_scores(lw.fit(SOCIAL, "simrank"), dense.simrank(matrix(SOCIAL), 0.8, 60), abs=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_sketch_finds_the_best_of_simrank(weighted):
    exact = lw.fit(SOCIAL, "simrank", weighted=weighted).score_rows(SOCIAL.labels)
    model = lw.fit(SOCIAL, "simrank", weighted=weighted, solver="sketch")
    assert dense.list_recall(model, exact) > 0.9
