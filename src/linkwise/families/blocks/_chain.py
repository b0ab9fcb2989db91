"""One Markov chain over partitions, with the block rates integrated out."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes
from linkwise.families.blocks._hierarchy import move_blocks, sum_cells
from linkwise.families.blocks._layout import (
    BETWEEN,
    BLOCKS,
    DEGREE,
    INSIDE,
    MASS,
    N_TOTALS,
    SIZE,
    SLOTS,
    VALUE_PRIOR,
    Network,
    Partition,
    Prior,
)
from linkwise.families.blocks._moves import merge_or_split, move_nodes
from linkwise.families.blocks._placing import place_all
from linkwise.predictor import State

LADDER = 3.0 ** np.arange(-5, 7)
"""The factors on the prior mean among which a pair of parents chooses."""
_LEVEL_RUNG = 5
HYPER_SPREAD = 2.0
"""The standard deviation of the log of each learned shape and mean, around the paper's values."""

_SHAPE, _MEAN = 0, 1
_NODES_PER_CALL = 1 << 15
_SWEEPS_PER_PRIOR_UPDATE = 4


class Plan(NamedTuple):
    """What the chains of one fit share. Unless the prior is nested there is one parent."""

    net: Network
    prior: Prior
    means: Floats
    """For each relation, the centre of the prior: a rate, or the odds of a link."""
    most_blocks: int
    most_parents: int
    learns_degree_prior: bool


