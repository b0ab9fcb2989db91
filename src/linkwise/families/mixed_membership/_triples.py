"""The likelihood of the Parsimonious Triangular Model, with an exact O(K) local update.

A motif's nodes have role weights a, b and c, each with a sum of 1, and q(x, y, z) is proportional
to a_x b_y c_z w(x, y, z). Since w depends only on which roles are equal, it is a sum of terms,

    w = w0 + AB_x [x = y] + AC_x [x = z] + BC_y [y = z] + ABC_x [x = y = z],

and every sum over the K^3 triples of roles collapses to a sum over K roles.

The tables are B_xxx (open, closed), B_xx (centre in the majority, centre in the minority, closed)
and B_0 (open, closed).
"""

import numpy as np

from linkwise import streams, threads
from linkwise.arrays import Floats, Nodes, Singles
from linkwise.compiling import vector_kernel
from linkwise.families.mixed_membership._dirichlet import Memberships, expected_log, fetch_row, mean
from linkwise.families.mixed_membership._motifs import CENTRE, CLOSED, END, Bag, Motifs
from linkwise.families.mixed_membership._variational import Likelihood, Tables, Visit
from linkwise.graph import Adjacency

ABC, AB, AC, BC, W0 = range(5)

# For each kind of motif: its outcome in B_xxx and B_0, and in B_xx when ab, ac or bc are alike.
_OUTCOME = np.array([0, 0, 1])
_PAIRED_OUTCOME = np.array([[0, 0, 1], [0, 1, 0], [2, 2, 2]])
_AHEAD = 4
_HELD_OUT_PER_CHUNK = 2048


def first_tables(roles: int) -> Tables:
    """The authors' start, in which triples of one role tend to close."""
    return [np.tile([1.0, 3], (roles, 1)), np.tile([2.0, 1, 1], (roles, 1)), np.array([3.0, 1])]


def entries(chances: Tables) -> Floats:
    """w(x, y, z) by kind of motif, by which roles are equal (ABC to W0), and by that role."""
    same, paired, distinct = chances
    w = np.empty((3, 5, len(same)))
    w[:, ABC] = (same / (3, 1)).T[_OUTCOME]
    w[:, AB:W0] = (paired / (2, 1, 1)).T[_PAIRED_OUTCOME]
    w[:, W0] = (distinct / (3, 1))[_OUTCOME, None]
    return w


def terms(w: Floats) -> Floats:
    """:func:`entries` as the terms that add up to them."""
    out = w.copy()
    out[:, :W0] -= w[:, W0:]
    out[:, ABC] -= out[:, AB:W0].sum(axis=1)
    return out


class Triangles(Likelihood):
    def __init__(
        self, lists: Adjacency, bag: Bag, alpha: Floats, smoothing: float, seed: int
    ) -> None:
        self.bag, self.alpha, self.work = bag, alpha, bag.work(lists)
        self.eta = first_tables(len(alpha))
        self.prior = [np.full_like(table, smoothing) for table in self.eta]
        self._held = bag.held_out(lists, streams.generator(seed, "held out"))

    def prepare(self) -> None:
        self._entries = entries([np.exp(expected_log(table)) for table in self.eta])
        self._terms = terms(self._entries)

    def visit(self, members: Memberships, nodes: Nodes, key: int) -> Visit:
        motifs = self.bag.draw(nodes, int(self.work[nodes].sum()), key)
        counts, sums, log_z = local_updates(members.weights, nodes, motifs, self._terms)
        # A motif is met from each of its three nodes.
        return Visit(counts, _outcome_counts(sums / 3, self._entries), log_z / 3)

    def held_out(self, gamma: Singles) -> float:
        held, chances = self._held, terms(entries([mean(table) for table in self.eta]))

        def work(span: slice) -> float:
            theta = gamma[held.nodes[span].ravel()]
            theta /= theta.sum(axis=1, keepdims=True)
            rows = np.arange(len(theta), dtype=np.int32).reshape(-1, 3)
            kinds = np.where(held.closed[span], CLOSED, CENTRE).astype(np.uint8)
            each = Motifs(np.arange(len(rows) + 1), rows[:, 1:].copy(), kinds, np.ones(len(rows)))
            return local_updates(theta, rows[:, 0].copy(), each, chances)[2].sum()

        spans = threads.spans(len(held.nodes), _HELD_OUT_PER_CHUNK)
        return float(sum(threads.map_chunks(work, spans, "Checking")) / max(len(held.nodes), 1))


