"""Exact draws of the weights given the auxiliary variables, one row of W at a time."""

import math

import numpy as np

from linkwise.arrays import Floats, Nodes, Singles, i64, u64
from linkwise.compiling import kernel
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import LINEAR_VARIANCE, Owned, Weights
from linkwise.kernels.gaussian import draw_gaussian

_ROW, _ROW_AND_COLUMN, _DIAGONAL = range(3)
_STRETCHES = 2


def draw_weights(
    weights: Weights, pairs: Pairs, z: Singles, loss: Loss, rng: np.random.Generator
) -> None:
    owned, k = Owned.of(z), z.shape[1]
    scores = _stretch(weights, pairs, weights.scores(pairs, owned), loss, rng)
    kappa, rho = loss.augment(scores, pairs.linked, rng)
    pull = kappa - rho * scores
    block = _DIAGONAL if weights.diagonal else _ROW_AND_COLUMN if weights.symmetric else _ROW
    prior, owns = 1 / weights.prior_variance(k), np.ascontiguousarray(z.T)
    scratch = np.empty((k, k)), np.empty(k), np.empty(2 * k, np.int32)
    for matrix, linear, span in zip(weights.matrix, weights.linear, pairs.spans(), strict=True):
        _draw_matrix(
            pairs.source[span], pairs.target[span], rho[span], pull[span], owns, owned, block,
            prior, rng.normal(size=(k, k)), matrix, *scratch,
        )  # fmt: skip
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
def _draw_matrix(
    source: Nodes, target: Nodes, rho: Floats, pull: Floats, owns: Singles, owned: Owned,
    block: int, prior: Floats, noise: Floats, matrix: Floats, precision: Floats, step: Floats,
    used: Nodes,
) -> None:  # fmt: skip
    """Draw each block of W, and keep ``pull``, which is kappa - rho omega, up to date."""
    n = len(matrix)
    for k in range(min(n, 1) if block == _DIAGONAL else n):
        for m in range(n):
            row = m if block == _DIAGONAL else k
            for other in range(n):
                precision[m, other] = 0.0
            precision[m, m], step[m] = prior[row, m], -prior[row, m] * matrix[row, m]
        for drawn in range(2):
            for p in range(len(source)):
                i, j = i64(source[p]), i64(target[p])
                if block != _DIAGONAL and not (owns[k, i] or (block != _ROW and owns[k, j])):
                    continue
                count = _terms(i, j, k, block, owns, owned, used)
                for a in range(count):
                    if drawn:
                        pull[p] -= rho[p] * step[u64(used[a])]
                    else:
                        step[u64(used[a])] += pull[p]
                        for b in range(count):
                            precision[u64(used[a]), u64(used[b])] += rho[p]
            if not drawn:
                draw_gaussian(precision, step, noise[k])
        for m in range(n):
            matrix[m if block == _DIAGONAL else k, m] += step[m]
            if block == _ROW_AND_COLUMN:
                matrix[m, k] = matrix[k, m]


@kernel
def _terms(i: int, j: int, k: int, block: int, owns: Singles, owned: Owned, used: Nodes) -> int:
    """List the weights of block ``k`` that are in the score of (i, j), once for each time."""
    indptr, features = owned
    count = 0
    if block == _DIAGONAL or owns[k, i]:
        for m in features[indptr[j] : indptr[j + 1]]:
            used[count] = m
            count += block != _DIAGONAL or owns[m, i] != 0
    if block == _ROW_AND_COLUMN and owns[k, j]:
        for m in features[indptr[i] : indptr[i + 1]]:
            used[count] = m
            count += m != k
    return count