class Chain:
    """A cell's prior is Gamma(a, b) or Beta(a, b), with b = a / mean.

    ``paper`` fixes a = 1 and the mean. ``sparse`` learns both, apart for cells between and inside
    blocks. ``nested`` also multiplies the mean between blocks by a rung for each pair of parents.
    """

    def __init__(self, plan: Plan, blocks: Nodes, parents: Nodes, rng: np.random.Generator) -> None:
        self.plan, self.net, self.rng = plan, plan.net, rng
        relations, n_parents = plan.net.n_relations, plan.most_parents
        self.centre = np.zeros((2, relations, 2))
        self.centre[_MEAN] = np.log(plan.means)[:, None]
        self.hyper = self.centre.copy()
        """The logs of the shape and of the mean, by relation and kind of cell."""
        self.rungs = np.full((relations, n_parents, n_parents), _LEVEL_RUNG, np.int8)
        self.log_weights = np.full((2, len(LADDER)), -math.log(len(LADDER)))
        self._scratch = np.empty((4, len(blocks)), np.int32)
        self._tries = 1 + math.isqrt(len(blocks))
        self._degree_counts = np.unique(plan.net.shares[:, DEGREE:], return_counts=True)
        self._swept = 0
        self._arrange(blocks, parents)

    def advance(self, sweeps: int) -> None:
        """Offer every node a move, this many times; between sweeps, make the other moves."""
        n = len(self.part.block)
        for _ in range(sweeps):
            if self._swept % _SWEEPS_PER_PRIOR_UPDATE == 0:
                self._update_prior()
                if self._swept:
                    merge_or_split(self.net, self.part, self._tries, self._scratch)
                if self.part.counters[SLOTS] > 1.1 * self.part.counters[BLOCKS] + 8:
                    self._arrange(*self._compact())
            for span in threads.spans(n, _NODES_PER_CALL):
                threads.checkpoint()
                move_nodes(self.net, self.part, span.start, span.stop)
            self._swept += 1

    def sample(self) -> State:
        """The present state, from which the graph gives everything else."""
        blocks, parents = self._compact()
        return {
            "blocks": blocks.astype(np.int16),
            "parents": np.pad(parents, (0, self.plan.most_blocks - len(parents))).astype(np.int16),
            "rungs": self.rungs.copy(),
            "hyper": self.hyper.copy(),
            "degree_prior": np.array(self.net.degree_prior),
            "log_evidence": np.array(self._log_evidence()),
        }

    def _log_evidence(self) -> float:
        """log p(links, attributes | partition, prior), less terms that no partition changes."""
        net, used = self.net, self.part.totals[SIZE] > 0
        totals, values = self.part.totals[:, used], self.part.values[used]
        total = self._cell_sums().sum()
        for way in range(net.ways if net.counted else 0):
            total += totals[DEGREE + way] @ np.log(np.maximum(totals[MASS + way], 1))
        if net.counted:
            total += self._degree_evidence(net.degree_prior)
        if len(net.tokens):
            columns, first = np.unique(net.tokens[:, 1].astype(int), return_index=True)
            weight = net.tokens[first, 2]
            total += (gammaln(values[:, : columns[0]] + VALUE_PRIOR) - gammaln(VALUE_PRIOR)).sum()
            total += (gammaln(weight) - gammaln(weight + values[:, columns])).sum()
        return float(total)

    def _compact(self) -> tuple[Nodes, Nodes]:
        """The block of each node and the parent of each block, without empty slots."""
        used = self.part.totals[SIZE] > 0
        return (np.cumsum(used, dtype=np.int32) - 1)[self.part.block], self.part.parent[used]

    def _arrange(self, blocks: Nodes, parents: Nodes) -> None:
        net, slots, n_parents = self.net, self.plan.most_blocks, self.plan.most_parents
        views = (net.n_relations + (not net.counted)) * net.ways
        self.part = Partition(
            block=np.full(len(blocks), -1, np.int32),
            totals=np.zeros((N_TOTALS, slots)),
            links=np.zeros((views, slots, slots), np.int32),
            row_sums=np.zeros((views, slots), np.int64),
            values=np.zeros((slots, 1 + int(net.tokens[:, 1].max(initial=0))), np.int32),
            parent=np.pad(parents, (0, slots - len(parents))).astype(np.int32),
            children=np.zeros(n_parents, np.int64),
            shape=np.empty((net.n_relations, 2)),
            rate=np.empty((net.n_relations * net.ways, n_parents, n_parents)),
            inside_rate=np.empty(net.n_relations),
            tally=np.zeros((views, slots), np.int32),
            touched=np.zeros((views * slots + 1, 2), np.int32),
            counters=np.zeros(4, np.int64),
            key=int(self.rng.integers(1 << 63)),
        )
        place_all(net, self.part, np.arange(len(blocks), dtype=np.int32), blocks.astype(np.int32))
        self._apply_prior()

    def _apply_prior(self) -> None:
        part, ways = self.part, self.net.ways
        part.shape[:], between, part.inside_rate[:] = cell_priors(self.hyper, self.rungs)
        part.rate[::ways] = between
        part.rate[ways - 1 :: ways] = between.transpose(0, 2, 1)

    def _cell_sums(self) -> Floats:
        sums = np.zeros((self.net.n_relations, 2))
        sum_cells(self.net, self.part, sums)
        return sums

    def _update_prior(self) -> None:
        if self.plan.prior == "nested":
            self._update_parents()
            self._update_rung_weights()
        if self.plan.prior != "paper":
            self._update_shapes_and_means()
        if self.plan.learns_degree_prior:
            self._update_degree_prior()

    def _update_parents(self) -> None:
        """Move blocks between parents with the rungs integrated out, then draw the rungs."""
        net, n_parents = self.net, self.plan.most_parents
        rates = np.exp(self.hyper[_SHAPE] - self.hyper[_MEAN])[:, BETWEEN, None] / LADDER
        rows = np.empty((net.n_relations * net.ways, n_parents, len(LADDER)))
        evidence = np.zeros((len(rows), n_parents, *rows.shape[1:]))
        scratch = np.empty((4, max(n_parents, self.plan.most_blocks)))
        move_blocks(net, self.part, rates, self.log_weights, evidence, rows, scratch)
        used = np.flatnonzero(self.part.children)
        one, other = self._parent_pairs(used)
        odds = evidence[:: net.ways, one, other] + self.log_weights[(one == other).astype(int)]
        self.rungs[:, one, other] = (odds + self.rng.gumbel(size=odds.shape)).argmax(axis=2)
        if net.ways == 1:
            self.rungs[:, other, one] = self.rungs[:, one, other]
        self._apply_prior()

    def _update_rung_weights(self) -> None:
        """Draw how common each rung is, under a uniform Dirichlet prior."""
        one, other = self._parent_pairs(np.flatnonzero(self.part.children))
        chosen = self.rungs[:, one, other] + len(LADDER) * (one == other)
        counts = np.bincount(chosen.ravel(), minlength=2 * len(LADDER)).reshape(2, -1)
        weights = self.rng.standard_gamma(counts + 1.0)
        self.log_weights = np.log(weights / weights.sum(axis=1, keepdims=True))

    def _parent_pairs(self, used: Array) -> tuple[Array, Array]:
        one, other = np.nonzero((used[:, None] <= used) | (self.net.ways == 2))
        return used[one], used[other]

    def _update_shapes_and_means(self) -> None:
        """A random-walk step for each, of a random length, so that no scale has to be tuned."""

        def log_posterior() -> Floats:
            self._apply_prior()
            spread = np.square((self.hyper - self.centre) / HYPER_SPREAD).sum(axis=0)
            return self._cell_sums() - spread / 2

        current = log_posterior()
        for row in self.hyper:
            before = row.copy()
            row += self.rng.normal(size=row.shape) * 0.05 ** self.rng.random(row.shape)
            offered = log_posterior()
            refused = offered - current < -self.rng.exponential(size=row.shape)
            row[refused] = before[refused]
            current = np.where(refused, current, offered)
        self._apply_prior()

    def _update_degree_prior(self) -> None:
        """The same step for g: the larger it is, the more alike a block's nodes are in degree."""
        now = math.log(self.net.degree_prior)
        offered = now + self.rng.normal() * 0.05 ** self.rng.random()
        odds = self._degree_evidence(math.exp(offered)) - self._degree_evidence(math.exp(now))
        if odds - (offered**2 - now**2) / (2 * HYPER_SPREAD**2) > -self.rng.exponential():
            self.net = self.net._replace(degree_prior=math.exp(offered))

    def _degree_evidence(self, g: float) -> float:
        """Of how each block's degree is shared among its nodes, under a Dirichlet(g) prior."""
        totals = self.part.totals[:, self.part.totals[SIZE] > 0]
        weight, (degrees, nodes) = totals[SIZE] * g, self._degree_counts
        blocks = gammaln(weight) - gammaln(weight + totals[DEGREE : DEGREE + self.net.ways])
        return float(blocks.sum() + nodes @ (gammaln(degrees + g) - gammaln(g)))


def cell_priors(hyper: Floats, rungs: Array) -> tuple[Floats, Floats, Floats]:
    """By relation: a for each kind of cell, b for each pair of parents, and b inside a block."""
    rate = np.exp(hyper[_SHAPE] - hyper[_MEAN])
    return np.exp(hyper[_SHAPE]), rate[:, BETWEEN, None, None] / LADDER[rungs], rate[:, INSIDE]
