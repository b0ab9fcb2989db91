import itertools
from unittest import mock

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import linkwise as lw
from linkwise import metrics
from linkwise.families.learned._balance import Balance
from linkwise.families.learned._features import structure, topics
from linkwise.families.learned._features.attributes import mixing
from linkwise.families.learned._features.blocks import Pairs
from linkwise.families.learned._features.global_view import landmark_distances, spectrum
from tests.graphs import planted, random_rows
from tests.reference.features import dense_features, features_of, normalised


@given(st.integers(0, 1000), st.integers(5, 120), st.booleans(), st.booleans())
def test_features_equal_their_definitions(seed, rows, directed, renumbered):
    graph = lw.Graph(random_rows(20, rows, seed), nodes=range(20), directed=directed)
    adjacency = graph.adjacency().to_scipy().toarray()
    u, v = np.array(list(itertools.permutations(range(20), 2)), np.int32).T.copy()
    with mock.patch.object(structure, "_NODES_IN_CACHE", 0 if renumbered else 20):
        features = features_of(graph, 10**6, 32)
    table = features.of(u, v)
    if not directed:
        swap = (adjacency.sum(1)[u] * 20 + u) > (adjacency.sum(1)[v] * 20 + v)
        u, v = np.where(swap, v, u), np.where(swap, u, v)
    expected = dense_features(adjacency)
    if directed:
        out = graph.adjacency("out").to_scipy(float).toarray()
        walk = normalised(out)
        expected |= {"reverse arc": out.T, "out-in": out @ out, "out-out": out @ out.T}
        expected |= {"in-out walk": walk.T @ walk.T, "out-back-in walk": walk @ walk.T @ walk}
        expected |= {"in-forth-in walk": walk.T @ walk @ walk}
    plain = normalised(adjacency)
    ends = graph.records.source, graph.records.target
    if graph.n_edges and np.ptp(graph.links.weight):
        weights = np.zeros((20, 20))
        np.add.at(weights, ends, graph.records.weight * np.not_equal(*ends))
        strong = normalised(weights + weights.T)
        expected["weight, first of two steps"] = strong @ plain
        expected["weight, outer of three steps"] = strong @ plain @ strong
    for name, values in expected.items():
        np.testing.assert_allclose(
            table[:, features.names.index(name)], values[u, v], 1e-4, 1e-7, err_msg=name
        )


def test_truncated_features_are_the_same_from_either_end_and_in_any_batch():
    graph = lw.Graph(list(nx.powerlaw_cluster_graph(400, 4, 0.5, seed=0).edges))
    features = features_of(graph, 200, 16)
    others = np.arange(1, 400, dtype=np.int32)
    together = features.of(0 * others, others)
    alone = np.concatenate([features.of(others[[i]], 0 * others[:1]) for i in range(399)])
    np.testing.assert_allclose(together, alone, rtol=1e-6)


@given(seed=st.integers(0, 1000), rows=st.integers(5, 80), directed=st.booleans())
def test_mixing_equals_its_definition_and_is_zero_without_a_class(seed, rows, directed):
    graph = lw.Graph(random_rows(15, rows, seed), nodes=range(15), directed=directed)
    codes = np.random.default_rng(seed).integers(-1, 4, 15)
    u, v = np.array(list(itertools.permutations(range(15), 2)), np.int32).T.copy()
    table = np.empty((len(u), 5), np.float32)
    mixing("", "", codes, graph).fill(Pairs(u, v, u), table, 0)

    same = (codes[:, None] == codes) * (codes >= 0.0)
    arcs, classed = graph.adjacency("out").to_scipy(float).toarray(), codes >= 0
    sizes, out, into = same.sum(axis=1).clip(min=1), arcs @ classed, classed @ arcs
    sent, received, total = same @ out + 1, same @ into + 1, max(out.sum(), 1)
    expected = [
        same / sizes,
        same @ arcs @ same * total / np.outer(sent, received),
        same @ arcs @ same / np.outer(sizes, sizes),
        arcs @ same * total / np.outer(out + 1, received),
        same @ arcs * total / np.outer(sent, into + 1),
    ]
    np.testing.assert_allclose(table.T, np.array(expected)[:, u, v], 1e-5)


