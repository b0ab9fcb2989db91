"""Each graph here hides its rule in one kind of information, which the links alone do not show."""

import datetime as dt

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse, spatial

import linkwise as lw
from tests.graphs import hide, planted, precision, random_rows

KINDS = ["directed", "bipartite", "weight", "time", "relation", "features"]


def found_share(model, hidden, nodes=None, **limits):
    listed = model.recommend(5, nodes, **limits).select("source", "target").rows()
    return len(hidden & set(map(frozenset, listed))) / len(hidden)


def twins(n=400):
    """Each node is linked to its twin and to one or two others at random."""
    return [(i, i + 1) for i in range(0, n, 2)], list(nx.gnm_random_graph(n, 300, seed=0).edges)


ATTRIBUTES = {
    "number": lambda key: {"nodes": pl.DataFrame({"id": range(400), "size": key * 1.5})},
    "category": lambda key: {"nodes": pl.DataFrame({"id": range(400), "team": key.astype(str)})},
    "text": lambda key: {
        "nodes": pl.DataFrame(
            {"id": range(400), "bio": [f"Node {i}x works on TOPIC{k}." for i, k in enumerate(key)]}
        )
    },
    "sparse": lambda key: {"nodes": range(400), "features": sparse.csr_array(np.eye(200)[key])},
    "dense": lambda key: {
        "nodes": range(400),
        "features": np.random.default_rng(0).normal(size=(200, 20))[key],
    },
}


@pytest.mark.parametrize("kind", ATTRIBUTES)
def test_attributes_show_what_links_cannot(kind):
    paired, noise = twins()
    seen, hidden = hide(paired, 0.15)
    key = np.random.default_rng(0).permutation(200).repeat(2)
    graph = lw.Graph([*map(tuple, seen.tolist()), *noise], **ATTRIBUTES[kind](key))
    assert precision(lw.fit(graph).top(30), hidden) > 0.8


def test_nodes_without_links_get_predictions_from_their_coordinates():
    places = np.random.default_rng(0).random((400, 2))
    links = spatial.KDTree(places).query_pairs(0.09, output_type="ndarray")
    cold = (links < 20).any(axis=1)
    nodes = pl.DataFrame({"id": range(400), "x": places[:, 0], "y": places[:, 1]})
    model = lw.fit(lw.Graph(links[~cold], nodes=nodes))
    assert precision(model.recommend(5, range(20)), set(map(frozenset, links[cold].tolist()))) > 0.8


