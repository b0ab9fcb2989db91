"""The likelihood of the models in which each pair of nodes draws two roles and then a link.

q(g, h) is joint, and proportional to a_g b_h F_gh, with F = exp(E log p(link or not | B)). A visit
reads three strata: all of a node's links, a sample of the non-links to nodes of its own main role,
and a sample of the other non-links. The column totals of the weights give the sum over non-links
exactly to first order, so the samples only estimate the small remainder.
"""

from typing import NamedTuple

import numpy as np

from linkwise import streams
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, i64, offsets
from linkwise.compiling import kernel, vector_kernel
from linkwise.families.mixed_membership._dirichlet import Memberships, expected_log, fetch_row, mean
from linkwise.families.mixed_membership._motifs import EVERY, jittered, listed
from linkwise.families.mixed_membership._variational import Fit, Likelihood, Tables, Visit
from linkwise.graph import Graph
from linkwise.graph.records import Records
from linkwise.sampling.pair_space import PairSpace
from linkwise.streams import random_bits

LINK, NON_LINK = range(2)

_HELD_SHARE = 0.05
_MOST_HELD_OUT = 5_000
_LEAST_HELD_OUT = 30
_SOLVER_STEPS = 30
_FETCHED = 16


class Blocks:
    """A full matrix B, with a Beta distribution for each entry."""

    def __init__(self, directed: bool) -> None:
        self.directed = directed

    def tables(self, roles: int, inside: Floats, between: Floats) -> Tables:
        full = np.where(np.eye(roles, dtype=np.bool_)[:, :, None], inside, between)
        return [full.reshape(-1, 2) if self.directed else full[np.triu_indices(roles)]]

    def factor(self, chances: Tables, outcome: int, roles: int) -> Floats:
        """F, in the form that :meth:`times` takes."""
        if self.directed:
            return chances[0][:, outcome].reshape(roles, roles).copy()
        matrix, (g, h) = np.empty((roles, roles)), np.triu_indices(roles)
        matrix[g, h] = matrix[h, g] = chances[0][:, outcome]
        return matrix

    def times(self, rows: Array, factor: Floats) -> Floats:
        return rows @ factor

    def counts(self, a: Floats, gathered: Floats, factor: Floats) -> Tables:
        """The expected count of each entry, given each node's sum of b / Z."""
        full = factor * (a.T @ gathered)
        if self.directed:
            return [full.ravel()]
        return [(full + np.tril(full, -1).T)[np.triu_indices(len(full))]]


class Communities(Blocks):
    """beta_k on the diagonal and epsilon elsewhere. F is its diagonal, and then epsilon."""

    def __init__(self, epsilon: float | None) -> None:
        super().__init__(directed=False)
        self.epsilon = epsilon

    def tables(self, roles: int, inside: Floats, between: Floats) -> Tables:
        learned = [between.copy()] if self.epsilon is None else []
        return [np.full((roles, 2), inside), *learned]

    def factor(self, chances: Tables, outcome: int, roles: int) -> Floats:
        background = chances[1] if self.epsilon is None else (self.epsilon, 1 - self.epsilon)
        return np.append(chances[0][:, outcome], background[outcome])

    def times(self, rows: Array, factor: Floats) -> Floats:
        return rows * (factor[:-1] - factor[-1]) + factor[-1] * rows.sum(axis=1, keepdims=True)

    def counts(self, a: Floats, gathered: Floats, factor: Floats) -> Tables:
        alike = np.einsum("ik,ik->k", a, gathered)
        rest = factor[-1] * (a.sum(axis=1) @ gathered.sum(axis=1) - alike.sum())
        return [factor[:-1] * alike, *([np.array(rest)] if self.epsilon is None else [])]


class Side(NamedTuple):
    """Each node's pairs as a source, or as a target."""

    link_bounds: Offsets
    links: Nodes
    unseen_bounds: Offsets
    unseen: Nodes
    """The pairs that count neither way: unknown ones, held-out ones, and the node with itself."""


class Strata(NamedTuple):
    role: Offsets
    order: Offsets
    bounds: Offsets
    """Role k is the main one of the nodes ``order[bounds[k]:bounds[k + 1]]``."""


