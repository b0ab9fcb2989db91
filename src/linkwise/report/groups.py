"""The picture of a model's groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from linkwise.arrays import Array, Offsets
from linkwise.families.blocks._model import SampledModel
from linkwise.families.blocks.hrg import HierarchyModel
from linkwise.families.mixed_membership._model import RoleModel
from linkwise.graph import Graph
from linkwise.predictor import Model
from linkwise.predictor.grouping import likeliest_groups
from linkwise.report import traces
from linkwise.report.blocks import draw_dendrogram, draw_traces, leaf_order
from linkwise.report.figures import INK, MUTED, PLAIN, new_axes, shortened
from linkwise.text import count

_MOST_PIXELS = 400
_MOST_NAMES = 70
_MOST_LINES = 60


def figure(model: Model) -> Figure:
    """The links with the nodes sorted by group, for any model that has groups.

    A hierarchy adds its consensus dendrogram, and Markov chains and variational fits their traces.
    """
    graph, group = model.graph, likeliest_groups(model)
    tree = model.dendrogram() if isinstance(model, HierarchyModel) else None
    picture, axes = new_axes(7.5 + 2.5 * (tree is not None), 7.5)
    if tree is None:
        order = _by_group(graph, group)
        _draw_matrix(axes, graph, order, group[order])
    else:
        order = leaf_order(tree, group)
        _draw_matrix(axes, graph, order, np.zeros_like(order))
        draw_dendrogram(axes.inset_axes((1.01, 0, 0.35, 1)), tree, group, order)
    if isinstance(model, SampledModel):
        draw_traces(axes.inset_axes((0, -0.24, 1, 0.13)), model.trace(), model.diagnostics())
    elif isinstance(model, RoleModel):
        below = axes.inset_axes((0, -0.26, 1, 0.15))
        traces.draw(below, model.trace(), model.method.name, model.converged)
    found = count(len(np.unique(group)) if tree is None else tree.height, "group")
    axes.set_title(f"{model.method.name}: {graph.describe()}, {found}", loc="left", color=INK)
    return picture


def _by_group(graph: Graph, group: Offsets) -> Offsets:
    """Side by side, group by group, busiest first."""
    on_right = np.arange(graph.n_nodes) >= graph.n_left
    return np.lexsort((-graph.adjacency().degree, group, on_right))


def _draw_matrix(axes: Axes, graph: Graph, order: Offsets, group: Offsets) -> None:
    """Sources run down and targets across. A pixel of a large graph counts several pairs."""
    place, lists = np.argsort(order), graph.adjacency("out")
    rows, columns = place[lists.rows()], place[lists.indices]
    spans = (0, graph.n_left), (graph.n_left % graph.n_nodes, graph.n_nodes)
    bins = [min(stop - start, _MOST_PIXELS) for start, stop in spans]
    counts: Array = np.histogram2d(rows, columns, bins, spans)[0]
    axes.imshow(
        np.ma.masked_equal(counts, 0), "Blues", LogNorm(0.1, counts.max() * 1.5), aspect="auto",
        interpolation="none", extent=(*spans[1], spans[0][1], 0),
    )  # fmt: skip
    axes.set_box_aspect(1)
    axes.spines[:].set_visible(False)
    cuts = np.flatnonzero(np.diff(group)) + 1
    for (start, stop), line in zip(spans, (axes.axhline, axes.axvline), strict=True):
        for cut in cuts[(cuts > start) & (cuts < stop)][:_MOST_LINES]:
            line(cut, color=MUTED, linewidth=0.4)
    named = order[: graph.n_left if graph.n_left <= _MOST_NAMES else 0]
    names = [shortened(graph.labels[node], 16) for node in named]
    axes.set_yticks(
        np.arange(len(named)) + 0.5, names, size=min(9, 330 / (len(named) + 1)), **PLAIN
    )
    axes.set_xticks([])
