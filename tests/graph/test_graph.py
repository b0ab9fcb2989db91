import collections

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.graph import labels
from tests.graphs import pairs
from tests.io.contents import rows

ROWS = st.lists(st.tuples(st.integers(-3, 6), st.integers(-3, 6), st.integers(1, 3)), max_size=25)


@given(ROWS, st.booleans(), st.sampled_from([int, str, lambda n: (n,), lambda n: n * 10**12]))
def test_counts_and_lists_match_brute_force(triples, directed, label):
    given_pairs = [(label(u), label(v)) for u, v, _ in triples]
    graph = lw.Graph(given_pairs, directed=directed)
    arcs = {(u, v) for u, v in given_pairs if u != v}
    backward = {(v, u) for u, v in arcs}
    assert graph.labels == sorted({node for pair in given_pairs for node in pair})
    assert graph.n_edges == (len(arcs) if directed else len(arcs | backward) // 2)
    assert graph.n_loops == sum(u == v for u, v in given_pairs)
    assert graph.n_edges + graph.n_loops + graph.n_repeats == len(given_pairs)
    for direction, expected in (("out", arcs), ("in", backward), ("both", arcs | backward)):
        lists = graph.adjacency(direction)
        found = graph.index.frame(lists.rows(), lists.indices).rows()
        assert found == sorted(expected if directed else arcs | backward)


@given(ROWS, st.randoms())
def test_weights_add_up_in_any_order(triples, random):
    graph, total = (
        lw.Graph(triples or np.empty((0, 3)), directed=True, weight=3),
        collections.Counter(),
    )
    for u, v, weight in triples:
        total[u, v] += weight * (u != v)
    assert graph.links.weight.tolist() == [total[pair] for pair in sorted(+total)]
    random.shuffle(triples)
    assert rows(lw.Graph(triples or np.empty((0, 3)), directed=True, weight=3)) == rows(graph)


def test_a_list_given_both_ways_does_not_double_the_weights():
    both = [("a", "b", 2), ("b", "a", 2), ("b", "c", 3), ("c", "b", 3)]
    assert lw.Graph(both, weight=3).links.weight.tolist() == [2, 3]
    assert lw.Graph(both[:3], weight=3).links.weight.tolist() == [4, 3]


def test_mixed_labels_come_back_as_given():
    graph = lw.Graph([(1, "1"), ((1, 2), 0.5), (2**70, "1")])
    assert graph.labels == [0.5, 1, 2**70, "1", (1, 2)]
    with pytest.raises(lw.UnknownNodeError, match="no node 7"):
        graph.index.locate([7])


@pytest.mark.parametrize("distinct", [3, 300, 10**9])
def test_many_labels_are_numbered_like_few(monkeypatch, distinct):
    rng = np.random.default_rng(0)
    columns = [pl.Series(rng.integers(distinct, size=size)).cast(str) for size in (999, 50)]
    monkeypatch.setattr(labels, "_MANY", 100)
    found, positions = labels.Labels.factorize(columns)
    assert found.series.to_list() == sorted({*columns[0], *columns[1]})
    assert [found.take(at).to_list() for at in positions] == [c.to_list() for c in columns]


def test_dropping_links_keeps_the_nodes():
    graph = lw.Graph(pairs("a-b a-b b-c c-c")).without_links(np.array([0]))
    assert (graph.labels, rows(graph)) == (["a", "b", "c"], [("b", "c"), ("c", "c")])


def test_contains_takes_read_only_positions():
    ends = (
        pl.Series([0, 1], dtype=pl.Int32).to_numpy(),
        pl.Series([2, 2], dtype=pl.Int32).to_numpy(),
    )
    assert lw.Graph(pairs("a-b b-c")).adjacency().contains(*ends).tolist() == [False, True]


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        ([("a", None)], {}, "missing label"),
        ([(1.5, float("nan"))], {}, "missing label"),
        (["ab", "cd"], {}, "not a pair"),
        ([("a", "b"), ("c",)], {}, "Row 2"),
        ([("a", "b", "x")], {"weight": 3}, "Row 1: the weight 'x'"),
        ([("a", "b", 1)], {"weight": 3, "time": 3}, "two roles"),
        ({"a": ["b"]}, {}, "Expected pairs"),
        (np.arange(12).reshape(4, 3), {}, "two columns"),
        (np.array([[0, 1, 5], [1, 2, 3], [2, 0, 1]]), {}, "two columns"),
        (pairs("a-b"), {"nodes": ["a", "a"]}, "more than once"),
        (pairs("a-b"), {"nodes": "nodes.csv"}, "linkwise.read"),
        (pairs("a-b"), {"nodes": ["z"], "bipartite": True}, "which side"),
        (pairs("a-b"), {"features": np.eye(3)}, "a row for each"),
        (pairs("a-b"), {"unknown": pairs("b-a")}, "is a link"),
        (pairs("a-b"), {"directed": True, "bipartite": True}, "left to right"),
    ],
)
def test_bad_input_names_its_fault(data, keywords, message):
    with pytest.raises(lw.LinkwiseError, match=message):
        lw.Graph(data, **keywords)


def test_links_are_looked_up_by_arrays_that_polars_owns():
    ends = pl.concat([pl.Series([0, 1]), pl.Series([2])], rechunk=False).to_numpy(writable=True)
    lists = lw.Graph([(0, 1), (1, 2)]).adjacency()
    assert lists.contains(ends, np.ones(3, int)).tolist() == [True, False, True]
