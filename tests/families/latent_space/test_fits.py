"""The three models that fit the links themselves."""

import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtr

import linkwise as lw
from linkwise.families import registry
from linkwise.families._pair_table import given_attributes
from linkwise.families.latent_space import _distance_chain, _eigen_chain
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._descent import Objective
from linkwise.families.latent_space._factors import Factors
from linkwise.families.latent_space._listed import Listed
from linkwise.families.latent_space._places import Places
from tests.graphs import AWKWARD, open_pairs, random_rows
from tests.reference import latent_space as reference

INFERENCES = ["sampling", "stochastic"]


def described(**kind):
    rng = np.random.default_rng(0)
    nodes = pl.DataFrame(
        {"node": range(9), "age": [*rng.random(8), None], "team": [*"aabbbcca", None]}
    )
    return lw.Graph(random_rows(9, 16, 1), nodes=nodes, features=rng.random((9, 2)), **kind)


def side_information(graph, wanted=True):
    table = {"a": [0, 2, 5, 7], "b": [1, 8, 3, 4], "miles": [3, 0, 10, 2]}
    return Attributes.of(graph, wanted, given_attributes(graph, table))


def drawn(chances, seed=0, **more):
    links = np.triu(np.random.default_rng(seed).random(chances.shape) < chances, 1)
    return lw.Graph(np.argwhere(links), **{"nodes": range(len(chances))} | more)


def assert_gradient(form, objective, state, predictor, penalties):
    sample = objective.sample(np.random.default_rng(0))
    x = form.attributes.values(sample.sources, sample.targets)

    def loss():
        values = np.array([predictor(*pair) for pair in zip(x, *sample[:2], strict=True)])
        prior = penalties() + (state["coefficients"] ** 2).sum() / 100
        return reference.sampled_loss(values, sample, objective) + prior / 2

    predictors, backward = Listed(form, form.attributes).forward(state, sample)
    gradient = backward(objective.slopes(sample, predictors))
    assert gradient.keys() == state.keys()
    for name, values in state.items():
        expected = reference.numerical_gradient(loss, values)
        assert gradient[name] == pytest.approx(expected, rel=1e-4, abs=1e-5), name


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("loss", ["pointwise", "ranking", "node-ranking", "probit"])
def test_the_gradient_of_factors(loss, directed):
    graph, probit, rng = described(directed=directed), loss == "probit", np.random.default_rng(1)
    form = Factors(graph, side_information(graph), 0.7, not probit, 0.3)
    state = {name: rng.normal(0, 0.3, v.shape) for name, v in form.start(2, 0.0, 0).items()}
    if not (directed or probit):
        state["affinity"] += state["affinity"].T.copy()

    def penalties():
        u = state["factors"]
        if probit:
            return 0.7 * ((u - u.mean(axis=0)) ** 2).sum()
        return (
            0.7 * (u**2).sum()
            + 0.3 * (state["biases"] ** 2).sum()
            + 0.5 * (state["affinity"] ** 2).sum()
        )

    def predictor(x, i, j):
        return reference.factor_predictor(state, form.attributes.measures, x, i, j)

    objective = Objective(graph, 2, "pointwise" if probit else loss, probit)
    assert_gradient(form, objective, state, predictor, penalties)


@pytest.mark.parametrize("attributes", [False, True])
def test_the_gradient_of_places(attributes):
    graph, rng = described(), np.random.default_rng(1)
    form = Places(side_information(graph, attributes), 0.7)
    state = {"places": rng.normal(size=(9, 2)), "coefficients": rng.normal(size=2 + 3 * attributes)}
    assert_gradient(
        form,
        Objective(graph, 1),
        state,
        lambda *pair: reference.distance_predictor(state, *pair),
        lambda: 0.7 * (state["places"] ** 2).sum(),
    )


def test_pair_attributes_are_what_their_names_say():
    graph = described()
    known, (i, j) = Attributes.of(graph), np.triu_indices(9, 1)
    assert known.names == ["intercept", "squared gap in age", "same team", "cosine of features"]
    age, team = graph.attributes["age"].to_numpy(), graph.attributes["team"]
    gaps = np.nan_to_num((age[i] - age[j]) ** 2 / np.nanvar(age) / 2 - 1)
    same = (team.gather(i) == team.gather(j)).fill_null(False)
    cosines = 1 - cdist(graph.features, graph.features, "cosine")[i, j]
    assert known.values(i, j) == pytest.approx(np.c_[np.ones(36), gaps, same, cosines], abs=1e-5)


