"""Scaling the rows and columns of sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse

from linkwise.arrays import Array


def rescaled(matrix: Any, rows: Array, columns: Array) -> Any:
    """Each entry times a factor of its row and one of its column, in single precision."""
    matrix = matrix.tocsr()
    values = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    parts = values.astype(np.float32), matrix.indices, matrix.indptr
    return sparse.csr_array(parts, shape=matrix.shape)


def unit_sparse_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return rescaled(matrix, 1 / np.maximum(lengths, 1e-30), np.ones(matrix.shape[1]))


def tf_idf(counts: Any) -> Any:
    """Rows of length 1, with rare columns weighted up, so that products are TF-IDF cosines.

    An unknown or infinite entry counts as 0.
    """
    rows = sparse.csr_array(counts)
    rows.data = np.nan_to_num(rows.data, posinf=0, neginf=0)
    users = np.bincount(rows.indices, rows.data != 0, rows.shape[1])
    rarity = np.log((2 + rows.shape[0]) / (1 + users))
    return unit_sparse_rows(rescaled(rows, np.ones(rows.shape[0]), rarity))
