"""The arcs that paths and walks follow."""

from typing import Any

import numpy as np
from scipy import sparse

from linkwise.arrays import Array, Floats, Offsets
from linkwise.families._row_scorer import SourceMethod
from linkwise.families._weights import positive_weights
from linkwise.graph import Adjacency, Graph
from linkwise.graph.core import Direction
from linkwise.predictor import option


class AlongArcs(SourceMethod):
    """A method that follows arcs; an undirected link is an arc each way."""

    tags = frozenset({"directed", "bipartite", "weights"})

    weighted: bool = option(
        default=False, help="Use the weights, or the multiplicities if there are none."
    )

    def arcs(self, graph: Graph, direction: Direction = "out") -> Adjacency:
        return graph.adjacency(direction, positive_weights(graph) if self.weighted else None)


def scaled(lists: Adjacency, rows: Floats, columns: Floats | None = None) -> Adjacency:
    """Each entry's value times a factor of its row and one of its column."""
    values = np.repeat(rows, lists.degree)
    if columns is not None:
        values *= columns[lists.indices]
    return lists.with_values(values if lists.values is None else values * lists.values)


def inverse(values: Array) -> Floats:
    """One over each value, or 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(len(values)), where=values > 0)


def transitions(arcs: Adjacency) -> Adjacency:
    """Q: the chance that a walk takes each arc."""
    return scaled(arcs, inverse(arcs.strength()))


def components(arcs: Adjacency) -> Any:
    """The strongly connected component of each node."""
    return sparse.csgraph.connected_components(arcs.to_scipy(), connection="strong")[1]


def reach(arcs: Adjacency, steps: int, most: int | None = None) -> Offsets:
    """The walks of up to this many steps from each node, counted up to ``most``, or else to n."""
    walks, matrix = np.ones(arcs.n_rows, np.int64), arcs.with_values(None).to_scipy(np.int64)
    for _ in range(steps):
        walks = np.minimum(1 + matrix @ walks, most or arcs.n_rows)
    return walks
