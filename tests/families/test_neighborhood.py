import itertools
import math

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from tests.graphs import open_pairs, pairs, planted, random_rows
from tests.reference.neighborhood import Neighborhoods

SUMS = ["common-neighbors", "adamic-adar", "resource-allocation"]
OVERLAPS = ["jaccard", "cosine", "sorensen", "hub-promoted", "hub-depressed", "leicht-holme-newman"]
SCORES = [*SUMS, *OVERLAPS, "preferential-attachment", "total-neighbors"]
INDICES = ["common-neighbors", "resource-allocation", "within-inter", "same-community"]
FORMS = [
    {},
    {"weighted": True},
    {"weighted": True, "exponent": -0.5},
    {"half_life": 10},
    {"weighted": True, "half_life": 25},
]


@pytest.mark.parametrize("method", SCORES)
@given(
    seed=st.integers(0, 1000),
    form=st.sampled_from(FORMS),
    directed=st.booleans(),
    neighbors=st.sampled_from(["both", "in", "out", "through"]),
)
def test_scores_equal_their_definitions(method, seed, form, directed, neighbors):
    rows = random_rows(12, 45, seed)
    graph = lw.Graph(rows, directed=directed)
    twin = Neighborhoods(rows.rows(), directed, neighbors, **form)
    asked = list(itertools.permutations(graph.labels, 2))
    scores = lw.fit(graph, method, neighbors=neighbors, **form).score(asked)
    assert scores == pytest.approx([twin.score(method, *pair) for pair in asked], rel=1e-11)


def graph_with_hubs(seed, directed):
    """Hubs of several sizes that overlap, over a sparse or a dense background."""
    rng, n = np.random.default_rng(seed), 900
    links = [rng.integers(n, size=([60, 700, 2500][seed % 3], 2))]
    for hub, size in enumerate(rng.choice([55, 70, 130, 260, 420, 800], rng.integers(2, 7))):
        spokes = np.column_stack([rng.choice(n, size, replace=False), np.full(size, hub)])
        links += [spokes, spokes[::2, ::-1]]
    links = np.concatenate(links)
    weight = rng.integers(1, 4, len(links))
    rows = pl.DataFrame({"source": links[:, 0], "target": links[:, 1], "weight": weight})
    return lw.Graph(rows, directed=directed, nodes=range(n))


