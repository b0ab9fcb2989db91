"""Ranking by lists, which serves large graphs, against scoring every pair."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest

import linkwise as lw
from linkwise.evaluation import all_non_links
from linkwise.evaluation.entrants import Entrant
from linkwise.predictor import Scorer
from linkwise.sampling.splits import random_split
from linkwise.sampling.temporal import temporal_split
from tests.graphs import random_rows


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(all_non_links, "SAMPLE", 20_000)
    monkeypatch.setattr(all_non_links, "ALWAYS_EXACT", 20_000)


def both_ways(method, split):
    fitted = Entrant("", method).fit(split.train)
    positives = fitted.score(split.test)
    every = all_non_links.scored_non_links(fitted, split)
    return (
        all_non_links.rank_all(fitted, split, positives, 10, False),
        all_non_links.rank_scored(split, positives, every),
    )


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("make", [random_split, lambda g: temporal_split(g, k_train=2)])
@pytest.mark.parametrize("method", [lw.CommonNeighbors(), lw.AdamicAdar(), lw.Jaccard()])
def test_lists_are_exact_for_a_sparse_score(method, make, directed):
    split = make(lw.Graph(random_rows(500, 1800, 0), directed=directed))
    ours, brute = both_ways(method, split)
    assert split.n_non_links > all_non_links.SAMPLE
    assert ours.exact
    assert ours.best_non_links == pytest.approx(brute.best_non_links)
    for part in ("overall", "by_node"):
        for name in ("lists", "scores", "above", "tied", "negatives"):
            expected = getattr(getattr(brute, part), name)
            assert getattr(getattr(ours, part), name) == pytest.approx(expected), (part, name)


@pytest.mark.usefixtures("as_if_large")
@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
@pytest.mark.parametrize("method", [lw.PreferentialAttachment(), lw.Random()])
def test_a_dense_score_is_exact_at_the_top_and_close_below(method, kind):
    split = random_split(lw.Graph(random_rows(500, 2500, 0), **kind))
    ours, brute = both_ways(method, split)
    n = len(split.test)
    assert not ours.exact
    assert ours.overall.recall(n) == pytest.approx(brute.overall.recall(n))
    assert ours.by_node.ndcg(10) == pytest.approx(brute.by_node.ndcg(10))
    assert ours.by_node.hits(10) == pytest.approx(brute.by_node.hits(10))
    assert ours.overall.auc() == pytest.approx(brute.overall.auc(), abs=0.01)
    assert ours.overall.precision().mean() == pytest.approx(brute.overall.precision().mean(), 0.03)
    ranks = [ranking.by_node.reciprocal_rank().mean() for ranking in (ours, brute)]
    assert ranks[0] == pytest.approx(ranks[1], abs=0.002)


@pytest.mark.usefixtures("as_if_large")
def test_exact_is_exact_on_request():
    graph = lw.Graph(random_rows(400, 1500, 0))
    notes = [
        lw.evaluate(graph, "random", repeats=1, exact=exact).table["note"][0]
        for exact in (False, True)
    ]
    assert notes == ["tail estimated", None]


class Tied(Scorer):
    """Ties that are longer than a node's first list."""

    def pairs(self, sources, targets):
        return ((sources + targets) % 4).astype(float)


@pytest.mark.usefixtures("as_if_large")
def test_a_tie_that_runs_past_the_list_is_seen_whole():
    class Coarse(lw.Method):
        name = "coarse"

        def scorer(self, graph, state):
            return Tied()

    ours, brute = both_ways(Coarse(), random_split(lw.Graph(random_rows(400, 1500, 0))))
    assert brute.by_node.recall(10).any()
    assert ours.by_node.recall(10) == pytest.approx(brute.by_node.recall(10))


@pytest.mark.usefixtures("as_if_large")
def test_a_link_that_no_list_retrieves_is_not_found():
    graph = lw.Graph(random_rows(400, 1500, 0))
    split = random_split(graph)

    class Blind(Tied):
        def pairs(self, sources, targets):
            return np.sin(sources * targets) + 9 * graph.adjacency().contains(sources, targets)

        def candidates(self, sources, k, mask):
            lists = super().candidates(sources, k, mask)
            return lists._replace(scores=np.where(lists.scores > 2, -np.inf, lists.scores))

    class Oracle(lw.Method):
        name = "oracle"

        def scorer(self, graph, state):
            return Blind()

    ours, brute = both_ways(Oracle(), split)
    assert brute.overall.recall(len(split.test)).all()
    assert not ours.overall.recall(len(split.test)).any()
    assert not ours.by_node.recall(10).any()


def test_memory_follows_the_links():
    graph = lw.Graph(list(nx.watts_strogatz_graph(30_000, 4, 0, seed=0).edges))
    tracemalloc.start()
    result = lw.evaluate(graph, "adamic-adar", repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.table["note"][0] is None
    assert result.runs["adamic-adar"][0].overall.negatives[0] == pytest.approx(
        graph.n_pairs - 60_000
    )
    assert peak < graph.n_pairs / 3
