"""The block models as users meet them."""

import functools
import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse

import linkwise as lw
from linkwise.families.blocks._tokens import tokens
from tests.graphs import open_pairs, pairs, planted, random_rows
from tests.reference.blocks import canonical

QUICK = {"chains": 2, "sweeps": 32, "samples": 16}


@functools.cache
def fitted(method):
    return lw.fit(planted(3, 20), method)


def groups_of(model):
    heaviest = model.memberships().group_by("node", maintain_order=True).first()
    return canonical(heaviest["group"])


@pytest.mark.parametrize("method", ["sbm", "dcsbm", "irm"])
def test_planted_blocks_are_the_groups(method):
    model = fitted(method)
    assert groups_of(model) == canonical(np.arange(60) // 20)
    sums = model.memberships().group_by("node").agg(pl.sum("weight"))["weight"]
    assert sums.to_list() == pytest.approx([1] * 60)
    matrix = model.block_matrix()
    inside = matrix.filter(pl.col("source_group") == pl.col("target_group"))
    assert inside["pairs"].to_list() == [190] * 3
    assert inside["links"].sum() == sum(u // 20 == v // 20 for u, v in planted(3, 20))
    assert matrix["links"].sum() == model.graph.n_edges


def test_blocks_that_differ_only_in_direction():
    cycle = [[0, 0.5, 0], [0, 0, 0.5], [0.5, 0, 0]]
    arcs = list(nx.stochastic_block_model([15] * 3, cycle, seed=0, directed=True).edges)
    model = lw.fit(lw.Graph(arcs, directed=True), "dcsbm")
    assert groups_of(model) == canonical(np.arange(45) // 15)
    forward, backward = model.score([(0, 20), (20, 0)])
    assert forward > 20 * backward


def test_the_sides_of_a_bipartite_graph_have_their_own_groups():
    rng = np.random.default_rng(0)
    chances = np.kron([[0.7, 0.03], [0.03, 0.7]], np.ones((12, 12)))
    links = [(int(u), f"r{v:02}") for u, v in np.argwhere(rng.random((24, 24)) < chances)]
    model = lw.fit(lw.Graph(links, bipartite=True), "dcsbm")
    assert groups_of(model) == canonical(np.arange(48) // 12)
    assert model.memberships().select("node", "side").rows()[:: model.memberships().height - 1] == [
        ("0", "left"),
        ("r23", "right"),
    ]


def test_degree_correction_keeps_hubs_with_their_block():
    rng = np.random.default_rng(0)
    activity, block = np.tile([2.5] * 5 + [0.6] * 20, 2), np.arange(50) // 25
    means = np.outer(activity, activity) * np.where(block[:, None] == block, 0.9, 0.03)
    counts = np.triu(rng.poisson(means), 1)
    model = lw.fit(np.repeat(np.argwhere(counts), counts[counts > 0], axis=0), "dcsbm")
    assert groups_of(model) == canonical(block)
    expected = model.expected_multiplicities(itertools.combinations(range(50), 2))
    assert expected.sum() == pytest.approx(counts.sum(), rel=0.05)
    assert np.corrcoef(expected, means[np.triu_indices(50, 1)])[0, 1] > 0.9


def test_weights_count_like_repeated_rows_only_when_asked():
    rows = pl.DataFrame({"source": [*"aabcc"], "target": [*"bccdc"], "weight": [3, 1, 2, 1, 2]})
    repeated = [(u, v) for u, v, weight in rows.rows() for _ in range(weight)]

    def score(graph, **options):
        return lw.fit(graph, "dcsbm", **QUICK, **options).score(pairs("a-d b-d")).tolist()

    assert score(rows, counts="weights") == score(repeated) != score(rows)
    assert score(rows) == score(repeated, counts="once")
    with pytest.raises(lw.UnsupportedError, match="whole numbers"):
        score(rows.with_columns(pl.col("weight") / 2), counts="weights")


@pytest.mark.parametrize("kind", ["category", "number", "words", "vectors"])
def test_attributes_place_a_node_without_links(kind):
    block, noise = np.append(np.arange(42) // 14, 1), np.random.default_rng(0).random((43, 3))
    given = {
        "category": {"nodes": pl.DataFrame({"id": range(43), "a": block.astype(str), "b": block})},
        "number": {"nodes": pl.DataFrame(block[:, None] + noise).with_row_index()},
        "words": {"nodes": range(43), "features": sparse.csr_array(np.tile(np.eye(3)[block], 3))},
        "vectors": {"nodes": range(43), "features": block[:, None] + noise},
    }[kind]
    offered = lw.fit(lw.Graph(planted(), **given), "irm", **QUICK).recommend(5, [42])
    assert (offered["target"] // 14 == 1).all()


def test_names_and_constants_are_no_attributes():
    nodes = pl.DataFrame({"id": range(42), "name": [f"n{i}" for i in range(42)], "same": 1})
    assert not len(tokens(lw.Graph(planted(), nodes=nodes))[1])


def test_each_relation_has_its_own_scores():
    rows = [(u, v, "friend") for u, v in planted(2, 12, 0.8, 0)]
    rows += [(u, v, "rival") for u, v in planted(2, 12, 0, 0.5)]
    graph = lw.Graph(pl.DataFrame(rows, ["source", "target", "relation"], orient="row"))
    model = lw.fit(graph, "irm", **QUICK)
    for relation, together in (("friend", True), ("rival", False)):
        top = model.top(10, relation=relation)
        assert ((top["source"] // 12 == top["target"] // 12) == together).all()
    assert model.score([(0, 1), (0, 20)]) == pytest.approx([0.8, 0.5], abs=0.15)
    assert model.suspects(1000).height == graph.n_edges
    with pytest.raises(lw.UnsupportedError, match="do not depend on a relation"):
        lw.fit(graph, "sbm", **QUICK).top(relation="friend")


@pytest.mark.parametrize("kind", ["undirected", "directed", "bipartite"])
@pytest.mark.parametrize("method", ["sbm", "dcsbm"])
def test_pruned_lists_are_exact(method, kind):
    graph = lw.Graph(random_rows(90, 500, 5), **({} if kind == "undirected" else {kind: True}))
    model, every = lw.fit(graph, method, **QUICK), open_pairs(graph)
    frame = pl.DataFrame(every, ["source", "target"], orient="row")
    ranked = frame.with_columns(score=model.score(every)).sort("source", -pl.col("score"), "target")
    expected = ranked.group_by("source", maintain_order=True).head(4)
    assert model.recommend(4).drop("rank").rows() == expected.rows()


def test_a_fit_says_whether_it_settled(capsys):
    found = lw.fit(planted(), "dcsbm").diagnostics()
    assert found.settled
    assert found.agreement > 0.95
    assert f"settled in {found.sweeps} sweeps of 8 chains" in capsys.readouterr().err
    rushed = lw.fit(random_rows(200, 900, 0), "dcsbm", sweeps=8, tolerance=1e-3)
    assert "had not settled after 8 sweeps" in capsys.readouterr().err
    assert "have mixed" in str(found._replace(r_hat=1.02))
    assert "have not mixed (R-hat 4.02)" in str(found._replace(r_hat=4.02))
    assert rushed.trace()["chain"].n_unique() == 8


def test_a_tighter_tolerance_runs_longer():
    loose, tight = (lw.fit(planted(), "hrg", chains=2, tolerance=t) for t in (1, 0.01))
    assert loose.diagnostics().sweeps < tight.diagnostics().sweeps


def test_the_number_of_blocks_is_capped():
    model = lw.fit(lw.Graph(random_rows(40, 200, 0), bipartite=True), "sbm", max_blocks=3, **QUICK)
    assert model.state["blocks"].max() <= 2


def test_swaps_raise_the_reliability_and_keep_the_number_of_links():
    model = fitted("sbm")
    graph, changes = model.reconstruct()
    assert graph.n_edges == model.graph.n_edges
    assert model.network_reliability(graph) > model.network_reliability(model.graph) == 0
    crossing = changes.with_columns(crosses=pl.col("source") // 20 != pl.col("target") // 20)
    assert crossing.filter(change="removed").head(10)["crosses"].all()
    assert not crossing.filter(change="added")["crosses"].any()


def test_swaps_and_reliability_leave_unobserved_nodes_out():
    nodes = pl.DataFrame({"id": range(43), "kind": np.arange(43) // 14 % 3})
    model = lw.fit(lw.Graph(planted(), nodes=nodes), "irm", **QUICK)
    assert 42 not in model.reconstruct().changes["target"]
    with pytest.raises(lw.InputError, match="unobserved"):
        model.network_reliability([*planted(), (0, 42)])


def test_the_consensus_dendrogram_holds_the_planted_blocks():
    model = fitted("hrg")
    parent = dict(model.dendrogram().select("group", "parent").rows())
    clusters = {group: set() for group in parent}
    for node, group, _ in model.memberships().rows():
        while group is not None:
            clusters[group].add(node)
            group = parent[group]
    assert [len(nodes) for nodes in clusters.values()] == model.dendrogram()["size"].to_list()
    assert all(set(range(start, start + 20)) in clusters.values() for start in (0, 20, 40))


def test_refusals():
    with pytest.raises(lw.UnsupportedError, match=r"3,000 nodes.*Use dcsbm"):
        lw.fit([(i, i + 1) for i in range(3000)], "hrg")
    with pytest.raises(lw.UnsupportedError, match="Use dcsbm"):
        fitted("sbm").expected_multiplicities([(0, 1)])
    with pytest.raises(lw.UnsupportedError, match="Swaps need sbm"):
        fitted("dcsbm").reconstruct()
    with pytest.raises(lw.UnknownNodeError, match="99"):
        fitted("sbm").network_reliability([(0, 99)])
    with pytest.raises(lw.InputError, match="another kind"):
        fitted("sbm").network_reliability(lw.Graph([(0, 1)], directed=True))
    with pytest.raises(lw.UnsupportedError, match="jaccard finds no groups"):
        lw.fit(planted(), "jaccard").memberships()


@pytest.mark.parametrize(
    ("method", "name"), [("sbm", "blocks"), ("sbm", "parents"), ("hrg", "order")]
)
def test_a_damaged_state_is_refused(method, name):
    model = fitted(method)
    with pytest.raises(lw.InputError, match="Fit it again"):
        model.method.model(model.graph, model.state | {name: model.state[name] + 500})


def test_swaps_leave_every_node_a_link():
    leaves = [(node, 42 + node) for node in range(0, 42, 7)]
    graph, changes = lw.fit([*planted(), *leaves], "sbm", **QUICK).reconstruct()
    assert changes.height
    assert graph.adjacency().degree.min() > 0
    assert (
        lw.fit([(0, leaf) for leaf in range(1, 6)], "sbm", **QUICK).reconstruct().changes.is_empty()
    )
