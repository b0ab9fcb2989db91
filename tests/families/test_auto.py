import itertools
import sys

import lightgbm
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import linkwise as lw
from linkwise.families.learned._examples import Examples
from linkwise.families.learned._features import NAMES, Features
from linkwise.families.learned._global_view import landmark_distances, spectrum
from linkwise.families.learned._trees import Trees, export
from tests.graphs import AWKWARD, open_pairs, pairs, planted, random_rows
from tests.reference.features import dense_features


def hide(links, share, seed=0):
    links = np.random.default_rng(seed).permutation(np.array(links))
    cut = int(share * len(links))
    return links[cut:], {frozenset(link) for link in links[:cut].tolist()}


def precision(top, hidden):
    return np.mean([frozenset(pair) in hidden for pair in top.select("source", "target").rows()])


@given(seed=st.integers(0, 1000), rows=st.integers(5, 120), directed=st.booleans())
def test_features_equal_their_definitions(seed, rows, directed):
    graph = lw.Graph(random_rows(20, rows, seed), nodes=range(20), directed=directed)
    adjacency = graph.adjacency().to_scipy().toarray()
    u, v = np.array(list(itertools.permutations(range(20), 2)), np.int32).T.copy()
    table = Features(graph, 10**6, 32, 0).of(u, v)
    if not directed:
        swap = (adjacency.sum(1)[u] * 20 + u) > (adjacency.sum(1)[v] * 20 + v)
        u, v = np.where(swap, v, u), np.where(swap, u, v)
    expected = dense_features(adjacency)
    if directed:
        out = graph.adjacency("out").to_scipy(float).toarray()
        scaled = 1 / np.sqrt(np.maximum(adjacency.sum(1), 1))
        expected |= {"reverse arc": out.T, "out-in": out * scaled @ out}
        expected |= {"out-out": out * scaled @ out.T, "in-out": out.T * scaled @ out.T}
    for name, values in expected.items():
        np.testing.assert_allclose(
            table[:, NAMES.index(name)], values[u, v], 1e-4, 1e-7, err_msg=name
        )


def test_truncated_features_are_the_same_from_either_end_and_in_any_batch():
    graph = lw.Graph(list(nx.powerlaw_cluster_graph(400, 4, 0.5, seed=0).edges))
    features = Features(graph, 200, 16, 0)
    others = np.arange(1, 400, dtype=np.int32)
    together = features.of(0 * others, others)
    alone = np.concatenate([features.of(others[[i]], 0 * others[:1]) for i in range(399)])
    np.testing.assert_allclose(together, alone, rtol=1e-6)


def test_spectrum_finds_the_leading_eigenvalues():
    lists = lw.Graph(planted(blocks=4, size=60, inside=0.3)).adjacency()
    scale = (lists.degree + lists.degree.mean()) ** -0.5
    exact = np.linalg.eigvalsh(lists.to_scipy(float).toarray() * np.outer(scale, scale))
    values, _ = spectrum(lists, np.random.default_rng(0))
    assert values[:4] == pytest.approx(exact[::-1][:4], rel=1e-3)


def test_landmark_distances_are_shortest_paths():
    network = nx.connected_watts_strogatz_graph(150, 4, 0.05, seed=0)
    found = landmark_distances(lw.Graph(list(network.edges)).adjacency(), np.random.default_rng(0))
    exact = nx.floyd_warshall_numpy(network, range(150))
    np.testing.assert_array_equal(found, exact[:, found.argmin(axis=0)])


@pytest.mark.parametrize("leaves", [2, 13, 32])
def test_exported_trees_predict_as_lightgbm_does(leaves):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 5)).round(2).astype(np.float32)
    target = rows[:, 0] * rows[:, 1] + np.sin(3 * rows[:, 2])
    settings = {"num_leaves": leaves, "verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, target), 20)
    trees = Trees(export([booster]), 5)
    np.testing.assert_allclose(trees.predict(rows), booster.predict(rows), atol=1e-12)
    base, moved = trees.contributions(rows)
    np.testing.assert_allclose(base + moved.sum(axis=1), booster.predict(rows), atol=1e-12)
    with pytest.raises(lw.InputError, match="damaged"):
        Trees(export([booster]), 1)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 3, 50)
    examples = Examples(None, rng.random(50) < 0.5, rng.normal(size=50), None, 0.4)
    slope = (examples.losses(log_odds + 1e-6) - examples.losses(log_odds - 1e-6)) / 2e-6
    np.testing.assert_allclose(examples.derivatives(log_odds)[0], slope, atol=1e-7)


@pytest.mark.parametrize("missing", [0.1, 0.3])
def test_probabilities_match_the_share_of_hits(missing):
    seen, hidden = hide(planted(blocks=20, size=25, inside=0.75, between=0.002), missing)
    top = lw.fit(seen, missing=missing).top(2000)
    assert top["score"].mean() == pytest.approx(precision(top, hidden), rel=0.2)


def test_it_learns_what_common_neighbours_cannot_see():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    seen, hidden = hide(list(grid.edges), 0.1)
    assert precision(lw.fit(seen).top(100), hidden) > 0.7
    assert precision(lw.fit(seen, "resource-allocation").top(100), hidden) == 0


def test_it_learns_that_arcs_are_returned():
    links = list(nx.gnm_random_graph(300, 900, seed=0).edges)
    returned = [(v, u) for u, v in np.random.default_rng(0).permutation(links).tolist()]
    top = lw.fit(lw.Graph(links + returned[150:], directed=True)).top(150)
    assert len(set(top.select("source", "target").rows()) & set(returned[:150])) > 140


def test_retrieval_finds_nearly_all_that_scoring_every_pair_finds():
    model = lw.fit(list(nx.powerlaw_cluster_graph(2000, 3, 0.6, seed=0).edges))
    nodes = range(0, 2000, 20)
    retrieved, every = model.recommend(10, nodes), model.recommend(2000, nodes)
    assert retrieved["score"].sum() > 0.97 * every.filter(every["rank"] <= 10)["score"].sum()


def test_the_outlook_is_honest():
    def outlook(links):
        model = lw.fit(links)
        return model.outlook(model.top(20))

    assert "not clearly better than chance" in outlook(
        list(nx.gnm_random_graph(400, 2000, 0).edges)
    )
    assert "too small" in outlook(pairs("a-b b-c c-d"))
    assert "Expect about" in outlook(planted())


def test_a_tiny_graph_prefers_pairs_with_a_common_neighbour():
    top = lw.fit(pairs("a-b b-c c-d")).top(3)
    assert top.select("source", "target").rows() == pairs("a-c b-d a-d")


@pytest.mark.parametrize("kind", ["blocks", "directed", "three links"])
def test_reasons_add_up_to_the_score(kind):
    model = lw.fit(AWKWARD[kind]())
    asked = open_pairs(model.graph)[:50]
    parts = model.scorer.reasons(*model.graph.index.locate_pairs(asked))
    np.testing.assert_allclose(expit(sum(parts.values())), model.score(asked), rtol=1e-9)


def test_a_missing_openmp_runtime_is_named(monkeypatch):
    class Broken:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    with pytest.raises(lw.LinkwiseError, match="install libgomp1"):
        lw.fit(planted())