@pytest.mark.parametrize(
    ("method", "options"),
    [(method, {"weighted": weighted}) for method in SCORES for weighted in (False, True)]
    + [("community-neighbors", {"index": index}) for index in INDICES],
)
@pytest.mark.parametrize("seed", range(6))
def test_shortcuts_past_hubs_lose_nothing(method, options, seed):
    if "weighted" in options:
        options = options | {"neighbors": ["both", "both", "both", "out", "in", "through"][seed]}
    graph = graph_with_hubs(seed, directed=seed > 2)
    model, n = lw.fit(graph, method, **options), graph.n_nodes
    sources = np.arange(0, n, 3)
    every = np.column_stack([np.repeat(sources, n), np.tile(np.arange(n), len(sources))])
    linked = graph.adjacency("out").to_scipy().toarray()[sources].ravel()
    open_ = (every[:, 0] != every[:, 1]) & ~linked
    scores = np.zeros(len(every))
    scores[open_] = model.score(every[open_])
    scores = scores.reshape(len(sources), n)
    for k, step in [(1, 1), (10, 1), (40, 1), (10, 7)]:
        lists = model.recommend(k, sources, among=range(0, n, step))
        best = -np.sort(-scores[:, ::step])[:, :k]
        np.testing.assert_allclose(lists["score"], best[best > 0], rtol=1e-12)
        listed = scores[lists["source"].to_numpy() // 3, lists["target"].to_numpy()]
        np.testing.assert_allclose(lists["score"], listed, rtol=1e-12)
    if not options.get("weighted"):
        longer = model.recommend(40, sources).filter(pl.col("rank") <= 10)
        assert model.recommend(10, sources).equals(longer)


@pytest.mark.parametrize("method", ["adamic-adar", "common-neighbors", "jaccard", "hub-promoted"])
def test_thinning_sparse_lists_loses_nothing(method):
    graph = lw.Graph(list(nx.barabasi_albert_graph(20_000, 3, seed=0).edges))
    model = lw.fit(graph, method)
    # One target less switches thinning off.
    others = model.recommend(6, among=range(19_999)).filter(pl.col("rank") <= 5)
    thinned = model.recommend(5).filter(~(pl.col("target") == 19_999).any().over("source"))
    assert thinned.equals(others.join(thinned, on="source", how="semi", maintain_order="left"))


def test_scores_equal_those_of_networkx():
    network = nx.Graph(planted(inside=0.4, between=0.08))
    nx.set_node_attributes(network, {node: node // 14 for node in network}, "community")
    nodes = pl.DataFrame({"id": list(network), "block": [f"b{node // 14}" for node in network]})
    graph = lw.Graph(list(network.edges), nodes=nodes)
    asked = open_pairs(graph)
    community = {"method": "community-neighbors", "community": "block"}
    for theirs, options in [
        (nx.adamic_adar_index, {"method": "adamic-adar"}),
        (nx.jaccard_coefficient, {"method": "jaccard"}),
        (nx.cn_soundarajan_hopcroft, community),
        (nx.ra_index_soundarajan_hopcroft, community | {"index": "resource-allocation"}),
        (nx.within_inter_cluster, community | {"index": "within-inter"}),
    ]:
        expected = [score for _, _, score in theirs(network, asked)]
        assert lw.fit(graph, **options).score(asked) == pytest.approx(expected)


def test_louvain_recovers_planted_blocks():
    graph = lw.Graph(planted(blocks=5))
    asked = open_pairs(graph)
    scores = lw.fit(graph, "community-neighbors", index="same-community").score(asked)
    assert scores.tolist() == [u // 14 == v // 14 for u, v in asked]


def test_nodes_without_a_community_share_none():
    nodes = pl.DataFrame({"id": list("abcd"), "team": ["x", None, "x", None]})
    graph = lw.Graph(pairs("a-b b-c c-d"), nodes=nodes)
    model = lw.fit(graph, "community-neighbors", index="same-community", community="team")
    assert model.score(pairs("a-c b-d")).tolist() == [1, 0]
    with pytest.raises(lw.InputError, match="Did you mean 'team'"):
        lw.fit(graph, "community-neighbors", community="teem")


@pytest.mark.parametrize("centrality", ["degree", "closeness", "betweenness"])
def test_centralities_equal_those_of_networkx(centrality):
    network = nx.Graph([*planted(inside=0.3, between=0.02), (50, 51), (51, 52)])
    central = getattr(nx, f"{centrality}_centrality")(network)
    graph = lw.Graph(list(network.edges))
    asked = open_pairs(graph)
    expected = [sum(central[z] ** 2 for z in nx.common_neighbors(network, *p)) for p in asked]
    model = lw.fit(graph, "centrality-neighbors", centrality=centrality, power=2)
    assert model.score(asked) == pytest.approx(expected)


@pytest.mark.parametrize("centrality", ["closeness", "betweenness"])
def test_sampled_centrality_is_near_the_exact_one(centrality):
    graph = lw.Graph(list(nx.barabasi_albert_graph(600, 3, seed=0).edges))
    exact, sampled = (
        lw.fit(graph, "centrality-neighbors", centrality=centrality, roots=roots).state[
            "centrality"
        ]
        for roots in (None, 200)
    )
    assert sampled.sum() == pytest.approx(exact.sum(), rel=0.03)
    assert 0.97 < np.corrcoef(exact, sampled)[0, 1] < 1


def test_random_scores_are_uniform_and_follow_the_seed():
    graph = lw.Graph([(node, node + 1) for node in range(199)])
    asked = open_pairs(graph)
    first, second = (lw.fit(graph, "random", seed=seed).score(asked) for seed in (0, 1))
    assert np.histogram(first, 10, (0, 1))[0] == pytest.approx([len(asked) / 10] * 10, rel=0.02)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2


def test_a_loop_makes_no_node_its_own_neighbour():
    model = lw.fit(pairs("a-b b-c b-b"), "adamic-adar")
    assert model.score(pairs("a-c"))[0] == pytest.approx(1 / math.log(2), rel=1e-14)


def test_a_reversed_row_is_the_same_link():
    model = lw.fit(pairs("a-b b-a b-c"), "common-neighbors")
    assert (model.graph.n_edges, model.score(pairs("a-c"))[0]) == (2, 1)


def test_jaccard_on_a_path():
    assert lw.fit(pairs("a-b b-c c-d"), "jaccard").score(pairs("a-c"))[0] == 1 / 2


@pytest.mark.parametrize("method", OVERLAPS)
def test_isolated_nodes_score_zero(method):
    model = lw.fit(lw.Graph(pairs("a-b b-c c-d"), nodes=["y", "z"]), method)
    assert model.score(pairs("y-z a-z")).tolist() == [0, 0]


@pytest.mark.parametrize("shared", [200, 70_000])
def test_counts_do_not_overflow(shared):
    links = np.array([(hub, leaf) for hub in (-1, -2) for leaf in range(shared)])
    model = lw.fit(links, "common-neighbors")
    assert model.score([(-1, -2)])[0] == shared
    assert model.top(2).rows() == [(-2, -1, shared), (0, 1, 2)]


@pytest.mark.parametrize("method", SUMS)
def test_the_order_of_terms_breaks_no_tie(method):
    links, asked = [], []
    for i, degrees in enumerate(itertools.permutations([2, 3, 6, 7])):
        asked.append((f"{i}u", f"{i}v"))
        for j, degree in enumerate(degrees):
            others = [*asked[-1], *(f"{i}leaf{j}.{leaf}" for leaf in range(degree - 2))]
            links += [(f"{i}middle{j}", other) for other in others]
    model = lw.fit(links, method)
    listed = model.recommend(1, [source for source, _ in asked])["score"]
    assert len({*model.score(asked), *listed}) == 1


@pytest.mark.parametrize("method", ["adamic-adar", "jaccard", "total-neighbors", "random"])
def test_a_long_path_is_served(method):
    path = np.column_stack([np.arange(99_999), np.arange(1, 100_000)])
    assert lw.fit(path, method).recommend(1).height == 100_000


def test_half_life_favours_recent_links():
    days = [f"2020-01-{day:02}" for day in (1, 1, 21, 21)]
    rows = pl.DataFrame({"source": list("abax"), "target": list("bcxy"), "date": days})
    graph = lw.Graph(rows.with_columns(pl.col("date").str.to_date()))
    model = lw.fit(graph, "common-neighbors", half_life="10d")
    assert model.score(pairs("a-c a-y")).tolist() == [0.25, 1]


def test_bad_weights_are_refused_only_when_used():
    graph = lw.Graph([("a", "b", -1), ("b", "c", 2)], weight=3)
    assert lw.fit(graph, "jaccard").score(pairs("a-c"))[0] == 1
    with pytest.raises(lw.UnsupportedError, match=r"\('a', 'b'\) has the weight -1"):
        lw.fit(graph, "jaccard", weighted=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"half_life": 3}, "needs times"),
        ({"half_life": "soon"}, "not a length of time"),
        ({"exponent": 2}, "needs weighted"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(lw.LinkwiseError, match=message):
        lw.fit(pairs("a-b b-c"), "jaccard", **options)
