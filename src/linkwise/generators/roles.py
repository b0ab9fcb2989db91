"""Graphs whose nodes have known, overlapping roles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Array, Floats
from linkwise.errors import OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.predictor.model import positive
from linkwise.streams import generator

_MOST_LINKS = 1e8
_MOST_ROLES = 1000


@dataclass(frozen=True, eq=False)
class RoleGraph:
    """Node i is row i of ``theta``, its true memberships."""

    graph: Graph
    theta: sparse.csr_array
    blocks: Floats
    activity: Floats
    """i and j link at the rate activity_i activity_j theta_i' blocks theta_j."""

    def memberships(self) -> pl.DataFrame:
        """The truth in the form of a model's ``memberships()``: node, group, weight."""
        cells = self.theta.tocoo()
        nodes, roles = (positions.astype(np.int64) for positions in cells.coords)
        return pl.DataFrame({"node": nodes, "group": roles + 1, "weight": cells.data})

    def rates(self, pairs: Any) -> Floats:
        """The true rate of each pair, which no method can beat as a score."""
        i, j = self.graph.index.locate_pairs(pairs)
        shared = (self.theta[j] * (self.theta[i] @ self.blocks)).sum(axis=1)
        return self.activity[i] * self.activity[j] * shared


def mmsb_graph(
    n: int,
    roles: int = 10,
    *,
    degree: float = 20,
    overlap: float = 0.1,
    mixing: float = 0.05,
    blocks: Any = None,
    directed: bool = False,
    seed: int = 0,
) -> RoleGraph:
    """A draw from the mixed-membership blockmodel: i and j link with chance theta_i' B theta_j.

    Args:
        degree: The mean number of links of a node; of arcs that leave it, if directed.
        overlap: The share of the nodes that have two roles in equal parts. The others have one.
        mixing: The share of the links that arise between different roles.
        blocks: B itself, in place of ``roles``, ``degree`` and ``mixing``.

    >>> mmsb_graph(500, 5).theta.shape
    (500, 5)
    """
    rng = generator(seed, "mmsb")
    if blocks is not None:
        blocks = np.array(blocks, np.float64, ndmin=2)
        if blocks.shape != (len(blocks),) * 2 or not ((blocks >= 0) & (blocks <= 1)).all():
            raise OptionError("blocks must be a square matrix of chances, from 0 to 1.")
        if not directed and (blocks != blocks.T).any():
            raise OptionError("blocks is not symmetric: add directed=True.")
    theta = _memberships(n, roles if blocks is None else len(blocks), overlap, rng)
    if blocks is None:
        blocks = _assortative(theta.sum(axis=0), n * degree, mixing)
        if blocks.max() > 1:
            raise OptionError(f"The roles are too small for a degree of {degree}. Use fewer roles.")
    # Pairs arrive at a rate whose chance of one or more covers the truth, and are then thinned.
    boost = -np.log1p(-min(blocks.max(), 1 - 1e-9)) / blocks.max() if blocks.any() else 1.0
    i, j = _arrivals(theta, boost * blocks, directed, rng)
    chance = np.zeros(len(i))
    for g in np.array_split(np.arange(len(i)), 1 + len(i) * len(blocks) // 10**7):
        chance[g] = (theta[j[g]] * (theta[i[g]] @ blocks)).sum(axis=1)
    kept = rng.random(len(i)) * -np.expm1(-boost * chance) < chance
    return RoleGraph(_graph(i[kept], j[kept], n, directed), theta, blocks, np.ones(n))


def power_law_graph(
    n: int,
    roles: int = 10,
    *,
    degree: float = 20,
    exponent: float = 2.5,
    overlap: float = 0.1,
    mixing: float = 0.05,
    seed: int = 0,
) -> RoleGraph:
    """Like :func:`mmsb_graph`, with each node's rate scaled by an activity from a power law.

    A pair links with chance 1 - exp(-rate). The rates are scaled to make up for pairs that
    arrive twice, so that the mean degree is about ``degree``.

    Args:
        exponent: Of the tail of the activities, above 2.
    """
    if not 2 < exponent < np.inf:
        raise OptionError(f"The exponent must be above 2, not {exponent}.")
    rng = generator(seed, "power law")
    theta = _memberships(n, roles, overlap, rng)
    activity = rng.permutation(((np.arange(n) + 0.5) / n) ** (-1 / (exponent - 1)))
    active = (sparse.diags_array(activity) @ theta).tocsr()
    blocks = _assortative(active.sum(axis=0), n * degree, mixing)
    for _ in range(3):
        made = len(_arrivals(active, blocks, False, rng)[0])
        blocks *= np.clip(n * degree / 2 / max(made, 1), 0.5, 2)
    return RoleGraph(
        _graph(*_arrivals(active, blocks, False, rng), n, False), theta, blocks, activity
    )


def _memberships(n: int, roles: int, overlap: float, rng: np.random.Generator) -> sparse.csr_array:
    n, roles = positive("n", n), positive("roles", roles)
    if roles > min(n, _MOST_ROLES):
        raise OptionError(f"There can be at most {min(n, _MOST_ROLES):,} roles, not {roles:,}.")
    if not 0 <= overlap <= 1:
        raise OptionError(f"The overlap must be a share from 0 to 1, not {overlap}.")
    _check_size(n)
    first = rng.permutation(n) % roles
    second = (first + (rng.random(n) < overlap) * rng.integers(1, max(roles, 2), size=n)) % roles
    cells = np.tile(np.arange(n), 2), np.concatenate([first, second])
    return sparse.csr_array((np.full(2 * n, 0.5), cells), (n, roles))


def _assortative(sizes: Floats, ends: float, mixing: float) -> Floats:
    if not (0 < ends < np.inf and 0 <= mixing <= 1):
        raise OptionError("The degree must be above 0, and the mixing a share from 0 to 1.")
    total, inside = sizes.sum(), sizes @ sizes
    mixing *= len(sizes) > 1
    blocks = np.full((len(sizes),) * 2, mixing * ends / max(total**2 - inside, 1))
    np.fill_diagonal(blocks, (1 - mixing) * ends / (total * sizes))
    return blocks


def _arrivals(
    weights: sparse.csr_array, blocks: Floats, directed: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The pairs at which a Poisson process of rate weights_i' blocks weights_j fires."""
    members, sizes = weights.tocsc(), weights.sum(axis=0)
    expected = blocks * np.outer(sizes, sizes) / (1 if directed else 2)
    _check_size(expected.sum())
    cells = np.repeat(np.arange(blocks.size), rng.poisson(expected).ravel())
    running, starts = np.cumsum(members.data), np.cumsum(sizes) - sizes
    i, j = (
        members.indices[np.searchsorted(running[:-1], starts[g] + sizes[g] * rng.random(len(g)))]
        for g in np.divmod(cells, len(blocks))
    )
    if not directed:
        i, j = np.minimum(i, j), np.maximum(i, j)
    n = weights.shape[0]
    return np.divmod(np.unique((i.astype(np.int64) * n + j)[i != j]), n)


def _check_size(size: float) -> None:
    if size > _MOST_LINKS:
        raise UnsupportedError(
            f"That takes about {size:,.0f} nodes or links; the limit is {_MOST_LINKS:,.0f}."
        )


def _graph(i: Array, j: Array, n: int, directed: bool) -> Graph:
    if not len(i):
        raise OptionError("The draw has no links. Raise the degree or the chances.")
    return Graph(np.column_stack([i, j]), directed=directed, nodes=range(n))
