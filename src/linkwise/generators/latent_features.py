"""Graphs from the latent feature relational model, and from its dynamic form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from linkwise.arrays import Flags, Floats
from linkwise.errors import OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.predictor.model import positive
from linkwise.streams import generator

_MOST_PAIRS = 4e8
_PAIRS_PER_BATCH = 1 << 21
_ATTRACTION = 6.0


@dataclass(frozen=True, eq=False)
class FeatureGraph:
    """Node i is row i of ``features``. A dynamic graph has such a table for each period."""

    graph: Graph
    features: Flags
    weights: Floats
    offset: float


def feature_graph(
    n: int,
    features: int | None = None,
    *,
    share: float = 0.25,
    alpha: float = 2.0,
    weights: Any = None,
    offset: float = -4.0,
    directed: bool = False,
    seed: int = 0,
) -> FeatureGraph:
    """Nodes with binary features z, linked with the chance sigmoid(z_i' W z_j + offset).

    Args:
        features: How many there are; each node owns each with the chance ``share``. By default
            they come from an Indian buffet process, with ``alpha`` features per node.
        weights: W, or the standard deviation of Gaussian entries. By default each feature
            attracts itself, with the weight 6.

    >>> feature_graph(50, 3).features.shape
    (50, 3)
    """
    n, rng = _checked(n, 1, share=share), generator(seed, "feature graph")
    if features is not None:
        z = rng.random((n, positive("features", features))) < share
    elif not 0 < alpha <= 100:
        raise OptionError(f"alpha must be above 0 and at most 100, not {alpha!r}.")
    else:
        # Given its first owner i, a feature's chance among later nodes is Beta(1, i).
        first = np.repeat(np.arange(n), rng.poisson(alpha / np.arange(1, n + 1)))
        later = rng.random((n, len(first))) < rng.beta(1, first + 1)
        z = np.where(np.arange(n)[:, None] > first, later, np.arange(n)[:, None] == first)
    matrix = _weights(weights, z.shape[1], directed, rng)
    links = _links(z, matrix, offset, directed, rng)
    return FeatureGraph(Graph(links, directed=directed, nodes=range(n)), z, matrix, offset)


def drift_graph(
    n: int,
    periods: int,
    features: int,
    *,
    begin: float = 0.05,
    stay: float = 0.85,
    weights: Any = None,
    offset: float = -4.0,
    directed: bool = False,
    seed: int = 0,
) -> FeatureGraph:
    """A :func:`feature_graph` for each of the times 0, 1, ..., with features that change.

    All features are off before time 0. In each period one that is off switches on with the chance
    ``begin``, and one that is on stays so with the chance ``stay``.
    """
    n = _checked(n, positive("periods", periods), begin=begin, stay=stay)
    rng, k = generator(seed, "drift graph"), positive("features", features)
    matrix, z, tables = _weights(weights, k, directed, rng), np.zeros((periods, n, k), np.bool_), []
    for t in range(periods):
        z[t] = rng.random((n, k)) < np.where(z[t - 1], stay, begin)
        tables.append(_links(z[t], matrix, offset, directed, rng).with_columns(time=t))
    graph = Graph(pl.concat(tables), directed=directed, nodes=range(n))
    return FeatureGraph(graph, z, matrix, offset)


def _checked(n: int, periods: int, **chances: float) -> int:
    for name, value in chances.items():
        if not 0 <= value <= 1:
            raise OptionError(f"{name} must lie between 0 and 1, not {value!r}.")
    if positive("n", n) ** 2 * periods > _MOST_PAIRS:
        raise UnsupportedError(
            f"Every pair is drawn, so n^2 times the periods may be at most {_MOST_PAIRS:,.0f}."
        )
    return n


def _weights(weights: Any, k: int, directed: bool, rng: np.random.Generator) -> Floats:
    matrix = _ATTRACTION * np.eye(k) if weights is None else np.asarray(weights, np.float64)
    if not matrix.ndim:
        matrix = matrix * rng.normal(size=(k, k))
        matrix = matrix if directed else np.triu(matrix) + np.triu(matrix, 1).T
    if matrix.shape != (k, k) or not np.isfinite(matrix).all():
        raise OptionError(f"weights must be a number or a {k} by {k} matrix of numbers.")
    if not directed and not np.allclose(matrix, matrix.T):
        raise OptionError("An undirected graph needs symmetric weights. Add directed=True.")
    return matrix


def _links(
    z: Flags, matrix: Floats, offset: float, directed: bool, rng: np.random.Generator
) -> pl.DataFrame:
    gains, rows, found = matrix @ z.T, 1 + _PAIRS_PER_BATCH // len(z), []
    for first in range(0, len(z), rows):
        chances = expit(z[first : first + rows] @ gains + offset)
        found.append(np.argwhere(rng.random(chances.shape) < chances) + np.array([first, 0]))
    source, target = np.concatenate(found).T
    keep = source != target if directed else source < target
    return pl.DataFrame({"source": source[keep], "target": target[keep]})
