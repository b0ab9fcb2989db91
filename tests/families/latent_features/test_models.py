"""The four methods as users meet them."""

import datetime as dt
import itertools

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import linkwise as lw
from linkwise.families import registry
from linkwise.generators.latent_features import drift_graph, feature_graph
from linkwise.report.figures import svg
from tests.graphs import planted

QUICK = {"sweeps": 60, "chains": 1}
VARIANTS = {
    "lfrm": ("lfrm", QUICK),
    "diagonal": ("dlfrm", QUICK | {"weights": "diagonal"}),
    "hinge": ("dlfrm", QUICK | {"loss": "hinge"}),
    "langevin": ("dlfrm", QUICK | {"sampler": "langevin"}),
    "batch": ("medlfrm", {}),
    "stochastic": ("medlfrm", {"inference": "stochastic"}),
    "bayes": ("medlfrm", {"bayes": True}),
}
METHODS = [("lfrm", QUICK), ("medlfrm", {})]


def every_pair(n, directed=False):
    return np.array(
        list((itertools.permutations if directed else itertools.combinations)(range(n), 2))
    )


def true_chances(truth, z, pairs):
    return expit(((z[pairs[:, 0]] @ truth.weights) * z[pairs[:, 1]]).sum(axis=1) + truth.offset)


@pytest.mark.parametrize(
    ("method", "options"),
    [("lfrm", QUICK), ("lfrm", QUICK | {"weights": "diagonal"}), VARIANTS["hinge"]],
)
def test_planted_features_and_about_their_number_are_recovered(method, options):
    counts = []
    for seed in range(3):
        truth = feature_graph(100, 4, seed=seed)
        found = lw.fit(truth.graph, method, **options).embedding()
        found = found[:, (found.sum(axis=0) >= 5) & ~found.all(axis=0)]
        assert np.abs(np.corrcoef(truth.features.T, found.T)[:4, 4:]).max(axis=1).min() > 0.9
        counts.append(found.shape[1])
    assert 4 <= np.mean(counts) <= 7  # of 16 at the start


@pytest.mark.parametrize(
    ("method", "options"), [("medlfrm", {"passes": 2}), ("dlfrm", {"sweeps": 6, "chains": 2})]
)
def test_few_features_tell_many_communities_apart(method, options):
    rng, pairs = np.random.default_rng(0), every_pair(8)
    inside = (pairs + 8 * np.arange(150)[:, None, None]).reshape(-1, 2)
    seen = rng.random(len(inside)) < 0.7
    graph = lw.Graph(inside[seen], nodes=range(1200))
    asked = np.vstack([inside[~seen], (inside + np.array([0, 8])) % 1200])
    scores = lw.fit(graph, method, features=24, **options).score(asked)
    assert roc_auc_score(np.arange(len(asked)) < (~seen).sum(), scores) > 0.97


@pytest.mark.parametrize(("method", "options"), VARIANTS.values(), ids=VARIANTS)
def test_probabilities_allow_for_sampling_and_costs(method, options):
    truth, pairs = feature_graph(120, 8, share=0.12, offset=-4.5, seed=2), every_pair(120)
    scores = lw.fit(truth.graph, method, non_links=2, **options).score(pairs)
    assert 0.6 < scores.sum() / truth.graph.n_edges < 1.6
    assert roc_auc_score(true_chances(truth, truth.features, pairs) > 0.5, scores) > 0.9


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_direction_is_learned(method, options):
    truth = feature_graph(60, 2, share=0.4, weights=[[0, 7], [0, 0]], directed=True)
    pairs = every_pair(60, True)
    scores = lw.fit(truth.graph, method, **options).score(pairs)
    assert roc_auc_score(true_chances(truth, truth.features, pairs) > 0.5, scores) > 0.98


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_unknown_pairs_are_not_taken_for_non_links(method, options):
    hidden = list(itertools.product(range(4), range(4, 12)))
    links = sorted(set(planted(inside=0.9)) - set(hidden))
    unknown, absent = (
        lw.fit(lw.Graph(links, unknown=pairs), method, **options).score(hidden).mean()
        for pairs in (hidden, None)
    )
    assert unknown > absent + 0.2


