"""Exact draws of the weights given the auxiliary variables, one row of W at a time."""

import math
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, Singles, u64
from linkwise.compiling import kernel
from linkwise.families.latent_features._gains import Incidence
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import LINEAR_VARIANCE, Owned, Weights
from linkwise.kernels.gaussian import draw_gaussian

_STRETCHES = 2


class _Room(NamedTuple):
    """Scratch space for a row of W."""

    precision: Floats
    step: Floats
    cross: Floats
    sums: Floats
    """For each node, rho and the pull over its pairs with the owners of the row's feature."""


def draw_weights(
    weights: Weights, pairs: Pairs, lists: Incidence, z: Singles, loss: Loss,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """``pull`` is kappa - rho omega, which each draw keeps up to date for the next."""
    owned, (n, k) = Owned.of(z), z.shape
    scores = _stretch(weights, pairs, weights.scores(pairs, owned), loss, rng)
    kappa, rho = loss.augment(scores, pairs.linked, rng)
    pull = kappa - rho * scores
    prior, owns = 1 / weights.prior_variance(k), np.ascontiguousarray(z.T)
    room = _Room(np.empty((k, k)), np.empty(k), np.empty(k), np.empty((n, 2)))
    bounds = np.tile(lists.indptr[:-1], (2, 1))
    for relation, span in enumerate(pairs.spans()):
        matrix, linear = weights.matrix[relation], weights.linear[relation]
        given = owns, owned, prior, rng.normal(size=(k, k)), matrix, room
        if weights.diagonal:
            _draw_diagonal(pairs.source[span], pairs.target[span], rho[span], pull[span], *given)
        else:
            _advance(lists, span.stop, bounds)
            _draw_rows(lists, bounds, relation, weights.symmetric, rho, pull, *given)
        x = np.ones((len(linear), span.stop - span.start))
        x[1:] = pairs.attributes[span].T
        precision = (x * rho[span]) @ x.T + np.eye(len(linear)) / LINEAR_VARIANCE
        step = x @ pull[span] - linear / LINEAR_VARIANCE
        draw_gaussian(precision, step, rng.normal(size=len(linear)))
        linear += step


def _stretch(
    weights: Weights, pairs: Pairs, scores: Floats, loss: Loss, rng: np.random.Generator
) -> Floats:
    """Metropolis steps that multiply every weight by one factor. Gives the new scores.

    The auxiliary variables hold the scores of easy pairs in place, so Gibbs steps alone are slow
    to find the scale.
    """
    counts, squares = weights.sizes()
    free = counts.sum() + weights.linear.size
    penalty = (squares / weights.variances).sum() + (weights.linear**2).sum() / LINEAR_VARIANCE

    def log_density(log_factor: float) -> float:
        factor = math.exp(log_factor)
        energy = loss.energy(factor * scores, pairs.linked).sum()
        return free * log_factor - factor**2 * penalty / 2 - energy

    here, height = 0.0, log_density(0.0)
    for move in rng.normal(size=_STRETCHES) / math.sqrt(1 + free + pairs.linked.sum() / 4):
        if (other := log_density(here + move)) - height > -rng.exponential():
            here, height = here + move, other
    weights.matrix *= math.exp(here)
    weights.linear *= math.exp(here)
    return math.exp(here) * scores


@kernel
def _advance(lists: Incidence, stop: int, bounds: Offsets) -> None:
    """Move each node's two bounds to its entries of the next relation, which ends at ``stop``."""
    for i in range(bounds.shape[1]):
        e = bounds[0, i] = bounds[1, i]
        while e < lists.indptr[i + 1] and lists.pair[e] < stop:
            e += 1
        bounds[1, i] = e


@kernel
def _draw_rows(
    lists: Incidence, bounds: Offsets, relation: int, symmetric: bool, rho: Floats, pull: Floats,
    owns: Singles, owned: Owned, prior: Floats, noise: Floats, matrix: Floats, room: _Room,
) -> None:  # fmt: skip
    """Row k acts on the pairs (i, j) whose i owns k, through z_j, so they are summed by j first.

    A symmetric row acts from both ends, and its own entry counts half from each if both own k.
    """
    (size, n), (precision, step, cross, sums) = owns.shape, room
    indptr, features = owned
    first = relation * (2 - symmetric) * n  # of the codes, as seen from the source
    for k in range(size):
        precision.fill(0)
        step.fill(0)
        sums.fill(0)
        for i in range(n):
            if not owns[k, i]:
                continue
            cross.fill(0)
            for e in range(u64(bounds[0, i]), u64(bounds[1, i])):
                j, p = (lists.codes[e] >> 1) - first, u64(lists.pair[e])
                if j < n:
                    sums[u64(j), 0] += rho[p]
                    sums[u64(j), 1] += pull[p]
                    if symmetric and owns[k, u64(j)]:
                        for b in features[indptr[j] : indptr[j + 1]]:
                            cross[u64(b)] += rho[p]
            for a in features[indptr[i] : indptr[i + 1]]:
                for b in range(u64(size)):
                    precision[u64(a), b] += cross[b]
        for j in range(n):
            if sums[j, 0]:
                for a in features[indptr[j] : indptr[j + 1]]:
                    step[u64(a)] += sums[j, 1]
                    for b in features[indptr[j] : indptr[j + 1]]:
                        precision[u64(a), u64(b)] += sums[j, 0]
        share = 0.5 if symmetric else 1.0
        step[k] *= share
        for m in range(size):
            precision[k, m] *= share
            precision[m, k] *= share
        for m in range(size):
            precision[m, m] += prior[k, m]
            step[m] -= prior[k, m] * matrix[k, m]
        draw_gaussian(precision, step, noise[k])
        for m in range(size):
            matrix[k, m] += step[m]
            if symmetric:
                matrix[m, k] = matrix[k, m]
        step[k] *= share
        for j in range(n):
            sums[j, 1] = 0.0
            for a in features[indptr[j] : indptr[j + 1]]:
                sums[j, 1] += step[u64(a)]
        for i in range(n):
            if owns[k, i]:
                for e in range(u64(bounds[0, i]), u64(bounds[1, i])):
                    j, p = (lists.codes[e] >> 1) - first, u64(lists.pair[e])
                    if j < n:
                        pull[p] -= rho[p] * sums[u64(j), 1]


@kernel
def _draw_diagonal(
    source: Nodes, target: Nodes, rho: Floats, pull: Floats, owns: Singles, owned: Owned,
    prior: Floats, noise: Floats, matrix: Floats, room: _Room,
) -> None:  # fmt: skip
    """A weight acts on the pairs that both own its feature."""
    (indptr, features), precision, step = owned, room.precision, room.step
    precision.fill(0)
    for k in range(len(step)):
        precision[k, k], step[k] = prior[k, k], -prior[k, k] * matrix[k, k]
    for p, i in enumerate(source):
        own = features[indptr[i] : indptr[i + 1]]
        for a in own:
            if owns[a, target[p]]:
                step[a] += pull[p]
                for b in own:
                    precision[a, b] += rho[p] * owns[b, target[p]]
    if len(step):
        draw_gaussian(precision, step, noise[0])
    for k in range(len(step)):
        matrix[k, k] += step[k]
    for p, i in enumerate(source):
        for a in features[indptr[i] : indptr[i + 1]]:
            pull[p] -= rho[p] * step[a] * owns[a, target[p]]
