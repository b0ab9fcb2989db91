import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import linkwise as lw
from linkwise.generators.latent_features import drift_graph, feature_graph


def test_buffet_has_its_expected_counts():
    tables = [feature_graph(8, alpha=2.0, offset=5, seed=seed).features for seed in range(200)]
    harmonic = sum(1 / i for i in range(1, 9))
    counts = np.array([(z.shape[1], z[0].sum(), z[-1].sum()) for z in tables])
    assert (np.abs(counts.mean(axis=0) - [2 * harmonic, 2, 2]) < 4 * stats.sem(counts)).all()


@pytest.mark.parametrize("directed", [False, True])
def test_links_follow_their_chances(directed):
    truth = feature_graph(300, 4, weights=2.0, offset=-1, directed=directed)
    chances = expit(truth.features @ truth.weights @ truth.features.T - 1)
    np.fill_diagonal(chances, 0)
    links = truth.graph.to_scipy().toarray()
    for part in (chances < 0.2, chances > 0.5):
        assert links[part].mean() == pytest.approx(chances[part].mean(), abs=0.015)


def test_features_switch_at_their_rates():
    truth = drift_graph(100, 30, 4, begin=0.1, stay=0.7)
    before, after = truth.features[:-1], truth.features[1:]
    assert (after[~before].mean(), after[before].mean()) == pytest.approx((0.1, 0.7), abs=0.03)
    assert set(truth.graph.records.time) == set(range(30))


@pytest.mark.parametrize(
    "options", [{"share": 2}, {"weights": [[0, 1], [2, 0]]}, {"weights": [1, 2]}, {"n": 10**6}]
)
def test_bad_settings_are_refused(options):
    with pytest.raises(lw.LinkwiseError):
        feature_graph(**{"n": 10, "features": 2} | options)