@pytest.mark.parametrize("relations", ["shared", "separate"])
@pytest.mark.parametrize(("method", "options"), [*METHODS, ("drift", QUICK)])
def test_relations_are_scored_and_recommended_apart(method, options, relations, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        (i, j, "ally" if i // 12 == j // 12 else "rival", 0)
        for i, j in every_pair(24).tolist()
        if rng.random() < 0.8
    ]
    frame = pl.DataFrame(rows, ["source", "target", "relation", "time"], orient="row")
    model = lw.fit(frame, method, relations=relations, **options)
    for relation, inside in (("ally", True), ("rival", False)):
        top = model.top(10, relation=relation, time=0 if method == "drift" else None)
        assert ((top["source"] // 12 == top["target"] // 12) == inside).all()
    ally, rival = (model.score([(0, 1)], relation=kind) for kind in ("ally", "rival"))
    assert model.score([(0, 1)]) == pytest.approx(1 - (1 - ally) * (1 - rival))
    assert set(model.weights()["relation"]) == {"ally", "rival"}
    assert ("relation" in model.trace()) == (relations == "separate")
    model.save(tmp_path / "model.lw")
    assert lw.load(tmp_path / "model.lw").score([(0, 1)], relation="ally") == ally


@pytest.mark.parametrize(("method", "options"), METHODS)
@pytest.mark.parametrize("kind", ["category", "number", "features", "given"])
def test_pair_attributes_place_nodes_without_observations(method, options, kind):
    team, pairs = np.arange(42) // 14, every_pair(42)
    same, new = team[pairs[:, 0]] == team[pairs[:, 1]], (pairs % 14 == 0).any(axis=1)
    links = pairs[~new & (np.random.default_rng(0).random(len(same)) < np.where(same, 0.5, 0.02))]
    columns = {"category": {"team": team.astype(str)}, "number": {"age": 10.0 * team}}
    nodes = pl.DataFrame({"id": range(42)} | columns.get(kind, {}))
    features = np.eye(3)[team] if kind == "features" else None
    given = pl.DataFrame({"a": pairs[same, 1], "b": pairs[same, 0], "met": 3.0})
    graph = lw.Graph(links, nodes=nodes, features=features, unknown=pairs[new])
    fitter = registry.create(method, options | {"features": 1})
    model = fitter.fit(graph, given if kind == "given" else None)
    assert roc_auc_score(same[new], model.score(pairs[new])) > 0.9
    assert model.coefficients()["weight"][1] > 0


def test_scores_follow_from_the_features_and_weights_that_users_read():
    model, pairs = lw.fit(planted(), "lfrm", sweeps=2, chains=1), every_pair(42)
    z = np.zeros((42, model.trace()["features"][-1]))
    for node, group, weight in model.memberships().rows():
        z[node, group - 1] = weight
    matrix = model.weights()["weight"].to_numpy().reshape(z.shape[1], -1)
    omega = (z @ matrix @ z.T)[tuple(pairs.T)] + model.coefficients()["weight"][0]
    assert model.score(pairs) == pytest.approx(expit(omega), rel=1e-4)


@pytest.mark.parametrize(("method", "options"), METHODS)
def test_plots_draw_and_keep_labels_as_text(method, options):
    model = lw.fit([(f"${u}$", f"${v}$") for u, v in planted(2)], method, **options)
    assert "$27$" in svg(model.plot_features())
    assert "attracts" in svg(model.plot_weights())
    assert "Sweep" in svg(model.plot_trace())


@pytest.mark.parametrize("options", [{}, {"inference": "stochastic"}, {"bayes": True}])
def test_variational_objective_falls(options):
    trace = lw.fit(feature_graph(100, 4).graph, "medlfrm", **options).trace()
    assert trace["objective"][-1] < 0.9 * trace["objective"][0]


def test_stochastic_updates_do_not_depend_on_threads():
    graph, means = feature_graph(1700, 12, share=0.02, offset=-7).graph, []
    for threads in (1, 3):
        lw.set_threads(threads)
        means.append(
            lw.fit(graph, "medlfrm", features=6, passes=1, inference="stochastic").embedding()
        )
    assert means[0].tobytes() == means[1].tobytes()


def test_drift_forecasts_and_fills_gaps_better_than_static_guesses():
    truth, pairs = drift_graph(40, 14, 3, begin=0.1, stay=0.8, seed=1), every_pair(40)
    time = truth.graph.records.time
    past = truth.graph.keep_records((time < 13) & (time != 6))
    model = lw.fit(past, "drift", sweeps=100, chains=1)
    static = lw.fit(past, "lfrm", **QUICK).score(pairs), past.to_scipy().toarray()[tuple(pairs.T)]
    for period, scores in ((13, model.score(pairs)), (6, model.score(pairs, time=6))):
        likely = true_chances(truth, truth.features[period], pairs) > 0.5
        assert roc_auc_score(likely, scores) > max(roc_auc_score(likely, s) for s in static) + 0.03
    assert model.score(pairs).tolist() == model.score(pairs, time=13.5).tolist()
    last = model.history().filter(period=13).drop("period")
    assert last.equals(model.memberships())
    with pytest.raises(lw.InputError, match="before"):
        model.score(pairs, time=-1)


@pytest.mark.parametrize(
    ("period", "count"), [("month", 4), ("quarter", 2), ("week", 9), ("30d", 3), (None, 12)]
)
def test_periods_are_named(period, count):
    days = [dt.date(2024, 1, 31), dt.date(2024, 2, 1), dt.date(2024, 4, 1)]
    frame = pl.DataFrame({"source": list("abc"), "target": list("bcd"), "time": days})
    model = lw.fit(frame, "drift", period=period, sweeps=2)
    assert model.scorer.periods.size == count
    assert 0 < model.score([("a", "d")], time=dt.date(2030, 1, 1))[0] < 1


@pytest.mark.parametrize(
    ("method", "options", "cure"),
    [
        ("dlfrm", {"sampler": "gibbs", "non_links": 100}, "sampler=langevin"),
        ("medlfrm", {"inference": "batch", "non_links": 100}, "inference=stochastic"),
        ("lfrm", {"non_links": "all"}, "Lower non_links"),
        ("drift", {"period": 1}, "longer period"),
        ("drift", {"period": "month"}, "needs dates"),
    ],
)
def test_a_variant_that_cannot_serve_names_the_cure(method, options, cure):
    nodes = np.arange(70_000)
    frame = pl.DataFrame({"source": nodes, "target": nodes + 1, "time": nodes})
    with pytest.raises(lw.LinkwiseError, match=cure):
        lw.fit(frame, method, **options)


@pytest.mark.parametrize(("method", "options"), [("lfrm", {"sweeps": 4}), ("medlfrm", {})])
def test_gaps_in_features_and_huge_attributes_do_no_harm(method, options):
    rng = np.random.default_rng(0)
    links, features = every_pair(12)[::3], rng.random((12, 4))

    def scores(gap, unit):
        features[3, 1] = gap
        nodes = pl.DataFrame({"id": range(12), "mass": unit * (np.arange(12) % 3)})
        graph = lw.Graph(links, nodes=nodes, features=features.copy())
        return lw.fit(graph, method, **options).score(every_pair(12))

    assert scores(np.nan, 2.0**1000) == pytest.approx(scores(0, 1.0))


def test_the_trace_is_drawn_when_relations_settle_at_different_passes():
    links = every_pair(20)[np.random.default_rng(0).random(190) < 0.3]
    kinds = np.where(np.arange(len(links)) < 3, "rare", "usual")
    frame = pl.DataFrame({"source": links[:, 0], "target": links[:, 1], "relation": kinds})
    model = lw.fit(frame, "medlfrm", relations="separate")
    lengths = [len(line.get_xdata()) for line in model.plot_trace().axes[0].lines]
    assert len(set(lengths)) == 2
    assert sum(lengths) == model.trace().height
