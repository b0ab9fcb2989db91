"""Groups that many sampled partitions agree on."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from linkwise.arrays import Array, Offsets

_LEAST_WEIGHT = 0.05
_ROUNDS = 3


def consensus_groups(blocks: Array) -> Any:
    """A sparse matrix of each node's weight in each group; each row sums to 1.

    The groups start as the blocks of the sample that has the most. Those that the other samples mix
    up are joined, and each node goes where most of its block mates are. A node's weight in a
    group is the share of its block mates that are there, over the samples.
    """
    samples = blocks.astype(np.int64)
    group = samples[samples.max(axis=1).argmax()]
    # Every block of every sample is one column.
    columns = samples + (samples.max() + 1) * np.arange(len(samples))[:, None]
    member = _indicator(columns.T)
    for _ in range(_ROUNDS):
        group = _joined(member, group)
        weights = _weights(member, group)
        group = np.unique(_heaviest(weights), return_inverse=True)[1]
    weights = _weights(member, group)
    weights.data *= weights.data >= np.minimum(_LEAST_WEIGHT, _peaks(weights))
    weights.eliminate_zeros()
    weights = sparse.diags_array(1 / weights.sum(axis=1)) @ weights
    return weights[:, np.argsort(-weights.sum(axis=0), kind="stable")]


def _heaviest(weights: Any) -> Offsets:
    """The lowest column that holds each row's largest weight. SciPy's argmax loops in Python."""
    at_peak = np.where(weights.data == _peaks(weights), weights.indices, weights.shape[1])
    return np.minimum.reduceat(at_peak, weights.indptr[:-1]).astype(np.int64)


def _peaks(weights: Any) -> Array:
    """For each entry, the largest in its row."""
    starts = weights.indptr[:-1]
    return np.repeat(np.maximum.reduceat(weights.data, starts), np.diff(weights.indptr))


def _indicator(columns: Array) -> Any:
    """A row of ones for each row of column numbers."""
    bounds = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_array((np.ones(columns.size, np.float32), columns.ravel(), bounds))


def _joined(member: Any, group: Offsets) -> Offsets:
    """Join groups whose nodes share a block half as often between them as within them."""
    overlap = _indicator(group[:, None]).T @ member
    together = (overlap @ overlap.T).toarray().astype(np.float64)
    if len(together) == 1:
        return group
    norms = np.sqrt(together.diagonal())
    distance = squareform(1 - together / np.outer(norms, norms), checks=False).clip(0)
    return hierarchy.fcluster(hierarchy.linkage(distance, "average"), 0.5, "distance")[group] - 1


def _weights(member: Any, group: Offsets) -> Any:
    """A node does not vouch for itself, except in a sample where it is alone."""
    own, sizes = _indicator(group[:, None]), member.sum(axis=0)
    per_mate = 1 / np.maximum(sizes - 1, 1)
    shares = sparse.diags_array(per_mate) @ (member.T @ own)
    shares.data *= shares.data >= _LEAST_WEIGHT / 4  # keeps the product sparse
    shares.eliminate_zeros()
    itself = member @ (per_mate * (sizes > 1))
    weights = member @ shares - sparse.diags_array(itself) @ own
    weights = weights.maximum(own * 1e-6).astype(np.float64)
    return sparse.csr_array(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)
