"""From the objects that users hold to labelled links. No other graph library is imported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.errors import InputError
from linkwise.graph import columns as frames
from linkwise.graph.columns import Asked
from linkwise.graph.edge_table import EdgeTable, Network, as_values, role_column
from linkwise.graph.labels import as_series

_WIDEST_EDGE_LIST = 4


def edge_table(data: Any, asked: Asked, bipartite: bool) -> EdgeTable:
    if isinstance(data, EdgeTable):
        return data
    libraries = {cls.__module__.partition(".")[0] for cls in type(data).__mro__}
    if hasattr(data, "__array__") and getattr(data, "ndim", 0) == 2 and not frames.is_frame(data):
        data = np.asarray(data)  # a tensor
    named = any(asked.values())
    array = isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] > 2 and not named

    if array and len(data) == 2:  # edge_index
        table = edge_table(data.T, asked, bipartite)
        table.numbered = data.dtype.kind in "iu" and not bipartite
        return table
    if array and not _is_matrix(data, bipartite):
        raise InputError(
            f"An array of links has two columns, but its shape is {data.shape}. Name its columns "
            "with source= and target=, or pass an adjacency matrix as a SciPy sparse array."
        )
    if array or sparse.issparse(data):
        network = Network.from_matrix(data, bipartite)
    elif "networkx" in libraries and hasattr(data, "adj"):
        network = _from_networkx(data)
    elif "igraph" in libraries and hasattr(data, "vs"):
        network = _from_igraph(data)
    elif frames.is_pandas(data) and not named and _is_labelled_matrix(data, bipartite):
        data = data if bipartite else data[data.index]
        labels = [as_series(frames.from_pandas(axis)) for axis in data.axes]
        network = Network.from_matrix(data.to_numpy(float, na_value=0), bipartite, labels)
    else:
        columns = frames.as_columns(data)
        unnamed = [name for name in columns if not name or name.startswith("Unnamed: ")]
        roles = frames.assign_roles(list(columns), asked, unnamed)
        return EdgeTable({role: role_column(columns[name], role) for role, name in roles.items()})
    return network.edge_table(asked, bipartite)


def _is_matrix(array: Any, bipartite: bool) -> bool:
    """Whether an array cannot well be rows of a source, a target, a weight and a time."""
    height, width = array.shape
    if array.dtype.kind not in "biuf" or (height != width and not bipartite):
        return False
    plain = np.isin(array, (0, 1)).all() if width <= _WIDEST_EDGE_LIST else True
    return bool(plain or np.array_equal(array, array.T) or (height == width and not array.trace()))


def _is_labelled_matrix(frame: Any, bipartite: bool) -> bool:
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    if "source" in frames.recognised([str(name) for name in frame.columns]):
        return False
    if frame.index.dtype.kind in "iu":
        square = frame.index.equals(frame.columns) and frame.shape[1] > 2
        return square and _is_matrix(frame.to_numpy(float, na_value=0), False)
    same = len(frame.index) == len(frame.columns) and set(frame.index) == set(frame.columns)
    return same or (bipartite and frame.index.dtype.kind == "O")


def _attributes(rows: Sequence[Mapping[Any, Any]]) -> dict[str, pl.Series]:
    return {str(name): as_values(column) for name, column in frames.by_key(rows).items()}


def _from_networkx(graph: Any) -> Network:
    place = {node: number for number, node in enumerate(graph)}
    sources, targets, values = [], [], []
    for source, target, data in graph.edges(data=True):
        sources.append(place[source])
        targets.append(place[target])
        values.append(data)
    return Network(
        as_series(list(graph)),
        np.array(sources, np.int64),
        np.array(targets, np.int64),
        graph.is_directed(),
        _attributes([data for _, data in graph.nodes(data=True)]),
        _attributes(values),
        np.full(len(values), not graph.is_directed()),
    )


def _from_igraph(graph: Any) -> Network:
    attributes = {name: graph.vs[name] for name in graph.vs.attributes()}
    labels = attributes.pop("name", range(graph.vcount()))
    if len(set(labels)) < len(labels):
        raise InputError("Two vertices have the same 'name'. Make names distinct, or delete them.")
    ends = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Network(
        as_series(labels),
        ends[:, 0],
        ends[:, 1],
        graph.is_directed(),
        {name: as_values(column) for name, column in attributes.items()},
        {name: as_values(graph.es[name]) for name in graph.es.attributes()},
        np.full(len(ends), not graph.is_directed()),
    )


def node_table(nodes: Any) -> pl.DataFrame:
    """A list of labels or a frame of nodes, with the labels in the first column."""
    if isinstance(nodes, str) or (not hasattr(nodes, "__iter__") and not frames.is_frame(nodes)):
        raise InputError(
            f"nodes= takes labels or a data frame, not {type(nodes).__name__}. "
            "Open files with linkwise.read."
        )
    if not frames.is_frame(nodes):
        return as_series(nodes).rename("node").to_frame()
    columns = frames.as_columns(nodes)
    if frames.is_pandas(nodes) and (nodes.index.name or nodes.index.dtype.kind not in "iu"):
        if not frames.node_columns([name for name in columns if name != "label"]):
            columns = {"node": frames.from_pandas(nodes.index)} | columns
        elif frames.node_columns([str(nodes.index.name)]):
            columns = {nodes.index.name: frames.from_pandas(nodes.index)} | columns
    if not columns:
        raise InputError("The node table has no columns.")
    name = next(iter(frames.node_columns(list(columns)) or columns))
    labels = as_series(columns.pop(name))
    return pl.DataFrame({name: labels} | {k: as_values(column) for k, column in columns.items()})
