import lightgbm
import numpy as np
import pytest
from scipy.special import expit

import linkwise as lw
from linkwise.families.learned import _network
from linkwise.families.learned._checking import bent, calibration
from linkwise.families.learned._efforts import effort_for
from linkwise.families.learned._examples import Examples
from linkwise.families.learned._learning import _thinned
from linkwise.families.learned._trees import Trees, export


@pytest.mark.parametrize("leaves", [2, 13, 32])
def test_exported_trees_predict_as_lightgbm_does(leaves):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 5)).round(2).astype(np.float32)
    target = rows[:, 0] * rows[:, 1] + np.sin(3 * rows[:, 2])
    settings = {"num_leaves": leaves, "verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, target), 20)
    trees = Trees(export([booster]), 5)
    np.testing.assert_allclose(trees.predict(rows), booster.predict(rows), atol=1e-12)
    base, moved = trees.contributions(rows)
    np.testing.assert_allclose(base + moved.sum(axis=1), booster.predict(rows), atol=1e-12)
    with pytest.raises(lw.InputError, match="damaged"):
        Trees(export([booster]), 1)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 3, 50)
    examples = Examples(None, rng.random(50) < 0.5, rng.lognormal(size=50), None, 0.4)
    slope = (examples.losses(log_odds + 1e-6) - examples.losses(log_odds - 1e-6)) / 2e-6
    np.testing.assert_allclose(examples.derivatives(log_odds)[0], slope, atol=1e-7)


def test_thinning_keeps_every_link_and_the_odds():
    rng = np.random.default_rng(0)
    truth, ones = 2 * rng.normal(size=100_000) - 4, np.ones(100_000)
    rows = np.exp(truth)[:, None].astype(np.float32)
    examples = Examples(rows, rng.random(len(rows)) < expit(truth), ones, ones, 1.0)
    effort = effort_for("normal", lw.Graph([(0, 1)]), 20_000)
    left, kept = _thinned(examples, -3 * ones, _network.scaling(rows), effort, 0)
    assert kept[examples.labels].all()
    assert kept.mean() < 0.4
    gradient, information = left.derivatives(truth[kept])
    for among in truth[kept] < -4, truth[kept] >= -4:
        assert abs(gradient[among].sum()) < 3 * np.sqrt(information[among].sum())


@pytest.fixture(scope="module")
def trained():
    """A network that has learned odds with an interaction, from features of any size."""
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(20_000, 4))
    truth = logs[:, 0] - np.abs(logs[:, 1] - logs[:, 2])
    rows = (np.exp(logs) * [1e-6, 1, 1e6, 0]).astype(np.float32)
    zeros = np.zeros(len(rows))
    examples = Examples(rows, rng.random(len(rows)) < expit(truth), zeros + 1, zeros + 1, 1.0)
    scaled = _network.scaling(rows)
    effort = effort_for("normal", lw.Graph([(0, 1)]), 20_000)
    layers = [_network.train(examples, zeros, scaled, 0, rng, effort) for _ in range(2)]
    return _network.Network(_network.export(layers, scaled), 4), rows, truth


def test_the_network_learns_the_true_odds(trained):
    network, rows, truth = trained
    assert np.abs(expit(network.predict(rows)) - expit(truth)).mean() < 0.025


def test_the_network_gives_the_same_bits_in_any_batch(trained):
    network, rows, _ = trained
    alone = [network.predict(rows[i : i + 1])[0] for i in range(200)]
    assert network.predict(rows)[:200].tolist() == alone


def test_the_networks_contributions_add_up(trained):
    network, rows, _ = trained
    base, moved = network.contributions(rows[:200])
    np.testing.assert_allclose(base + moved.sum(axis=1), network.predict(rows[:200]), atol=1e-9)
    assert not moved[:, 3].any()


def test_a_forecast_corrects_its_usual_odds_and_tempers_its_highest():
    rng, n = np.random.default_rng(0), 200_000
    truth = rng.normal(-5, 2, n)
    labels = rng.random(n) < expit(truth)
    bend = calibration(Examples(np.empty((n, 0)), labels, np.ones(n), np.zeros(n), 1.0), truth + 1)
    usual, highest = bent(np.array([-5.0, 4.0]) + 1, bend)
    assert usual == pytest.approx(-5, abs=0.15)
    assert 2.5 < highest < 3.7
