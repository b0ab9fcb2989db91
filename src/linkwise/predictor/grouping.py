"""The groups of each node, for any method whose scorer has them."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Array, Floats, Offsets, run_starts
from linkwise.errors import UnsupportedError

if TYPE_CHECKING:
    from linkwise.predictor.model import Model


@runtime_checkable
class Grouping(Protocol):
    """A scorer that knows groups: blocks, roles or latent features."""

    def memberships(self) -> Any:
        """A dense or sparse matrix with a row per node and a column per group."""


def memberships(model: "Model") -> pl.DataFrame:
    """The non-zero weights, each node's heaviest first. Groups count from 1.

    A bipartite graph adds the column ``side``, and gives its labels as text if the two sides'
    types differ.
    """
    (nodes, groups, weights), index = _entries(model), model.graph.index
    on_left = nodes < model.graph.n_left
    labels = [index.take(nodes[on_left], "left"), index.take(nodes[~on_left], "right")]
    if labels[0].dtype != labels[1].dtype:
        labels = [side.cast(pl.String) for side in labels]
    frame = pl.DataFrame({"node": pl.concat(labels), "group": groups + 1, "weight": weights})
    if model.graph.bipartite:
        frame = frame.with_columns(side=pl.Series(np.where(on_left, "left", "right")))
    return frame


def likeliest_groups(model: "Model") -> Offsets:
    """Each node's heaviest group, counting from 0; -1 for a node in none."""
    nodes, groups, _ = _entries(model)
    likeliest, first = np.full(model.graph.n_nodes, -1), run_starts(nodes)
    likeliest[nodes[first]] = groups[first]
    return likeliest


def _entries(model: "Model") -> tuple[Array, Offsets, Floats]:
    if not isinstance(model.scorer, Grouping):
        raise UnsupportedError(f"{model.method.name} finds no groups. Use dcsbm.")
    entries = sparse.coo_array(model.scorer.memberships(), dtype=np.float64, copy=True)
    entries.eliminate_zeros()
    order = np.lexsort((entries.col, -entries.data, entries.row))
    return entries.row[order], entries.col[order].astype(np.int64), entries.data[order]
