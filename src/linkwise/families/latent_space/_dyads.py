"""Every pair of a small graph, and the average of a Markov chain's predictions for them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Array, Floats, Offsets, u64
from linkwise.compiling import kernel
from linkwise.families.latent_space._attributes import Attributes
from linkwise.graph import Graph

_MOST_KEPT = 250


@dataclass
class Dyads:
    """The pairs that were observed. With direction, each way counts as a pair."""

    graph: Graph
    attributes: Attributes

    def __post_init__(self) -> None:
        graph, n = self.graph, self.graph.n_nodes
        seen, linked = 1 - np.eye(n, dtype=np.int8), np.zeros((n, n), np.int8)
        if not graph.directed:
            seen = np.triu(seen)
        if graph.bipartite:
            seen[: graph.n_left, : graph.n_left] = seen[graph.n_left :, graph.n_left :] = 0
        seen[graph.unknown.source, graph.unknown.target] = 0
        linked[graph.links.source, graph.links.target] = 1
        self.ends, self._cells = tuple(np.array(np.nonzero(seen))), np.flatnonzero(seen)
        self.seen, self.links = (t if graph.directed else t + t.T for t in (seen, linked))
        self.covariates = self.attributes.values(*self.ends)

    def of(self, table: Array) -> Array:
        """A matrix's value for each of ``ends``."""
        return table.take(self._cells)

    def table(self, values: Floats) -> Floats:
        """A symmetric matrix of a value for each of ``ends``, with zeros elsewhere."""
        table = np.zeros(self.seen.shape)
        _mirror(self.ends[0], self.ends[1], values, table)
        return table

    def ways(self, table: Array) -> Array:
        """A table by source and, if that differs, by target."""
        return np.array([table, table.T]) if self.graph.directed else table[None]

    def terms(self, coefficients: Floats) -> Floats:
        """v' x of every pair, observed or not."""
        known, v = self.attributes, self.attributes.in_given_units(coefficients)
        terms = (known.left * v[known.owner]) @ known.right.T.astype(float)
        ends, given = known.table.ends(), known.table.values @ v[known.listed]
        terms[ends] += given
        if not self.graph.directed:
            terms[ends[::-1]] += given
        return terms


@kernel
def _mirror(sources: Offsets, targets: Offsets, values: Floats, table: Floats) -> None:
    for p in range(len(values)):
        i, j = u64(sources[p]), u64(targets[p])
        table[i, j] = table[j, i] = values[p]


class Chain(Protocol):
    dyads: Dyads

    def sweep(self, tuning: bool) -> None: ...

    def summary(self) -> dict[str, Floats]:
        """What to average."""


def posterior_means(chain: Chain, sweeps: int) -> dict[str, Array]:
    """Means over the last three quarters of a run. Undirected ``chances`` are exactly symmetric."""
    burn_in = sweeps // 4
    kept = range(sweeps - 1, burn_in - 1, -1)[:: -(-(sweeps - burn_in) // _MOST_KEPT)]
    totals: dict[str, Array] = {}
    with progress.track("Sampling", sweeps) as advance:
        for sweep in range(sweeps):
            threads.checkpoint()
            chain.sweep(sweep < burn_in)
            if sweep in kept:
                totals = {name: totals.get(name, 0) + v for name, v in chain.summary().items()}
            advance(1)
    if not chain.dyads.graph.directed:
        totals["chances"] = (totals["chances"] + totals["chances"].T) / 2
    return {name: total / len(kept) for name, total in totals.items()}
