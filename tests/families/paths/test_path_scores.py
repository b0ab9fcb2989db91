import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkwise as lw
from linkwise.families import _path_sums, _two_way
from linkwise.families._series import invert
from linkwise.families.paths.katz import Katz
from tests.graphs import pairs, random_rows
from tests.reference import proximity as dense
from tests.reference.proximity import GRAPHS, assert_scores, matrix, on_every_graph

SOCIAL = lw.Graph(list(nx.powerlaw_cluster_graph(600, 3, 0.6, seed=0).edges))


def chain(n, **keywords):
    return lw.Graph(np.column_stack([np.arange(n - 1), np.arange(1, n)]), **keywords)


@on_every_graph
@pytest.mark.parametrize("solver", ["exact", "iterate", "push"])
def test_katz(graph, weighted, solver):
    model = lw.fit(graph, "katz", beta=0.02, weighted=weighted, solver=solver)
    error = 1e-6 if solver == "push" else 1e-10
    assert_scores(model, dense.katz(matrix(graph, weighted), 0.02), abs=error)


def test_katz_on_two_links():
    assert lw.fit(pairs("a-b b-c"), "katz", beta=0.1).score([("a", "c")]) == pytest.approx(1 / 98)
    with pytest.raises(lw.OptionError, match=r"below 0\.7071"):
        lw.fit(pairs("a-b b-c"), "katz", beta=0.8)


@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_katz_accepts_just_the_betas_that_converge(seed, directed, weighted):
    graph = lw.Graph(random_rows(12, 50, seed), directed=directed)
    bound = 1 / np.abs(np.linalg.eigvals(matrix(graph, weighted))).max()
    assert lw.fit(graph, "katz", beta=0.999 * bound, weighted=weighted).top(1)["score"][0] > 0
    with pytest.raises(lw.OptionError, match="diverges"):
        lw.fit(graph, "katz", beta=1.001 * bound, weighted=weighted)


def test_katz_without_cycles_takes_any_beta_that_does_not_overflow():
    assert lw.fit(chain(4, directed=True), "katz", beta=2).score([(0, 3)]) == pytest.approx(8)
    with pytest.raises(lw.OptionError, match="overflows"):
        lw.fit(chain(2000, directed=True), "katz", beta=2)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-10])
def test_iteration_keeps_its_tolerance_near_the_bound(tolerance):
    a = matrix(SOCIAL)
    beta = 0.95 / np.linalg.eigvalsh(a).max()
    exact = np.linalg.inv(np.eye(len(a)) - beta * a)
    np.fill_diagonal(exact, 0)
    model = lw.fit(SOCIAL, "katz", beta=beta, solver="iterate", tolerance=tolerance)
    assert np.abs(model.score_rows(range(40)) - exact[:40]).max() <= tolerance


def test_iteration_ranks_distant_pairs():
    scores = lw.fit(chain(50), "katz", solver="iterate").score_rows([0])[0, 1:]
    assert (np.diff(scores) < 0).all()
    assert scores[-1] > 0


def test_a_tolerance_is_kept_however_large_the_graph():
    scores = lw.fit(chain(100_000), "katz", beta=0.49, tolerance=1e-9).score([(50_000, 50_040)])
    root = np.sqrt(1 - 4 * 0.49**2)  # of the sum on an endless chain
    assert scores == pytest.approx(((1 - root) / 0.98) ** 40 / root, abs=1e-9)


def test_push_finds_the_best_of_katz():
    exact = lw.fit(SOCIAL, "katz", solver="exact").score_rows(SOCIAL.labels)
    assert dense.list_recall(lw.fit(SOCIAL, "katz", solver="push"), exact) > 0.97


@pytest.mark.parametrize("method", ["katz", "l3", "shortest-path", "ccpa", "propflow", "simrank"])
def test_a_long_path_is_served_without_a_table(method):
    lists = lw.fit(chain(100_000), method).recommend(2, nodes=[50_000])
    assert set(lists["target"]) == ({49_997, 50_003} if method == "l3" else {49_998, 50_002})


