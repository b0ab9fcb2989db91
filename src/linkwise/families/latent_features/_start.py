"""Where inference starts: one feature per cluster of nodes with alike links."""

import numpy as np
from scipy import sparse

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Singles
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._pairs import Pairs
from linkwise.families.latent_features._weights import Owned, Weights

_DIMENSIONS = 48
_SMOOTHINGS = 4
_ROUNDS = 8
_MOST_POINTS = 50_000


def clusters(pairs: Pairs, k: int, rng: np.random.Generator, periods: int = 1) -> Singles:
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


def cluster_weights(pairs: Pairs, z: Singles, loss: Loss, diagonal: bool, scale: float) -> Weights:
    """Weights that give each pair of clusters about its log-odds of a link."""
    shape = len(pairs.kept), z.shape[1], z.shape[1]
    linear = np.zeros((shape[0], 1 + pairs.attributes.shape[1]))
    weights = Weights(np.zeros(shape), linear, np.full(2, scale**2), pairs.symmetric, diagonal)
    owned, costs = Owned.of(z), loss.costs(pairs.linked)
    links, all_links = weights.totals(pairs, owned, costs * pairs.linked)
    gaps, all_gaps = weights.totals(pairs, owned, costs * ~pairs.linked)
    odds: Floats = ((all_links[:, 0] + 1) / (all_gaps[:, 0] + 1))[:, None, None]
    logs = np.log((links + 1) / (gaps + 1 / odds))
    logs *= loss.margin / 2 if loss.hinge else 1
    base = np.median(logs, axis=(1, 2))
    weights.matrix, linear[:, 0] = weights.tied(logs - base[:, None, None]), base
    return weights
