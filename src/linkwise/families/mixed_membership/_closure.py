"""Link scores from the triangular model, which itself gives no chance of a link.

The closure of a pair sums, over its common neighbours k, the model's chance that the three nodes
form a closed triangle rather than a wedge centred on k. The affinity is a sum over shared roles.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from linkwise.arrays import Floats, Nodes, Offsets, i64, offsets
from linkwise.compiling import inline, kernel
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.mixed_membership._motifs import CLOSED, END, listed
from linkwise.families.mixed_membership._triples import AB, ABC, AC, BC, W0
from linkwise.graph import Adjacency
from linkwise.kernels import wedges
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists, Mask
from linkwise.kernels.tally import Tally, add, clear, list_best, rounded
from linkwise.predictor import Scorer

_WEDGES_PER_CHUNK = 1e7


class Closure(NamedTuple):
    indptr: Offsets
    indices: Nodes
    middle_weights: Floats
    theta: Matrix
    terms: Floats
    """The chances of the motifs, as in ``_triples``."""
    sizes: Floats
    role_weights: Floats
    """The affinity of i and j is size_i size_j sum_x role_weight_x theta_ix theta_jx."""


def affinity(theta: sparse.csr_array, sizes: Floats, role_weights: Floats) -> WedgeScorer:
    roles = Adjacency.from_scipy(sparse.diags_array(sizes) @ theta)
    return WedgeScorer(roles, roles, role_weights, combine=wedges.PRODUCT)


class ClosureScorer(Scorer):
    """Closure plus affinity. Lists are exact: they hold two-hop nodes or the best by affinity."""

    floor = 0.0
    pairs_per_chunk = 1 << 14

    def __init__(self, closure: Closure, affinity: WedgeScorer) -> None:
        self._closure, self._affinity = closure, affinity
        degree = np.diff(closure.indptr).astype(np.float64)
        self.sources_per_chunk = int(np.clip(_WEDGES_PER_CHUNK / np.mean(degree**2), 16, 4096))

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = np.empty(len(sources))
        _score_pairs(self._closure, sources, targets, self._scratch(), scores)
        return scores

    def prepare_lists(self) -> None:
        self._affinity.prepare_lists()

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        k = min(k, len(mask.allowed))
        near, out = self._affinity.best(sources, k, mask), Lists.room(len(sources), k)
        _best_targets(
            self._closure, sources, offsets(near.counts), near.targets, k, mask, self._scratch(),
            Tally.room(len(mask.allowed)), out,
        )  # fmt: skip
        return out.trimmed()

    def _scratch(self) -> Floats:
        return np.zeros((2, len(self._closure.role_weights)))


@inline
def _spread(theta: Matrix, node: int, row: Floats, scale: float) -> None:
    for j in range(theta.indptr[node], theta.indptr[node + 1]):
        row[theta.indices[j]] = scale * theta.values[j]


@kernel
def _chance_closed(model: Closure, source: int, dense: Floats, target: int) -> float:
    """``dense`` holds the memberships of the source and of the middle."""
    theta, t = model.theta, model.terms
    closed, wedge = t[CLOSED, W0, 0], t[END, W0, 0]
    for j in range(theta.indptr[source], theta.indptr[source + 1]):
        x = theta.indices[j]
        closed += t[CLOSED, AB, x] * dense[0, x] * dense[1, x]
        wedge += t[END, AB, x] * dense[0, x] * dense[1, x]
    for j in range(theta.indptr[target], theta.indptr[target + 1]):
        x, c = theta.indices[j], theta.values[j]
        a, b = dense[0, x], dense[1, x]
        closed += c * (a * (b * t[CLOSED, ABC, x] + t[CLOSED, AC, x]) + b * t[CLOSED, BC, x])
        wedge += c * (a * (b * t[END, ABC, x] + t[END, AC, x]) + b * t[END, BC, x])
    return closed / (closed + wedge)


@inline
def _affinity(model: Closure, source: int, own: Floats, target: int) -> float:
    theta, total = model.theta, 0.0
    for j in range(theta.indptr[target], theta.indptr[target + 1]):
        total += model.role_weights[theta.indices[j]] * (own[theta.indices[j]] * theta.values[j])
    return total * (model.sizes[source] * model.sizes[target])


@kernel
def _score_pairs(
    model: Closure, sources: Nodes, targets: Nodes, dense: Floats, scores: Floats
) -> None:
    indptr, indices = model.indptr, model.indices
    for pair in range(len(sources)):
        u, v, total = i64(sources[pair]), i64(targets[pair]), 0.0
        if (indptr[u + 1] - indptr[u], u) > (indptr[v + 1] - indptr[v], v):
            u, v = v, u
        _spread(model.theta, u, dense[0], 1.0)
        for link in range(indptr[u], indptr[u + 1]):
            middle = i64(indices[link])
            if listed(indptr, indices, v, middle):
                _spread(model.theta, middle, dense[1], 1.0)
                total += model.middle_weights[middle] * _chance_closed(model, u, dense, v)
                _spread(model.theta, middle, dense[1], 0.0)
        scores[pair] = rounded(total + _affinity(model, u, dense[0], v))
        _spread(model.theta, u, dense[0], 0.0)


@kernel
def _best_targets(
    model: Closure, sources: Nodes, bounds: Offsets, near: Nodes, k: int, mask: Mask,
    dense: Floats, tally: Tally, out: Lists,
) -> None:  # fmt: skip
    indptr, indices, first, end = model.indptr, model.indices, i64(0), i64(1)
    for row in range(len(sources)):
        u = i64(sources[row])
        _spread(model.theta, u, dense[0], 1.0)
        for link in range(indptr[u], indptr[u + 1]):
            middle = i64(indices[link])
            _spread(model.theta, middle, dense[1], 1.0)
            for further in range(indptr[middle], indptr[middle + 1]):
                v = i64(indices[further])
                chance = _chance_closed(model, u, dense, v)
                end = add(tally, end, v, model.middle_weights[middle] * chance)
            _spread(model.theta, middle, dense[1], 0.0)
        for j in range(bounds[row], bounds[row + 1]):
            end = add(tally, end, i64(near[j]), 0.0)
        for slot in range(1, end):
            tally.values[slot] += _affinity(model, u, dense[0], i64(tally.nodes[slot]))
        nodes, scores = tally.nodes[1:end], tally.values[1:end]
        out.counts[row] = list_best(nodes, scores, 0.0, u, mask, k, out, first)
        first += out.counts[row]
        end = i64(clear(tally, end))
        _spread(model.theta, u, dense[0], 0.0)
