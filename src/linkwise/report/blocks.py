"""A consensus dendrogram, and the traces of Markov chains."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from linkwise.arrays import Offsets
from linkwise.families.blocks._settling import Diagnostics
from linkwise.report.figures import COLORS, FAINT, INK, MUTED


def _parents(tree: pl.DataFrame) -> Offsets:
    """Groups count from 0 here, and a parent comes before its children."""
    return tree["parent"].fill_null(1).to_numpy() - 1


def leaf_order(tree: pl.DataFrame, group: Offsets) -> Offsets:
    """The nodes in an order that keeps every cluster together: its clusters, then its own nodes."""
    parent, size = _parents(tree), tree["size"].to_numpy()
    free = np.zeros(len(size), np.int64)
    for cluster in range(1, len(size)):
        free[cluster] = free[parent[cluster]]
        free[parent[cluster]] += size[cluster]
    return np.argsort(free[group], kind="stable")


def draw_dendrogram(axes: Axes, tree: pl.DataFrame, group: Offsets, order: Offsets) -> None:
    """Leaves run down the left edge. A cluster stands further right the larger it is."""
    parent, size, place = _parents(tree), tree["size"].to_numpy(), np.argsort(order) + 0.5
    sums = np.bincount(group, place, len(size))
    for cluster in range(len(size) - 1, 0, -1):
        sums[parent[cluster]] += sums[cluster]
    x, y = np.log(size), sums / size
    starts = np.column_stack([np.append(x, np.zeros(len(group))), np.append(y, place)])
    above = np.append(parent, group)
    corners = np.column_stack([x[above], starts[:, 1]])
    elbows = np.stack([starts, corners, np.column_stack([x[above], y[above]])], axis=1)
    axes.add_collection(
        LineCollection(list(elbows), colors=INK, linewidths=min(1, 60 / len(group)))
    )
    axes.set(xlim=(0, x[0] * 1.02), ylim=(len(group), 0))
    axes.set_axis_off()


def draw_traces(axes: Axes, trace: pl.DataFrame, diagnostics: Diagnostics) -> None:
    for number, chain in enumerate(trace.partition_by("chain")):
        axes.plot(chain["log_evidence"], color=COLORS[number % len(COLORS)], linewidth=0.9)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(color=FAINT, labelcolor=MUTED, labelsize=8)
    axes.set_xticks([])
    axes.set_xlabel("log evidence of each chain's samples", color=MUTED, size=9)
    axes.set_title("\n".join(diagnostics.sentences()), loc="left", color=MUTED, size=8)
