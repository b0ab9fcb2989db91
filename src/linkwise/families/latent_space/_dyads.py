"""Every pair of a small graph, and the average of a Markov chain's predictions for them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Array, Floats
from linkwise.families.latent_space._attributes import Attributes
from linkwise.graph import Graph

_MOST_KEPT = 250


@dataclass
class Dyads:
    """The unordered pairs that were observed at least one way."""

    graph: Graph
    attributes: Attributes

    def __post_init__(self) -> None:
        graph, n = self.graph, self.graph.n_nodes
        seen = np.ones((n, n), np.int8) - np.eye(n, dtype=np.int8)
        if not graph.directed:
            seen = np.triu(seen)
        if graph.bipartite:
            seen[: graph.n_left, : graph.n_left] = seen[graph.n_left :, graph.n_left :] = 0
        seen[graph.unknown.source, graph.unknown.target] = 0
        linked = np.zeros((n, n), np.int8)
        linked[graph.links.source, graph.links.target] = 1
        self.trials, self.links = seen + seen.T, linked + linked.T
        """Of each pair, how many links could have been seen and how many were: 2 at most."""
        self.ends = np.nonzero(np.triu(self.trials))
        self.covariates = self.attributes.values(*self.ends)

    def table(self, values: Floats) -> Floats:
        """A symmetric matrix of a value for each of ``ends``, with zeros elsewhere."""
        table = np.zeros(self.trials.shape)
        table[self.ends] = table[self.ends[::-1]] = values
        return table

    def terms(self, coefficients: Floats) -> Floats:
        """v' x of every pair, observed or not."""
        known = self.attributes
        return (known.left * coefficients[known.owner]) @ known.right.T.astype(float)


class Chain(Protocol):
    def sweep(self, tuning: bool) -> None: ...

    def summary(self) -> dict[str, Floats]:
        """What to average."""


def posterior_means(chain: Chain, sweeps: int) -> dict[str, Array]:
    """Means over the last three quarters of a run. ``chances`` comes out exactly symmetric."""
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
    totals["chances"] = (totals["chances"] + totals["chances"].T) / 2
    return {name: total / len(kept) for name, total in totals.items()}