def test_awkward_attributes_are_harmless():
    n = 42
    nodes = {
        "id": range(n),
        "empty": [None] * n,
        "same": ["x"] * n,
        "gaps": [None, float("nan"), float("inf"), 1e300, -1e300, 2.0] * 7,
        "on": [True, False, None] * 14,
        "born": [dt.date(2000 + i % 9, 1, 1) for i in range(n)],
        "tags": [["a", "b"], [], None] * 14,
        "name": [f"n{i}" for i in range(n)],
        "nested": [{"a": i} for i in range(n)],
        "latitude": [None] + [1.0, 2.0] * 20 + [3.0],
        "longitude": [5.0] * n,
    }
    features = np.where(np.eye(n, 20) > 0, np.nan, 1.0)
    model = lw.fit(lw.Graph(planted(), nodes=pl.DataFrame(nodes), features=features))
    top = model.top(20)
    assert (top["source"] // 14 == top["target"] // 14).mean() > 0.9
    assert np.isfinite(model.update([(0, 100)]).score([(1, 100)])).all()


def wedges(n=300, seed=0):
    """Two random graphs on the same nodes, and the pairs that close a wedge of the first."""
    first, second = (nx.gnm_random_graph(n, n, seed=seed + i) for i in range(2))
    closing = nx.difference(nx.power(first, 2), first)
    other = [link for link in second.edges if not first.has_edge(*link)]
    return list(first.edges), other, [link for link in closing.edges if not second.has_edge(*link)]


def table(**columns):
    """``weight={1: links, 5: other_links}`` as a frame."""
    ((name, groups),) = columns.items()
    rows = [(u, v, value) for value, links in groups.items() for u, v in np.array(links).tolist()]
    return pl.DataFrame(rows, ["source", "target", name], orient="row")


@pytest.mark.parametrize("strong", [9.0, -1.0])
def test_weights_tell_which_wedges_close(strong):
    first, other, closing = wedges()
    seen, hidden = hide(closing, 0.1)
    rows = table(weight={strong: first, 1.0: [*other, *seen]})
    with_weights, without = (lw.fit(data, effort="fast") for data in (rows, rows[:, :2]))
    assert precision(with_weights.top(50), hidden) > 0.85 > precision(without.top(50), hidden)


def test_one_relation_is_predicted_from_the_others():
    first, other, closing = wedges()
    seen, hidden = hide(closing, 0.1)
    model = lw.fit(table(relation={"knows": first, "likes": other, "meets": seen}), effort="fast")
    assert precision(model.top(50, relation="meets"), hidden) > 0.9
    asked = list(map(tuple, hidden))
    assert (
        model.score(asked, relation="meets").mean()
        > 10 * model.score(asked, relation="likes").mean()
    )


def test_a_pair_linked_in_one_relation_is_offered_in_another():
    links = list(nx.gnm_random_graph(200, 600, seed=0).edges)
    seen, hidden = hide(links, 0.1)
    model = lw.fit(table(relation={"calls": links, "texts": seen}), effort="fast")
    assert precision(model.top(60, relation="texts"), hidden) > 0.95


def stream(rows=4000, seed=0):
    """Nodes take turns at being busy, and the busy ones link at random, at a steady pace."""
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(300) for _ in range(2)])
    ends = order[np.arange(rows)[:, None] // 40 % 500 + rng.integers(100, size=(rows, 2))]
    background = rng.integers(300, size=(600, 2))
    source, target = np.concatenate([background, ends]).T
    return pl.DataFrame({"source": source, "target": target, "time": np.arange(rows + 600)})


def test_times_make_it_forecast():
    past, future = stream()[:3680], stream()[3680:]
    coming = set(map(frozenset, future[:, :2].rows()))
    model = lw.fit(past)
    top = model.top(500)
    assert precision(top, coming) > 1.2 * precision(lw.fit(past[:, :2]).top(500), coming)
    assert top["score"].mean() == pytest.approx(precision(top, coming), rel=0.2)
    assert "to link" in model.outlook(top)
    assert "by 9999 (--at)" in model.outlook(top, time=9999)

    pair = top.select("source", "target")[:1]
    once, twice = (model.score(pair, time=3679 + 920 * n)[0] for n in (1, 2))
    assert once == pytest.approx(top["score"][0])
    assert 1 - twice == pytest.approx((1 - once) ** 2)
    with pytest.raises(lw.OptionError, match="later time"):
        model.score(pair, time=5)


def test_missing_asks_a_timed_graph_for_unobserved_links():
    model = lw.fit(stream(800), missing=0.2, effort="fast")
    assert "to link" not in model.outlook(model.top(5))
    with pytest.raises(lw.UnsupportedError, match="time"):
        model.top(5, time=10_000)


def test_an_audit_does_not_hold_a_links_age_against_it():
    rows = stream(800)
    forecaster, finder = lw.fit(rows, effort="fast"), lw.fit(rows, effort="fast", missing=0.1)
    assert "to link" in forecaster.outlook(forecaster.top(5))
    assert forecaster.suspects(20).equals(finder.suspects(20))


def test_unobserved_pairs_have_the_chance_of_a_link_and_known_non_links_none():
    rng = np.random.default_rng(0)
    links = {(min(link), max(link)) for link in planted(10, 20, inside=0.5, between=0.01)}
    every = np.column_stack(np.triu_indices(200, 1))
    unknown = set(map(tuple, every[rng.random(len(every)) < 0.2].tolist()))
    absent = sorted({(0, v) for v in range(1, 20)} - links - unknown)
    model = lw.fit(lw.Graph(sorted(links - unknown), unknown=sorted(unknown), non_links=absent))
    inside = [(u, v) for u, v in unknown if u // 20 == v // 20]
    assert model.score(inside).mean() == pytest.approx(0.5, abs=0.1)
    assert not model.score(absent).any()


def test_a_bipartite_graph_is_served_by_odd_paths():
    rng = np.random.default_rng(0)
    chances = np.where(np.arange(120)[:, None] // 12 == np.arange(80) // 8, 0.7, 0.005)
    seen, hidden = hide(np.argwhere(rng.random(chances.shape) < chances) + np.array([0, 1000]), 0.1)
    assert found_share(lw.fit(lw.Graph(seen, bipartite=True)), hidden) > 0.85


@given(seed=st.integers(0, 10**6), size=st.integers(1, 14), kinds=st.sets(st.sampled_from(KINDS)))
def test_any_tiny_mix_of_information_gives_probabilities(seed, size, kinds):
    rng = np.random.default_rng(seed)
    rows = random_rows(6, size, seed).with_columns(relation=rng.integers(3, size=size))
    rows = rows.with_columns(pl.col("weight") - 1, pl.col("target") + (pl.col("source") == 0))
    rows = rows.select("source", "target", *sorted(kinds & {"weight", "time", "relation"}))
    bipartite = "bipartite" in kinds
    graph = lw.Graph(rows, bipartite=bipartite, directed="directed" in kinds and not bipartite)
    assume(graph.n_edges)
    if "features" in kinds:
        graph = graph.replace(features=rng.integers(2, size=(graph.n_nodes, 14)).astype(np.float32))
    model, proper = lw.fit(graph), graph.to_frame().filter(pl.col("source") != pl.col("target"))
    relation = proper["relation"][0] if "relation" in kinds and len(proper) else None
    assert model.top(100, relation=relation)["score"].is_between(0, 1).all()


def test_attributes_that_were_computed_from_the_links_are_left_out():
    network = nx.powerlaw_cluster_graph(80, 3, 0.5, seed=0)
    links, degree = list(network.edges), [network.degree[node] for node in range(80)]
    nodes = pl.DataFrame({"id": range(80), "k": degree, "Modularity Class": np.arange(80) % 4})
    plain, annotated = (lw.fit(lw.Graph(links, nodes=own), effort="fast") for own in (None, nodes))
    assert plain.top(20).equals(annotated.top(20))
