import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.predictor import Scorer
from linkwise.predictor.connections import in_brief
from linkwise.predictor.explaining import with_reasons
from tests.graphs import pairs, planted, random_rows


@given(st.integers(0, 999), st.booleans(), st.randoms())
def test_paths_agree_with_networkx(seed, directed, random):
    rows = random_rows(25, 36, seed)[:, :2].rows()
    network = nx.Graph((u, v) for u, v in rows if u != v)
    a, b = random.sample(sorted(network), 2)
    why = lw.fit(lw.Graph(rows, directed=directed), "jaccard").explain(a, b)
    assert why.linked == ((a, b) in rows if directed else network.has_edge(a, b))
    network.remove_edges_from([(a, b)])
    paths = list(nx.all_shortest_paths(network, a, b)) if nx.has_path(network, a, b) else []
    assert set(why.common_neighbors) == set(nx.common_neighbors(network, a, b))
    assert (why.n_paths, why.distance) == (len(paths), len(paths[0]) - 1 if paths else None)
    assert len(set(map(tuple, why.paths))) == min(10, len(paths))
    assert all(path in paths for path in why.paths)


def test_paths_are_counted_without_being_listed():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(36, 36))
    why = lw.fit(list(grid.edges), "jaccard").explain(0, 36 * 36 - 1)
    assert (why.distance, why.n_paths, why.rank) == (70, 112186277816662845432, None)
    assert "does not offer" in str(why)
    assert "paths of 70 steps" in why._repr_html_()


def test_the_rank_is_the_place_on_the_list():
    model = lw.fit(planted(6, 14), "preferential-attachment")
    listed = model.recommend(100, [3])
    for _, target, rank, score in listed.rows():
        why = model.explain(3, target)
        assert (why.rank, why.score, why.candidates) == (rank, score, listed.height)
        assert why.tied == (listed["score"] == score).sum() - 1


def test_arcs_and_sides_are_shown_as_they_are():
    arcs = lw.Graph(pairs("a-x b-x a-y y-a y-b"), directed=True)
    assert str(lw.fit(arcs, "jaccard").explain("a", "b")).endswith("a -> x <- b\n  a <-> y -> b")
    sides = lw.Graph([(1, 1), (1, 2), (2, 1)], bipartite=True)
    assert lw.fit(sides, "preferential-attachment").explain(2, 2).paths == [[2, 1, 1, 2]]


class Parts(Scorer):
    def reasons(self, sources, targets):
        return {"base": np.full(len(sources), -3.0), "small": 0.1 * sources, "large": 1.0 * targets}

    def pairs(self, sources, targets):
        return 1 / (1 + np.exp(-sum(self.reasons(sources, targets).values())))


class Additive(lw.Method):
    name = "additive"

    def scorer(self, graph, state):
        return Parts()


def test_reasons_come_base_first_and_then_by_size():
    model = Additive().fit(pairs("a-b b-c c-d"))
    why = model.explain("b", "d")
    assert why.reasons.rows() == [("base", -3), ("large", 3), ("small", 0.1)]
    assert "+0.10  in all" in str(why)
    assert with_reasons(model.graph, model.scorer, model.top(1))["reason"][0].endswith(
        "; mainly large"
    )


def test_short_reasons():
    model = lw.fit(pairs("a-b b-c c-d d-e x-y"), "random")
    links = with_reasons(model.graph, model.scorer, model.recommend(9, ["a"]))
    assert dict(links.select("target", "reason").rows()) == {
        "c": "1 common neighbour (b)",
        "d": "1 path of 3 steps",
        "e": "4 or more steps apart",
        "x": "no path between them",
        "y": "no path between them",
    }
    assert with_reasons(model.graph, model.scorer, links.clear()).is_empty()


def test_the_reasons_of_auto_add_up_to_its_score():
    model = lw.fit(planted(8, 20))
    why = model.explain(*model.top(1).row(0)[:2])
    assert 2 < why.reasons.height < 10
    assert 1 / (1 + np.exp(-why.reasons["log_odds"].sum())) == pytest.approx(why.score, abs=1e-4)


def test_a_pairs_own_link_is_not_counted_as_paths_of_three_steps():
    rows = {"source": list("hhh"), "target": list("abc"), "relation": list("xxy")}
    graph = lw.Graph(rows, directed=True)
    ends = graph.index.locate_pairs([("a", "h"), ("h", "c")])
    assert in_brief(graph, *ends) == ["linked the other way", "linked in another relation"]
