"""Graphs, pairs and nodes from files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from linkwise.errors import InputError
from linkwise.graph import Graph
from linkwise.graph.columns import Column, assign_roles, node_column
from linkwise.graph.convert import EdgeTable
from linkwise.graph.nodes import Side
from linkwise.io.tables import Table, read_table


@dataclass(frozen=True)
class Reading:
    """A graph, and how its file was understood."""

    graph: Graph
    facts: dict[str, str]


def read(
    path: str | Path,
    *,
    directed: bool | None = None,
    bipartite: bool = False,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    time: Column | None = None,
    relation: Column | None = None,
    header: bool | None = None,
    nodes: str | Path | None = None,
) -> Graph:
    """Read an edge list: CSV, TSV or separated by spaces, plain or gzipped.

    Args:
        header: Whether the first row names the columns; by default this is worked out.
        nodes: A file of nodes and their attributes.

    The other arguments are those of :class:`Graph`.
    """
    columns = {"source": source, "target": target, "weight": weight, "time": time}
    return read_described(
        path, directed, bipartite, header, nodes, **columns, relation=relation
    ).graph


def read_described(
    path: str | Path,
    directed: bool | None = None,
    bipartite: bool = False,
    header: bool | None = None,
    nodes: str | Path | None = None,
    **asked: Any,
) -> Reading:
    table = read_table(path, header)
    roles = assign_roles(table.frame.columns, asked)
    columns = {role: _filled(path, table, name) for role, name in roles.items()}
    listed = None if nodes is None else _node_frame(nodes)
    labels = [columns["source"], columns["target"], *([] if listed is None else listed[:, :1])]
    if all(map(_reads_as_integers, labels)):
        columns |= {end: columns[end].cast(pl.Int64) for end in ("source", "target")}
        listed = None if listed is None else listed.with_columns(pl.nth(0).cast(pl.Int64))
    graph = Graph(EdgeTable(columns, listed), directed=directed, bipartite=bipartite)
    used = ", ".join(f"{role} = {name}" for role, name in roles.items())
    return Reading(graph, {"format": table.description, "columns": used})


def read_pairs(path: str | Path, graph: Graph) -> pl.DataFrame:
    """The pairs in a file, as labels of ``graph``."""
    table = read_table(path)
    roles = assign_roles(table.frame.columns, {})
    source = graph.index.from_text(table.frame[roles["source"]], "left")
    target = graph.index.from_text(table.frame[roles["target"]], "right")
    return pl.DataFrame({"source": source, "target": target})


def read_nodes(path: str | Path, graph: Graph, side: Side) -> pl.Series:
    """The nodes in a file, as labels of ``graph``."""
    return graph.index.from_text(_node_frame(path).to_series(0), side)


def _node_frame(path: str | Path) -> pl.DataFrame:
    frame = read_table(path).frame
    name = node_column(frame.columns)
    return frame.select(frame[name], *frame.drop(name))


def _filled(path: str | Path, table: Table, name: str) -> pl.Series:
    column = table.frame[name]
    if len(empty := table.lines.filter(column == "")):
        raise InputError(f"{path}, line {empty[0]}: the column {name!r} is empty.")
    return column


def _reads_as_integers(column: pl.Series) -> bool:
    return column.cast(pl.Int64, strict=False).cast(pl.String).eq_missing(column).all()
