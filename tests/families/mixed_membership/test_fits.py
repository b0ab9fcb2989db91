"""Whole fits: recovery, scores, awkward graphs and what a model tells."""

import functools
import io

import networkx as nx
import numpy as np
import polars as pl
import pytest

import linkwise as lw
from linkwise.generators.roles import mmsb_graph, power_law_graph
from linkwise.metrics.overlap import overlapping_nmi
from linkwise.predictor import Scorer
from tests.graphs import open_pairs, planted
from tests.reference import mixed_membership as reference

FITS = {
    "triangular": ("triangular", {}),
    "gibbs": ("triangular", {"inference": "gibbs"}),
    "mmsb": ("mmsb", {}),
    "ammsb": ("ammsb", {}),
    "hdpr": ("hdpr", {}),
}


@functools.cache
def truth():
    return mmsb_graph(600, 6, degree=24, seed=1)


def fit(graph, name, **options):
    method, fixed = FITS[name]
    return lw.fit(graph, method, **fixed | options)


@pytest.mark.parametrize("name", FITS)
def test_planted_roles_are_recovered_alike_on_any_threads(name):
    models = []
    for threads in (1, 3):
        lw.set_threads(threads)
        models.append(fit(truth().graph, name, roles=20 if name == "hdpr" else 6, tolerance=0.003))
    model = models[0]
    assert all(array.tobytes() == models[1].state[k].tobytes() for k, array in model.state.items())
    assert model.converged
    assert 6 <= model.roles().height <= 8
    members = model.memberships()
    assert overlapping_nmi(members, truth().memberships()) > (0.7 if name == "gibbs" else 0.85)
    np.testing.assert_allclose(members.group_by("node").agg(pl.sum("weight"))["weight"], 1, 1e-5)
    held_out = model.trace()["held_out"]
    assert held_out[-1] > held_out[0]


def test_mmsb_finds_roles_that_point_to_other_roles():
    blocks = 0.002 + 0.2 * np.roll(np.eye(3), 1, axis=1)
    drawn = mmsb_graph(300, blocks=blocks, overlap=0, directed=True)
    model = lw.fit(drawn.graph, "mmsb", roles=3)
    assert overlapping_nmi(model.memberships(), drawn.memberships()) > 0.95
    pairs = open_pairs(drawn.graph)[::50]
    assert np.abs(model.score(pairs) - drawn.rates(pairs)).mean() < 0.02
    chances = model.block_matrix().filter(pl.col("chance") > 0.1)
    assert chances.height == 3
    assert (chances["source_group"] != chances["target_group"]).all()


@pytest.mark.parametrize("score", ["both", "closure", "roles"])
def test_triangular_scores_follow_their_formulas(score):
    network = nx.karate_club_graph()
    network.add_edge(34, 35)  # in no motif, and so without a role
    model = lw.fit(list(network.edges), "triangular", roles=3, delta=8, score=score)
    theta, sizes = model.scorer.memberships().toarray(), np.array(network.degree)[:, 1] + 1
    tables = [model.state[f"eta{n}"] for n in range(3)]
    tables = [table / table.sum(axis=-1, keepdims=True) for table in tables]

    def closure(i, k, j):
        closed, wedge = (reference.joint(theta[[i, k, j]], tables, c).sum() for c in (None, 1))
        return closed / (closed + wedge) / network.degree[k]

    def expected(i, j):
        if score == "roles":
            return theta[i] * theta[j] @ tables[0][:, 1]
        rate = 1 / sizes.sum()
        if max(i, j) < 34:
            rate = 0.03 * rate + 0.97 * (theta[i] * theta[j] / (sizes @ theta)).sum()
        closures = sum(closure(i, k, j) for k in nx.common_neighbors(network, i, j))
        return closures + (score == "both") * 0.2 * sizes[i] * sizes[j] * rate

    pairs = open_pairs(model.graph)[::5]
    np.testing.assert_allclose(model.score(pairs), [expected(*pair) for pair in pairs], 1e-5, 1e-12)
    lists = model.recommend(3)
    np.testing.assert_allclose(lists["score"], model.score(lists), 1e-9)