@pytest.mark.parametrize("method", ["katz", "rooted-pagerank", "simrank", "commute-time"])
def test_a_dense_solver_refuses_a_long_path_first(method):
    with pytest.raises(lw.UnsupportedError, match=f"Exact {method} needs .* Use solver="):
        lw.fit(chain(100_000), method, solver="exact")


@on_every_graph
@pytest.mark.parametrize("panel_gain", [1e-2, 1e9], ids=["sparse", "panels"])
def test_sums_over_short_walks(graph, weighted, panel_gain, monkeypatch):
    monkeypatch.setattr(_path_sums, "_PANEL_GAIN", panel_gain)
    a = matrix(graph, weighted)
    walks = [dense.both_ways(graph, dense.local_random_walk(a, t)) for t in (1, 2, 3, 4)]
    for method, options, expected in [
        ("l3", {}, dense.l3(a, graph.directed)),
        ("local-path", {"epsilon": 0.1}, a @ a + 0.1 * a @ a @ a),
        ("local-random-walk", {}, walks[2]),
        ("local-random-walk", {"steps": 4, "superposed": True}, sum(walks)),
    ]:
        model = lw.fit(graph, method, weighted=weighted, **options)
        assert_scores(model, expected)
        if not graph.bipartite:
            assert dense.list_recall(model, expected, 3) == 1


def test_hubs_are_left_out_when_asked_or_too_costly(monkeypatch, capsys):
    a = matrix(SOCIAL)
    light = a * (a.sum(axis=0) <= 10)
    expected = light @ a + 0.01 * light @ light @ a
    assert_scores(lw.fit(SOCIAL, "local-path", max_degree=10), expected)
    monkeypatch.setattr(_path_sums, "_LINKS_PER_SOURCE", 200)
    lw.fit(SOCIAL, "local-path")
    assert "Raise max_degree" in capsys.readouterr().err


@on_every_graph
def test_shortest_path(graph, weighted):
    model = lw.fit(graph, "shortest-path", weighted=weighted)
    lengths = dense.distances(matrix(graph, weighted))
    assert model.scorer.floor < -lengths[np.isfinite(lengths)].max()
    expected = np.maximum(-lengths, model.scorer.floor)
    assert_scores(model, expected)
    for u, v in np.random.default_rng(0).integers(graph.n_nodes, size=(30, 2, 1), dtype=np.int32):
        assert model.score_positions(u, v) == pytest.approx(expected[u, v])
    if not graph.bipartite:
        assert dense.list_recall(model, expected, 3) == 1


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_ccpa(graph):
    a = matrix(graph)
    closeness = len(a) / np.maximum(dense.distances(a), 1)
    assert_scores(lw.fit(graph, "ccpa", alpha=0.6), 0.6 * a @ a + 0.4 * closeness)


def test_ccpa_on_two_pieces():
    model = lw.fit(pairs("a-b b-c x-y"), "ccpa", alpha=0.8)
    assert model.score(pairs("a-c a-x")).tolist() == pytest.approx([1.3, 0])


@on_every_graph
@pytest.mark.parametrize("steps", [2, 5])
def test_propflow(graph, weighted, steps):
    expected = dense.both_ways(graph, dense.propflow(matrix(graph, weighted), steps))
    assert_scores(lw.fit(graph, "propflow", steps=steps, weighted=weighted), expected)


def test_propflow_with_a_cutoff_and_short_rows_stays_close(monkeypatch):
    exact = lw.fit(SOCIAL, "propflow").score_rows(SOCIAL.labels)
    monkeypatch.setattr(_two_way, "_MOST_ENTRIES", 600 * 150)
    model = lw.fit(SOCIAL, "propflow", cutoff=2e-4)
    rough = model.score_rows(SOCIAL.labels)
    assert np.abs(rough - exact).max() < 0.02
    assert (rough == 0).mean() > 0.3
    assert dense.list_recall(model, exact) > 0.9


