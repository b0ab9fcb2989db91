import pickle

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linkwise as lw
from linkwise.families.learned import _classifiers, supervised
from linkwise.families.learned.supervised import Supervised
from linkwise.families.paths.katz import Katz
from linkwise.sampling.training import training_set
from tests.graphs import open_pairs, planted, random_rows

BLOCKS = lw.Graph(planted(size=20, inside=0.4))
FEW = ("adamic-adar", "shortest-path", "degree")


def inside_share(model):
    top = model.top(40)
    return (top["source"] // 20 == top["target"] // 20).mean()


def test_a_training_link_is_absent_from_its_own_features():
    cycle = [(i, (i + 1) % 5) for i in range(5)]
    table = Supervised(features=["shortest-path"]).training_table(cycle)
    assert table.filter("link")["shortest-path"].to_list() == [-4] * 5


def test_training_features_are_the_methods_scores_on_the_fold():
    method = Supervised(features=[Katz(beta=0.01), "degree"])
    table = method.training_table(BLOCKS).filter(fold=3)
    rest = training_set(BLOCKS, 3, 0).graph
    katz = lw.fit(rest, "katz", beta=0.01).score(table.select("source", "target"))
    assert table["katz:beta=0.01"].to_numpy() == pytest.approx(katz, rel=1e-6)
    degrees = rest.adjacency().degree[table.select("source", "target").to_numpy()]
    assert table["lower degree"].to_list() == degrees.min(axis=1).tolist()


@pytest.mark.parametrize("kind", [{}, {"directed": True}, {"bipartite": True}])
def test_the_weighted_non_links_stand_for_all(kind):
    graph = lw.Graph(random_rows(80, 500, 0), **kind)
    table = Supervised(features="degree").training_table(graph).filter(~pl.col("link"))
    assert table["weight"].sum() / 10 == pytest.approx(graph.n_pairs - graph.n_edges, rel=0.06)


@pytest.mark.parametrize(
    "classifier",
    [
        "boosting",
        "forest",
        "logistic",
        ExtraTreesClassifier(10, min_samples_leaf=20),
        make_pipeline(StandardScaler(), LogisticRegression()),
        KNeighborsClassifier(25),
        RidgeClassifier(),
    ],
    ids=lambda classifier: str(classifier)[:10],
)
def test_any_classifier_finds_blocks_and_survives_pickling(classifier):
    model = lw.fit(BLOCKS, "supervised", features=FEW, classifier=classifier, bags=2)
    assert inside_share(model) > 0.85
    assert pickle.loads(pickle.dumps(model)).top().equals(model.top())
    assert not hasattr(classifier, "classes_")


def test_the_built_in_classifiers_estimate_chances():
    rng = np.random.default_rng(0)
    rows = rng.uniform(-2, 2, (6000, 2)).astype(np.float32)
    chances = special.expit(2 * np.arcsinh(rows[:, 0]) - 1)
    bag = _classifiers.Bag(rows, rng.random(6000) < chances, np.ones(6000))
    for name, error in {"logistic": 0.015, "boosting": 0.05, "forest": 0.08}.items():
        log_odds = _classifiers.predictor(name, _classifiers.train(name, [bag, bag], 0), 2, 0)
        assert np.abs(special.expit(log_odds(rows)) - chances).mean() < error


def test_undersampling_gives_links_their_share():
    classifier = KNeighborsClassifier()
    model = lw.fit(BLOCKS, "supervised", features=FEW, classifier=classifier, link_share=0.2)
    assert model.state["classifier_labels"].mean() == pytest.approx(0.2)


def test_hplp_is_a_preset_that_options_override():
    model = lw.fit(BLOCKS, "supervised", preset="hplp", bags=3)
    assert (model.method.classifier, model.method.bags) == ("forest", 3)
    assert inside_share(model) > 0.85
    table = model.features(open_pairs(BLOCKS))
    assert {"propflow:weighted=true", "higher pagerank", "lower strength"} < set(table.columns)
    offered = model.score(table.select("source", "target")) > model.scorer.floor
    assert offered.tolist() == (table["common-neighbors"] > 0).to_list()


def test_a_shortlist_finds_nearly_the_same_pairs(monkeypatch):
    model = lw.fit(BLOCKS, "supervised", classifier="logistic")
    whole = model.recommend(3)
    monkeypatch.setattr(supervised._Classified, "few_targets", 0)
    assert model.recommend(3).join(whole, on=whole.columns[:2]).height > 0.95 * whole.height


def test_own_classifier_cannot_be_saved(tmp_path):
    model = lw.fit(BLOCKS, "supervised", features=FEW, classifier=RidgeClassifier())
    with pytest.raises(lw.UnsupportedError, match="Pickle the model"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["kats"]}, "Did you mean 'katz'"),
        ({"features": []}, "methods or their names"),
        ({"classifier": "svm"}, "boosting, forest"),
        ({"classifier": LogisticRegression}, "an instance"),
        ({"classifier": StandardScaler()}, "predict_proba"),
        ({"classifier": KNeighborsClassifier(), "imbalance": "weights"}, "no sample_weight"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lw.OptionError, match=message):
        Supervised(**options)


def test_command_line(cli, file):
    path = file("\n".join(f"{u},{v}" for u, v in planted()))
    options = ["-p", "features=katz:beta=0.01,degree", "-p", "classifier=logistic"]
    outcome = cli("predict", path, "-m", "supervised", *options, "--top", 3)
    assert (outcome.status, len(outcome.out.splitlines())) == (0, 4)
