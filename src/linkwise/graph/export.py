"""From a graph back to frames, networkx and SciPy."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import run_starts
from linkwise.errors import OptionError
from linkwise.graph.records import Records

if TYPE_CHECKING:
    from linkwise.graph.core import Graph

_DAY = 86_400


def record_values(graph: "Graph", records: Records) -> dict[str, pl.Series]:
    """The weights, times and relations of records, as the user gave them."""
    values = {}
    if records.weight is not None:
        values["weight"] = pl.Series(records.weight)
    if records.time is not None:
        values["time"] = pl.Series(records.time)
        if graph.dated:
            moments = (values["time"] * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
            values["time"] = moments if (records.time % _DAY).any() else moments.dt.date()
    if records.relation is not None and graph.relations is not None:
        values["relation"] = graph.relations.take(records.relation)
    return values


def to_frame(graph: "Graph", records: Records) -> pl.DataFrame:
    ends = graph.index.frame(records.source, records.target)
    return ends.with_columns(**record_values(graph, records))


def merged(records: Records) -> Records:
    """One of sorted records per pair or loop, with the summed weight and the earliest time."""
    starts = run_starts(records.source, records.target)
    time = None if records.time is None else np.minimum.reduceat(records.time, starts)
    weight = None if records.weight is None else np.add.reduceat(records.weight, starts)
    relation = records.relation
    if relation is not None:
        relation = relation[starts]
        if len(run_starts(records.source, records.target, records.relation)) > len(starts):  # type: ignore[arg-type]
            relation = None  # A pair has several.
    return Records(records.source[starts], records.target[starts], relation, time, weight)


def to_scipy(graph: "Graph", biadjacency: bool) -> Any:
    if biadjacency and not graph.bipartite:
        raise OptionError("Only a bipartite graph has a biadjacency matrix.")
    pairs = merged(graph.records)
    pairs = pairs.with_reversed(np.full(len(pairs), not graph.directed))
    values = np.ones(len(pairs)) if pairs.weight is None else pairs.weight
    matrix = sparse.csr_array((values, (pairs.source, pairs.target)), (graph.n_nodes,) * 2)
    return matrix[: graph.n_left, graph.n_left :] if biadjacency else matrix


def to_networkx(graph: "Graph", multigraph: bool) -> Any:
    import networkx

    out = getattr(networkx, f"{'Multi' * multigraph}{'Di' * graph.directed}Graph")()
    nodes = graph.labels
    attributes = {} if graph.attributes is None else graph.attributes.to_dict()
    if graph.bipartite:
        on_right = np.arange(graph.n_nodes) >= graph.n_left
        attributes["bipartite"] = pl.Series(on_right.astype(int))
        if len(set(nodes)) < len(nodes):
            nodes = list(zip(np.where(on_right, "right", "left").tolist(), nodes, strict=True))
    out.add_nodes_from(zip(nodes, _mappings(attributes, len(nodes)), strict=True))
    records = graph.records if multigraph else merged(graph.records)
    ends = ([nodes[at] for at in end.tolist()] for end in (records.source, records.target))
    values = _mappings(record_values(graph, records), len(records))
    out.add_edges_from(zip(*ends, values, strict=True))
    return out


def _mappings(columns: dict[str, pl.Series], n: int) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [{} for _ in range(n)]
    for name, column in columns.items():
        for row, value in zip(rows, column.to_list(), strict=True):
            if value is not None:
                row[name] = value
    return rows
