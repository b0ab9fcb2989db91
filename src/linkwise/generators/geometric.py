"""The latent-distance model of Sarkar, Chakrabarti and Moore (2010)."""

import itertools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import spatial, special

from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.kernels import balls
from linkwise.predictor.model import positive
from linkwise.streams import generator

_TAIL = 25
"""Pairs more than this many times 1 / sharpness past the radius never link: a chance of 1e-11."""
_MOST_PAIRS = 2e8
_PAIRS_PER_BATCH = 2e6
_MOST_DIMENSIONS = 64


@dataclass(frozen=True, eq=False)
class GeometricGraph:
    """Node i is row i of ``positions``. The graph's node attribute ``radius`` holds ``radii``."""

    graph: Graph
    positions: Floats
    radii: Floats
    torus: bool

    def distances(self, pairs: Any) -> Floats:
        """The true distance of each pair."""
        return _apart(self.positions, *self.graph.index.locate_pairs(pairs), self.torus)


def geometric_graph(
    n: int,
    radius: Any = None,
    *,
    degree: Any = None,
    dimension: int = 2,
    sharpness: float | None = None,
    space: Literal["torus", "ball"] = "torus",
    seed: int = 0,
) -> GeometricGraph:
    """Nodes at uniform positions in a space of volume 1, linked when they are close.

    Args:
        radius: One number gives an undirected graph. One per node gives a directed graph, in
            which i points to k if it lies within k's radius.
        degree: In place of ``radius``, how many other nodes a ball holds on average.
        sharpness: If given, a pair at distance d links with the chance
            1 / (1 + exp(sharpness * (d - radius))), and not just when d <= radius.
        space: A torus has no boundary, which the theory ignores too.

    >>> geometric_graph(1000, degree=20).positions.shape
    (1000, 2)
    """
    n, dimension = positive("n", n), positive("dimension", dimension)
    if (radius is None) == (degree is None):
        raise OptionError("Give either a radius or a degree.")
    size = np.asarray(degree if radius is None else radius, np.float64)
    if size.shape not in ((), (n,)) or not (np.isfinite(size) & (size > 0)).all():
        raise OptionError(f"The radius or degree must be one positive number, or {n:,} of them.")
    if sharpness is not None and not 0 < sharpness < np.inf:
        raise OptionError(f"The sharpness must be a positive number, not {sharpness}.")
    if space not in ("torus", "ball") or dimension > _MOST_DIMENSIONS:
        raise OptionError(
            f"The space is a 'torus' or a 'ball' of at most {_MOST_DIMENSIONS} dimensions."
        )
    directed, torus, rng = bool(size.ndim), space == "torus", generator(seed, "geometric")
    radii = np.full(n, balls.radius_of(size / max(n - 1, 1), dimension) if radius is None else size)
    reach = radii + (_TAIL / sharpness if sharpness else 0)
    tries = n * np.minimum(balls.volume(reach, dimension), 1).sum()
    if tries > _MOST_PAIRS:
        raise UnsupportedError(
            f"About {tries:,.0f} pairs could link; the limit is {_MOST_PAIRS:,.0f}. "
            "Use fewer nodes, a smaller radius or a higher sharpness."
        )

    positions = rng.random((n, dimension)) if torus else _in_ball(n, dimension, rng)
    tree, links = spatial.KDTree(positions, boxsize=1 if torus else None), []
    for centres in np.array_split(np.arange(n), min(n, 1 + int(tries / _PAIRS_PER_BATCH))):
        near = tree.query_ball_point(positions[centres], reach[centres], return_sorted=True)
        sources = np.fromiter(itertools.chain.from_iterable(near), np.int64)
        targets = np.repeat(centres, [len(nodes) for nodes in near])
        kept = sources != targets if directed else sources < targets
        if sharpness:
            margin = radii[targets] - _apart(positions, sources, targets, torus)
            kept &= rng.random(len(kept)) < special.expit(sharpness * margin)
        links.append(np.column_stack([sources[kept], targets[kept]]))
    nodes = pl.DataFrame({"node": np.arange(n), "radius": radii})
    graph = Graph(np.vstack(links), directed=directed, nodes=nodes)
    return GeometricGraph(graph, positions, radii, torus)


def _in_ball(n: int, dimension: int, rng: np.random.Generator) -> Floats:
    directions = rng.standard_normal((n, dimension))
    lengths = balls.radius_of(rng.random(n), dimension)
    return directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]


def _apart(positions: Floats, sources: Array, targets: Array, torus: bool) -> Floats:
    gaps = np.abs(positions[sources] - positions[targets])
    return np.linalg.norm(np.minimum(gaps, 1 - gaps) if torus else gaps, axis=1)