def test_small_communities_are_kept_beside_those_that_merge_them():
    graph = lw.Graph(list(nx.ring_of_cliques(200, 5).edges))
    finest, coarsest = features_of(graph, 100, 16).communities
    assert len(set(finest)) == len(set(zip(finest, np.arange(1000) // 5, strict=True))) == 200
    assert coarsest.max() < 100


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


def test_attribute_features_equal_their_definitions():
    rng = np.random.default_rng(0)
    team, words = rng.integers(3, size=42), rng.random((42, 30)) < 0.3
    lat, lon = rng.uniform(-80, 80, 42), rng.uniform(-180, 180, 42)
    nodes = pl.DataFrame({"id": range(42), "team": list(map(str, team)), "Lat": lat, "Lon": lon})
    graph = lw.Graph(planted(), nodes=nodes, features=sparse.csr_array(words))
    u, v = np.array(list(itertools.combinations(range(42), 2)), np.int32).T.copy()
    features = features_of(graph, 1000, 32)
    table = dict(zip(features.names, features.of(u, v).T, strict=True))

    rows = words * np.log(44 / (1 + words.sum(axis=0)))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    for name in ("features, exact", "features, own"):
        np.testing.assert_allclose(table[name], (rows @ rows.T)[u, v], atol=1e-5)
    members = np.eye(3)[team]
    density = members.T @ graph.to_scipy() @ members / np.outer(*[members.sum(axis=0)] * 2)
    np.testing.assert_allclose(table["attribute 'team', density"], density[team[u], team[v]], 1e-5)
    north, east = np.radians(lat), np.radians(lon)
    haversine = np.sin((north[u] - north[v]) / 2) ** 2
    haversine += np.cos(north[u]) * np.cos(north[v]) * np.sin((east[u] - east[v]) / 2) ** 2
    assert np.corrcoef(table["location, own"], np.sqrt(haversine))[0, 1] > 0.99999


def test_time_features_do_not_depend_on_the_unit():
    rows = random_rows(25, 140, 1)
    u, v = np.array(list(itertools.combinations(range(20), 2)), np.int32).T.copy()
    graphs = lw.Graph(rows), lw.Graph(rows.with_columns(time=1e9 + pl.col("time") ** 2))
    tables = [features_of(graph, 1000, 32).of(u, v) for graph in graphs]
    np.testing.assert_array_equal(*tables)


@given(seed=st.integers(0, 1000), rows=st.integers(5, 60))
def test_a_links_counts_are_those_of_the_graph_without_it(seed, rows):
    graph = lw.Graph(random_rows(12, rows, seed)[:, :2], nodes=range(12))
    u, v = graph.links.source, graph.links.target
    counts = Balance(features_of(graph, 10**6, 32), None, 0)._counts_if_missing(u, v)
    for i, found in enumerate(np.transpose(counts)):
        rest = graph.without_links(np.array([i])).adjacency().to_scipy(int).toarray()
        walks = [np.linalg.matrix_power(rest, steps)[u[i], v[i]] for steps in (2, 3)]
        assert found.tolist() == [*sorted(rest.sum(axis=1)[[u[i], v[i]]]), *walks]


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
def test_topics_find_groups_that_link_to_other_groups(kind):
    rng = np.random.default_rng(0)
    u, v = np.array(list(itertools.product(range(120), range(120, 240))), np.int32).T
    likely = (u + 1) % 4 == v % 4
    linked = rng.random(len(u)) < np.where(likely, 0.3, 0.01)
    flags = {kind: True} if kind != "undirected" else {}
    graph = lw.Graph(np.column_stack([u, v])[linked], **flags)
    features = features_of(graph, 1000, 32)
    table = features.of(*graph.index.locate_pairs(np.column_stack([u, v])[~linked]))
    for name, least in ("12 topics, lift", 0.9), ("32 topics", 0.8):
        assert metrics.auc(likely[~linked], table[:, features.names.index(name)]) > least


@pytest.mark.parametrize("count", topics._COUNTS)
def test_topics_do_not_depend_on_where_their_arrays_lie(count):
    arcs, results = lw.Graph(planted()).adjacency(), set()
    for gap in count, count + 4, 1000:
        rng, memory = np.random.default_rng(0), np.zeros(2000, np.float32)
        shares = rng.random((len(arcs.indices), count), np.float32)
        sends, takes = 1 + 30 * rng.random((2, arcs.n_rows, count), np.float32)
        memory[:count] = takes.sum(axis=0)
        room = memory[:count], memory[gap : gap + count]
        topics._sweep(arcs.indptr, arcs.indices, np.float32(0.01), shares, sends, takes, *room)
        results.add(shares.tobytes())
    assert len(results) == 1
