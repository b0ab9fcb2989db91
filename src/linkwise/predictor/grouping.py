"""The groups of each node, for any method whose scorer has them."""

from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import polars as pl
from scipy import sparse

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
    if not isinstance(model.scorer, Grouping):
        raise UnsupportedError(f"{model.method.name} finds no groups. Use dcsbm.")
    weights = sparse.coo_array(model.scorer.memberships())
    weights.eliminate_zeros()
    order = np.lexsort((weights.col, -weights.data, weights.row))
    nodes, index = weights.row[order], model.graph.index
    on_left = nodes < model.graph.n_left
    labels = [index.take(nodes[on_left], "left"), index.take(nodes[~on_left], "right")]
    if labels[0].dtype != labels[1].dtype:
        labels = [side.cast(pl.String) for side in labels]
    frame = pl.DataFrame(
        {
            "node": pl.concat(labels),
            "group": weights.col[order].astype(np.int64) + 1,
            "weight": weights.data[order].astype(np.float64),
        }
    )
    if model.graph.bipartite:
        frame = frame.with_columns(side=pl.Series(np.where(on_left, "left", "right")))
    return frame
