"""Lists over vectors, against scoring every pair."""

import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.families import registry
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
    assert_exact(VectorScorer(graph, left, right), graph, k, rng.random(2500) < share)


@pytest.mark.parametrize("floor", [-np.inf, 0.0])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_short_targets_are_skipped_without_loss(unit, floor):
    graph, rng = lw.Graph(random_rows(6000, 9000, 0), directed=True), np.random.default_rng(0)
    n = graph.n_nodes
    left, right = rng.normal(size=(2, n, 5)) * rng.lognormal(0, 2, (2, n, 1)) * unit
    right[:, 0], right[:, 1] = 3 * unit, right[:, 1] + unit
    scorer = VectorScorer(graph, left, right, floor=floor)
    assert_exact(scorer, graph, 10, np.ones(n, bool))
    sources = np.arange(100, dtype=np.int32)
    assert scorer.scan.counted(sources, 10, masked(graph, np.ones(n, bool)))[2] < 0.3 * 100 * n


@pytest.mark.parametrize("given", ["nothing", "attributes", "table"])
@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel", "matrix-factorization"])
def test_the_lists_of_stochastic_fits_are_exact(method, given):
    nodes = pl.DataFrame({"node": range(600), "team": (np.arange(600) % 4).astype(str)})
    graph = lw.Graph(random_rows(600, 3000, 0), nodes=nodes)
    pairs = pl.concat([random_rows(600, 1000, 0), random_rows(600, 3000, 1)])[:, :2]
    table = pairs.with_columns(x=pl.sum_horizontal(pl.all()) % 7 - 3) if given == "table" else None
    options = {"steps": 10, "attributes": given == "attributes"}
    model = registry.create(method, options).fit(graph, table)
    assert_exact(model.scorer, graph, 10, np.ones(600, bool))


def clustered(n, width):
    rng = np.random.default_rng(0)
    places = rng.normal(size=(60, 12))[rng.integers(60, size=n)] + rng.normal(0, 0.5, (n, 12))
    return places @ rng.normal(size=(12, width))


@pytest.mark.parametrize(("bipartite", "width"), [(False, 13), (True, 12), (False, 61)])
def test_the_index_has_the_recall_that_it_states(bipartite, width, capsys):
    graph = lw.Graph(random_rows(2500, 9000, 0), bipartite=bipartite)
    n, vectors = graph.n_nodes, clustered(graph.n_nodes, width)
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    scorer.prepare_lists()
    for side, other in [("left", "right"), ("right", "left")][: 1 + bipartite]:
        sources = graph.index.positions(side)[:400]
        asked = sources, 10, masked(graph, np.isin(np.arange(n), graph.index.positions(other)))
        found, exact = scorer.best(*asked), brute_force(scorer, *asked)
        stated = scorer.indexes[other].recall
        assert f"{stated:.1%}" in capsys.readouterr().err
        assert (found.counts == 10).all()
        assert not graph.adjacency().contains(np.repeat(sources, 10), found.targets).any()
        hits = found.targets.reshape(-1, 10, 1) == exact.targets.reshape(-1, 1, 10)
        assert hits.any(axis=2).mean() > stated - 0.03 > 0.94


def test_ties_do_not_lower_the_stated_recall():
    graph, rng = lw.Graph(random_rows(1000, 3000, 0)), np.random.default_rng(0)
    vectors = np.eye(4)[rng.integers(4, size=graph.n_nodes)]
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    scorer.prepare_lists()
    scorer.best(np.arange(3, dtype=np.int32), 5, masked(graph, np.ones(graph.n_nodes, bool)))
    assert scorer.indexes["right"].recall == 1


def test_few_allowed_targets_bypass_the_index():
    graph, rng = lw.Graph(random_rows(2500, 9000, 0)), np.random.default_rng(0)
    vectors = rng.normal(size=(graph.n_nodes, 30))
    scorer = VectorScorer(graph, vectors, vectors, search="approximate")
    assert_exact(scorer, graph, 5, rng.random(graph.n_nodes) < 0.2)


@pytest.mark.parametrize("kind", ["clustered", "scattered"])
def test_an_index_serves_only_long_requests_and_only_if_it_pays(kind, monkeypatch):
    monkeypatch.setattr("linkwise.families._vector_scorer.MOST_EXACT_WORK", 0)
    graph = lw.Graph(random_rows(3000, 9000, 0), nodes=range(3000))
    vectors = np.random.default_rng(0).normal(size=(3000, 64))
    vectors = clustered(3000, 64) if kind == "clustered" else vectors
    scorer = VectorScorer(graph, vectors, vectors)
    assert_exact(scorer, graph, 5, np.ones(3000, bool))
    assert not scorer.indexes
    scorer.best(np.arange(256, dtype=np.int32), 5, masked(graph, np.ones(3000, bool)))
    assert (scorer.indexes["right"] is not None) == (kind == "clustered")
