"""Link scores from the triangular model, which itself gives no chance of a link.

The closure of a pair sums, over its common neighbours k, the model's chance that the three nodes
form a closed triangle rather than a wedge centred on k. The affinity is a sum over shared roles.
"""

from typing import NamedTuple

import numpy as np

from linkwise.arrays import Floats, Nodes, Offsets, i64, offsets
from linkwise.compiling import inline, kernel
from linkwise.families.mixed_membership._motifs import CLOSED, END, listed
from linkwise.families.mixed_membership._triples import AB, ABC, AC, BC, W0
from linkwise.kernels.lanes import Matrix
from linkwise.kernels.selection import Lists, Mask, offer, offerable, sort_list, worst_slot
from linkwise.kernels.tally import Tally, add, clear, rounded
from linkwise.predictor import Scorer

_WEDGES_PER_CHUNK = 1e7
_HUB = 4096
"""Lists do not open the neighbours of a node of higher degree."""
_DEEPEST = 256
"""In a graph of more nodes than that, a list shares so many reads among its source's roles."""


class Closure(NamedTuple):
    indptr: Offsets
    indices: Nodes
    middle_weights: Floats
    theta: Matrix
    terms: Floats
    """The chances of the motifs, as in ``_triples``."""
    sizes: Floats
    role_weights: Floats
    between: float
    """The affinity is size_i size_j (between + sum_x role_weight_x theta_ix theta_jx)."""
    usual: float
    """What takes the bracket's place if either node has no role."""


class Members(NamedTuple):
    """By falling size: the nodes of each role, then all with a role, then all with none."""

    bounds: Offsets
    nodes: Nodes


class ClosureScorer(Scorer):
    """Closure plus affinity.

    A list scores the two-hop nodes, and then the members of each of the source's roles until no
    smaller one could enter. ``_HUB`` and ``_DEEPEST`` keep it linear, and can make it miss.
    """

    floor = 0.0
    pairs_per_chunk = 1 << 14

    def __init__(self, closure: Closure) -> None:
        self._closure = closure
        degree = np.diff(closure.indptr).clip(max=_HUB)
        self.sources_per_chunk = int(np.clip(_WEDGES_PER_CHUNK / np.mean(degree**2), 16, 4096))

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = np.empty(len(sources))
        _score_pairs(self._closure, sources, targets, self._scratch(), scores)
        return scores

    def prepare_lists(self) -> None:
        model, roles = self._closure, len(self._closure.role_weights)
        counts = np.diff(model.theta.indptr)
        everyone = np.arange(len(counts), dtype=np.int32)
        nodes = np.append(np.repeat(everyone, counts), everyone)
        groups = np.append(model.theta.indices, roles + (counts == 0))
        shares = np.append(model.theta.values, np.ones(len(counts)))
        order = np.lexsort((-shares, -model.sizes[nodes], groups))
        self._members = Members(offsets(np.bincount(groups, minlength=roles + 2)), nodes[order])

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        n = len(mask.allowed)
        if np.count_nonzero(mask.allowed) ** 2 <= n:
            return super().best(sources, k, mask)
        out, room = Lists.room(len(sources), min(k, n)), (self._scratch(), np.empty(n, np.int32))
        _best_targets(
            self._closure, self._members, sources, min(k, n), mask, *room, Tally.room(n), out
        )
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
def _has_role(theta: Matrix, node: int) -> bool:
    return theta.indptr[node] < theta.indptr[node + 1]


@kernel
def _score(model: Closure, source: int, dense: Floats, middles: Nodes, target: int) -> float:
    """The affinity, and the closure through those of ``middles`` that link to the target."""
    theta, total = model.theta, model.usual
    if _has_role(theta, source) and _has_role(theta, target):
        total = model.between
        for j in range(theta.indptr[target], theta.indptr[target + 1]):
            x = theta.indices[j]
            total += model.role_weights[x] * (dense[0, x] * theta.values[j])
    total *= model.sizes[source] * model.sizes[target]
    for middle in middles:
        if listed(model.indptr, model.indices, target, i64(middle)):
            _spread(theta, i64(middle), dense[1], 1.0)
            total += model.middle_weights[middle] * _chance_closed(model, source, dense, target)
            _spread(theta, i64(middle), dense[1], 0.0)
    return total


