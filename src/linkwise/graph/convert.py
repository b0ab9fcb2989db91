"""From the objects that users hold to labelled links. No other graph library is imported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise import progress
from linkwise.errors import InputError
from linkwise.graph import columns as frames
from linkwise.graph import ends
from linkwise.graph.edge_table import EdgeTable, Network, as_values, role_column
from linkwise.graph.labels import as_series, as_text
from linkwise.graph.roles import Asked, as_before, assign_roles, recognised

_WIDEST_EDGE_LIST = 4


def edge_table(
    data: Any, asked: Asked, bipartite: bool, before: Mapping[str, str] | None = None
) -> EdgeTable:
    """``before`` gives the columns of an earlier table, which a frame may share."""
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
        network = _from_labelled_matrix(data, bipartite)
    else:
        return _from_columns(data, asked, bipartite, before or {})
    return network.edge_table(asked, bipartite)


def _is_matrix(array: Any, bipartite: bool) -> bool:
    """Whether an array cannot well be rows of a source, a target, a weight and a time."""
    height, width = array.shape
    if array.dtype.kind not in "biuf" or (height != width and not bipartite):
        return False
    plain = np.isin(array, (0, 1)).all() if width <= _WIDEST_EDGE_LIST else True
    return bool(plain or np.array_equal(array, array.T) or (height == width and not array.trace()))


def _from_columns(data: Any, asked: Asked, bipartite: bool, before: Mapping[str, str]) -> EdgeTable:
    if frames.is_pandas(data) and data.index.nlevels > 1 and all(data.index.names):
        # The pairs are the index, as after a groupby.
        data = data.reset_index([name for name in data.index.names if name not in data.columns])
    columns = frames.as_columns(data)
    names = list(columns)
    asked = {**asked, **as_before(names, before)}
    if len(names) > 2 and ends.by_position(names, asked):
        header = None if names[0] == "1" else names
        cells = {name: as_values(column[: ends.SAMPLE]) for name, column in columns.items()}
        sample = pl.DataFrame({name: as_text(column) for name, column in cells.items()})
        roles = ends.link_roles(sample, header, asked)
        roles |= ends.other_ends(sample, header, roles, bipartite)
        unused = [name for name in names if name not in roles.values()]
        if note := ends.guess_note(roles, unused, header, guessed=True):
            progress.note(note[0].upper() + note[1:])
    else:
        roles = assign_roles(names, asked)
    found = {role: role_column(columns[name], role) for role, name in roles.items()}
    labels = {roles[end]: found[end][: ends.SAMPLE] for end in ("source", "target")}
    ends.refuse_dates(names, roles, asked, lambda name: as_text(labels[name]))
    return EdgeTable(found, names=roles, unnamed=(len(names) - len(roles)) * (names[0] == "1"))


def _is_labelled_matrix(frame: Any, bipartite: bool) -> bool:
    if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
        return False
    if "source" in recognised([str(name) for name in frame.columns]):
        return False
    first_two = frame.iloc[:, :2].to_numpy(float, na_value=0)
    mostly_empty = frame.shape[1] > 2 and 2 * np.count_nonzero(first_two) < first_two.size
    if frame.columns.name is not None or mostly_empty:  # A crosstab or a pivot names its columns.
        return True
    if frame.index.dtype.kind in "iu":
        square = frame.index.equals(frame.columns) and frame.shape[1] > 2
        return square and _is_matrix(frame.to_numpy(float, na_value=0), False)
    return _same_labels(frame) or (bipartite and frame.index.dtype.kind == "O")


def _same_labels(frame: Any) -> bool:
    return len(frame.index) == len(frame.columns) and set(frame.index) == set(frame.columns)


def _from_labelled_matrix(frame: Any, bipartite: bool) -> Network:
    if not bipartite and _same_labels(frame):
        frame = frame[frame.index]
    elif not bipartite and list(frame.index) == list(range(frame.shape[1])):
        frame = frame.set_axis(frame.columns)  # Only the header names the nodes.
    elif not bipartite:
        raise InputError(
            "The frame is a matrix whose rows and columns have different labels. If they are two "
            "kinds of node, pass bipartite=True; otherwise pass a frame with a row per link."
        )
    labels = [as_series(frames.from_pandas(axis)) for axis in frame.axes]
    return Network.from_matrix(frame.to_numpy(float, na_value=0), bipartite, labels)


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
    pairs = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2)
    return Network(
        as_series(labels),
        pairs[:, 0],
        pairs[:, 1],
        graph.is_directed(),
        {name: as_values(column) for name, column in attributes.items()},
        {name: as_values(graph.es[name]) for name in graph.es.attributes()},
        np.full(len(pairs), not graph.is_directed()),
    )
