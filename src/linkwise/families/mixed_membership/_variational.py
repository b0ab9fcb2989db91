"""The stochastic variational loop that every model of the family shares.

A pass visits each node once, in random batches. A visit runs the local updates of a sample of the
node's own motifs or pairs, and moves that node's gamma along the natural gradient. It writes no
other row, and the rows that it reads change only between batches, so chunks of a batch run in
parallel and give the same bytes on any number of threads.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from linkwise import progress, streams, threads
from linkwise.arrays import Floats, Nodes, Offsets, Singles
from linkwise.compiling import vector_kernel
from linkwise.families.mixed_membership._dirichlet import (
    Memberships,
    divergence,
    expected_log,
    fetch_row,
)

Tables = list[Floats]
"""Dirichlet parameters, or counts for them, with the outcomes along each array's last axis."""

_PATIENCE = 4
_LEAST_BATCH = 200
_WORK_PER_CHUNK = 1 << 14, 1 << 17
_WORK_PER_NODE = 16


class Visit(NamedTuple):
    counts: Floats
    """For each node, how often it is expected to take each role."""
    tables: Tables
    """The nodes' share of the expected count of each outcome."""
    log_z: Floats
    """Each node's share of the sum of log Z over motifs or pairs."""


class Likelihood:
    """What a model adds to the loop."""

    alpha: Floats
    """The prior of each node's memberships."""
    prior: Tables
    eta: Tables
    """q(B), which the loop updates."""
    work: Offsets
    """How many motifs or pairs a visit to each node reads, at most."""

    def prepare(self) -> None:
        """Derive from ``eta`` what visits read."""
        raise NotImplementedError

    def visit(self, members: Memberships, nodes: Nodes, key: int) -> Visit:
        raise NotImplementedError

    def held_out(self, gamma: Singles) -> float:
        """The mean log chance of the held-out data, at the posterior means."""
        raise NotImplementedError

    def revise(self, fit: "Fit") -> None:
        """Change anything else, after a pass."""


class Schedule(NamedTuple):
    batch: float | None
    """The share of the nodes in a step. ``None`` is coordinate ascent: all nodes, whole steps."""
    delay: float
    forgetting: float
    passes: int
    tolerance: float
    seed: int


@dataclass
class Trace:
    """A row for the start and one for each pass."""

    tolerance: float
    held_out: list[float] = field(default_factory=list)
    roles: list[int] = field(default_factory=list)
    bound: list[float] = field(default_factory=list)

    def add(self, held_out: float, roles: int) -> None:
        self.held_out.append(held_out)
        self.roles.append(roles)

    @property
    def settled(self) -> bool:
        """Whether the last few passes gained less than the tolerance, per pass, on those before."""
        if len(self.held_out) < 2 * _PATIENCE or self.roles[-_PATIENCE - 1] != self.roles[-1]:
            return False
        before, now = np.reshape(self.held_out[-2 * _PATIENCE :], (2, -1)).mean(axis=1)
        return bool(now - before < _PATIENCE * self.tolerance)


class Fit:
    def __init__(
        self, likelihood: Likelihood, gamma: Singles, seeds: Nodes, schedule: Schedule
    ) -> None:
        self.likelihood, self.schedule = likelihood, schedule
        self.members = Memberships.of(gamma)
        # Nodes of one role read the same rows, so in this order those stay in the cache.
        self.nodes = np.argsort(seeds, kind="stable").astype(np.int32)
        self.trace = Trace(schedule.tolerance)
        self.passes = 0

    def run(self) -> None:
        """Make passes until the held-out data stop gaining."""
        with progress.track("Fitting roles", self.schedule.passes) as advance:
            self.fit_tables()
            self._record()
            while self.passes < self.schedule.passes and not self.trace.settled:
                self.make_pass()
                self.likelihood.revise(self)
                self._record()
                advance(1)

    def make_pass(self) -> None:
        self.passes += 1
        plan, n = self.schedule, len(self.nodes)
        if plan.batch is None:
            self._step(self.nodes, 1.0, 1.0)
            return
        rate = (plan.delay + self.passes) ** -plan.forgetting
        steps = max(1, min(round(1 / plan.batch), n // _LEAST_BATCH))
        turn = streams.generator(plan.seed, "batches", self.passes).integers(
            steps, size=n, dtype=np.int16
        )
        for step in range(steps):
            nodes = self.nodes[turn == step]
            # The tables forget over a pass about as much as a node does at its one visit.
            self._step(nodes, rate, rate / math.sqrt(steps))

    def fit_tables(self) -> None:
        """Set q(B) from all nodes, and leave the memberships alone."""
        self._step(self.nodes, 0.0, 1.0)

    def bound(self) -> float:
        """The variational bound, with every local q at its best."""
        model = self.likelihood
        model.prepare()

        def work(nodes: Nodes) -> float:
            visit, gamma = model.visit(self.members, nodes, 0), self.members.gamma[nodes]
            scaling = visit.counts.sum(axis=1) * logsumexp(expected_log(gamma), axis=1)
            return (visit.log_z + scaling - divergence(gamma, model.alpha)).sum()

        total = sum(threads.map_chunks(work, self._chunks(self.nodes), "Visiting nodes"))
        tables = zip(model.eta, model.prior, strict=True)
        return total - sum(divergence(*pair).sum() for pair in tables)

    def _record(self) -> None:
        gamma = self.members.gamma
        self.trace.add(self.likelihood.held_out(gamma), gamma.shape[1])
        if self.schedule.batch is None:
            self.trace.bound.append(self.bound())

    def _step(self, nodes: Nodes, node_rate: float, table_rate: float) -> None:
        model, members, chunks = self.likelihood, self.members, self._chunks(nodes)
        key = streams.stream_key(self.schedule.seed, "visits", self.passes)
        model.prepare()

        def work(chunk: Nodes) -> Tables:
            visit = model.visit(members, chunk, key)
            if node_rate:
                _move(members.gamma, chunk, model.alpha, visit.counts, node_rate)
            return visit.tables

        counts = [np.zeros_like(table) for table in model.eta]
        for tables in threads.map_chunks(work, chunks, "Visiting nodes"):
            for total, part in zip(counts, tables, strict=True):
                total += part
        if node_rate:
            members.refresh(nodes)
        scale = len(self.nodes) / len(nodes)
        for eta, prior, count in zip(model.eta, model.prior, counts, strict=True):
            eta += table_rate * (prior + scale * count.clip(0) - eta)

    def _chunks(self, nodes: Nodes) -> list[Nodes]:
        done = np.cumsum(self.likelihood.work[nodes] + _WORK_PER_NODE)
        size = np.clip(done[-1] // 16, *_WORK_PER_CHUNK)
        marks = np.linspace(0, done[-1], max(done[-1] // size, 1) + 1)[1:-1]
        cuts = np.unique([0, *np.searchsorted(done, marks), len(nodes)])
        return [nodes[start:stop] for start, stop in itertools.pairwise(cuts)]


@vector_kernel
def _move(gamma: Singles, nodes: Nodes, alpha: Floats, counts: Floats, rate: float) -> None:
    """gamma += rate * natural gradient."""
    for i in range(len(nodes)):
        fetch_row(gamma, nodes[min(i + 2, len(nodes) - 1)])
        row, target = gamma[nodes[i]], counts[i]
        for x in range(len(row)):
            row[x] = (1 - rate) * row[x] + rate * (alpha[x] + target[x])