@kernel
def _score_pairs(
    model: Closure, sources: Nodes, targets: Nodes, dense: Floats, scores: Floats
) -> None:
    indptr = model.indptr
    for pair in range(len(sources)):
        u, v = i64(sources[pair]), i64(targets[pair])
        if (indptr[u + 1] - indptr[u], u) > (indptr[v + 1] - indptr[v], v):
            u, v = v, u
        _spread(model.theta, u, dense[0], 1.0)
        scores[pair] = rounded(_score(model, u, dense, model.indices[indptr[u] : indptr[u + 1]], v))
        _spread(model.theta, u, dense[0], 0.0)


@inline
def _open_wedges(
    model: Closure, source: int, dense: Floats, hubs: Nodes, tally: Tally
) -> tuple[int, int]:
    """Tally the closure through all but hubs. Gives the tally's end and the number of hubs."""
    indptr, indices, end, n_hubs = model.indptr, model.indices, i64(1), 0
    for link in range(indptr[source], indptr[source + 1]):
        middle = i64(indices[link])
        if indptr[middle + 1] - indptr[middle] > _HUB:
            hubs[n_hubs], n_hubs = middle, n_hubs + 1
        elif model.middle_weights[middle]:
            _spread(model.theta, middle, dense[1], 1.0)
            for further in range(indptr[middle], indptr[middle + 1]):
                v = i64(indices[further])
                chance = _chance_closed(model, source, dense, v)
                end = add(tally, end, v, model.middle_weights[middle] * chance)
            _spread(model.theta, middle, dense[1], 0.0)
    return end, n_hubs


@inline
def _rate_bound(model: Closure, source: int, own: Floats, group: int) -> float:
    """On the bracket of the affinity with a member of a group; 0 if other groups cover it.

    Shares sum to 1, so a target is within the bound of whichever of its roles has the highest.
    """
    roles = len(own)
    if group < roles:
        return model.between + model.role_weights[group] * own[group] if own[group] else 0.0
    return model.between if group == roles and _has_role(model.theta, source) else model.usual


@kernel
def _best_targets(
    model: Closure, members: Members, sources: Nodes, k: int, mask: Mask, dense: Floats,
    hubs: Nodes, tally: Tally, out: Lists,
) -> None:  # fmt: skip
    first = i64(0)
    for row in range(len(sources)):
        u, size, worst = i64(sources[row]), i64(0), worst_slot(first, k)
        _spread(model.theta, u, dense[0], 1.0)
        end, n_hubs = _open_wedges(model, u, dense, hubs, tally)
        for slot in range(1, end):
            v = i64(tally.nodes[slot])
            score = rounded(tally.values[slot] + _score(model, u, dense, hubs[:n_hubs], v))
            if score > 0 and (size < k or score >= out.scores[worst]) and offerable(mask, u, v):
                size = offer(out, first, size, k, v, score)
        for group in range(len(members.bounds) - 1):
            reach = _rate_bound(model, u, dense[0], group) * model.sizes[u] * (1 + 1e-6)
            left = len(mask.allowed) if reach else 0
            if left > _HUB:
                left = k + (i64(_DEEPEST * dense[0, group]) if group < dense.shape[1] else 0)
            for entry in range(members.bounds[group], members.bounds[group + 1]):
                v = i64(members.nodes[entry])
                if not left or (size == k and reach * model.sizes[v] < out.scores[worst]):
                    break
                if not tally.slots[v] and offerable(mask, u, v):
                    end, left = add(tally, end, v, 0.0), left - 1
                    score = rounded(_score(model, u, dense, hubs[:n_hubs], v))
                    size = offer(out, first, size, k, v, score)
        sort_list(out, first, size, k)
        out.counts[row], first = size, first + size
        clear(tally, end)
        _spread(model.theta, u, dense[0], 0.0)
