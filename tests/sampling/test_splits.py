import datetime
import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.sampling.splits import connected_split, k_fold, pair_split, random_split
from linkwise.sampling.temporal import temporal_split
from tests.graphs import pairs, random_rows

KINDS = st.sampled_from([{}, {"directed": True}, {"bipartite": True}])
SEEDS = st.integers(0, 1000)


def links(graph):
    return set(graph.index.frame(graph.links.source, graph.links.target).rows())


def timed(*rows):
    return lw.Graph(pl.DataFrame(rows, ["source", "target", "time"], orient="row"))


@given(KINDS, SEEDS, st.sampled_from([random_split, connected_split, pair_split]))
def test_links_go_whole_to_one_side(kind, seed, make):
    rows = random_rows(12, 120, seed)
    graph = lw.Graph(rows, **kind)
    split = make(graph, 0.3, seed)
    test = set(split.frame().rows())
    assert test | links(split.train) == links(graph)
    assert not test & links(split.train)
    assert split.train.labels == graph.labels
    kept = np.array([link not in test for link in sorted(links(graph))])
    assert split.train.links.weight.tolist() == graph.links.weight[kept].tolist()
    assert make(lw.Graph(rows.reverse(), **kind), 0.3, seed).frame().equals(split.frame())


@given(KINDS, SEEDS)
def test_non_links_are_every_other_pair(kind, seed):
    graph = lw.Graph(random_rows(14, 70, seed), **kind)
    for split in random_split(graph, 0.2, seed), temporal_split(graph, 0.5, k_train=1):
        space, n = split.non_links, graph.n_nodes
        every = itertools.permutations(range(n), 2)
        expected = [
            (u, v)
            for u, v in every
            if (graph.directed or u < v)
            and (not graph.bipartite or u < graph.n_left <= v)
            and space.eligible[[u, v]].all()
            and v not in graph.adjacency("out").row(u)
        ]
        ours = space.take(np.arange(len(space)))
        assert list(zip(ours.source, ours.target, strict=True)) == expected
        u, v = np.divmod(np.arange(n * n), n)
        numbers = space.numbers(u, v).reshape(n, n)
        assert numbers[ours.source, ours.target].tolist() == list(range(len(space)))
        assert (numbers >= 0).sum() == len(space) * (1 if graph.directed else 2)
        assert space.list_lengths().tolist() == np.bincount(space.listers(ours), None, n).tolist()


def test_a_link_listed_both_ways_is_hidden_once():
    graph = lw.Graph(pairs("a-b b-a b-c c-b c-d d-c"))
    hidden = set()
    for seed in range(20):
        split = random_split(graph, 1 / 3, seed)
        assert (split.train.n_edges, len(split.test)) == (2, 1)
        assert not set(split.frame().rows()) & links(split.train)
        hidden |= set(split.frame().rows())
    assert len(hidden) == 3


def test_a_bridge_is_never_hidden():
    graph = lw.Graph(pairs("a-b b-c c-a c-d"))
    hidden = {connected_split(graph, 0.25, seed).frame().row(0) for seed in range(30)}
    assert hidden == set(pairs("a-b b-c a-c"))
    with pytest.raises(lw.InputError, match="only 1 can go"):
        connected_split(graph, 0.5)


@given(KINDS, SEEDS)
def test_components_survive_a_connected_split(kind, seed):
    graph = lw.Graph(random_rows(30, 110, seed), **kind)
    before, after = (
        nx.number_connected_components(nx.from_scipy_sparse_array(g.adjacency().to_scipy()))
        for g in (graph, connected_split(graph, 0.2, seed).train)
    )
    assert before == after


def test_folds_hide_each_link_once():
    graph = lw.Graph(random_rows(20, 90, 0))
    assert sorted(row for s in k_fold(graph, 7) for row in s.frame().rows()) == sorted(links(graph))
    with pytest.raises(lw.OptionError, match="folds"):
        k_fold(graph, 1)


def test_a_repeat_after_the_cut_is_not_new():
    graph = timed(("a", "b", 1), ("b", "c", 1), ("b", "a", 3), ("a", "c", 3))
    for split in temporal_split(graph, cut=2), temporal_split(graph, 0.5):
        assert split.frame().rows() == [("a", "c")]
        assert split.train.records.time.tolist() == [1, 1]


@pytest.mark.parametrize(
    "cut", ["2021", 2021, "2021-01", "2020-12-31T23:00-01:00", datetime.date(2021, 1, 1)]
)
def test_a_cut_can_be_a_date(cut):
    day = datetime.date
    graph = timed((0, 1, day(2020, 1, 1)), (1, 2, day(2020, 12, 31)), (0, 2, day(2021, 1, 1)))
    split = temporal_split(graph, cut=cut)
    assert split.frame().rows() == [(0, 2)]
    assert "before 2021-01-01;" in split.description


@pytest.mark.parametrize("distant", [False, True])
def test_the_core_follows_its_definition(distant):
    rows = random_rows(60, 420, 5).filter(pl.col("source") != pl.col("target"))
    old, later = (
        nx.Graph(rows.filter(pl.col("time").is_between(*period))[:, :2].rows())
        for period in ((5, 24), (25, 44))
    )
    core = [v for v in old if v in later and old.degree[v] >= 3 and later.degree[v] >= 2]
    asked = [
        (u, v)
        for u, v in itertools.combinations(sorted(core), 2)
        if not old.has_edge(u, v) and not (distant and set(old[u]) & set(old[v]))
    ]
    split = temporal_split(
        lw.Graph(rows), start=5, cut=25, end=45, k_train=3, k_test=2, distant=distant
    )
    assert split.frame().rows() == [pair for pair in asked if later.has_edge(*pair)]
    assert len(split.test) + split.n_non_links == len(asked)
    assert split.train.n_edges == old.number_of_edges()


def test_held_out_pairs_are_unknown_in_every_relation():
    rows = random_rows(10, 150, 0).select("source", "target", relation=pl.col("time") % 3)
    graph = lw.Graph(rows, directed=True)
    split = pair_split(graph, 0.2)
    held = set(split.frame(split.train.unknown).rows())
    cells = {(u, v, r) for u, v in held for r in range(3)}
    assert len(held) == 18
    assert set(split.frame().rows()) == cells & set(rows.rows())
    assert set(split.frame(split.pool).rows()) == cells - set(rows.rows())
    assert not held & links(split.train)


def test_only_observed_pairs_are_held_out_or_ranked():
    ring, chords = ([(i, (i + step) % 12) for i in range(12)] for step in (1, 3))
    partly = lw.Graph(ring, unknown=chords)
    assert random_split(partly).n_non_links == 66 - 24
    split = pair_split(partly, 0.5)
    assert len(split.train.unknown) == 12 + 27
    assert not set(split.frame(split.pool).rows()) & {tuple(sorted(pair)) for pair in chords}
    split = pair_split(lw.Graph(ring, non_links=chords), 0.5)
    assert set(split.frame(split.pool).rows()) <= {tuple(sorted(pair)) for pair in chords}
    assert len(split.pool) + len(split.train.non_links) == 12
