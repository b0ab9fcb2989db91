"""The held-out trace of a variational fit."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from linkwise.report.figures import COLORS, FAINT, INK, MUTED, new_axes


def figure(trace: pl.DataFrame, method: str, converged: bool) -> Figure:
    drawing, axes = new_axes(5.4, 3.4)
    draw(axes, trace, method, converged)
    return drawing


def draw(axes: Axes, trace: pl.DataFrame, method: str, converged: bool) -> None:
    """``trace`` has the columns pass, held_out and roles. Roles show only if their number moves."""
    axes.plot(trace["pass"], trace["held_out"], color=COLORS[0], marker="o", markersize=3)
    axes.set_xlabel("pass over the nodes", color=MUTED)
    axes.set_ylabel("held-out log chance", color=COLORS[0])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y", color=FAINT)
    verdict = "converged at" if converged else "not converged by"
    axes.set_title(f"{method}: {verdict} pass {trace.height - 1}", loc="left", color=INK)
    if trace["roles"].n_unique() > 1:
        right = axes.twinx()
        right.step(trace["pass"], trace["roles"], where="post", color=COLORS[1])
        right.set_ylabel("communities", color=COLORS[1])
        right.set_ylim(bottom=0)
        right.yaxis.set_major_locator(MaxNLocator(integer=True))
        right.spines[:].set_visible(False)
        right.tick_params(color=FAINT, labelcolor=MUTED, labelsize=10)
