import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.special import expit

import linkwise as lw
from tests.graphs import AWKWARD, hide, open_pairs, pairs, planted, precision


@pytest.mark.parametrize("missing", [0.1, 0.3])
def test_probabilities_match_the_share_of_hits(missing):
    seen, hidden = hide(planted(blocks=20, size=25, inside=0.75, between=0.002), missing)
    top = lw.fit(seen, missing=missing).top(2000)
    assert top["score"].mean() == pytest.approx(precision(top, hidden), rel=0.2)


def test_probabilities_add_up_to_the_missing_links():
    model = lw.fit(planted(blocks=6, size=20, inside=0.5), missing=0.2, effort="fast")
    assert model.top(10_000)["score"].sum() == pytest.approx(model.graph.n_edges / 4, rel=0.05)


def test_nodes_with_and_without_links_are_expected_to_lack_what_they_do():
    tree = nx.barabasi_albert_graph(3000, 1, seed=0)
    seen, hidden = hide(list(tree.edges), 0.2)
    model = lw.fit(lw.Graph(seen, nodes=range(3000)), missing=0.2, effort="fast")
    degree, rng = model.graph.adjacency().degree, np.random.default_rng(0)
    by_degree = (degree + 1) / (degree + 1).sum()
    u, v = rng.choice(3000, (2, 200_000), p=by_degree)
    new = (u != v) & ~model.graph.adjacency().contains(u, v)
    u, v = u[new], v[new]
    links = model.score(np.column_stack([u, v])) / (2 * 200_000 * by_degree[u] * by_degree[v])
    lacking = degree[np.array([*map(list, hidden)])].min(axis=1)
    bare = np.minimum(degree[u], degree[v]) == 0
    assert links[bare].sum() == pytest.approx(np.sum(lacking == 0), rel=0.1)
    inner = np.sum(degree[seen].min(axis=1) > 1)  # Each of these stands for a quarter of a link.
    assert links[~bare].sum() == pytest.approx(inner / 4, rel=0.15)


def test_it_learns_what_common_neighbours_cannot_see():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    seen, hidden = hide(list(grid.edges), 0.1)
    assert precision(lw.fit(seen).top(100), hidden) > 0.7
    assert precision(lw.fit(seen, "resource-allocation").top(100), hidden) == 0


def test_it_learns_that_arcs_are_returned():
    links = list(nx.gnm_random_graph(300, 900, seed=0).edges)
    returned = [(v, u) for u, v in np.random.default_rng(0).permutation(links).tolist()]
    top = lw.fit(lw.Graph(links + returned[150:], directed=True)).top(150)
    assert len(set(top.select("source", "target").rows()) & set(returned[:150])) > 140


def test_retrieval_finds_nearly_all_that_scoring_every_pair_finds():
    model = lw.fit(list(nx.powerlaw_cluster_graph(2000, 3, 0.6, seed=0).edges))
    nodes = range(0, 2000, 20)
    retrieved, every = model.recommend(10, nodes), model.recommend(2000, nodes)
    assert retrieved["score"].sum() > 0.97 * every.filter(every["rank"] <= 10)["score"].sum()


def test_a_hub_is_offered_the_nodes_that_have_no_link():
    seen, _ = hide([(leaf % 5, leaf) for leaf in range(5, 1000)], 0.1)
    model = lw.fit(lw.Graph(seen, nodes=range(1000)), effort="fast")
    assert not np.isin(model.recommend(10, [0])["target"], seen[:, 1]).any()


def test_the_outlook_is_honest():
    def outlook(links):
        model = lw.fit(links)
        return model.outlook(model.top(20))

    assert "no better than chance" in outlook(list(nx.gnm_random_graph(400, 2000, 0).edges))
    assert "no better than chance" in outlook(list(nx.gnm_random_graph(3000, 2500, 0).edges))
    noise = lw.Graph(list(nx.gnm_random_graph(200, 900, 0).edges), nodes=range(300))
    assert "no better than chance" in outlook(noise)
    stars = lw.Graph([(i % 10, 10 + i) for i in range(600)], nodes=range(660))
    assert "Expect about" in outlook(stars)
    triangles = nx.disjoint_union_all([nx.complete_graph(3)] * 100)
    assert "Expect none" in outlook(triangles)
    assert "too small" in outlook(pairs("a-b b-c c-d"))
    assert "Expect about" in outlook(planted())


def test_no_reason_names_a_path_that_is_not_there():
    model = lw.fit([(2 * i, 2 * i + 1) for i in range(200)])
    reasons = model.stream(3, explain=True).collect()["reason"]
    assert reasons.str.starts_with("no path").all()
    assert not reasons.str.contains("neighbours|paths|walks").any()


def test_a_tiny_graph_prefers_pairs_with_a_common_neighbour():
    top = lw.fit(pairs("a-b b-c c-d")).top(3)
    assert top.select("source", "target").rows() == pairs("a-c b-d a-d")


@pytest.mark.parametrize("kind", ["blocks", "directed", "bipartite", "three links"])
def test_reasons_add_up_to_the_score(kind):
    model = lw.fit(AWKWARD[kind]())
    asked = open_pairs(model.graph)[:50]
    parts = model.scorer.reasons(*model.graph.index.locate_pairs(asked))
    np.testing.assert_allclose(expit(sum(parts.values())), model.score(asked), rtol=1e-9)


def test_a_missing_openmp_runtime_is_named(monkeypatch):
    class Broken:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "meta_path", [Broken(), *sys.meta_path])
    with pytest.raises(lw.LinkwiseError, match="install libgomp1"):
        lw.fit(planted())


@pytest.mark.parametrize("effort", ["fast", "best"])
def test_each_effort_finds_planted_blocks_and_survives_a_file(effort, tmp_path):
    seen, _ = hide(planted(blocks=6, size=12, inside=0.85, between=0.01), 0.1)
    model = lw.fit(seen, effort=effort)
    top = model.top(30)  # Within a block, a hidden link looks like any other open pair.
    assert (top["source"] // 12 == top["target"] // 12).all()
    model.save(tmp_path / "model.lw")
    assert lw.load(tmp_path / "model.lw").top(30).equals(model.top(30))
    assert model.update([(0, 500)]).score([(1, 500)]) > 0


def test_best_effort_gives_the_stacked_models_as_reasons_and_none_of_their_notes(capsys):
    reasons = lw.fit(planted(), effort="best").explain(0, 20).reasons["reason"]
    assert "dcsbm" not in capsys.readouterr().err
    assert {"block model", "latent factors"} <= set(reasons)


def test_a_model_of_the_first_file_version_scores_as_it_did():
    model = lw.load(Path(__file__).with_name("auto-version-1.lw"))
    asked = np.loadtxt(Path(__file__).with_name("auto-version-1.txt"))
    # Eigenvectors differ a little between processors, and with them some inputs' last level.
    assert np.median(np.abs(np.log(model.score(asked[:, :2].astype(int)) / asked[:, 2]))) < 0.02
