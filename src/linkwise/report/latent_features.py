"""Pictures of a latent feature model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from linkwise.arrays import Array
from linkwise.report.figures import COLORS, PLAIN, new_axes, shortened

_MOST_NAMED, _MOST_ROWS = 40, 2000


def draw_features(owned: Array, labels: Sequence[Any]) -> Figure:
    """Nodes with the same features stand together. A large graph shows evenly spaced nodes."""
    rows = np.arange(0, len(owned), -(-len(owned) // _MOST_ROWS))
    rows = rows[np.lexsort((rows, *(owned[rows] < 0.5).T[::-1]))]
    figure, axes = new_axes(5.0, 6.0)
    _cells(axes, owned[rows], cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if len(rows) <= _MOST_NAMED:
        axes.set_yticks(
            range(1, len(rows) + 1), [shortened(labels[i]) for i in rows.tolist()], **PLAIN
        )
    else:
        axes.set(yticks=[], ylabel="Nodes")
    axes.set_xlabel("Feature")
    return figure


def draw_weights(matrix: Array) -> Figure:
    figure, axes = new_axes(5.0, 4.2)
    largest = np.abs(matrix).max(initial=1e-9)
    image = _cells(axes, matrix, cmap="RdBu", vmin=-largest, vmax=largest)
    figure.colorbar(image, label="Repels or attracts")
    axes.set(xlabel="Feature of the target", ylabel="Feature of the source")
    return figure


def draw_trace(counts: Sequence[Array]) -> Figure:
    figure, axes = new_axes()
    for chain, line in enumerate(counts):
        axes.plot(np.arange(1, len(line) + 1), line, color=COLORS[chain % len(COLORS)], linewidth=1)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Sweep", ylabel="Features in use", ylim=(0, None))
    return figure


def _cells(axes: Any, values: Array, **style: Any) -> Any:
    height, width = np.maximum(values.shape, 1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    shown = values if values.size else np.zeros((1, 1))
    extent = 0.5, width + 0.5, height + 0.5, 0.5
    return axes.imshow(shown, extent=extent, interpolation="nearest", **style)
