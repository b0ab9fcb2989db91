"""Posteriors of tiny latent feature models: every Z is listed, and weights come from the prior."""

import itertools
import math

import numpy as np
from scipy.special import betaln, expit
from scipy.stats import gamma


def buffet_prior(n, most, alpha):
    """Each Z of up to ``most`` non-empty columns, with its weight. ``None`` is a Gamma(1, 1)."""
    columns = [column for column in itertools.product((0, 1), repeat=n) if any(column)]
    harmonic = sum(1 / i for i in range(1, n + 1))
    for k in range(most + 1):
        count = alpha**k / math.factorial(k) if alpha else (1 + harmonic) ** -k
        for chosen in itertools.product(columns, repeat=k):
            each = [1 / (sum(column) * math.comb(n, sum(column))) for column in chosen]
            yield np.array(chosen, float).reshape(k, n).T, count * math.prod(each)


def drift_prior(n, periods, k):
    """Each history, a row per node and period, with alpha, a_k and b_k integrated out."""
    alpha = np.linspace(0.01, 20, 400)
    for cells in itertools.product((0, 1), repeat=n * periods * k):
        z, logs = np.reshape(cells, (n, periods, k)), gamma.logpdf(alpha, 3)
        for history in z.transpose(2, 0, 1):
            steps = [step for row in history for step in itertools.pairwise([0, *row])]
            c00, c01, c10, c11 = map(steps.count, itertools.product((0, 1), repeat=2))
            logs += betaln(alpha / k + c01, 1 + c00) - betaln(alpha / k, 1)
            logs += betaln(3 + c11, 1 + c10)
        yield z.reshape(-1, k).astype(float), np.exp(logs).sum()


def scores(z, matrix, linear, pairs):
    """omega of each pair; the weights may have a leading axis of draws."""
    x = np.column_stack([np.ones(pairs.size), pairs.attributes])
    own = matrix[..., pairs.relation, :, :]
    products = np.einsum("pk,...pkl,pl->...p", z[pairs.source], own, z[pairs.target])
    return products + (linear[..., pairs.relation, :] * x).sum(axis=-1)


def phi(omega, linked, loss):
    cost, sign = np.where(linked, loss.link_cost, loss.non_link_cost), np.where(linked, 1, -1)
    if loss.hinge:
        return np.exp(-2 * cost * np.maximum(0, loss.margin - sign * omega))
    return expit(sign * omega) ** cost


def statistics(z, matrix, linear, pairs):
    """Features in use, shared and owned, a bounded size of W, and each pair's link probability."""
    counts = [z.any(axis=0).sum(), (z.sum(axis=0) > 1).sum(), *z.sum(axis=1)]
    size = np.tanh(np.abs(matrix).sum(axis=(-1, -2, -3)) / 10)[..., None]
    chances = expit(scores(z, matrix, linear, pairs))
    counts = np.broadcast_to(counts, (*chances.shape[:-1], len(counts)))
    return np.concatenate([counts, size, chances], axis=-1)


def posterior_means(prior, pairs, loss, diagonal, scale, draws=4000):
    """The means of :func:`statistics`. A ``scale`` of ``None`` has two InvGamma(2, 1) variances."""
    rng, total, mass = np.random.default_rng(0), 0, 0
    for z, weight in prior:
        k, relations = z.shape[1], len(pairs.kept)
        many = draws * 20 if k < 2 else draws
        on, off = np.full((2, many), scale) if scale else rng.gamma(2, size=(2, many)) ** -0.5
        deviation = np.multiply.outer(on, np.eye(k))
        deviation += np.multiply.outer(off * (not diagonal), 1 - np.eye(k))
        matrix = rng.normal(size=(many, relations, k, k)) * deviation[:, None]
        if pairs.symmetric:
            matrix = np.triu(matrix) + np.triu(matrix, 1).swapaxes(-1, -2)
        linear = rng.normal(0, 5, (many, relations, 1 + pairs.attributes.shape[1]))
        weights = weight * phi(scores(z, matrix, linear, pairs), pairs.linked, loss).prod(axis=1)
        total += weights @ statistics(z, matrix, linear, pairs) / many
        mass += weights.mean()
    return total / mass
