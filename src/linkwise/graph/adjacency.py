"""Adjacency lists in compressed sparse row form."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Flags, Nodes, Offsets, offsets


@dataclass(frozen=True, eq=False)
class Adjacency:
    """Row ``u`` lists ``indices[indptr[u]:indptr[u + 1]]``, sorted and without repeats."""

    indptr: Offsets
    indices: Nodes
    n_columns: int
    values: Array | None = None
    """One value per entry, if the entries are not all alike."""

    @classmethod
    def from_pairs(
        cls, rows: Array, columns: Array, shape: tuple[int, int], values: Array | None = None
    ) -> Self:
        """Lists from pairs in any order. The values of a repeated pair add up."""
        data = np.ones(len(rows), np.bool_) if values is None else values
        return cls.from_scipy(sparse.csr_array((data, (rows, columns)), shape=shape))

    @classmethod
    def from_scipy(cls, matrix: Any) -> Self:
        """Lists from a SciPy matrix. A boolean matrix gives no values."""
        matrix = matrix.tocsr()
        matrix.sum_duplicates()
        return cls(
            matrix.indptr.astype(np.int64, copy=False),
            matrix.indices.astype(np.int32, copy=False),
            int(matrix.shape[1]),
            None if matrix.dtype == np.bool_ else matrix.data,
        )

    def to_scipy(self, dtype: Any = None) -> Any:
        """A SciPy CSR array that shares these arrays where it can. Do not write to it."""
        values = np.ones(len(self.indices), np.bool_) if self.values is None else self.values
        # SciPy would otherwise widen a copy of the indices to match the offsets.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        shape = (self.n_rows, self.n_columns)
        return sparse.csr_array((values, self.indices, indptr), shape=shape, dtype=dtype)

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def degree(self) -> Offsets:
        """The length of each row."""
        return np.diff(self.indptr)

    def rows(self) -> Nodes:
        """The row of each entry."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), self.degree)

    def row(self, node: int) -> Nodes:
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def strength(self) -> Array:
        """The sum of each row's values, or its length if there are none, as floats."""
        if self.values is None:
            return self.degree.astype(np.float64)
        return np.bincount(self.rows(), self.values, self.n_rows).astype(np.float64)

    def contains(self, rows: Array, columns: Array) -> Flags:
        """Whether each pair is an entry."""
        if not len(rows):
            return np.zeros(0, np.bool_)
        # SciPy fails on index arrays whose memory belongs to another library.
        return self.with_values(None).to_scipy()[np.array(rows), np.array(columns)]

    def with_values(self, values: Array | None) -> Self:
        return type(self)(self.indptr, self.indices, self.n_columns, values)

    def transpose(self) -> Self:
        return self.from_scipy(self.to_scipy().T)

    def select(self, keep: Flags) -> Self:
        """Only the entries that are flagged."""
        values = None if self.values is None else self.values[keep]
        return type(self)(offsets(keep)[self.indptr], self.indices[keep], self.n_columns, values)

    def __add__(self, other: Self) -> Self:
        """The entries of either; values add up."""
        return self.from_scipy(self.to_scipy() + other.to_scipy())
