import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.families import registry
from tests.graphs import pairs, random_rows


@pytest.fixture(scope="module")
def path():
    return lw.fit(pairs("anna-ben ben-carl carl-dora"), "jaccard")


def test_pairs_come_in_any_container_and_keep_their_order(path):
    asked = pairs("anna-dora carl-anna ben-dora")
    frame = pl.DataFrame(asked, ["source", "target"], orient="row")
    for given in (asked, iter(asked), np.array(asked), frame, frame.select("target", "source")):
        assert path.score(given).tolist() == [0, 0.5, 0.5]
    assert path.score([]).tolist() == []


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ([("anna", "zz")], "no node 'zz'"),
        ([("anna", -1)], "no node -1"),
        ([("anna", "Karl")], "Did you mean 'carl'"),
        ([("ben", "ben")], "'ben' cannot be scored with itself"),
        (("anna", "carl"), "not a pair"),
    ],
)
def test_bad_pairs_are_named(path, asked, message):
    with pytest.raises(lw.InputError, match=message):
        path.score(asked)


def test_a_negative_label_is_no_position():
    with pytest.raises(lw.UnknownNodeError, match="no node -1"):
        lw.fit([(0, 1), (1, 2)], "jaccard").score(np.array([[0, -1]]))


def test_labels_come_back_as_given():
    assert lw.fit([(0, 5), (5, 1000000)], "jaccard").top().rows() == [(0, 1000000, 1.0)]
    mixed = lw.fit([((0, 1), "hub"), ("hub", 7)], "jaccard")
    assert mixed.recommend(1, [7]).rows() == [(7, (0, 1), 1, 1.0)]
    assert mixed.top().rows() == [(7, (0, 1), 1.0)]


def test_nodes_are_served_once_in_the_order_asked(path):
    assert path.recommend(5, ["dora", "anna", "dora"])["source"].to_list() == ["dora", "anna"]
    assert path.recommend(5, "anna").rows() == [("anna", "carl", 1, 0.5)]
    assert path.recommend(5, []).is_empty()
    assert path.top(5, among=[]).is_empty()


def test_known_non_links_are_never_offered():
    graph = lw.Graph(pairs("a-b b-c c-d"), non_links=pairs("c-a"), unknown=pairs("b-d"))
    assert lw.fit(graph, "jaccard").top().select("source", "target").rows() == pairs("b-d")


def test_the_sides_of_a_bipartite_graph_are_separate():
    model = lw.fit(lw.Graph([(1, 1), (1, 2), (2, 1)], bipartite=True))
    assert model.top().select("source", "target").rows() == [(2, 2)]
    with pytest.raises(lw.UnsupportedError, match="Use auto"):
        lw.fit(model.graph, "jaccard")


def test_top_takes_as_much_from_one_node_as_it_deserves():
    graph = lw.Graph(random_rows(300, 1500, 0))
    model = lw.fit(graph, "preferential-attachment")
    every = model.recommend(300)
    expected = every.filter(pl.col("source") < pl.col("target"))["score"].sort(descending=True)
    assert model.top(200)["score"].to_list() == expected[:200].to_list()
    assert model.top(200)["source"].value_counts()["count"].max() > 50


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.top(0), "n must be"),
        (lambda model: model.recommend(2.5), "k must be"),
        (lambda model: model.top(side="right"), "Only a bipartite graph"),
        (lambda model: model.top(relation="x"), "no relations"),
        (lambda model: model.top(time=3), "do not depend on a time"),
        (lambda model: lw.fit(model.graph, "jacard"), "Did you mean 'jaccard'"),
        (lambda model: lw.fit(model.graph, "jaccard", weigted=True), "Did you mean 'weighted'"),
        (lambda model: lw.Jaccard(neighbors="up"), "takes both, in, out or through"),
        (lambda model: lw.Auto(missing=1), "below 1"),
        (lambda model: lw.Auto(seed=1.5), "a whole number"),
        (lambda model: lw.Jaccard(weighted=True, exponent=float("nan")), "a number"),
        (lambda model: lw.fit([("a", "a")]), "no links"),
    ],
)
def test_bad_requests_get_a_clear_error(path, call, message):
    with pytest.raises(lw.LinkwiseError, match=message):
        call(path)


def test_options_are_read_from_text():
    typed = {"weighted": "True", "exponent": "-1", "half-life": "2w", "seed": "4"}
    expected = lw.Jaccard(weighted=True, exponent=-1, half_life="2w", seed=4)
    assert registry.create("jaccard", typed, from_text=True) == expected
