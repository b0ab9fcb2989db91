"""How alike two sets of overlapping groups are."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import entr

from linkwise.arrays import Floats
from linkwise.errors import InputError, OptionError

_CELLS_PER_BLOCK = 1 << 20


def overlapping_nmi(found: Any, truth: Any, threshold: float = 0.1) -> float:
    """The normalised mutual information of Lancichinetti, Fortunato and Kertész (2009).

    It is 1 for the same groups under any names, and near 0 for unrelated ones. Nodes that
    ``truth`` puts in no group are left out.

    Args:
        found, truth: Both frames of node, group and optionally weight, as ``memberships()`` gives;
            or both matrices, dense or sparse, with a row per node and a column per group.
        threshold: The least weight at which a node belongs to a group.

    >>> overlapping_nmi([[1, 0], [1, 1], [0, 1]], [[0, 1], [1, 1], [1, 0]])
    1.0
    """
    if not threshold > 0:
        raise OptionError(f"The threshold must be above 0, not {threshold}.")
    if isinstance(found, pl.DataFrame) != isinstance(truth, pl.DataFrame):
        raise InputError("Give both sets of groups as frames, or both as matrices.")
    if isinstance(found, pl.DataFrame):
        found, truth = _matrices(found, truth)
    x, y = (sparse.csr_array(m if sparse.issparse(m) else np.asarray(m)) for m in (found, truth))
    if x.ndim != 2 or y.ndim != 2 or x.shape[0] != y.shape[0]:
        raise InputError(f"Both matrices need a row per node, but are {x.shape} and {y.shape}.")
    x, y = ((m >= threshold).astype(np.int64) for m in (x, y))
    known = np.flatnonzero(y.sum(axis=1))
    if not len(known):
        raise InputError(f"No node has a true group of weight {threshold} or more.")
    x, y = (m[known][:, np.flatnonzero(m[known].sum(axis=0))] for m in (x, y))
    if not x.shape[1]:
        return 0.0
    return float(1 - (_unexplained(x, y).mean() + _unexplained(y, x).mean()) / 2)


def _unexplained(x: sparse.csr_array, y: sparse.csr_array) -> Floats:
    """H(X_k | Y) / H(X_k) for each group k of X."""
    n, shared = x.shape[0], (x.T @ y).tocsr()
    sizes, others = x.sum(axis=0), y.sum(axis=0)
    own, theirs = (entr(size / n) + entr(1 - size / n) for size in (sizes, others))
    least, step = own.copy(), 1 + _CELLS_PER_BLOCK // len(others)
    for start in range(0, len(sizes), step):
        rows = slice(start, start + step)
        both, size = shared[rows].toarray(), sizes[rows, None]
        agree = entr(both / n) + entr((n - size - others + both) / n)
        differ = entr((size - both) / n) + entr((others - both) / n)
        # Without this test a group's complement would explain it perfectly.
        given = np.where(agree > differ, agree + differ - theirs, np.inf)
        least[rows] = np.minimum(least[rows], given.min(axis=1))
    # A group of all nodes has no entropy, and is explained only by another such group.
    whole = np.full(len(sizes), float(others.max() < n))
    return np.divide(least, own, out=whole, where=sizes < n).round(12).clip(0, 1)


def _matrices(*frames: pl.DataFrame) -> list[sparse.csr_array]:
    if not all({"node", "group"} <= set(frame.columns) for frame in frames):
        raise InputError("A frame of groups needs the columns node and group.")
    keys = [name for name in ("node", "side") if all(name in frame for frame in frames)]
    nodes = pl.concat([frame.select(keys) for frame in frames], how="vertical_relaxed")
    if any(nodes.null_count().row(0)) or any(frame["group"].has_nulls() for frame in frames):
        raise InputError("A frame of groups has an empty node or group.")
    rows = nodes.select(pl.struct(keys).rank("dense") - 1).to_series().to_numpy()
    matrices = []
    for frame, own in zip(frames, np.split(rows, [frames[0].height]), strict=True):
        groups = frame["group"].rank("dense").to_numpy()
        weights = frame["weight"].to_numpy() if "weight" in frame else np.ones(frame.height)
        shape = int(rows.max(initial=0)) + 1, int(groups.max(initial=0)) + 1
        matrices.append(sparse.csr_array((weights, (own, groups)), shape))
    return matrices
