"""The Mixed-Membership Triangular Model (Ho, Yin and Xing 2012), by collapsed Gibbs sampling.

Every unordered triple of roles has its own distribution of motifs, so there are O(K^3)
parameters. An outcome is the place of the centre's role among the sorted three, or closed.
"""

import itertools
from typing import NamedTuple

import numpy as np

from linkwise import progress, streams, threads
from linkwise.arrays import Floats, Nodes, Singles, i64
from linkwise.compiling import inline, kernel
from linkwise.families.mixed_membership._motifs import Triples
from linkwise.families.mixed_membership._triples import Triangles
from linkwise.families.mixed_membership._variational import Schedule, Tables, Trace
from linkwise.streams import uniform

_CLOSED, _TOTAL = 3, 4
_MOTIFS_PER_CHUNK = 1 << 16
_AVERAGED_SWEEPS = 10


class Chain(NamedTuple):
    motifs: Triples
    roles: Nodes
    """The role of each node of each motif."""
    node_counts: Nodes
    cells: Nodes
    """For sorted roles x <= y <= z: the count of each outcome, and their total."""
    alpha: float
    smoothing: float

    @classmethod
    def of(
        cls, motifs: Triples, roles: Nodes, shape: tuple[int, int], alpha: float, smoothing: float
    ) -> "Chain":
        cells = np.zeros((shape[1],) * 3 + (_TOTAL + 1,), np.int32)
        chain = cls(motifs, roles, np.zeros(shape, np.int32), cells, alpha, smoothing)
        _count_all(chain)
        return chain

    def sweep(self, key: int) -> None:
        for span in threads.spans(len(self.roles), _MOTIFS_PER_CHUNK):
            threads.checkpoint()
            _resample(self, span.start, span.stop, key, np.empty(len(self.cells)))

    def pooled(self) -> Tables:
        """The counts, pooled into the tables of the parsimonious model."""
        x, cells = np.arange(len(self.cells)), self.cells
        same = cells[x, x, x][:, [0, _CLOSED]]
        low, high = (
            np.triu(np.moveaxis(cells[x[:, None], y, x], 2, 0), 1) for y in (x[:, None], x)
        )
        paired = (low[[0, 2, _CLOSED]].sum(axis=2) + high[[1, 0, _CLOSED]].sum(axis=1)).T
        closed = self.motifs.closed.sum() - same[:, 1].sum() - paired[:, 2].sum()
        rest = len(self.roles) - same.sum() - paired.sum()
        return [same.astype(np.float64), paired, np.array([rest - closed, closed])]


def sample(chain: Chain, model: Triangles, schedule: Schedule) -> tuple[Singles, Trace]:
    """Sweep until the held-out motifs stop gaining, and then average some more sweeps.

    Leaves the pooled tables in ``model.eta``.
    """
    trace, sweeps = Trace(schedule.tolerance), itertools.count()

    def advance() -> Singles:
        chain.sweep(streams.stream_key(schedule.seed, "sweep", next(sweeps)))
        return gamma()

    def gamma() -> Singles:
        model.eta = [chain.smoothing + table for table in chain.pooled()]
        return (chain.alpha + chain.node_counts).astype(np.float32)

    with progress.track("Sampling roles", schedule.passes) as done:
        trace.add(model.held_out(gamma()), len(chain.cells))
        while len(trace.held_out) <= schedule.passes and not trace.settled:
            trace.add(model.held_out(advance()), len(chain.cells))
            done(1)
        total = advance()
        for _ in range(_AVERAGED_SWEEPS - 1):
            total += advance()
    return total / np.float32(_AVERAGED_SWEEPS), trace


@inline
def _cell(centre: int, a: int, b: int, closed: bool) -> tuple[int, int, int, int]:
    low, high = min(centre, min(a, b)), max(centre, max(a, b))
    outcome = _CLOSED if closed else i64(centre > a) + i64(centre > b)
    return low, centre + a + b - low - high, high, outcome


@inline
def _count(chain: Chain, motif: int, change: int) -> None:
    centre, a, b = chain.roles[motif, 0], chain.roles[motif, 1], chain.roles[motif, 2]
    x, y, z, outcome = _cell(i64(centre), i64(a), i64(b), chain.motifs.closed[motif])
    chain.cells[x, y, z, outcome] += change
    chain.cells[x, y, z, _TOTAL] += change


@kernel
def _count_all(chain: Chain) -> None:
    for motif in range(len(chain.roles)):
        _count(chain, motif, i64(1))
        for corner in range(3):
            chain.node_counts[chain.motifs.nodes[motif, corner], chain.roles[motif, corner]] += 1


@kernel
def _resample(chain: Chain, start: int, stop: int, key: int, running: Floats) -> None:
    cells, smoothing = chain.cells, chain.smoothing
    for motif in range(start, stop):
        roles, closed = chain.roles[motif], chain.motifs.closed[motif]
        _count(chain, motif, i64(-1))
        for corner in range(3):
            counts, total = chain.node_counts[chain.motifs.nodes[motif, corner]], 0.0
            counts[roles[corner]] -= 1
            first, other = i64(roles[i64(corner == 0)]), i64(roles[2 - (corner == 2)])
            for role in range(len(running)):
                centre, end = (role, first) if corner == 0 else (first, role)
                x, y, z, outcome = _cell(centre, end, other, closed)
                outcomes = 2 + (x != y) + (y != z)
                centres = 1 if closed else 1 + (centre == end) + (centre == other)
                chance = (cells[x, y, z, outcome] + smoothing) / (
                    centres * (cells[x, y, z, _TOTAL] + outcomes * smoothing)
                )
                total += (counts[role] + chain.alpha) * chance
                running[role] = total
            point, role = uniform(key, 3 * motif + corner) * total, 0
            while running[role] < point:
                role += 1
            roles[corner] = role
            counts[role] += 1
        _count(chain, motif, i64(1))
