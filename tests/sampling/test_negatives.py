import collections

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise import metrics
from linkwise.evaluation.guides import hard_negative_guides
from linkwise.evaluation.own_pairs import own_trial
from linkwise.sampling.negatives import degree_matched_negatives, hard_negatives, uniform_negatives
from linkwise.sampling.splits import random_split
from tests.graphs import open_pairs, pairs, planted, random_rows

KINDS = [{}, {"directed": True}, {"bipartite": True}]


@pytest.mark.parametrize("draw", [uniform_negatives, degree_matched_negatives])
def test_the_last_non_link_and_then_an_error(draw):
    split = random_split(lw.Graph(pairs("a-c a-d b-c b-d c-d")), 0.2)
    assert split.frame(draw(split, 1).pairs).rows() == [("a", "b")]
    with pytest.raises(lw.InputError, match="only 1 non-link"):
        draw(split, 2)


def test_uniform_negatives_are_uniform():
    split = random_split(lw.Graph(pairs("a-b b-c c-d")))
    drawn = (split.frame(uniform_negatives(split, 1, seed).pairs).row(0) for seed in range(900))
    counts = collections.Counter(drawn)
    assert counts.keys() == set(pairs("a-c a-d b-d"))
    assert all(abs(count - 300) < 4 * np.sqrt(200) for count in counts.values())


@given(st.sampled_from(KINDS), st.integers(0, 99), st.sampled_from([0.1, 1]))
def test_negatives_are_distinct_non_links(kind, seed, share):
    graph = lw.Graph(random_rows(15, 60, seed), **kind)
    split = random_split(graph, 0.2, seed)
    size = int(share * split.n_non_links)
    for draw in uniform_negatives, degree_matched_negatives:
        rows = split.frame(draw(split, size, seed).pairs).rows()
        assert len(set(rows)) == len(rows) == size
        assert set(rows) <= set(open_pairs(graph))


def test_degree_alone_cannot_tell_links_from_matched_negatives():
    split = random_split(lw.Graph(list(nx.barabasi_albert_graph(2000, 5, seed=0).edges)))
    degree, n = split.train.adjacency().degree, len(split.test)

    def auc(draw):
        both = split.test, draw(split, n).pairs
        products = np.concatenate([degree[p.source] * degree[p.target] for p in both])
        return metrics.auc(np.arange(2 * n) < n, products)

    assert auc(uniform_negatives) > 0.65
    assert auc(degree_matched_negatives) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_hard_negatives_keep_one_end_of_their_link(kind):
    graph = lw.Graph(random_rows(40, 120, 1), **kind)
    split = random_split(graph)
    hard = hard_negatives(split, hard_negative_guides(split.train, 0), 7)
    rows, allowed = split.frame(hard.pairs).rows(), set(open_pairs(graph))
    for number, (a, b) in enumerate(split.frame().rows()):
        own = [rows[i] for i in np.flatnonzero(hard.owners == number)]
        assert len(set(own)) == 7
        assert set(own) <= allowed
        assert [u for u, _ in own[:4]] == [a] * 4
        assert [v for _, v in own[4:]] == [b] * 3


def test_hard_negatives_are_the_likeliest_non_links():
    features = np.eye(42)
    features[40] = features[0]
    links = planted()
    split, _ = own_trial(lw.Graph(links[1:], features=features), links[:1])
    hard = hard_negatives(split, hard_negative_guides(split.train, 0), 6)
    rivals = split.frame(hard.pairs)["target"][:3].to_list()
    assert 40 in rivals
    for name in ("resource-allocation", "rooted-pagerank"):
        assert lw.fit(split.train, name).recommend(1, [0], exclude=links[:1])["target"][0] in rivals
