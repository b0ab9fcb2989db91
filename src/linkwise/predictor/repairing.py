"""A network with links removed and added, and the list of those changes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from linkwise.arrays import Floats, Offsets
from linkwise.graph import Graph
from linkwise.graph.records import Records, pair_keys


class Repair(NamedTuple):
    graph: Graph
    changes: pl.DataFrame
    """source, target, change (``removed`` or ``added``), score."""


def spare_links(graph: Graph, order: Offsets) -> Offsets:
    """The links in this order, but for each node's last.

    Nothing can vouch for a node's only link, true or false, and without it the node would be lost.
    """
    last = np.full(graph.n_nodes, -1)
    for ends in (graph.links.source, graph.links.target):
        np.maximum.at(last, ends[order], np.arange(len(order)))
    return np.delete(order, last[last >= 0])


def changed(graph: Graph, removed: Offsets, scores: Floats, added: pl.DataFrame) -> Repair:
    """Remove the links with these numbers and scores, and add a frame of scored pairs.

    An added link gets the median weight and the latest time, where the graph has those.
    """
    old, kept = graph.records, graph.without_links(removed).records.columns()
    sources, targets = graph.index.locate_pairs(added)
    new = {"source": sources, "target": targets}
    if old.weight is not None:
        new["weight"] = np.full(len(sources), np.quantile(old.weight, 0.5, method="lower"))
    if old.time is not None:
        new["time"] = np.full(len(sources), old.time.max())
    kept |= {name: np.append(kept[name], column) for name, column in new.items()}
    records, unknown = Records(**kept).sorted(graph.directed), graph.unknown
    linked = np.isin(
        pair_keys(unknown.source, unknown.target), pair_keys(records.source, records.target)
    )
    gone = graph.index.frame(graph.links.source[removed], graph.links.target[removed], score=scores)
    changes = pl.concat(
        frame.select("source", "target", pl.lit(change).alias("change"), "score")
        for change, frame in (("removed", gone), ("added", added))
    )
    repaired = graph.replace(records=records, n_rows=len(records), unknown=unknown.take(~linked))
    return Repair(repaired, changes)
