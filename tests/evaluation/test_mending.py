import itertools

import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.evaluation.mending import repair
from tests.graphs import pairs, planted

TRUTH = {(u, v) for u, v in itertools.combinations(range(60), 2) if u // 15 == v // 15}


def links_of(graph):
    return set(graph.index.frame(graph.links.source, graph.links.target).rows())


def noisy(seed=0):
    rng = np.random.default_rng(seed)
    false = [(min(link), max(link)) for link in planted(4, 15, 0, 0.025, seed)]
    return [link for link in sorted(TRUTH) if rng.random() > 0.08] + false


@pytest.mark.parametrize("method", ["dcsbm", "sbm", "resource-allocation"])
def test_repair_comes_closer_to_the_truth_and_lists_every_change(method):
    observed = set(noisy())
    graph, changes = repair(lw.fit(noisy(), method))
    assert len(links_of(graph) ^ TRUTH) < len(observed ^ TRUTH) / 2
    removed, added = (
        set(changes.filter(change=change).select("source", "target").rows())
        for change in ("removed", "added")
    )
    assert (removed, added) == (observed - links_of(graph), links_of(graph) - observed)


def test_no_node_loses_its_last_link():
    leaves = [(hub, 60 + hub) for hub in range(20)] + [(0, 80), (30, 80)]
    graph, changes = repair(lw.fit(noisy() + leaves, "resource-allocation"), spurious=0.3)
    assert changes.filter(change="removed").height > 20
    assert graph.adjacency().degree.min() == 1


def test_a_clean_network_is_left_alone():
    assert repair(lw.fit(sorted(TRUTH), "resource-allocation")).changes.is_empty()
    assert repair(lw.fit(pairs("a-b b-c c-a"), "jaccard")).changes.is_empty()


@pytest.mark.parametrize(("share", "left"), [("spurious", "added"), ("missing", "removed")])
def test_a_share_of_nothing_forbids_that_change(share, left):
    model = lw.fit(noisy(), "dcsbm")
    assert set(repair(model, **{share: 0}).changes["change"]) == {left}
    with pytest.raises(lw.OptionError, match=share):
        repair(model, **{share: 1})


def test_the_other_rows_stay_as_they_were():
    rows = pl.DataFrame([*noisy(), (3, 3), noisy()[0]], ["source", "target"], orient="row")
    rows = rows.with_columns(weight=1.0 + pl.int_range(pl.len()) % 3, time=pl.int_range(pl.len()))
    graph, changes = repair(lw.fit(rows, "resource-allocation"))
    kept = rows.join(changes, ["source", "target"], "anti").rows()
    added = [(u, v, 2, rows.height - 1) for u, v, _, _ in changes.filter(change="added").rows()]
    found = graph.to_frame().select(rows.columns).rows()
    assert sorted(found) == sorted(kept + added)
