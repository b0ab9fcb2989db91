"""The scorer of every method that sums over common neighbours."""

import numpy as np
from scipy import sparse

from linkwise.arrays import Floats, Nodes, stretches
from linkwise.graph import Adjacency
from linkwise.graph.records import pair_keys
from linkwise.kernels import wedges
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.wedge_lists import best_targets
from linkwise.kernels.wedge_sums import LONG, Reach
from linkwise.predictor import Scorer

_NONE = np.empty(0)
_WEDGES_PER_CHUNK = 5e7


class WedgeScorer(Scorer):
    """score(u, v) = the sum over middles z of weight(z) * combine(u's value, v's value), divided.

    Args:
        sources, targets: The middles of each node as a source and as a target; one object if
            they are alike. They carry values unless ``combine`` is ``ONE``.
        middle_weights: Not negative.
        sizes: Of each node as a source and as a target, for the ``divisor``.
        symmetric: Whether ``targets`` is its own transpose.
        blind: Whether a pair's own link plays no part in its score.
    """

    floor = 0.0

    def __init__(
        self,
        sources: Adjacency,
        targets: Adjacency,
        middle_weights: Floats,
        *,
        combine: int = wedges.ONE,
        divisor: int = wedges.NOTHING,
        sizes: tuple[Floats, Floats] = (_NONE, _NONE),
        symmetric: bool = False,
        blind: bool = False,
    ) -> None:
        alike = sources is targets
        if combine == wedges.ONE and divisor != wedges.FRACTION:
            middle_weights = _summable(middle_weights, int(sources.degree.max()))
        if not middle_weights.all():
            # The kernels tell a target that was not met by its sum of 0.
            sources = sources.select(middle_weights[sources.indices] > 0)
            targets = sources if alike else targets.select(middle_weights[targets.indices] > 0)
            symmetric = False
        ends = sources
        if not alike:
            ends = Adjacency.from_scipy(sparse.vstack([sources.to_scipy(), targets.to_scipy()]))
        self._wedges = wedges.Wedges(
            ends.indptr,
            ends.indices,
            _NONE if ends.values is None else ends.values,
            sizes[0] if alike else np.concatenate(sizes),
            0 if alike else sources.n_rows,
            middle_weights,
            combine,
            divisor,
        )
        self._targets, self._target_sizes, self._symmetric = targets, sizes[1], symmetric
        self._blind = blind

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        return wedges.score_pairs(self._wedges, sources, targets)

    def as_absent(self, sources: Nodes, targets: Nodes) -> Floats | None:
        return self.pairs(sources, targets) if self._blind else None

    def prepare_lists(self) -> None:
        lists = self._targets if self._symmetric else self._targets.transpose()
        nodes = places = np.arange(self._targets.n_rows, dtype=np.int32)
        if len(self._target_sizes):
            nodes = _stable_order(self._target_sizes)
            places[nodes] = places.copy()
            lists = _long_lists_by_place(lists, places, nodes)
        values = peaks = _NONE
        if lists.values is not None:
            values, peaks, filled = lists.values, np.zeros(lists.n_rows), lists.degree > 0
            peaks[filled] = np.maximum.reduceat(values, lists.indptr[:-1][filled])
        self._reach = Reach(lists.indptr, lists.indices, values, peaks, places, nodes)
        per_source = 1 + np.square(lists.degree, dtype=np.float64).sum() / len(nodes)
        self.sources_per_chunk = int(max(64, _WEDGES_PER_CHUNK // per_source))

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        return best_targets(self._wedges, self._reach, sources, k, mask)


def _summable(weights: Floats, most_terms: int) -> Floats:
    """The weights, rounded so that every sum of them is exact and no tie depends on its order.

    Each moves by at most 2**-52 of the largest sum that there could be.
    """
    grid = np.spacing(weights.max() * most_terms * (1 + 1e-9))
    return np.maximum(np.rint(weights / grid), weights > 0) * grid


def _stable_order(sizes: Floats) -> Nodes:
    small = sizes.clip(max=np.iinfo(np.uint16).max).astype(np.uint16)  # sorted by radix
    return np.argsort(small if (small == sizes).all() else sizes, kind="stable").astype(np.int32)


def _long_lists_by_place(lists: Adjacency, places: Nodes, nodes: Nodes) -> Adjacency:
    rows = np.flatnonzero(lists.degree > LONG)
    lengths = lists.degree[rows]
    entries = stretches(lists.indptr[rows], lengths)
    keys = pair_keys(np.repeat(rows, lengths), places[lists.indices[entries]])
    indices, values = lists.indices.copy(), lists.values
    if values is not None:
        values = values.copy()
        values[entries] = values[entries[np.argsort(keys)]]
    indices[entries] = nodes[np.sort(keys).astype(np.int32)]
    return Adjacency(lists.indptr, indices, lists.n_columns, values)
