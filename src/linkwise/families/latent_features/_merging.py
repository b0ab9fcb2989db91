"""A better start where like links to like: clusters grow into overlapping features and merge.

Single flips cannot join two features that share one role, and a full W lets them stay apart. None
of this is part of the chain, whose samples all come later.
"""

import dataclasses

import numpy as np
from scipy.special import betaln

from linkwise.arrays import Singles
from linkwise.families.latent_features._chain import Chain
from linkwise.families.latent_features._weights import Owned, Weights

_ROUNDS, _SWEEPS = 4, 4


def grow_and_merge(chain: Chain) -> None:
    """Does nothing unless one relation links nodes mostly within their clusters."""
    weights, diagonal = chain.weights, chain.weights.diagonal
    if len(weights.matrix) > 1 or weights.matrix[0].diagonal().mean() < 1:
        return
    weights.diagonal = True
    weights.matrix = weights.tied(weights.matrix)
    for _ in range(_ROUNDS):
        for _ in range(_SWEEPS):
            chain.sweep()
        _merge(chain)
    weights.diagonal = diagonal


def _merge(chain: Chain) -> None:
    """Join each feature to the one that links most alike, or drop it, if the posterior rises."""
    links, z, weights = chain.pairs.take(chain.pairs.linked), chain.z, chain.weights
    profile = np.zeros_like(z)
    np.add.at(profile, links.source, z[links.target])
    np.add.at(profile, links.target, z[links.source])
    best = _log_posterior(chain, z, weights)
    for k in np.argsort(z.sum(axis=0), kind="stable"):
        owners = z.sum(axis=0)
        alike = profile[:, k] @ profile / np.linalg.norm(profile, axis=0).clip(min=1)
        alike[k], alike[owners == 0] = -1, -1
        other, dropped = alike.argmax(), z.copy()
        dropped[:, k] = 0
        joined = dropped.copy()
        joined[:, other] = z[:, [k, other]].max(axis=1)
        mean = dataclasses.replace(weights, matrix=weights.matrix.copy())
        both = [k, other]
        mean.matrix[0, other, other] = np.average(
            weights.matrix[0, both, both], weights=owners[both]
        )
        for trial in ((dropped, weights), (joined, mean)):
            if trial[0].any() and (value := _log_posterior(chain, *trial)) > best:
                best, (z, weights) = value, trial
    used = np.flatnonzero(z.any(axis=0))
    chain.z, chain.weights.matrix = z.take(used, axis=1), weights.matrix
    chain.weights.select(used)


def _log_posterior(chain: Chain, z: Singles, weights: Weights) -> float:
    owners = z.sum(axis=0, dtype=np.float64)[z.any(axis=0)]
    energy = chain.loss.energy(weights.scores(chain.pairs, Owned.of(z)), chain.pairs.linked)
    return float(betaln(owners, len(z) - owners + 1).sum() - energy.sum())