def hold_out(graph: Graph, seed: int) -> tuple[Graph, Records, Records]:
    """The graph to train on, and the links and non-links that watch the fit.

    A tiny graph can spare nothing, and is watched on pairs that it trains on.
    """
    rng, links = streams.generator(seed, "held out"), graph.links
    space = PairSpace(graph, [Records(links.source, links.target), graph.unknown])
    size = min(int(_HELD_SHARE * graph.n_edges), _MOST_HELD_OUT)
    tiny = size < _LEAST_HELD_OUT
    chosen = np.arange(graph.n_edges) if tiny else rng.choice(graph.n_edges, size, replace=False)
    held = Records(links.source[chosen], links.target[chosen])
    absent = space.sample(min(len(chosen), len(space) if tiny else len(space) // 10), rng)
    if not tiny:
        unknown = (graph.unknown + held + absent).sorted(graph.directed)
        graph = graph.without_links(chosen).replace(unknown=unknown)
    return graph, held, absent


class Pairs(Likelihood):
    def __init__(
        self, graph: Graph, watched: list[Records], blocks: Blocks, alpha: Floats,
        draws: int,
    ) -> None:  # fmt: skip
        self.blocks, self.alpha, self.draws, self._watched = blocks, alpha, draws, watched
        self.observe(graph)
        self._density = graph.n_edges / graph.n_pairs
        self.set_prior()
        self.guess_tables(1.0, 1.0)

    def guess_tables(self, inside: Floats | float, between: float) -> None:
        """Start from these multiples of the graph's density."""
        chances = (np.minimum(self._density * np.array(each), 0.9) for each in (inside, between))
        sure = (100 * self.graph.n_pairs * np.stack([p, 1 - p], axis=-1) for p in chances)
        self.eta = self.blocks.tables(len(self.alpha), *sure)

    def set_prior(self) -> None:
        self.prior = self.blocks.tables(len(self.alpha), np.ones(2), np.ones(2))

    def observe(self, graph: Graph) -> None:
        """Train on this graph from now on."""
        nodes, unknown = np.arange(graph.n_nodes, dtype=np.int32), graph.unknown
        unseen = graph.pair_lists(
            np.append(unknown.source, nodes), np.append(unknown.target, nodes)
        )
        sides = [(graph.adjacency("out"), unseen)]
        sides += [(graph.adjacency("in"), unseen.transpose())] if graph.directed else []
        self.graph = graph
        self._sides = [Side(a.indptr, a.indices, b.indptr, b.indices) for a, b in sides]
        self.masses: Floats = np.array([len(nodes) - b.degree for _, b in sides], float).sum(axis=0)
        """How many observed pairs each node is in."""
        drawn = min(2 * self.draws, len(nodes))
        self.work = np.sum([a.degree + b.degree + drawn for a, b in sides], axis=0)

    def stratify(self, gamma: Singles) -> None:
        role = gamma.argmax(axis=1)
        self._strata = Strata(role, np.argsort(role, kind="stable"), offsets(np.bincount(role)))

    def revise(self, fit: Fit) -> None:
        self.stratify(fit.members.gamma)

    def prepare(self) -> None:
        chances = [np.exp(expected_log(table)) for table in self.eta]
        self._factors = [self.blocks.factor(chances, y, len(self.alpha)) for y in (LINK, NON_LINK)]

    def visit(self, members: Memberships, nodes: Nodes, key: int) -> Visit:
        a, blocks = members.weights[nodes].astype(np.float64), self.blocks
        counts, log_z = np.zeros((2, *a.shape)), np.zeros(len(nodes))
        tables = [np.zeros_like(table) for table in self.eta]
        drawn = np.empty(min(self.draws, len(members.weights)), np.int64)
        for incoming, side in enumerate(self._sides):
            factors = [factor.T if incoming else factor for factor in self._factors]
            reach, gathered = [blocks.times(a, factor) for factor in factors], np.zeros_like(counts)
            _gather_links(members.weights, nodes, side, reach[LINK], gathered[LINK], log_z)
            _gather_non_links(
                members, nodes, side, self._strata, self.draws, key ^ incoming, reach[NON_LINK],
                gathered[NON_LINK], log_z, drawn,
            )  # fmt: skip
            for y, factor in enumerate(factors):
                counts[y] += a * blocks.times(gathered[y], factor.T)
                if not incoming:
                    for table, part in zip(
                        tables, blocks.counts(a, gathered[y], factor), strict=True
                    ):
                        table[..., y] = part if blocks.directed else part / 2
        np.maximum(counts, 0, out=counts)
        if self.draws == EVERY:
            return Visit(counts.sum(axis=0), tables, log_z / 2)
        _look_ahead(members.gamma, nodes, self.alpha, self.masses, counts[LINK], counts[NON_LINK])
        return Visit(counts[LINK], tables, log_z / 2)

    def chances(self, gamma: Singles, pairs: Records) -> Floats:
        """Of a link, at the posterior means."""
        factor = self.blocks.factor([mean(table) for table in self.eta], LINK, len(self.alpha))
        reach = self.blocks.times(mean(gamma[pairs.source]), factor)
        return (reach * mean(gamma[pairs.target])).sum(axis=1)

    def held_out(self, gamma: Singles) -> float:
        """Per link, with the non-links weighted up to their number in the graph."""
        links, absent = (self.chances(gamma, pairs) for pairs in self._watched)
        weight = (1 / self._density - 1) / max(len(absent), 1)
        return float(np.log(links).mean() + weight * np.log1p(-absent).sum())


@vector_kernel
def _dot(row: Floats, weights: Singles) -> float:
    total = 0.0
    for x in range(len(row)):
        total += row[x] * weights[x]
    return max(total, 1e-100)


@vector_kernel
def _add(row: Floats, scale: float, weights: Singles) -> None:
    for x in range(len(row)):
        row[x] += scale * weights[x]


@kernel
def _gather_links(
    weights: Singles, nodes: Nodes, side: Side, reach: Floats, out: Floats, log_z: Floats
) -> None:
    """Add up b / Z and log Z over each node's links, where Z = reach . b."""
    for row, node in enumerate(nodes):
        links = side.links[side.link_bounds[node] : side.link_bounds[node + 1]]
        for other in links[:_FETCHED]:
            fetch_row(weights, other)
        for other in links:
            z = _dot(reach[row], weights[other])
            _add(out[row], 1 / z, weights[other])
            log_z[row] += np.log(z)


@kernel
def _gather_non_links(
    members: Memberships, nodes: Nodes, side: Side, strata: Strata, most: int, key: int,
    reach: Floats, out: Floats, log_z: Floats, drawn: Offsets,
) -> None:  # fmt: skip
    """Likewise: b and Z - 1 exactly, and what b / Z and log Z add to those from the samples."""
    weights, n = members.weights, len(members.weights)
    for row in range(len(nodes)):
        node, total = i64(nodes[row]), out[row]
        links = side.links[side.link_bounds[node] : side.link_bounds[node + 1]]
        unseen = side.unseen[side.unseen_bounds[node] : side.unseen_bounds[node + 1]]
        for others in (links, unseen):
            for other in others:
                _add(total, -1.0, weights[other])
        logs = float(len(links) + len(unseen) - n)
        for x in range(len(total)):
            total[x] += members.totals[x]
            logs += reach[row, x] * total[x]
        low, high = strata.bounds[strata.role[node]], strata.bounds[strata.role[node] + 1]
        for start, size in ((low, high - low), (high, n - high + low)):
            draws, stream = min(most, size), random_bits(key, node * (n + 1) + start)
            for draw in range(draws):
                place = start + jittered(stream, draw, draws, size)
                drawn[draw] = strata.order[place - n * (place >= n)]
            for other in drawn[:draws]:
                fetch_row(weights, other)
            for other in drawn[:draws]:
                if not (
                    listed(side.link_bounds, side.links, node, other)
                    or listed(side.unseen_bounds, side.unseen, node, other)
                ):
                    z = _dot(reach[row], weights[other])
                    _add(total, size / draws * (1 / z - 1), weights[other])
                    logs += size / draws * (np.log(z) - z + 1)
        log_z[row] += logs


@vector_kernel
def _look_ahead(
    gamma: Singles, nodes: Nodes, alpha: Floats, masses: Floats, linked: Floats, unlinked: Floats
) -> None:
    """Replace ``linked`` by the counts at which repeating gamma = alpha + linked + unlinked ends.

    Non-links mostly echo the node's own gamma, so one plain update moves it by only degree / N of
    the way. With the echo s = unlinked / gamma held fixed, the end point is
    (alpha + linked) / (level - s), where the level keeps the sum of gamma. A fixed point of the
    plain update is one of this, at level 1.
    """
    for row, node in enumerate(nodes):
        own, echo, wanted, level = linked[row], unlinked[row], masses[node], 0.0
        for x in range(len(own)):
            own[x] += alpha[x]
            echo[x] /= gamma[node, x]
        for x in range(len(own)):
            wanted += alpha[x]
        for x in range(len(own)):
            level = max(level, echo[x] + own[x] / wanted)
        for _ in range(_SOLVER_STEPS):  # Newton's method on 1 / sum, which climbs to the root
            total = slope = 0.0
            for x in range(len(own)):
                inverse = 1 / (level - echo[x])
                total += own[x] * inverse
                slope += own[x] * inverse * inverse
            if total < wanted * (1 + 1e-7):
                break
            level += total / slope * (total / wanted - 1)
        for x in range(len(own)):
            own[x] = max(own[x] / (level - echo[x]) - alpha[x], 0.0)
