import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import special

import linkwise as lw
from linkwise.families._arcs import reach
from linkwise.families.learned import _ball_walks
from tests.graphs import random_rows
from tests.reference import proximity as dense
from tests.reference.supervised_walks import planted_walks

NAME = "supervised-random-walk"


@pytest.mark.parametrize("graph", dense.GRAPHS.values(), ids=dense.GRAPHS)
def test_scores_are_those_of_a_dense_walk_with_the_learned_strengths(graph):
    model = lw.fit(graph, NAME, features=("weight", "degree of head"), iterations=0)
    weights = np.random.default_rng(0).normal(size=model.state["weights"].shape)
    state = model.state | {"weights": weights}
    a, n = dense.matrix(graph), graph.n_nodes
    degree = np.log(np.maximum((a + a.T > 0).sum(axis=0), 1)) * np.ones((n, 1))
    features = np.dstack([np.arcsinh(dense.matrix(graph, True)), degree])
    features = (features - state["centre"]) * state["scale"]
    expected = np.zeros((n, n))
    for source, hops in enumerate(dense.distances(a)):
        near, level = hops < len(weights), np.minimum(hops, len(weights) - 1).astype(int)
        every = np.dstack([features, np.log1p(a[source] @ a) * np.ones((n, 1)), np.ones((n, n))])
        strengths = special.expit((every * weights[level[:, None], level]).sum(axis=2))
        walk = dense.rooted_pagerank(strengths * a * np.outer(near, near), 0.3)[source]
        expected[source] = a[source].sum() * walk
    dense.assert_scores(model.method.model(graph, state), dense.both_ways(graph, expected), 1e-5)


@pytest.mark.parametrize("loss", [_ball_walks.WMW, _ball_walks.SQUARED, _ball_walks.HUBER])
@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_the_gradient_matches_finite_differences(kind, logistic, loss):
    arcs, rng = dense.GRAPHS[kind].adjacency("out"), np.random.default_rng(0)
    balls = _ball_walks.balls_around(arcs, np.arange(6, dtype=np.int32), 2, reach(arcs, 2))
    roles = (rng.choice([-1, -1, 1], len(balls.nodes)) * (balls.levels == 2)).astype(np.int8)
    features = rng.normal(size=(len(arcs.indices), 2)).astype(np.float32)
    weights = rng.normal(size=(3, 3, 4)) / 2

    def objective(weights):
        walk = _ball_walks.Walk(features, weights, logistic, 0.3)
        return _ball_walks.loss_and_gradient(balls, walk, roles, loss, 0.3)

    steps = 1e-4 * np.eye(weights.size).reshape(-1, *weights.shape)
    slopes = [(objective(weights + h)[0] - objective(weights - h)[0]) / 2e-4 for h in steps]
    assert np.abs(slopes).max() > 0.1
    assert objective(weights)[1].ravel() == pytest.approx(slopes, abs=1e-4)


def test_planted_weights_are_recovered():
    graph, options = planted_walks([1.0, -1.0], n=400)
    learned = dict(lw.fit(graph, NAME, **options).weights().select("feature", "weight").rows())
    assert learned["weight"] == pytest.approx(1, abs=0.15)
    assert learned["x of head (attribute)"] == pytest.approx(-1, abs=0.15)


def test_without_training_it_is_rooted_pagerank():
    graph = lw.Graph(list(nx.karate_club_graph().edges))
    model = lw.fit(graph, NAME, iterations=0, hops=6)
    expected = dense.rooted_pagerank(dense.matrix(graph), 0.3)
    assert model.walk([(0, 33), (33, 0)]) == pytest.approx([expected[0, 33], expected[33, 0]])


def test_every_kind_of_information_becomes_a_feature():
    rows = random_rows(30, 200, 0).with_columns(pl.col("weight") - 1, relation=pl.col("time") % 2)
    nodes = pl.DataFrame({"node": range(30), "size": [None, *range(29)], "team": list("abc") * 10})
    vectors = np.random.default_rng(0).random((30, 4))
    model = lw.fit(lw.Graph(rows, directed=True, nodes=nodes, features=vectors), NAME, starts=2)
    wanted = {
        "weight",
        "age",
        "returned",
        "relation 1",
        "gap in size",
        "same team",
        "cosine of features",
    }
    assert wanted < set(model.weights()["feature"])
    assert model.top()["score"].is_finite().all()


def test_an_unknown_feature_is_named():
    with pytest.raises(lw.OptionError, match="Did you mean 'weight'"):
        lw.fit(dense.GRAPHS["directed"], NAME, features=("weigth",))
