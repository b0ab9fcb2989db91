import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse

import linkwise as lw
from linkwise.families import registry
from tests.graphs import open_pairs, pairs, planted, random_rows
from tests.io.contents import attributes, links, rows

FAMILIES = registry.families()
UNTRAINED = [name for name in FAMILIES if FAMILIES[name] in ("neighborhood", "paths")]


@pytest.mark.parametrize("method", UNTRAINED)
def test_an_update_equals_a_fresh_fit(method):
    table = random_rows(20, 90, 6)
    new = (pl.col("source") % 7 == 3) | (pl.col("target") % 7 == 3)
    model, fresh = lw.fit(table.filter(~new), method), lw.fit(table, method)
    model.top()
    assert model.update(table.filter(new)) is model
    assert_frame_equal(model.recommend(3), fresh.recommend(3))


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
def test_the_graph_is_that_of_all_rows(kind):
    table = random_rows(30, 60, 7).with_columns(relation=pl.col("time").cast(str))
    model = lw.fit(lw.Graph(table[:20], **kind), "random").update(table[20:])
    whole = lw.Graph(table, **kind)
    assert (model.graph.labels, rows(model.graph)) == (whole.labels, rows(whole))
    assert open_pairs(model.graph) == open_pairs(whole)


def test_auto_serves_new_nodes_without_training(monkeypatch):
    model = lw.fit(planted())
    monkeypatch.setattr(type(model.method), "learn", None)
    model.update([(-1, node) for node in range(6)])
    assert set(model.recommend(3, [-1])["target"]) <= set(range(6, 14))


def test_removing_takes_every_record_and_keeps_the_nodes():
    model = lw.fit(pairs("a-b b-a a-b b-c c-d"), "common-neighbors")
    model.update(pairs("d-e"), remove=pairs("b-a"))
    assert (links(model.graph), model.graph.n_nodes) == ("b-c c-d d-e", 5)
    assert model.score(pairs("a-c c-e")).tolist() == [0, 1]


def test_missing_weights_are_one_and_missing_times_the_latest():
    days = [dt.date(2024, 1, 1), dt.date(2024, 1, 5)]
    table = pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "weight": [2, 3], "date": days})
    assert rows(lw.fit(table, "jaccard").update(pairs("c-d")).graph)[2] == ("c", "d", 1, days[1])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_what_is_known_of_nodes_follows_them(form):
    nodes = pl.DataFrame({"id": ["b", "d", "e"], "age": [1, 2, 3]})
    graph = lw.Graph(
        pairs("b-d"), nodes=nodes, features=form([[1], [2], [3]]), non_links=pairs("b-e d-e")
    )
    model = lw.fit(graph, "jaccard").update(pairs("a-b d-e"))
    model.update(
        lw.Graph(
            pairs("c-b"),
            nodes=pl.DataFrame({"id": ["b", "c"], "age": [None, 9]}),
            features=[[7], [8]],
        )
    )
    graph = model.graph
    assert attributes(graph) == {"age": [None, 1, 9, 2, 3]}
    assert sparse.csr_array(graph.features).toarray().ravel().tolist() == [0, 1, 8, 2, 3]
    assert graph.index.frame(graph.non_links.source, graph.non_links.target).rows() == [("b", "e")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"remove": [(1, 3)]}, "not a link"),
        ({"remove": [(1, 9)]}, "no node 9"),
        ({"remove": [(1, 2), (2, 3)]}, "no links"),
        ({"new_links": [("1", "3")]}, "as text"),
        ({"new_links": lw.Graph([(1, 3)], directed=True)}, "same 'directed'"),
        ({"new_links": "more.csv"}, "linkwise.read"),
    ],
)
def test_a_refused_update_changes_nothing(arguments, message):
    model = lw.fit([(1, 2), (2, 3)], "jaccard")
    with pytest.raises(lw.InputError, match=message):
        model.update(**arguments)
    assert links(model.graph) == "1-2 2-3"


def test_a_fit_that_does_not_carry_over_is_refused():
    class Learned(lw.Jaccard):
        def learn(self, graph):
            return {"per node": np.zeros(graph.n_nodes)}

    with pytest.raises(lw.UnsupportedError, match="Fit it again"):
        Learned().fit(pairs("a-b")).update(pairs("b-c"))


def test_the_weights_of_plain_rows_are_not_dropped():
    model = lw.fit(lw.Graph([("a", "b", 2.0), ("b", "c", 3.0)], weight=3), "jaccard")
    rows = [("a", "d", 0.4)]
    with pytest.raises(lw.InputError, match="weight=3"):
        model.update(rows)
    assert 0.4 in model.update(lw.Graph(rows, weight=3)).graph.links.weight
