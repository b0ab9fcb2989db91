"""From a table of labelled links to positions: the checks that every source of links passes."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Floats, Nodes
from linkwise.errors import InputError
from linkwise.graph.convert import EdgeTable
from linkwise.graph.labels import Labels
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Records


def index_nodes(table: EdgeTable, bipartite: bool) -> tuple[NodeIndex, Nodes, Nodes, Nodes | None]:
    """The nodes, and the positions of the sources, the targets and the node table's rows."""
    source, target = table.columns["source"], table.columns["target"]
    listed = [] if table.nodes is None else [table.nodes.to_series(0)]
    if bipartite:
        lefts, rights = [source, *table.sides[:1]], [target, *table.sides[1:]]
        on_right = _listed_on_right(table.nodes, lefts, rights)
        lefts += [column.gather(np.flatnonzero(~on_right)) for column in listed]
        rights += [column.gather(np.flatnonzero(on_right)) for column in listed]
        left, at_left = Labels.factorize(lefts)
        right, at_right = Labels.factorize(rights)
        index, sources, targets = NodeIndex(left, right), at_left[0], at_right[0] + len(left)
        rows = np.empty(len(on_right), np.int32)
        if listed:
            rows[~on_right], rows[on_right] = at_left[-1], at_right[-1] + len(left)
    else:
        labels, (sources, targets, *others) = Labels.factorize([source, target, *listed])
        index, rows = NodeIndex(labels), others[0] if others else np.empty(0, np.int32)
    if len(rows) and np.bincount(rows).max() > 1:
        twice = listed[0][int(np.bincount(rows)[rows].argmax())]
        raise InputError(f"The node table lists {twice!r} more than once. Keep one row per node.")
    return index, sources, targets, rows if listed else None


def _listed_on_right(
    nodes: pl.DataFrame | None, lefts: list[pl.Series], rights: list[pl.Series]
) -> Any:
    """For each row of a bipartite graph's node table, whether it is on the right side."""
    if nodes is None:
        return np.zeros(0, np.bool_)
    if "side" in nodes.columns[1:]:
        sides = nodes["side"].cast(pl.String).str.to_lowercase()
        if not sides.is_in(["left", "right"]).fill_null(False).all():
            raise InputError("The node table's column 'side' may hold only 'left' and 'right'.")
        return (sides == "right").to_numpy()
    labels = nodes.to_series(0)
    on_left, on_right = (Labels.factorize(side)[0].find(labels) >= 0 for side in (lefts, rights))
    if (on_left == on_right).any():
        raise InputError(
            f"The links do not tell which side {labels[int((on_left == on_right).argmax())]!r} is "
            "on. Give the node table a column 'side' that holds 'left' or 'right'."
        )
    return on_right


def make_records(table: EdgeTable, sources: Nodes, targets: Nodes) -> tuple[Records, Labels | None]:
    """The table's rows, and the labels of its relations."""
    relations, relation = None, None
    if "relation" in table.columns:
        relations, (relation,) = Labels.factorize([table.columns["relation"]])
    roles = table.columns.keys() & {"time", "weight"}
    numbers = {role: as_numbers(table.columns[role], role) for role in sorted(roles)}
    return Records(sources, targets, relation, **numbers), relations


def as_numbers(column: pl.Series, role: str) -> Floats:
    """Weights or times as finite floats; dates become seconds since 1970."""
    try:
        if role == "time" and (column.dtype == pl.Date or column.dtype == pl.Datetime):
            numbers = column.dt.epoch("us").to_numpy() / 1e6
        else:
            numbers = column.cast(pl.Float64, strict=False).to_numpy(writable=True)
    except pl.exceptions.PolarsError:
        numbers = np.full(len(column), np.nan)
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        kind = "a number or a date" if role == "time" else "a finite number"
        raise InputError(f"The {role} in row {row + 1} is {column[row]!r}, which is not {kind}.")
    return numbers


def align_attributes(nodes: pl.DataFrame | None, rows: Nodes | None, n: int) -> pl.DataFrame | None:
    """The node table's attributes with one row per position; unlisted nodes get nulls."""
    if nodes is None or rows is None or nodes.width == 1:
        return None
    row_of = np.full(n, np.nan)
    row_of[rows] = np.arange(len(rows))
    order = pl.Series(row_of, nan_to_null=True).cast(pl.UInt32)
    return nodes.select(pl.nth(range(1, nodes.width)).gather(order))


def align_features(features: Any, rows: Nodes | None, n: int) -> Any:
    """A feature matrix with a row per position, from one in the order of any node table."""
    if features is None:
        return None
    try:
        build = sparse.csr_array if sparse.issparse(features) else np.array
        matrix = build(features, dtype=np.float32, copy=True)
    except (TypeError, ValueError):
        raise InputError("Features must be numbers. Pass other attributes as nodes=.") from None
    expected = n if rows is None else len(rows)
    if matrix.ndim != 2 or matrix.shape[0] != expected or expected != n:
        raise InputError(
            f"Features need a row for each of the {n:,} nodes, but their shape is {matrix.shape}. "
            "List every node with nodes=, in the order of the rows."
        )
    return matrix if rows is None else matrix[np.argsort(rows)]
