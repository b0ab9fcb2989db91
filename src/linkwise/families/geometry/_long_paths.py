"""An upper bound on a hidden distance from the number of simple paths of l hops."""

import numpy as np

from linkwise.arrays import Flags, Floats, Nodes, Offsets
from linkwise.compiling import kernel
from linkwise.families.geometry._space import Limits
from linkwise.graph import Adjacency
from linkwise.kernels import balls

_MOST_STEPS = 2_000_000
"""A pair's search stops here. A count that falls short still gives a valid bound."""
_GRID = 4096


def path_bound(
    lists: Adjacency, paths: Floats, hops: int, radius: float, dimension: float, risk: float,
    limits: Limits,
) -> Floats:  # fmt: skip
    """The mean count is at most N^(l-1) U(d), and U falls with d.

    The exact limit is Markov's inequality, and the printed one McDiarmid's.
    """
    n, grid = float(lists.n_rows), np.linspace(0, hops * radius, _GRID)
    mean = np.ones(_GRID)
    for p in range(1, hops):
        left = np.maximum(grid - (hops - p - 1) * radius, 0)
        mean *= n * balls.overlap(radius, p * radius, left, dimension)
    least = risk * paths
    if limits == "printed":
        sway = (hops - 1) * float(lists.degree.max()) ** (hops - 2)
        least = paths - sway * np.sqrt(n * np.log(1 / risk) / 2)
    return np.where(least > 0, grid[np.searchsorted(-mean, -least).clip(max=_GRID - 1)], np.inf)


def simple_paths(lists: Adjacency, sources: Nodes, targets: Nodes, hops: int) -> Floats:
    counts, (used, last) = np.zeros(len(sources)), np.zeros((2, lists.n_rows), np.bool_)
    path, cursors = np.empty((2, hops), np.int64)
    _search(lists.indptr, lists.indices, sources, targets, used, last, path, cursors, counts)
    return counts


@kernel
def _search(
    indptr: Offsets, indices: Nodes, sources: Nodes, targets: Nodes, used: Flags, last: Flags,
    path: Offsets, cursors: Offsets, counts: Floats,
) -> None:  # fmt: skip
    """Depth first from the source; ``last`` flags the nodes from which one hop ends a path."""
    for i in range(len(sources)):
        source, target = sources[i], targets[i]
        for node in indices[indptr[target] : indptr[target + 1]]:
            last[node] = True
        path[0], cursors[0], used[source], used[target] = source, indptr[source], True, True
        depth = steps = 0
        while depth >= 0:
            if cursors[depth] == indptr[path[depth] + 1] or steps > _MOST_STEPS:
                used[path[depth]] = False
                depth -= 1
                continue
            node = indices[cursors[depth]]
            cursors[depth] += 1
            steps += 1
            if depth == len(path) - 2:
                counts[i] += last[node] & ~used[node]
            elif not used[node]:
                depth += 1
                path[depth], cursors[depth], used[node] = node, indptr[node], True
        used[target] = False
        for node in indices[indptr[target] : indptr[target + 1]]:
            last[node] = False
