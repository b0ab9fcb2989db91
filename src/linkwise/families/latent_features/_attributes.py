"""The pair attributes x_ij: given by the user, or derived from what is known of the nodes."""

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.families._node_columns import codes, is_category, is_number, standardised
from linkwise.families._pair_table import PairTable
from linkwise.families._sparse_rows import tf_idf
from linkwise.graph import Graph
from linkwise.predictor import State

_MOST_COLUMNS = 8
"""More node attributes than this are averaged into one likeness."""
_ENTRIES_PER_CHUNK = 1 << 22


class PairAttributes:
    """Likenesses of the two nodes, between -1 and 1, and then any given attributes."""

    def __init__(self, graph: Graph, derive: bool, state: State) -> None:
        self._given = PairTable(graph, state)
        self._sizes = np.abs(self._given.values).max(axis=0, initial=1e-300)
        table = graph.attributes if derive and graph.attributes is not None else pl.DataFrame()
        self._columns = {c.name: _coded(c) for c in table if is_number(c) or is_category(c)}
        self._rows = tf_idf(graph.features) if derive and graph.features is not None else None
        many = len(self._columns) > _MOST_COLUMNS
        self.names = ["alike in attributes"] if many else [f"alike in {c}" for c in self._columns]
        self.names += ["alike in features"] * (self._rows is not None)
        self.names += self._given.names

    def of(self, sources: Nodes, targets: Nodes) -> Singles:
        values = np.empty((len(sources), len(self.names)), np.float32)
        if self.names:
            width = 1 + len(self._columns)
            width += 0 if self._rows is None else self._rows.nnz // self._rows.shape[0]
            for span in threads.spans(len(sources), 1 + _ENTRIES_PER_CHUNK // width):
                values[span] = np.column_stack(self._values(sources[span], targets[span]))
        return values

    def _values(self, sources: Nodes, targets: Nodes) -> list[Array]:
        found = [
            np.nan_to_num(np.exp(-np.abs(own[sources] - own[targets])))
            for own in self._columns.values()
        ]
        if len(found) > _MOST_COLUMNS:
            found = [np.mean(found, axis=0)]
        if self._rows is not None:
            found.append(self._rows[sources].multiply(self._rows[targets]).sum(axis=1))
        if self._given.names:
            found.append(self._given.of(sources, targets) / self._sizes)
        return found


def _coded(column: pl.Series) -> Floats:
    """Numbers in standard deviations, and categories as numbers too far apart to be alike."""
    if is_number(column):
        return standardised(column)
    found = codes(column)
    return np.where(found < 0, np.nan, 1000.0 * found)
