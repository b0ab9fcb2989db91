import pytest

import linkwise as lw
from linkwise.predictor import Method
from tests.graphs import AWKWARD, pairs, planted

FALSE = [(0, 20), (5, 30), (17, 40)]


@pytest.mark.parametrize("method", ["auto", "resource-allocation", "katz", "sbm", "dcsbm", "hrg"])
def test_links_between_blocks_are_the_suspects(method):
    suspects = lw.fit(planted(inside=0.8, between=0) + FALSE, method).suspects(3)
    assert suspects.columns == ["source", "target", "score"]
    assert suspects["score"].is_sorted()
    assert sorted(suspects.select("source", "target").rows()) == FALSE


@pytest.mark.parametrize("method", ["jaccard", "resource-allocation", "local-path"])
def test_a_few_links_are_each_scored_on_the_graph_without_them(method):
    links = pairs("a-b a-c b-c c-d b-d d-e e-a e-f")
    suspects = lw.fit(links, method).suspects()
    assert suspects.height == len(links)
    for u, v, score in suspects.rows():
        rest = lw.Graph([link for link in links if set(link) != {u, v}], nodes=[*"abcdef"])
        assert score == pytest.approx(lw.fit(rest, method).score([(u, v)])[0])


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("method", ["auto", "dcsbm"])
def test_every_link_of_an_awkward_graph_gets_a_score(method, case):
    graph = AWKWARD[case]()
    model = lw.fit(graph, method, **({"sweeps": 8} if method == "dcsbm" else {}))
    if method == "auto" and graph.n_edges == 1:
        with pytest.raises(lw.UnsupportedError, match="other links"):
            model.suspects()
        return
    suspects = model.suspects(1000)
    assert sorted(suspects.drop("score").rows()) == sorted(
        graph.index.frame(graph.links.source, graph.links.target).rows()
    )
    assert suspects["score"].is_finite().all()


def test_a_method_that_cannot_forget_a_link_is_refused(monkeypatch):
    model = lw.fit(planted(), "jaccard")
    monkeypatch.setattr(Method, "carry_over", lambda *_: None)
    monkeypatch.setattr(model.scorer, "as_absent", lambda *_: None)
    with pytest.raises(lw.UnsupportedError, match="jaccard cannot score a link as if"):
        model.suspects()