@pytest.mark.parametrize("loss", ["pointwise", "ranking", "node-ranking"])
@pytest.mark.parametrize("case", ["weighted and timed", "directed", "bipartite"])
def test_only_observed_non_links_are_drawn(case, loss):
    graph = AWKWARD[case]()
    graph = graph.replace(unknown=graph.unlinked_pairs(open_pairs(graph)[::5], "unknown"))
    objective, rng, seen = Objective(graph, 2, loss), np.random.default_rng(0), set()
    for _ in range(200):
        sources, targets, n_links, _ = objective.sample(rng)
        ends = sources[n_links:], targets[n_links:]
        seen |= set(graph.index.frame(*(ends if graph.directed else np.sort(ends, axis=0))).rows())
    free = {(u, v) for u, v in open_pairs(graph) if graph.directed or graph.bipartite or u < v}
    free -= set(graph.index.frame(graph.unknown.source, graph.unknown.target).rows())
    assert seen <= free
    assert len(seen) > (0.8 if loss == "node-ranking" else 0.999) * len(free)


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("latent-distance", "plain"),
        ("latent-distance", "directed"),
        ("eigenmodel", "plain"),
        ("eigenmodel", "bipartite"),
    ],
)
def test_samplers_match_the_posterior_by_importance_sampling(method, kind, monkeypatch):
    # Under the real priors the chain would take too long to cross a posterior this vague.
    for name in ("EIGENVALUE_VARIANCE", "MEAN_VARIANCE", "COEFFICIENT_VARIANCE"):
        monkeypatch.setattr(_eigen_chain, name, 1.0)
    monkeypatch.setattr(_distance_chain, "COEFFICIENT_VARIANCE", 1.0)
    monkeypatch.setattr("linkwise.families.latent_space._dyads._MOST_KEPT", 10**6)
    rng, draws = np.random.default_rng(0), 400_000
    links, unknown = [(0, 1), (0, 2), (1, 2), (2, 3)], [(1, 3)]
    intercept, z = rng.normal(size=draws), rng.normal(size=(5, 2, draws))
    if method == "eigenmodel":
        z, core = z + rng.normal(size=(2, draws)), rng.normal(size=(2, draws))
    else:
        z *= np.sqrt(
            _distance_chain.SPREAD_SCALE / rng.gamma(_distance_chain.SPREAD_SHAPE, size=draws)
        )

    def chances(i, j):
        if method == "eigenmodel":
            return ndtr(intercept + (z[i] * core * z[j]).sum(axis=0))
        return expit(intercept - np.linalg.norm(z[i] - z[j], axis=0))

    if kind == "bipartite":
        links, pairs = [(0, 2), (0, 3), (1, 4)], itertools.product(range(2), range(2, 5))
        graph = lw.Graph(links, bipartite=True, unknown=unknown)
    else:
        graph = lw.Graph(links, directed=kind == "directed", nodes=[4], unknown=unknown)
        pairs = (itertools.permutations if graph.directed else itertools.combinations)(range(5), 2)
    exact = reference.posterior_chances(chances, list(pairs), links, unknown)
    model = lw.fit(graph, method, dim=2, sweeps=8000)
    assert model.score(list(exact)) == pytest.approx(list(exact.values()), abs=0.04)


@pytest.mark.parametrize("inference", INFERENCES)
def test_planted_places_are_recovered_up_to_rotation(inference):
    places = np.random.default_rng(0).normal(0, 2, (150, 2))
    graph = drawn(expit(2 - cdist(places, places)))
    model = lw.fit(graph, "latent-distance", dim=2, inference=inference, sweeps=300)
    found, places = (z - z.mean(axis=0) for z in (model.embedding(), places))
    error = found @ orthogonal_procrustes(found, places)[0] - places
    assert (error**2).sum() / (places**2).sum() < 0.05
    assert model.coefficients()["coefficient"][0] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("inference", INFERENCES)
def test_the_eigenmodel_finds_that_opposites_attract(inference):
    side = np.arange(100) % 2
    chances = np.where(side[:, None] != side, 0.4, 0.02)
    model = lw.fit(drawn(chances), "eigenmodel", dim=1, inference=inference, sweeps=300)
    assert model.state["core"][0] < 0
    assert abs(np.corrcoef(model.embedding()[:, 0], side)[0, 1]) > 0.9
    pairs = np.transpose(np.triu_indices(100, 1))
    assert np.abs(model.score(pairs) - chances[*pairs.T]).mean() < 0.06


@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel"])
def test_the_effect_of_a_pair_attribute_is_found(method, inference):
    team = np.arange(120) % 12
    link = expit if method == "latent-distance" else ndtr
    nodes = pl.DataFrame({"node": range(120), "team": team.astype(str)})
    graph = drawn(link(-1.5 + 2 * (team[:, None] == team)), nodes=nodes)
    model = lw.fit(graph, method, dim=1, inference=inference, sweeps=200)
    assert dict(model.coefficients().rows())["same team"] == pytest.approx(2, abs=0.35)


@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel"])
def test_unobserved_pairs_do_not_count_as_absent(method, inference):
    clique = list(nx.complete_graph(12).edges)
    links, hidden = [*clique[::2], *nx.cycle_graph(range(12, 30)).edges], clique[1::2]
    absent, unknown = (
        lw.fit(lw.Graph(links, unknown=pairs), method, dim=2, inference=inference, sweeps=300)
        for pairs in (None, hidden)
    )
    assert unknown.score(hidden).mean() > absent.score(hidden).mean() + 0.15