def local_updates(
    weights: Singles, nodes: Nodes, motifs: Motifs, terms: Floats
) -> tuple[Floats, Floats, Floats]:
    """Weighted sums over each node's motifs.

    Returns:
        Each node's sum of q(its role); for each kind of motif the sums of abc / Z, ab / Z, ac / Z,
        bc / Z and (in its first entry) 1 / Z; and each node's sum of log Z.
    """
    counts, log_z = np.empty((len(nodes), weights.shape[1])), np.empty(len(nodes))
    sums, scratch = np.zeros_like(terms), np.zeros_like(terms)
    _local_updates(weights, nodes, motifs, terms, scratch, counts, sums, log_z)
    return counts, sums, log_z


def _outcome_counts(sums: Floats, w: Floats) -> Tables:
    alike, pairs = sums[:, ABC], sums[:, AB:W0] - sums[:, ABC, None]
    rest = sums[:, W0, 0] - alike.sum(axis=1) - pairs.sum(axis=(1, 2))
    same, paired, distinct = np.zeros((2, w.shape[2])), np.zeros((3, w.shape[2])), np.zeros(2)
    for kind in (CENTRE, END, CLOSED):
        same[_OUTCOME[kind]] += w[kind, ABC] * alike[kind]
        distinct[_OUTCOME[kind]] += w[kind, W0, 0] * rest[kind]
        for pair, outcome in enumerate(_PAIRED_OUTCOME[kind]):
            paired[outcome] += w[kind, AB + pair] * pairs[kind, pair]
    return [same.T, paired.T, distinct]


@vector_kernel
def _local_updates(
    weights: Singles, nodes: Nodes, motifs: Motifs, terms: Floats, own: Floats, counts: Floats,
    sums: Floats, log_z: Floats,
) -> None:  # fmt: skip
    last = motifs.bounds[len(nodes)] - 1
    for row in range(len(nodes)):
        fetch_row(weights, nodes[min(row + 1, len(nodes) - 1)])
        a, met, shared, logs = weights[nodes[row]], 0, 0.0, 0.0
        for m in range(motifs.bounds[row], motifs.bounds[row + 1]):
            for end in range(2):
                fetch_row(weights, motifs.others[min(m + _AHEAD, last), end])
            kind, b, c = motifs.kinds[m], weights[motifs.others[m, 0]], weights[motifs.others[m, 1]]
            z, without_a = _normaliser(a, b, c, terms[kind])
            scale = motifs.weights[m] / z
            _gather(b, c, scale, own[kind])
            sums[kind, W0, 0] += scale
            shared += scale * without_a
            logs += motifs.weights[m] * np.log(z)
            met |= 1 << kind
        out, log_z[row] = counts[row], logs
        for x in range(len(a)):
            out[x] = shared
        for kind in range(3):
            if met >> kind & 1:
                _settle(a, terms[kind], own[kind], out, sums[kind])
        for x in range(len(a)):
            out[x] = a[x] * out[x] if out[x] > 0 else 0.0


@vector_kernel
def _normaliser(a: Singles, b: Singles, c: Singles, t: Floats) -> tuple[float, float]:
    """Z, and the part of it that does not depend on the first node's role."""
    with_a, without_a = 0.0, t[W0, 0]
    for x in range(len(a)):
        bc = np.float64(b[x]) * c[x]
        with_a += a[x] * (t[ABC, x] * bc + t[AB, x] * b[x] + t[AC, x] * c[x])
        without_a += t[BC, x] * bc
    # The terms can cancel, down to the rounding of the weights.
    return max(with_a + without_a, 1e-7 * abs(without_a) + 1e-100), without_a


@vector_kernel
def _gather(b: Singles, c: Singles, scale: float, own: Floats) -> None:
    own_b, own_c, own_bc = own[AB], own[AC], own[BC]
    for x in range(len(b)):
        scaled, other = scale * b[x], np.float64(c[x])
        own_b[x] += scaled
        own_c[x] += scale * other
        own_bc[x] += scaled * other


@vector_kernel
def _settle(a: Singles, t: Floats, own: Floats, out: Floats, sums: Floats) -> None:
    """Pass what one node gathered on to its roles and to the tables' sums, and clear it."""
    for x in range(len(a)):
        out[x] += t[ABC, x] * own[BC, x] + t[AB, x] * own[AB, x] + t[AC, x] * own[AC, x]
    for x in range(len(a)):
        sums[ABC, x] += a[x] * own[BC, x]
    for term in (AB, AC, BC):
        source, target = own[term], sums[term]
        for x in range(len(a)):
            target[x] += source[x] * (1.0 if term == BC else a[x])
            source[x] = 0.0
