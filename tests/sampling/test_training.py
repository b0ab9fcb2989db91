import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.sampling.folds import FOLDS, fold_count, horizon, later_fold, periods, random_fold
from linkwise.sampling.training import draw, training_set
from tests.graphs import AWKWARD, open_pairs, pairs, random_rows
from tests.reference.features import features_of

KINDS = ["weighted and timed", "directed", "bipartite"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_link_is_hidden_once_and_never_describes_itself(kind):
    graph, hidden = AWKWARD[kind](), []
    assert fold_count(graph.n_edges) == FOLDS
    for fold in range(FOLDS):
        made = training_set(graph, fold, seed=0)
        assert not made.graph.adjacency("out").contains(made.sources, made.targets).any()
        assert (graph.adjacency("out").contains(made.sources, made.targets) == made.labels).all()
        hidden += zip(made.sources[made.labels], made.targets[made.labels], strict=True)
    assert sorted(hidden) == list(zip(graph.links.source, graph.links.target, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_non_links_are_drawn_at_the_stated_rate(kind):
    graph = AWKWARD[kind]()
    graph = graph.replace(features=np.random.default_rng(0).random((graph.n_nodes, 2), np.float32))
    fold = random_fold(graph, 0, seed=0)
    features = features_of(fold.graph, 1000, 32)
    made = draw(fold, features.guide, 20_000, np.random.default_rng(0))
    u, v = graph.index.locate_pairs(open_pairs(graph))
    u, v = (u, v) if graph.directed else (u[u < v], v[u < v])
    expected = features.affinities(features.of(u, v)) @ made.scale
    counts = np.zeros((graph.n_nodes, graph.n_nodes))
    np.add.at(counts, (made.sources[~made.labels], made.targets[~made.labels]), 1)
    assert counts[u, v].sum() == counts.sum()
    assert np.abs((counts[u, v] - expected) / np.sqrt(expected)).max() < 4.5


def test_a_hidden_link_of_a_cycle_is_four_steps_long():
    made = training_set(lw.Graph(pairs("0-1 1-2 2-3 3-4 4-0")), 0, seed=0)
    features = features_of(made.graph, 1000, 32)
    rows = features.of(made.sources[:1], made.targets[:1])
    assert made.labels[0]
    assert rows[0, features.names.index("distance at most")] == 4


def test_unobserved_pairs_are_never_drawn_as_non_links():
    graph = lw.Graph(pairs("a-b b-c c-d d-e"), unknown=pairs("c-a b-d"))
    made = training_set(graph, 0, seed=0, negatives=500)
    drawn = graph.index.frame(made.sources[~made.labels], made.targets[~made.labels])
    assert set(drawn.rows()) == set(pairs("a-d a-e b-e c-e"))


def test_a_fold_of_one_relation_leaves_the_others_alone():
    rows = random_rows(25, 200, 0).with_columns(relation=np.arange(200) % 2)
    graph = lw.Graph(rows)
    fold = random_fold(graph, 0, seed=0, relation=1)
    before, after = (set(own.to_frame().rows()) for own in (graph, fold.graph))
    hidden = set(graph.index.frame(fold.hidden.source, fold.hidden.target).rows())
    assert hidden
    assert before - after == {row for row in before if row[:2] in hidden and row[-1] == 1}


def test_a_later_fold_knows_nothing_from_its_start_on():
    rows = [("a", "b", 1), ("b", "c", 1), ("c", "d", 1), ("b", "a", 2), ("a", "c", 2)]
    rows += [("a", "z", 2), ("a", "d", 3)]
    graph = lw.Graph(pl.DataFrame(rows, ["source", "target", "time"], orient="row"))
    fold = later_fold(graph, 2, 3)
    assert fold.graph.records.time.tolist() == [1, 1, 1]
    assert graph.index.frame(fold.hidden.source, fold.hidden.target).rows() == pairs("a-c")
    made = draw(fold, features_of(fold.graph, 1000, 32).guide, 500, np.random.default_rng(0))
    drawn = graph.index.frame(made.sources[~made.labels], made.targets[~made.labels])
    assert set(drawn.rows()) == set(pairs("a-d b-d"))


def test_periods_and_the_horizon_follow_the_pace_of_the_rows():
    rows = random_rows(50, 1000, 0).with_columns(time=2.0 * np.arange(1000))
    graph = lw.Graph(rows, directed=True)
    assert periods(graph, 3) == [(1600, np.inf), (1800, np.inf), (1400, 1750)]
    assert horizon(graph) == pytest.approx((1998, 500))
