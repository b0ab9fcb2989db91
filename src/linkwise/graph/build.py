"""From a table of labelled links to positions: the checks that every source of links passes."""

import itertools
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Floats, Nodes
from linkwise.errors import InputError
from linkwise.graph.edge_table import EdgeTable
from linkwise.graph.labels import Labels
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Records
from linkwise.graph.values import parsed


def index_nodes(
    table: EdgeTable, listings: list[pl.DataFrame], bipartite: bool
) -> tuple[NodeIndex, Nodes, Nodes, list[Nodes]]:
    """The nodes, and the positions of the sources, the targets and each node table's rows."""
    source, target = table.columns["source"], table.columns["target"]
    listed = [nodes.to_series(0) for nodes in listings]
    if bipartite:
        lefts, rights, sides = [source], [target], []
        for nodes, column in zip(listings, listed, strict=True):
            sides.append(_listed_on_right(nodes, lefts, rights))
            lefts.append(column.gather(np.flatnonzero(~sides[-1])))
            rights.append(column.gather(np.flatnonzero(sides[-1])))
        _check_types(lefts)
        _check_types(rights)
        left, (sources, *at_left) = Labels.factorize(lefts)
        right, (targets, *at_right) = Labels.factorize(rights)
        index, targets = NodeIndex(left, right), targets + len(left)
        rows = [np.empty(len(on_right), np.int32) for on_right in sides]
        for at, on_right, in_left, in_right in zip(rows, sides, at_left, at_right, strict=True):
            at[~on_right], at[on_right] = in_left, in_right + len(left)
    else:
        _check_types([source, target, *listed])
        labels, (sources, targets, *rows) = Labels.factorize([source, target, *listed])
        index = NodeIndex(labels)
    for column, at in zip(listed, rows, strict=True):
        if len(at) and np.bincount(at).max() > 1:
            twice = column[int(np.bincount(at)[at].argmax())]
            raise InputError(
                f"The node table lists {twice!r} more than once. Keep one row per node."
            )
    return index, sources, targets, rows


def _check_types(columns: list[pl.Series]) -> None:
    """A library that reads a table types each column for itself, which can split a node in two."""
    for numbers, texts in itertools.permutations(columns, 2):
        if numbers.dtype == pl.Int64 and texts.dtype == pl.String:
            both = numbers.filter(numbers.cast(pl.String).is_in(texts.implode()))
            if len(both):
                raise InputError(
                    f"One column of labels has the number {both[0]}, and another the text "
                    f"'{both[0]}'. Give them one type, or they would be two nodes."
                )


def _listed_on_right(nodes: pl.DataFrame, lefts: list[pl.Series], rights: list[pl.Series]) -> Any:
    """For each row of a bipartite graph's node table, whether it is on the right side."""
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
    column = parsed(column, role)
    if column.dtype.is_temporal():
        return column.dt.epoch("us").to_numpy() / 1e6
    return column.to_numpy(writable=True)


def align_attributes(nodes: pl.DataFrame, rows: Nodes, n: int) -> pl.DataFrame:
    """A node table's attributes with one row per position; unlisted nodes get nulls."""
    return nodes.select(pl.nth(range(1, nodes.width)).gather(rows_by_position(rows, n)))


def merge_attributes(
    listings: list[pl.DataFrame], rows: list[Nodes], index: NodeIndex
) -> pl.DataFrame | None:
    """The attributes of all node tables, the later winning."""
    columns: dict[str, pl.Series] = {}
    for nodes, at in zip(listings, rows, strict=True):
        if nodes.width > 1:
            columns |= align_attributes(nodes, at, len(index)).to_dict()
    if index.right is not None:
        columns.pop("side", None)
    return pl.DataFrame(columns) if columns else None


def rows_by_position(positions: Nodes, n: int) -> pl.Series:
    """For each of ``n`` positions the row that has it, or null."""
    row_of = np.full(n, np.nan)
    row_of[positions] = np.arange(len(positions))
    return pl.Series(row_of, nan_to_null=True).cast(pl.UInt32)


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
