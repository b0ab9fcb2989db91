"""A pair of nodes with what connects them: one column for each step of their shortest paths."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from linkwise.graph import Graph
from linkwise.predictor.connections import Connection
from linkwise.report.figures import COLORS, FAINT, INK, MUTED, PLAIN, new_axes, shortened
from linkwise.text import count

if TYPE_CHECKING:
    from linkwise.predictor.explaining import Explanation

MOST_PATHS = 6
_MOST_STEPS = 6
_OTHERS = 9
_LETTERS_PER_UNIT = 34
_BELOW = -1.75
Places = dict[int, tuple[float, float]]


def draw_explanation(explanation: "Explanation") -> Figure:
    words = f"{explanation.method}: {explanation.score:.3g}"
    return draw_pair(explanation.graph, *explanation.ends, explanation.connection, words)


def draw_pair(graph: Graph, a: int, b: int, connection: Connection, words: str) -> Figure:
    """``words`` label the line between the two nodes, which is dashed unless they are linked."""
    figure, axes = new_axes(4.2, 3.0)
    axes.set(xlim=(-0.24, 1.24), ylim=(-2.6, 1.55))
    axes.set_axis_off()
    steps = connection.distance or 0
    paths = connection.paths[:MOST_PATHS] if steps <= _MOST_STEPS else []
    places = _places(paths) | {a: (0.0, _BELOW), b: (1.0, _BELOW)}
    drawn = {step for path in paths for step in pairwise(path)}
    for u, v in sorted(drawn):
        _link(axes, graph, u, v, places)
    for end, outward in ((a, -1), (b, 1)):
        others = np.setdiff1d(graph.adjacency().row(end), list(places))
        _fan(axes, places[end], outward, len(others))

    linked = b in graph.adjacency("out").row(a)
    axes.add_patch(
        FancyArrowPatch(
            places[a], places[b], arrowstyle="-|>" if graph.directed else "-", mutation_scale=14,
            color=COLORS[0], linewidth=2, linestyle="-" if linked else (0, (3, 2)), shrinkA=8,
            shrinkB=8,
        )
    )  # fmt: skip
    axes.text(0.5, _BELOW + 0.08, words, ha="center", va="bottom", color=COLORS[0], **PLAIN)
    for node, (x, y) in places.items():
        label = graph.labels[node]
        if node in (a, b):
            axes.scatter(x, y, 150, COLORS[0], zorder=3)
            name = shortened(label, 18)
            axes.text(x, y - 0.25, name, ha="center", va="top", color=INK, weight="bold", **PLAIN)
        else:
            box = {"boxstyle": "round,pad=0.28", "facecolor": "#f1f4f8", "edgecolor": "#b9c4d4"}
            name = shortened(label, int(_LETTERS_PER_UNIT * _column_width(steps)) - 2)
            axes.text(x, y, name, ha="center", va="center", color=INK, size=9, bbox=box, **PLAIN)
    axes.text(0.5, -2.5, _caption(connection, len(paths), linked), ha="center", color=MUTED, size=9)
    return figure


def _places(paths: list[list[int]]) -> Places:
    places: Places = {}
    columns = [list(dict.fromkeys(nodes)) for nodes in zip(*paths, strict=True)]
    steps = len(columns) - 1
    for step, nodes in list(enumerate(columns))[1:-1]:
        x = 0.5 + (step - steps / 2) * _column_width(steps)
        for row, node in enumerate(nodes):
            places[node] = x, 0.15 + 0.44 * ((len(nodes) - 1) / 2 - row)
    return places


def _column_width(steps: int) -> float:
    return min(0.6, 1.4 / (steps - 1))


def _link(axes: Axes, graph: Graph, u: int, v: int, places: Places) -> None:
    axes.plot(*zip(places[u], places[v], strict=True), color="#9aa6b8", linewidth=1.1, zorder=1)
    for start, end in ((u, v), (v, u)):
        if graph.directed and end in graph.adjacency("out").row(start):
            # Labels cover the ends of a line, so its arrowhead stands near the middle.
            tail, head = (
                tuple(np.average([places[start], places[end]], 0, [1 - t, t])) for t in (0.5, 0.6)
            )
            arrow = FancyArrowPatch(
                tail, head, arrowstyle="-|>", mutation_scale=11, color="#7f8896", linewidth=0
            )
            axes.add_patch(arrow)


def _fan(axes: Axes, centre: tuple[float, float], outward: int, others: int) -> None:
    """A node's other links, unnamed."""
    shown = min(others, _OTHERS)
    angles = 0.75 + 0.17 * (np.arange(shown) - (shown - 1) / 2)
    x, y = centre[0] + outward * 0.17 * np.cos(angles), centre[1] + 0.75 * np.sin(angles)
    for point in zip(x, y, strict=True):
        axes.plot(*zip(centre, point, strict=True), color=FAINT, linewidth=1, zorder=0)
    axes.scatter(x, y, 14, "#c5cdd9")
    if others:
        words = f"{others:,} more"
        axes.text(
            centre[0] + outward * 0.11, centre[1] + 0.9, words, ha="center", color=MUTED, size=8
        )


def _caption(connection: Connection, shown: int, linked: bool) -> str:
    if connection.distance is None:
        return f"no {'other ' * linked}path between them"
    what = count(connection.n_paths, "common neighbour" if connection.distance == 2 else "path")
    steps = f" of {connection.distance:,} steps" * (connection.distance > 2)
    return what + steps + f", {shown} shown" * (0 < shown < connection.n_paths)
