"""Where inference starts: a feature for each cluster of nodes, or a few for each community."""

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Singles
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import Owned, Weights
from linkwise.graph import Adjacency
from linkwise.kernels.communities import local_optimum, louvain

_DIMENSIONS = 48
_SMOOTHINGS = 4
_ROUNDS = 8
_MOST_POINTS = 50_000
_FINE_CODE, _COARSE_CODE = 1, 3
"""The features that a node takes from its small and from its large community."""
_FEWEST_FOR_CODES = 24


def start(
    pairs: Pairs, k: int, loss: Loss, rng: np.random.Generator, *, codes: bool,
    diagonal: bool = False, scale: float = 1.0, periods: int = 1,
) -> tuple[Singles, Weights]:  # fmt: skip
    """Up to ``k`` features, the same in every period, and weights to match."""
    coded = _community_codes(pairs, k, rng, periods) if codes else None
    z = (_clusters(pairs, k, rng, periods) if coded is None else coded).repeat(periods, axis=0)
    relations, k = len(pairs.kept), z.shape[1]
    zeros = np.zeros((relations, k, k)), np.zeros((relations, 1 + pairs.attributes.shape[1]))
    weights = Weights(*zeros, np.full(2, scale**2), pairs.symmetric, diagonal)
    if coded is None:
        _weigh_clusters(weights, pairs, z, loss)
    else:  # a pair that shares half a code scores 0
        weights.linear[:, 0] = -1.5 * loss.margin
        weights.matrix += 3 * loss.margin / (_FINE_CODE + _COARSE_CODE) * np.eye(k)
    return z, weights


def _community_codes(
    pairs: Pairs, k: int, rng: np.random.Generator, periods: int
) -> Singles | None:
    """A few random features for each community, so that k of them tell thousands apart.

    ``None`` unless there is one relation, with sampled non-links and more communities than
    features. Where every pair trains, clusters predict better.
    """
    if len(pairs.kept) > 1 or pairs.kept[0] >= 1 or k < _FEWEST_FOR_CODES:
        return None
    n, ends = pairs.n_nodes // periods, tuple(end[pairs.linked] // periods for end in pairs[:2])
    matrix = sparse.csr_array((np.ones(len(ends[0])), ends), shape=(n, n))
    matrix += matrix.T
    fine = local_optimum(matrix, rng)
    if np.count_nonzero(np.bincount(fine) > 1) <= k:
        return None
    coarse, z = louvain(Adjacency.from_scipy(matrix), rng), np.zeros((n, k), np.float32)
    for community, length in ((fine, _FINE_CODE), (coarse, _COARSE_CODE)):
        np.put_along_axis(z, rng.integers(k, size=(n, length))[community], 1, axis=1)
    return z


def _clusters(pairs: Pairs, k: int, rng: np.random.Generator, periods: int) -> Singles:
    """A flag for each node and cluster: k-means of random vectors that are smoothed over links."""
    links, n = pairs.take(pairs.linked), pairs.n_nodes // periods
    source, target, nodes = links.source // periods, links.target // periods, np.arange(n)
    ways = 1 if len(pairs.kept) == 1 else 2 - pairs.symmetric
    view = links.relation.astype(np.int64) * ways
    rows = np.concatenate([source, target, nodes])
    columns = np.concatenate([view * n + target, (view + ways - 1) * n + source, nodes])
    profile = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)))
    down, across = (1 / np.sqrt(profile.sum(axis=axis) + 1) for axis in (1, 0))
    profile = sparse.diags_array(down) @ profile @ sparse.diags_array(across)
    points = rng.standard_normal((n, min(_DIMENSIONS, k)), np.float32)
    for _ in range(_SMOOTHINGS):
        threads.checkpoint()
        points = profile @ (profile.T @ points)
        values, axes = np.linalg.eigh((points.T @ points).astype(np.float64))
        points = points @ (axes / np.sqrt(values.clip(min=1e-5 * values[-1]))).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-30)
    found, cluster = np.unique(_k_means(points, min(k, n), rng), return_inverse=True)
    return np.eye(len(found), dtype=np.float32)[cluster]


def _k_means(points: Singles, k: int, rng: np.random.Generator) -> Nodes:
    sample = points[rng.permutation(len(points))[:_MOST_POINTS]]
    centres = sample[:k]
    for _ in range(_ROUNDS):
        centres = np.eye(k, dtype=np.float32)[(sample @ centres.T).argmax(axis=1)].T @ sample
        centres /= np.linalg.norm(centres, axis=1, keepdims=True).clip(min=1e-30)
    return (points @ centres.T).argmax(axis=1)


def _weigh_clusters(weights: Weights, pairs: Pairs, z: Singles, loss: Loss) -> None:
    """Give each pair of clusters about its log-odds of a link."""
    owned, costs = Owned.of(z), loss.costs(pairs.linked)
    links, all_links = weights.totals(pairs, owned, costs * pairs.linked)
    gaps, all_gaps = weights.totals(pairs, owned, costs * ~pairs.linked)
    odds: Floats = ((all_links[:, 0] + 1) / (all_gaps[:, 0] + 1))[:, None, None]
    logs = np.log((links + 1) / (gaps + 1 / odds))
    logs *= loss.margin / 2 if loss.hinge else 1
    base = np.median(logs, axis=(1, 2))
    weights.matrix, weights.linear[:, 0] = weights.tied(logs - base[:, None, None]), base
