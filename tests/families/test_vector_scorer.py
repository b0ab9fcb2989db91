"""Lists over vectors, against scoring every pair."""

import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.families._vector_scorer import VectorScorer
from linkwise.kernels.selection import Mask
from linkwise.predictor import Scorer
from tests.graphs import random_rows


def masked(graph, allowed):
    known = graph.adjacency("out")
    return Mask(known.indptr, known.indices, allowed)


def brute_force(scorer, sources, k, mask):
    plain = Scorer()
    plain.pairs, plain.floor = scorer.pairs, scorer.floor
    return plain.best(sources, k, mask)


def assert_exact(scorer, graph, k, allowed):
    scorer.prepare_lists()
    asked = np.arange(0, graph.n_nodes, 37, dtype=np.int32), k, masked(graph, allowed)
    for found, expected in zip(scorer.best(*asked), brute_force(scorer, *asked), strict=True):
        assert found.tolist() == expected.tolist()


@pytest.mark.parametrize("k", [1, 10, 50, 3000])
@pytest.mark.parametrize("share", [1, 0.5])
def test_blocked_lists_are_exact(k, share):
    graph = lw.Graph(random_rows(2500, 9000, 0), directed=True, nodes=range(2500))
    rng = np.random.default_rng(k)
    left, right = rng.normal(size=(2, 2500, 5))
    left[::74] = 0  # all of their targets tie
    assert_exact(VectorScorer(graph, left, right, np.arcsinh), graph, k, rng.random(2500) < share)


@pytest.mark.parametrize("attributes", [False, True])
@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel", "matrix-factorization"])
def test_the_lists_of_stochastic_fits_are_exact(method, attributes):
    nodes = pl.DataFrame({"node": range(600), "team": (np.arange(600) % 4).astype(str)})
    graph = lw.Graph(random_rows(600, 3000, 0), nodes=nodes)
    model = lw.fit(graph, method, steps=10, attributes=attributes)
    assert_exact(model.scorer, graph, 10, np.ones(600, bool))


@pytest.mark.parametrize("bipartite", [False, True])
def test_the_index_has_the_recall_that_it_states(bipartite, capsys):
    graph = lw.Graph(random_rows(2500, 9000, 0), bipartite=bipartite)
    rng, n = np.random.default_rng(0), graph.n_nodes
    vectors = rng.normal(size=(60, 12))[rng.integers(60, size=n)] + rng.normal(0, 0.5, (n, 12))
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    scorer.prepare_lists()
    assert f"{scorer.index.recall:.1%}" in capsys.readouterr().err
    for side, other in [("left", "right"), ("right", "left")]:
        sources = graph.index.positions(side)[:400]
        asked = sources, 10, masked(graph, np.isin(np.arange(n), graph.index.positions(other)))
        found, exact = scorer.best(*asked), brute_force(scorer, *asked)
        assert (found.counts == 10).all()
        assert not graph.adjacency().contains(np.repeat(sources, 10), found.targets).any()
        hits = found.targets.reshape(-1, 10, 1) == exact.targets.reshape(-1, 1, 10)
        assert hits.any(axis=2).mean() > scorer.index.recall - 0.03 > 0.94


def test_ties_do_not_lower_the_stated_recall():
    graph, rng = lw.Graph(random_rows(1000, 3000, 0)), np.random.default_rng(0)
    vectors = np.eye(4)[rng.integers(4, size=graph.n_nodes)]
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    scorer.prepare_lists()
    assert scorer.index.recall == 1


def test_few_allowed_targets_bypass_the_index():
    graph, rng = lw.Graph(random_rows(2500, 9000, 0)), np.random.default_rng(0)
    vectors = rng.normal(size=(graph.n_nodes, 30))
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    assert_exact(scorer, graph, 5, rng.random(graph.n_nodes) < 0.2)


def test_an_index_that_would_read_most_targets_is_dropped(monkeypatch):
    monkeypatch.setattr("linkwise.families._vector_scorer.MOST_EXACT_WORK", 0)
    graph = lw.Graph(random_rows(2500, 9000, 0))
    vectors = np.random.default_rng(0).normal(size=(graph.n_nodes, 30))
    assert_exact(VectorScorer(graph, vectors, vectors), graph, 5, np.ones(graph.n_nodes, bool))