@pytest.mark.parametrize("loss", ["pointwise", "ranking", "node-ranking"])
def test_factors_learn_the_direction_of_arcs(loss):
    group, rng = np.arange(60) % 3, np.random.default_rng(0)
    follows = (group[:, None] + 1) % 3 == group
    graph = lw.Graph(np.argwhere(follows & (rng.random((60, 60)) < 0.5)), directed=True)
    top = lw.fit(graph, "matrix-factorization", dim=4, loss=loss).top(200)
    assert follows[top["source"], top["target"]].mean() > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_side_information_serves_a_node_without_links(seed):
    team = np.arange(61) % 3
    chances = np.where(team[:, None] + team == 1, 0.5, 0.01)  # only teams 0 and 1 link
    chances[60] = chances[:, 60] = 0
    nodes = pl.DataFrame({"node": range(61), "team": team.astype(str)})
    listed = lw.fit(drawn(chances, seed, nodes=nodes), "matrix-factorization").recommend(nodes=[60])
    assert team[listed["target"]].tolist() == [1] * 10


@pytest.mark.parametrize(
    ("method", "options", "directed"),
    [
        *(("latent-distance", {"inference": i}, d) for i in INFERENCES for d in (False, True)),
        *(("eigenmodel", {"inference": i}, False) for i in INFERENCES),
        ("matrix-factorization", {"loss": "pointwise"}, True),
    ],
)
def test_the_effects_of_a_table_are_found_in_its_units(method, options, directed, tmp_path):
    rng, link = np.random.default_rng(0), ndtr if method == "eigenmodel" else expit
    pairs = np.argwhere(~np.eye(140, dtype=bool) if directed else np.triu(np.ones((140, 140)), 1))
    year, rare = rng.normal(2000, 10, len(pairs)), rng.random(len(pairs)) < 0.1
    chances = link(-1.5 + 0.05 * (year - 2000) + 1.5 * rare)
    graph = lw.Graph(pairs[rng.random(len(pairs)) < chances], directed=directed)
    table = pl.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1], "year": year, "rare": rare})
    options = options | ({"sweeps": 100} if "inference" in options else {})
    options |= {"dim": 1, "penalty": 20}  # There is no latent structure to find.
    registry.create(method, options).fit(graph, table).save(tmp_path / "model.lw")
    model = lw.load(tmp_path / "model.lw")
    found = dict(model.coefficients().rows())
    assert [found["year"], found["rare"]] == pytest.approx([0.05, 1.5], rel=0.15)
    scores = model.score(pairs)
    scores = expit(scores) if method == "matrix-factorization" else scores
    assert np.abs(scores - chances).mean() < 0.05


@pytest.mark.parametrize("method", ["matrix-factorization", "eigenmodel", "latent-distance"])
def test_the_stochastic_fit_is_the_same_on_any_number_of_threads(method):
    graph, found = lw.Graph(random_rows(2000, 20_000, 0)), set()
    for threads in (1, 2, 3):
        lw.set_threads(threads)
        found.add(lw.fit(graph, method, steps=3).embedding().tobytes())
    assert len(found) == 1


@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel"])
def test_sampling_refuses_a_large_graph(method):
    with pytest.raises(lw.UnsupportedError, match="inference=stochastic"):
        lw.fit(nx.path_graph(5000), method, inference="sampling")


@pytest.mark.parametrize("method", ["latent-distance", "eigenmodel"])
@pytest.mark.parametrize(
    "case", [case for case in AWKWARD if case not in ("directed", "arc and isolated node")]
)
def test_the_stochastic_fit_gives_chances_on_awkward_graphs(method, case):
    model = lw.fit(AWKWARD[case](), method, inference="stochastic", steps=30)
    scores = model.score(open_pairs(model.graph))
    assert ((scores >= 0) & (scores <= 1)).all()
    assert np.isfinite(model.embedding()).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", ["matrix-factorization", "eigenmodel", "latent-distance"])
def test_many_features_serve_and_are_saved(method, form, tmp_path):
    team, rng = np.arange(90) % 3, np.random.default_rng(0)
    chances = np.where(team[:, None] == team, 0.2, 0.005)
    chances[89] = chances[:, 89] = 0
    features = form((rng.random((90, 60)) < 0.5) * (team[:, None] == np.arange(60) % 3) * 1.0)
    options = {} if method == "matrix-factorization" else {"inference": "stochastic"}
    options |= {"dim": 2, "steps": 60, "penalty": 50}  # so that only features can explain the teams
    model = lw.fit(drawn(chances, features=features), method, **options)
    listed = model.recommend(5, nodes=[89])
    assert (team[listed["target"]] == team[89]).all()
    model.save(tmp_path / "model.lw")
    assert lw.load(tmp_path / "model.lw").recommend(5, nodes=[89]).equals(listed)
