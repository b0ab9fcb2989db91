"""Places to start from: leading eigenvectors, and a scaling of path lengths."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from linkwise.arrays import Floats
from linkwise.families._arcs import scaled
from linkwise.families._axes import leading_axes
from linkwise.graph import Graph
from linkwise.streams import generator

_PIVOTS = 32


def graph_axes(graph: Graph, rank: int, seed: int) -> tuple[Floats, Floats]:
    """Of the adjacency matrix less its mean, which an intercept explains, and with hubs damped.

    The entries of each vector have a mean square of 1.
    """
    lists = graph.adjacency()
    damping = (lists.degree + lists.degree.mean()) ** -0.5
    matrix = scaled(lists, damping, damping).to_scipy()
    means = damping[:, None] * lists.degree.mean() / graph.n_nodes
    values, vectors = leading_axes(
        lambda x: matrix @ x - means * (damping @ x), graph.n_nodes, rank, seed
    )
    return values, vectors * np.sqrt(graph.n_nodes)


def scaled_path_lengths(graph: Graph, dim: int, seed: int) -> Floats:
    """Multidimensional scaling of the hops to a few pivots (Brandes and Pich 2007).

    A node that a pivot cannot reach counts as one hop beyond the farthest that any reaches.
    """
    lists, rng = graph.adjacency(), generator(seed, "pivots")
    linked = np.flatnonzero(lists.degree)
    pivots = rng.permutation(linked)[: max(_PIVOTS, dim + 1)]
    hops = dijkstra(lists.to_scipy(np.float64), indices=pivots, unweighted=True).T
    reached = np.isfinite(hops)
    hops[~reached] = hops[reached].max() + 1
    centred = hops**2 - (hops**2).mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    values, turn = np.linalg.eigh(centred.T @ centred)
    sizes = np.maximum(values[::-1][:dim], 1e-9 * values[-1])
    places = centred @ turn[:, ::-1][:, :dim] / sizes**0.25
    places *= np.sqrt((hops**2).mean() / 2 / (places**2).sum(axis=1).mean())
    return np.pad(places, ((0, 0), (0, dim - places.shape[1])))
