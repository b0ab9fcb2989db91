"""From the objects that users hold to labelled nodes and records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.errors import InputError
from linkwise.graph.columns import Column, as_columns, assign_roles, node_column
from linkwise.graph.labels import as_series


@dataclass
class EdgeTable:
    """What any source of links comes down to, still under the user's labels."""

    columns: dict[str, pl.Series]
    """By role: source and target, and any of weight, time and relation."""
    nodes: pl.DataFrame | None = None
    """Labels in the first column, and attributes in the others."""
    directed: bool = False
    """What the source declares, if it declares anything."""
    sides: list[pl.Series] = field(default_factory=list)
    """The left and the right nodes, if the source declares two sides."""


def edge_table(data: Any, asked: Mapping[str, Column | None], bipartite: bool) -> EdgeTable:
    if isinstance(data, EdgeTable):
        return data
    if sparse.issparse(data):
        return _from_matrix(data, bipartite)
    if (
        isinstance(data, np.ndarray)
        and data.ndim == 2
        and data.shape[1] > 2
        and not any(asked.values())
    ):
        raise InputError(
            f"An array of links has two columns, but its shape is {data.shape}. Name its columns "
            "with source= and target=, or pass an adjacency matrix as a SciPy sparse array."
        )
    columns = as_columns(data)
    roles = assign_roles(list(columns), asked)
    convert = {"weight": _as_values, "time": _as_values}
    return EdgeTable({role: convert.get(role, as_series)(columns[roles[role]]) for role in roles})


def node_table(nodes: Any) -> pl.DataFrame:
    """A list of labels or a frame of nodes, with the labels in the first column."""
    if not hasattr(nodes, "columns"):
        return as_series(nodes).rename("node").to_frame()
    columns = as_columns(nodes)
    name = node_column(list(columns))
    labels = as_series(columns.pop(name))
    return pl.DataFrame({name: labels} | {k: _as_values(column) for k, column in columns.items()})


def _as_values(column: Any) -> pl.Series:
    if isinstance(column, np.ndarray) and column.dtype == object:
        column = [None if value != value else value for value in column]
    return pl.Series(values=column, strict=False)


def _from_matrix(matrix: Any, bipartite: bool) -> EdgeTable:
    if matrix.ndim != 2 or (matrix.shape[0] != matrix.shape[1] and not bipartite):
        raise InputError(
            f"An adjacency matrix is square, but its shape is {matrix.shape}. "
            "If rows and columns are two kinds of node, pass bipartite=True."
        )
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    entries = matrix.tocoo()
    columns = {"source": as_series(entries.row), "target": as_series(entries.col)}
    if (entries.data != 1).any():
        columns["weight"] = pl.Series(entries.data)
    rows, cols = (pl.int_range(size, eager=True) for size in matrix.shape)
    if bipartite:
        return EdgeTable(columns, sides=[rows, cols])
    return EdgeTable(columns, rows.rename("node").to_frame(), (matrix != matrix.T).nnz > 0)
