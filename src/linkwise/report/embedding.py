"""Nodes drawn at their vectors, on the two principal axes."""

from os import PathLike
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from linkwise import threads
from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError, did_you_mean
from linkwise.graph import Graph
from linkwise.report.figures import COLORS, FAINT, INK, MUTED, PLAIN, new_axes, save, shortened
from linkwise.streams import generator

_MOST_NODES, _MOST_LINKS, _MOST_LABELS = 20_000, 3000, 40


def plot_embedding(
    graph: Graph, vectors: Array, path: str | PathLike[str] | None = None, color: str | None = None
) -> Figure:
    """Large graphs show a sample of their nodes. Hubs are named, where there is room."""
    values = coloring(graph, color)
    shown = np.sort(generator(0, "plot").permutation(graph.n_nodes)[:_MOST_NODES])
    points, shares = principal_plane(vectors[shown])
    figure, axes = new_axes(7.5, 6)
    if graph.n_edges <= _MOST_LINKS and len(shown) == graph.n_nodes:
        ends = np.stack([points[graph.links.source], points[graph.links.target]], axis=1)
        axes.add_collection(LineCollection(list(ends), colors=FAINT, linewidths=0.6, zorder=1))
    _scatter(axes, points, None if values is None else values.gather(shown))
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_xlabel(f"First axis: {shares[0]:.0%} of the variance", color=MUTED)
    axes.set_ylabel(f"Second axis: {shares[1]:.0%}", color=MUTED)
    if len(shown) < graph.n_nodes:
        axes.set_title(f"{len(shown):,} of {graph.n_nodes:,} nodes", color=MUTED, loc="left")
    _name_hubs(axes, graph, shown, points)
    if path is not None:
        save(figure, path)
    return figure


def coloring(graph: Graph, color: str | None) -> pl.Series | None:
    """The attribute of that name, or by default the side of a bipartite graph."""
    if color is None:
        sides = np.where(np.arange(graph.n_nodes) < graph.n_left, "left", "right")
        return pl.Series("side", sides) if graph.bipartite else None
    known = {} if graph.attributes is None else graph.attributes.to_dict()
    if color not in known:
        cure = did_you_mean(color, known) if known else " Give a table of nodes."
        raise OptionError(f"The nodes have no attribute {color!r} to colour by.{cure}")
    return known[color]


def principal_plane(vectors: Array) -> tuple[Floats, Floats]:
    """Two coordinates per row, and the share of the variance along each."""
    centred = np.pad(vectors - vectors.mean(axis=0, dtype=float), ((0, 0), (0, 1)))
    with threads.single_blas():
        variances, axes = np.linalg.eigh(centred.T @ centred)
        return centred @ axes[:, :-3:-1], np.abs(variances[:-3:-1]) / (variances.sum() or 1)


def _scatter(axes: Axes, points: Floats, values: pl.Series | None) -> None:
    style: dict[str, Any] = {"s": np.clip(6000 / len(points), 2, 40), "linewidths": 0, "zorder": 2}
    if values is None:
        axes.scatter(*points.T, color=COLORS[0], **style)
    elif values.dtype.is_numeric() and values.n_unique() > len(COLORS):
        numbers = values.cast(float).to_numpy()
        axes.scatter(*points[~np.isfinite(numbers)].T, color=COLORS[-1], **style)
        dots = axes.scatter(points[:, 0], points[:, 1], c=numbers, **style)
        axes.figure.colorbar(dots, shrink=0.6).set_label(shortened(values.name), **PLAIN)
    else:
        texts = np.array(["unknown" if v is None else str(v) for v in values.to_list()], object)
        distinct, group, sizes = np.unique(texts, return_inverse=True, return_counts=True)
        order = np.argsort(-sizes, kind="stable")
        names, slot = list(distinct[order]), np.minimum(np.argsort(order), len(COLORS) - 1)[group]
        if len(names) > len(COLORS):
            names[len(COLORS) - 1 :] = ["others"]
        kinds = [
            axes.scatter(*points[slot == i].T, color=COLORS[i], **style) for i in range(len(names))
        ]
        legend = axes.figure.legend(
            kinds, [shortened(name) for name in names], title=shortened(values.name),
            loc="outside right upper", frameon=False, markerscale=np.sqrt(40 / style["s"]),
        )  # fmt: skip
        for text in [*legend.get_texts(), legend.get_title()]:
            text.set(**PLAIN)


def _name_hubs(axes: Axes, graph: Graph, shown: Array, points: Floats) -> None:
    room = np.ptp(points, axis=0).max() * np.array([0.12, 0.035])
    named: list[int] = []
    for i in np.argsort(-graph.adjacency().degree[shown], kind="stable")[:_MOST_LABELS]:
        if not (np.abs(points[named] - points[i]) <= room).all(axis=1).any():
            named.append(i)
            axes.annotate(
                shortened(graph.labels[shown[i]], 18), points[i], xytext=(4, 3),
                textcoords="offset points", fontsize=8, color=INK, **PLAIN,
            )  # fmt: skip
