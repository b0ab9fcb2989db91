import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import linkwise as lw
from linkwise.predictor import Scorer
from tests.graphs import AWKWARD, planted


class _Spaced(Scorer):
    def pairs(self, sources, targets):
        return (sources * targets % 23) / 22


class Chances(lw.Method):
    name = "chances"
    tags = frozenset({"directed", "bipartite", "probabilities"})

    def scorer(self, graph, state):
        return _Spaced()


@pytest.mark.parametrize("case", ["blocks", "directed", "bipartite"])
@pytest.mark.parametrize("least", [0.01, 0.5, 1])
def test_a_least_probability_cuts_the_full_lists(case, least):
    model, reaches = Chances().fit(AWKWARD[case]()), pl.col("score") >= least
    nodes = model.graph.labels[: model.graph.n_left][::-2]
    for k in (3, None):
        expected = model.recommend(k or 1000, nodes).filter(reaches)
        assert_frame_equal(model.recommend(k, nodes, min_probability=least), expected)
    for n in (7, None):
        expected = model.top(n or 10_000).filter(reaches)
        assert_frame_equal(model.top(n, min_probability=least), expected)


@pytest.mark.parametrize("least", [-0.1, 50, float("nan"), "0.5", True])
def test_a_least_probability_must_be_one(least):
    with pytest.raises(lw.OptionError, match="from 0 to 1"):
        Chances().fit(planted()).top(min_probability=least)


def test_only_a_least_probability_can_stand_for_a_length():
    with pytest.raises(lw.OptionError, match="whole number"):
        Chances().fit(planted()).recommend(None)


def test_min_probability_on_the_command_line(cli, file):
    path = file("".join(f"{u},{v}\n" for u, v in planted()))
    everything = lw.fit(path).top(10_000)
    least = everything["score"][150]
    expected = everything.filter(pl.col("score") >= least)
    out = cli("predict", path, "--min-probability", least).out
    assert out.count("\n") - 1 == expected.height > 100
    assert cli("predict", path, "--min-probability", least, "--top", 5).out.count("\n") == 6
    assert "No pair reaches" in cli("predict", path, "--min-probability", 1).err
    status, _, err = cli("predict", path, "-m", "jaccard", "--min-probability", 0.5)
    assert (status, "not probabilities" in err, "Read" in err) == (1, True, False)


@pytest.mark.parametrize("case", ["blocks", "directed", "bipartite"])
def test_exclusions_for_a_few_nodes_equal_those_for_all(case):
    model = Chances().fit(AWKWARD[case]())
    excluded = model.top(40).select("source", "target")
    everyone = model.recommend(4, exclude=excluded)
    for node in model.graph.labels[: model.graph.n_left]:
        own = model.recommend(4, [node], exclude=excluded)
        assert_frame_equal(own, everyone.filter(pl.col("source") == node))


def test_lists_that_would_score_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr(_Spaced, "most_scanned_pairs", 500)
    model = Chances().fit(planted())
    for ask in (model.top, model.recommend, model.stream):
        with pytest.raises(lw.UnsupportedError, match="1,764 pairs"):
            ask()
    assert model.recommend(1, [0, 1]).height == 2
    assert model.top(1, among=[0, 1]).height == 1


def test_callers_see_the_graph_before_or_after_an_update():
    model, done = lw.fit(planted(), "jaccard"), threading.Event()
    more = [(-u - 1, u) for u in range(42)]
    answers = [model.recommend(3, [5]).rows()]
    answers.append(lw.fit(planted() + more, "jaccard").recommend(3, [5]).rows())

    def ask():
        while not done.is_set():
            assert model.recommend(3, [5]).rows() in answers

    with ThreadPoolExecutor(3) as callers:
        asking = [callers.submit(ask) for _ in range(3)]
        model.update(more)
        done.set()
    assert [caller.exception() for caller in asking] == [None] * 3