@pytest.mark.parametrize("score", ["both", "roles"])
@pytest.mark.parametrize("k", [1, 10, 100])
def test_triangular_lists_stop_early_without_loss(k, score):
    links = power_law_graph(800, 8, degree=3, overlap=0.4).graph.to_frame()
    model = lw.fit(lw.Graph(links, nodes=range(800)), "triangular", passes=2, score=score)
    scorer, mask = model.listing(among=range(0, 800, 2))
    asked = np.arange(0, 800, 3, dtype=np.int32), k, mask
    for found, expected in zip(scorer.best(*asked), Scorer.best(scorer, *asked), strict=True):
        np.testing.assert_allclose(found, expected, 1e-9)


def test_triangular_lists_count_a_hub_that_they_do_not_open():
    model = fit(HOSTILE["giant hub"](), "triangular", passes=1)
    lists = model.recommend(3, [1, 100, 4000])
    assert lists.height == 9
    np.testing.assert_allclose(lists["score"], model.score(lists), 1e-9)


HOSTILE = {
    "no triangles": lambda: lw.Graph(list(nx.complete_bipartite_graph(9, 20).edges)),
    "no motifs": lambda: lw.Graph([(2 * i, 2 * i + 1) for i in range(20)]),
    "isolated nodes": lambda: lw.Graph(planted(), nodes=range(400)),
    "giant hub": lambda: lw.Graph([(0, leaf) for leaf in range(1, 5000)] + planted()),
    "clique": lambda: lw.Graph(nx.complete_graph(40)),
    "fewer nodes than roles": lambda: lw.Graph([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]),
}


@pytest.mark.parametrize("case", HOSTILE)
@pytest.mark.parametrize("name", FITS)
def test_awkward_graphs_give_finite_scores(name, case):
    graph = HOSTILE[case]()
    model = fit(graph, name, roles=8, passes=8)
    pairs = [(u, v) for u in graph.labels[:5] for v in graph.labels[-40:] if u != v]
    assert np.isfinite(model.score(pairs)).all()
    assert np.isfinite(model.trace()["held_out"].to_numpy()).all()
    assert model.roles().height <= graph.n_nodes
    assert model.recommend(3, graph.labels[:5])["score"].is_finite().all()


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("triangular", {"inference": "batch"}),
        ("triangular", {"inference": "gibbs", "delta": None}),
        ("mmsb", {"inference": "batch"}),
    ],
)
def test_too_much_work_is_refused(method, options):
    with pytest.raises(lw.UnsupportedError, match="inference=stochastic"):
        lw.fit([(0, leaf) for leaf in range(1, 30_000)], method, **options)


def test_a_state_of_another_shape_is_refused():
    model = lw.fit(planted(), "triangular")
    with pytest.raises(lw.InputError, match="do not fit"):
        model.method.model(model.graph, model.state | {"eta1": model.state["eta1"][:-1]})


def test_a_fit_that_runs_out_of_passes_says_so(capsys):
    assert not lw.fit(planted(), "ammsb", passes=2).converged
    assert "not converged" in capsys.readouterr().err


def test_groups_command_lists_overlaps_and_the_trace_is_drawn(cli, tmp_path):
    truth().graph.to_frame().write_csv(tmp_path / "edges.csv")
    outcome = cli("groups", tmp_path / "edges.csv", "-m", "hdpr", "-p", "roles=12")
    members = pl.read_csv(io.StringIO(outcome.out))
    assert members.filter(pl.col("weight") > 0.25)["node"].is_duplicated().sum() > 60
    lw.fit(truth().graph, "hdpr", roles=12).plot_trace(tmp_path / "trace.svg")
    drawing = (tmp_path / "trace.svg").read_text()
    assert all(words in drawing for words in ("converged at", "held-out", "communities"))