@on_every_graph
def test_low_rank(graph, weighted):
    a = dense.low_rank(matrix(graph, weighted), 6 if graph.bipartite else 3)
    forms = [({}, a), ({"form": "katz", "beta": 0.02}, dense.katz(a, 0.02))]
    if not graph.bipartite:
        forms.append(({"form": "inner-product"}, a @ a.T))
    for options, expected in forms:
        model = lw.fit(graph, "low-rank", rank=3, weighted=weighted, **options)
        assert_scores(model, expected, abs=1e-9)


@pytest.mark.parametrize("directed", [False, True])
def test_low_rank_of_a_larger_graph_and_its_lists_are_exact(directed):
    graph = lw.Graph(random_rows(1100, 6000, 0), directed=directed)
    model, expected = lw.fit(graph, "low-rank", rank=4), dense.low_rank(matrix(graph), 4)
    assert_scores(model, expected, abs=1e-7)
    assert dense.list_recall(model, np.where(expected > 1e-9, expected, 0)) > 0.999


@pytest.mark.parametrize("graded", [False, True])
@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_unseen_bigrams(kind, graded):
    graph = GRAPHS[kind]
    base = dense.katz(matrix(graph, True), 0.02).round(13) * (1 - np.eye(graph.n_nodes))
    ranks = np.argsort(np.argsort(-base, kind="stable"))
    similar = ((ranks < 4) & (base > 0)) * (base if graded else 1)
    katz = Katz(beta=0.02, weighted=True)
    model = lw.fit(graph, "unseen-bigrams", base=katz, delta=4, graded=graded)
    assert model.method.base == "katz:weighted=True:beta=0.02"
    assert_scores(model, dense.both_ways(graph, similar @ matrix(graph)))


def test_pruning_deletes_the_bridge_but_never_offers_it():
    links = pairs("a-b b-c c-a x-y y-z z-x c-x")
    model = lw.fit(links, "pruned", base="katz:beta=0.1", judge="common-neighbors", drop=0.15)
    assert model.score(pairs("a-x c-x")).tolist() == [0, 0]
    assert model.score(pairs("a-b")) == pytest.approx(
        lw.fit(links[:3], "katz", beta=0.1).score(pairs("a-b"))
    )
    assert model.top().is_empty()


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("pruned", {"base": "kats"}, "Did you mean 'katz'"),
        ("pruned", {"judge": "katz:0.1"}, "as in katz:beta"),
        ("unseen-bigrams", {"base": "shortest-path", "graded": True}, "not positive"),
        ("low-rank", {"beta": 0.1}, "needs form=katz"),
        ("low-rank", {"beta": 5, "form": "katz"}, "diverges"),
    ],
)
def test_bad_options_are_named(method, options, message):
    with pytest.raises(lw.LinkwiseError, match=message):
        lw.fit(GRAPHS["undirected"], method, **options)


@pytest.mark.parametrize("method", ["katz", "low-rank", "unseen-bigrams", "pruned"])
def test_a_fit_carries_over_to_a_changed_graph(method):
    old, new = lw.fit(GRAPHS["directed"], method), GRAPHS["undirected"]
    carried = old.method.model(new, old.method.carry_over(new, old.state))
    assert carried.top().equals(lw.fit(new, method).top())


def test_iterating_for_every_node_of_a_large_graph_is_refused(monkeypatch):
    links = np.random.default_rng(0).integers(20_000, size=(40_000, 2))
    model = lw.fit(links, "katz", tolerance=1e-9)
    monkeypatch.setattr("linkwise.families._resolvent._MOST_SECONDS", 0.5)
    with pytest.raises(lw.UnsupportedError, match="solver=push"):
        model.top()
    assert model.recommend(3, links[:1, 0]).height == 3
    failures = lw.evaluate(links, model.method, repeats=1, test_share=1e-4).failures
    assert "--no-lists" in next(iter(failures.values()))


@pytest.mark.parametrize(("shift", "symmetric"), [(100, True), (0.5, True), (100, False)])
def test_inversion_in_place(shift, symmetric):
    matrix = np.random.default_rng(0).standard_normal((300, 300))
    matrix = matrix + symmetric * matrix.T + shift * np.eye(300)
    np.testing.assert_allclose(invert(matrix.copy(), symmetric) @ matrix, np.eye(300), atol=1e-8)
