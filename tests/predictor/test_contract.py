"""What every registered method promises, on every awkward graph."""

import functools
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import linkwise as lw
from linkwise.families import registry
from linkwise.predictor.options import options_of
from tests.forks import in_a_fork
from tests.graphs import AWKWARD, open_pairs, planted, random_rows

METHODS = list(registry.families())
KNOW_NO_BLOCKS = {"random", "shortest-path", "preferential-attachment", "total-neighbors"}
ORDINARY = {"blocks", "weighted and timed", "directed", "bipartite"}


@functools.cache
def fitted(method, case):
    graph, tags = AWKWARD[case](), registry.method_class(method).tags
    served = all(kind in tags for kind in ("directed", "bipartite") if getattr(graph, kind))
    try:
        return lw.fit(graph, method)
    except lw.UnsupportedError:
        if served and case in ORDINARY:
            raise
        return None


def assert_lists_are_the_best(model, k, scores, **arguments):
    """``scores`` holds every pair that may be offered."""
    lists = model.recommend(k, **arguments)
    assert lists.columns == ["source", "target", "rank", "score"]
    assert not lists.select("source", "target").is_duplicated().any()
    for source, target, _, score in lists.rows():
        assert score == pytest.approx(scores[source, target], rel=1e-9)
    for source in {source for source, _ in scores} | set(lists["source"]):
        own = [s for (u, _), s in scores.items() if u == source and s > model.scorer.floor]
        listed = lists.filter(pl.col("source") == source)
        assert listed["score"].to_list() == pytest.approx(sorted(own, reverse=True)[:k], rel=1e-9)
        assert listed["rank"].to_list() == list(range(1, listed.height + 1))


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("method", METHODS)
def test_lists_agree_with_scores(method, case):
    model = fitted(method, case)
    if model is None:
        with pytest.raises(lw.UnsupportedError, match=method):
            lw.fit(AWKWARD[case](), method)
        return
    graph, candidates = model.graph, open_pairs(model.graph)
    scores = dict(zip(candidates, model.score(candidates), strict=True))
    assert np.isfinite(list(scores.values())).all()
    if "probabilities" in model.method.tags:
        assert all(0 <= score <= 1 for score in scores.values())
    for k in (3, 1000):
        assert_lists_are_the_best(model, k, scores)

    once = graph.directed or graph.bipartite
    if not once:
        assert [scores[v, u] for u, v in scores] == pytest.approx(list(scores.values()), rel=1e-9)
    distinct = [s for (u, v), s in scores.items() if (once or u < v) and s > model.scorer.floor]
    for n in (1, 40, 10_000):
        top = model.top(n)
        assert top["score"].to_list() == pytest.approx(sorted(distinct, reverse=True)[:n], rel=1e-9)
        listed = top.select("source", "target").rows()
        assert top["score"].to_list() == pytest.approx([scores[pair] for pair in listed], rel=1e-9)
        assert len(set(listed if once else map(frozenset, listed))) == top.height
    assert_frame_equal(model.top(7), model.top(40).head(7))
    if graph.bipartite:
        flipped = {(v, u): score for (u, v), score in scores.items()}
        assert_lists_are_the_best(model, 3, flipped, side="right")


@pytest.mark.parametrize("method", METHODS)
def test_exclusions_and_allowed_targets(method):
    model = fitted(method, "weighted and timed")
    excluded = model.top(10).select("source", "target").rows()
    among, nodes = model.graph.labels[::2], model.graph.labels[:12]
    candidates = [
        (u, v)
        for u, v in open_pairs(model.graph)
        if u in nodes and v in among and (u, v) not in excluded and (v, u) not in excluded
    ]
    scores = dict(zip(candidates, model.score(candidates), strict=True))
    assert_lists_are_the_best(model, 3, scores, nodes=nodes, exclude=excluded, among=among)


@pytest.mark.parametrize("method", METHODS)
def test_neither_row_order_nor_threads_nor_pickling_changes_a_result(method):
    rows = random_rows(40, 260, 4)
    lw.set_threads(1)
    first = lw.fit(rows, method, seed=3).recommend(5)
    lw.set_threads(3)
    model = lw.fit(rows.sample(fraction=1, shuffle=True, seed=0), method, seed=3)
    assert_frame_equal(first, model.recommend(5), check_exact=True)
    assert_frame_equal(first, pickle.loads(pickle.dumps(model)).recommend(5), check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_a_used_model_serves_in_a_fork(method):
    model = fitted(method, "blocks")

    def ask():
        return model.recommend(3).rows(), model.score([("n1", "n20")]).tolist()

    expected = ask()
    assert in_a_fork(ask) == expected


@pytest.mark.parametrize("method", sorted(set(METHODS) - KNOW_NO_BLOCKS))
def test_planted_blocks_are_found(method):
    links = planted()
    rows = pl.DataFrame(links, ["source", "target"], orient="row")
    times = np.random.default_rng(0).integers(4, size=len(links))
    top = lw.fit(rows.with_columns(time=times), method).top(30)
    assert (top["source"] // 14 == top["target"] // 14).mean() >= 0.8


@pytest.mark.parametrize("method", METHODS)
def test_method_is_exported_and_documented(method):
    cls = registry.method_class(method)
    assert getattr(lw, cls.__name__) is cls
    assert cls.summary().endswith(".")
    assert all(spec.help.endswith(".") for spec in options_of(cls).values())
    for array in fitted(method, "weighted and timed").state.values():
        assert isinstance(array, np.ndarray)
        assert array.dtype.kind in "biuf"
