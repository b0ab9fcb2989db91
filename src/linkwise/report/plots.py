"""The plots of an evaluation. Curves show the first split, and at most eight methods."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from linkwise.arrays import Floats
from linkwise.errors import OptionError, UnsupportedError, did_you_mean
from linkwise.evaluation.result import Evaluation
from linkwise.report.figures import COLORS, FAINT, INK, MUTED, PLAIN, new_axes, shortened

_POINTS = 400


def plot(result: Evaluation, kind: str) -> Figure:
    if kind not in PLOTS:
        raise OptionError(
            f"There is no plot {kind!r}.{did_you_mean(kind, PLOTS)} "
            f"The plots are: {', '.join(PLOTS)}."
        )
    if not result.methods:
        raise UnsupportedError("No method could be evaluated, so there is nothing to plot.")
    return PLOTS[kind](result)


def leaderboard(result: Evaluation) -> Figure:
    rows = result.intervals.filter(pl.col("metric") == result.metric)
    figure, axes = new_axes(5.0, 0.8 + 0.32 * rows.height)
    places = np.arange(rows.height)
    axes.barh(places, rows["mean"], 0.66, color=[COLORS[0]] + ["#b9c4d4"] * (rows.height - 1))
    axes.hlines(places, rows["low"].to_numpy(), rows["high"].to_numpy(), color=INK, linewidth=1.2)
    axes.set_yticks(places, map(shortened, rows["method"]), color=INK, **PLAIN)
    axes.invert_yaxis()
    axes.set_xlabel(f"{result.metric}, with 95% interval", color=MUTED)
    axes.grid(axis="x", color=FAINT)
    return figure


def roc(result: Evaluation) -> Figure:
    figure, axes = new_axes()
    for name, style in _styles(result):
        found, passed = result.runs[name][0].overall.steps()
        axes.plot(*_thinned(passed / max(passed[-1], 1), found / found[-1]), **style)
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
    return _finished(figure, axes, "Non-links ranked this high", "Test links ranked this high")


def precision_recall(result: Evaluation) -> Figure:
    figure, axes = new_axes()
    for name, style in _styles(result):
        found, passed = (counts[2:-1:2] for counts in result.runs[name][0].overall.steps())
        recall, precision = found / found[-1], found / (found + passed)
        points = _thinned(np.r_[0, recall], np.r_[precision[0], precision])
        axes.plot(*points, drawstyle="steps-pre", **style)
    return _finished(figure, axes, "Recall: test links found", "Precision: guesses that are right")


def calibration(result: Evaluation) -> Figure:
    figure, axes = new_axes()
    for name, style in _styles(result):
        if curves := [run.calibration for run in result.runs[name] if run.calibration]:
            predicted, observed, pairs = map(np.concatenate, zip(*curves, strict=True))
            bins = np.unique(np.ceil(10 * predicted).clip(1), return_inverse=True)[1]
            sizes = np.bincount(bins, pairs)
            x, y = (np.bincount(bins, pairs * values) / sizes for values in (predicted, observed))
            axes.plot(x, y, **style)
            axes.scatter(
                x, y, 8 + 140 * sizes / sizes.sum(), style["color"], zorder=style["zorder"]
            )
    if not axes.lines:
        raise UnsupportedError("No method here gave probabilities for a list of all non-links.")
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=":")
    return _finished(figure, axes, "Probability given", "Share that were test links")


def by_degree(result: Evaluation) -> Figure:
    return _by_group(result, result.by_degree, "Training links of the node")


def by_distance(result: Evaluation) -> Figure:
    return _by_group(result, result.by_distance, "Steps between the ends in training")


def _by_group(result: Evaluation, table: pl.DataFrame, meaning: str) -> Figure:
    figure, axes = new_axes()
    for name, style in _styles(result):
        _, groups, links, found = table.filter(pl.col("method") == name)
        axes.plot(found, marker="o", markersize=4, **style)
    shares = links.to_numpy() / links.to_numpy().sum()
    axes.bar(range(len(groups)), shares, 0.7, color="#e9edf2", zorder=0)
    slanted: dict[str, Any] = {"rotation": 35, "ha": "right"} if len(groups) > 6 else {}
    axes.set_xticks(range(len(groups)), groups, **slanted)
    return _finished(figure, axes, meaning, f"Test links found ({found.name})", shares=False)


def _styles(result: Evaluation) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, (name, color) in enumerate(zip(result.methods, COLORS, strict=False)):
        look = {"color": color, "linewidth": 1.2 if place else 2.4, "zorder": 20 - place}
        # The space keeps a name that starts with "_" in the legend.
        yield name, look | {"label": f" {shortened(name)}"}


def _finished(figure: Figure, axes: Axes, x: str, y: str, shares: bool = True) -> Figure:
    axes.set_xlabel(x, color=MUTED)
    axes.set_ylabel(y, color=MUTED)
    axes.set_ylim(bottom=0)
    axes.grid(axis="y", color=FAINT)
    for axis in (axes.yaxis, axes.xaxis)[: 1 + shares]:
        axis.set_major_formatter(PercentFormatter(1))
    legend = figure.legend(loc="outside lower center", ncols=2, frameon=False, labelcolor=INK)
    for text in legend.get_texts():
        text.set(**PLAIN)
    figure.set_figheight(3.3 + 0.22 * ((len(legend.get_texts()) + 1) // 2))
    return figure


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The first and the last of each run of points that the eye could not tell apart."""
    cells = np.rint(np.array([x, y]) * _POINTS)
    moves = (cells[:, 1:] != cells[:, :-1]).any(axis=0)
    kept = np.r_[True, moves] | np.r_[moves, True]
    return x[kept], y[kept]


PLOTS: dict[str, Callable[[Evaluation], Figure]] = {
    "leaderboard": leaderboard,
    "roc": roc,
    "precision-recall": precision_recall,
    "calibration": calibration,
    "degree": by_degree,
    "distance": by_distance,
}
