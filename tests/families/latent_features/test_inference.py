"""The samplers against enumerated posteriors, and each update against its definition."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import entr, expit, logit

from linkwise.families.latent_features._calibration import Calibration, hinge_calibration
from linkwise.families.latent_features._chain import Chain
from linkwise.families.latent_features._dynamics import DriftChain
from linkwise.families.latent_features._gains import Sheet, energy
from linkwise.families.latent_features._gibbs import draw_weights
from linkwise.families.latent_features._langevin import Langevin
from linkwise.families.latent_features._losses import Loss, polya_gamma
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._sticks import Sticks
from linkwise.families.latent_features._svm import Svm
from linkwise.families.latent_features._variational import Posterior
from linkwise.families.latent_features._weights import Weights
from tests.reference import latent_features as reference

SWEEPS = 2000
LOGISTIC, COSTLY, HINGE = Loss(False, 1.0, 1.0), Loss(False, 2.5, 0.7), Loss(True, 0.8, 0.4)


def table(rows, n, symmetric):
    """Rows of source, target, relation, linked and any attributes."""
    columns = np.array(rows, float).T
    ends, attributes = columns[:3].astype(np.int32, order="C"), columns[4:].T.astype(np.float32)
    return Pairs(*ends, columns[3] > 0, attributes, np.ones(ends[2].max() + 1), n, symmetric)


TRIPLE = table([(0, 1, 0, 1), (0, 2, 0, 0), (1, 2, 0, 0)], 3, True)
ARCS = table([(0, 1, 0, 1), (0, 2, 0, 1), (1, 0, 0, 0), (2, 0, 0, 0), (2, 1, 0, 0)], 3, False)
RELATIONS = table([(0, 1, 0, 1), (2, 1, 0, 0), (1, 2, 1, 1), (0, 1, 1, 0)], 3, False)
ATTRIBUTED = table([(0, 1, 0, 1, 0.3), (0, 2, 0, 0, -0.2), (1, 2, 0, 0, 0.5)], 3, True)


def start(pairs, k, diagonal, scale):
    relations, width = len(pairs.kept), 1 + pairs.attributes.shape[1]
    matrix, linear = np.zeros((relations, k, k)), np.zeros((relations, width))
    weights = Weights(matrix, linear, np.full(2, (scale or 1.0) ** 2), pairs.symmetric, diagonal)
    return np.ones((pairs.n_nodes, k), np.float32), weights


def assert_samples(chain, expected, sweeps=SWEEPS, slack=0.01):
    """Within four standard errors of batch means, and the slack of the reference's own draws."""
    seen = []
    for _ in range(sweeps + 50):
        chain.sweep()
        weights = chain.weights
        seen.append(reference.statistics(chain.z, weights.matrix, weights.linear, chain.pairs))
    batches = np.reshape(seen[50:], (25, sweeps // 25, -1)).mean(axis=1)
    np.testing.assert_array_less(
        np.abs(batches.mean(axis=0) - expected), 4 * stats.sem(batches) + slack
    )


@pytest.mark.parametrize(
    ("pairs", "loss", "diagonal", "scale", "alpha"),
    [
        (TRIPLE, LOGISTIC, False, 3.0, 1.0),
        (TRIPLE, HINGE, True, 2.0, 0.7),
        (ARCS, COSTLY, False, None, None),
        (RELATIONS, HINGE, False, 2.0, 1.0),
        (ATTRIBUTED, HINGE, False, None, 1.0),
    ],
    ids=["lfrm", "diagonal hinge", "learned priors", "hinge on relations", "attributes"],
)
def test_gibbs_chain_matches_the_enumerated_posterior(pairs, loss, diagonal, scale, alpha):
    prior = reference.buffet_prior(3, 2, alpha)
    expected = reference.posterior_means(prior, pairs, loss, diagonal, scale)
    rng, begun = np.random.default_rng(1), start(pairs, 1, diagonal, scale)
    assert_samples(Chain(pairs, loss, *begun, draw_weights, rng, 2, alpha, not scale), expected)


@pytest.mark.parametrize("loss", [COSTLY, HINGE], ids=["logistic", "hinge"])
def test_langevin_chain_comes_close_to_the_enumerated_posterior(loss):
    expected = reference.posterior_means(
        reference.buffet_prior(3, 2, 1.0), TRIPLE, loss, False, 2.0
    )
    rng, begun = np.random.default_rng(2), start(TRIPLE, 1, False, 2.0)
    chain = Chain(TRIPLE, loss, *begun, Langevin(TRIPLE, 2.0), rng, 2, 1.0, False)
    assert_samples(chain, expected, SWEEPS // 3 // 25 * 25, slack=0.03)


@pytest.mark.parametrize(("periods", "k"), [(3, 1), (2, 2)])
def test_drift_chain_matches_the_enumerated_posterior(periods, k):
    last = periods - 1
    rows = [(last, periods + last, 0, 1), (periods + last, last, 0, 1), (0, periods, 0, 0)]
    pairs = table([*rows, (periods, 0, 0, 0)], 2 * periods, False)
    prior = reference.drift_prior(2, periods, k)
    expected = reference.posterior_means(prior, pairs, LOGISTIC, False, 3.0, draws=500)
    rng, begun = np.random.default_rng(3), start(pairs, k, False, 3.0)
    chain = DriftChain(pairs, LOGISTIC, *begun, draw_weights, rng, k, None, False, periods)
    assert_samples(chain, expected)


@pytest.mark.parametrize("shape", [0.3, 0.5, 1.0, 7.5])
@pytest.mark.parametrize("tilt", [0.0, 1.5, -12.0])
def test_polya_gamma_has_its_moments_and_its_laplace_transform(shape, tilt):
    draws = polya_gamma(shape, np.full(60_000, tilt), np.random.default_rng(0))
    mean, variance = shape / 4, shape / 24
    if tilt:
        mean = shape * np.tanh(tilt / 2) / (2 * tilt)
        variance = shape * (np.sinh(tilt) - tilt) / (4 * tilt**3 * np.cosh(tilt / 2) ** 2)
    transform = (np.cosh(tilt / 2) / np.cosh(np.sqrt(tilt**2 / 4 + 1 / (2 * mean)))) ** shape
    checks = (draws, mean), ((draws - mean) ** 2, variance), (np.exp(-draws / mean), transform)
    for values, expected in checks:
        assert abs(values.mean() - expected) < 4 * stats.sem(values)


@pytest.mark.parametrize("score", [-2.0, 0.5, 3.0])
def test_hinge_auxiliary_has_the_moments_of_its_inverse_gaussian(score):
    linked, cost = np.ones(60_000, bool), HINGE.link_cost
    kappa, rho = HINGE.augment(np.full(60_000, score), linked, np.random.default_rng(0))
    mean, draws = 1 / (cost * abs(1 - score)), rho / cost**2
    slope = 2 * cost * (score < 1)
    checks = (draws, mean), ((draws - mean) ** 2, mean**3), (kappa - rho * score, slope)
    for values, expected in checks:
        assert abs(values.mean() - expected) < 4 * stats.sem(values)


def test_vector_softplus_is_within_a_millionth():
    for x in np.linspace(-40, 8, 193, dtype=np.float32):
        sheet = Sheet.room(1, 1)
        sheet.right[0], sheet.cost[0] = -x, 1
        found = energy(sheet, 0, 0, 16, np.float32(0), LOGISTIC)
        assert found == pytest.approx(np.logaddexp(0, float(x)), abs=1e-6)


def test_hinge_calibration_follows_odds_that_level_off_and_keeps_the_order():
    rng, grid = np.random.default_rng(0), np.linspace(-2, 6, 9)
    scores = rng.uniform(-3, 7, 100_000)
    linked = rng.random(len(scores)) < expit(np.minimum(scores, 1))
    batch = TRIPLE._replace(linked=linked, kept=np.array([0.1]))
    curve = Calibration(hinge_calibration(scores, batch, np.where(linked, 2.0, 6.0)), 1)
    expected = np.minimum(grid, 1) + np.log(0.1 * 2 / 6)
    assert logit(curve.chances(grid, 0)) == pytest.approx(expected, abs=0.2)
    assert (np.diff(curve.chances(np.linspace(-50, 50, 1001), 0)) > 0).all()


def test_stick_bound_holds_and_updates_lower_the_divergence():
    rng, owners = np.random.default_rng(0), np.array([30.0, 22, 5, 0.5])
    sticks = Sticks(rng.uniform(1, 5, 4), rng.uniform(1, 5, 4))
    pi = rng.beta(*sticks, (100_000, 4)).cumprod(axis=1)
    on, off = sticks.log_chances()
    assert on == pytest.approx(np.log(pi).mean(axis=0), abs=0.02)
    assert (off < np.log1p(-pi).mean(axis=0) + 0.01).all()
    best = optimize.minimize(
        lambda logs: Sticks(*np.exp(logs).reshape(2, 4)).divergence(owners, 40, 2.0), np.ones(8)
    )
    values = []
    for _ in range(100):
        sticks = sticks.updated(owners, 40, 2.0)
        values.append(sticks.divergence(owners, 40, 2.0))
    assert (np.diff(values) < 1e-9).all()
    assert values[-1] == pytest.approx(best.fun, abs=1e-3)


def random_table(symmetric):
    rng = np.random.default_rng(0)
    ends = [(i, j) for i in range(12) for j in range(12) if i < j or (i > j and not symmetric)]
    return table([(i, j, 0, rng.random() < 0.3, rng.random()) for i, j in ends], 12, symmetric)


@pytest.mark.parametrize("symmetric", [True, False])
def test_svm_comes_close_to_the_optimum_of_its_dual(symmetric):
    pairs, psi = random_table(symmetric), np.random.default_rng(1).random((12, 3), np.float32)
    f = np.einsum("pk,pl->pkl", psi[pairs.source], psi[pairs.target]).astype(float)
    f = (f + f.swapaxes(1, 2)) / 2 if symmetric else f
    f = np.column_stack([f.reshape(-1, 9), np.full(len(f), 5), 5 * pairs.attributes])
    f *= np.where(pairs.linked, 1, -1)[:, None]
    dual = optimize.minimize(
        lambda a: (((a @ f) ** 2).sum() / 2 - a.sum(), f @ (a @ f) - 1),
        np.zeros(len(f)),
        jac=True,
        bounds=[(0, cost) for cost in HINGE.costs(pairs.linked)],
    )
    svm = Svm(pairs, 1.0, psi, HINGE)
    matrix, linear = svm.solve(np.zeros((1, 3, 3)), np.zeros((1, 2)), 0.0, 1.0, 200)
    primal = svm.hinges(matrix, linear) + (matrix**2).sum() / 2 + (linear**2).sum() / 50
    assert -dual.fun - 1e-3 < primal < -1.04 * dual.fun


@pytest.mark.parametrize("symmetric", [True, False])
def test_batch_objective_is_what_it_claims_and_never_rises(symmetric):
    pairs = random_table(symmetric)
    q = Posterior(pairs, 4, Loss(True, 3.0, 1.0, 2.0), 2.0, False, False, np.random.default_rng(0))
    values = [q.batch_pass() for _ in range(8)]
    assert (np.diff(values) < 1e-3).all()
    assert values[-1] < values[0]
    psi = q.psi.astype(float)
    hinges = -np.log(
        reference.phi(reference.scores(psi, q.matrix, q.linear, pairs), pairs.linked, q.loss)
    )
    divergence = q.sticks.divergence(psi.sum(axis=0), 12, 2.0) - (entr(psi) + entr(1 - psi)).sum()
    divergence += (q.matrix**2).sum() / 2 + (q.linear**2).sum() / 50
    assert values[-1] == pytest.approx(divergence + hinges.sum() / 2, rel=1e-4)
