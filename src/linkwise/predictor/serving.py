"""A model's graph and scorer as one unchanging whole, and the ways in which it is asked."""

import os
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from linkwise import cluster, threads
from linkwise.arrays import Array, Flags, Floats, Nodes, run_starts, stretches
from linkwise.errors import UnsupportedError
from linkwise.graph import Adjacency, Graph
from linkwise.graph.nodes import Side, opposite
from linkwise.graph.records import pair_keys
from linkwise.graph.times import moment
from linkwise.kernels.selection import Mask
from linkwise.predictor.ranking import Lister
from linkwise.predictor.scorer import Scorer

if TYPE_CHECKING:
    from linkwise.predictor.method import Method, State

FEW_PAIRS = 256
"""So few are scored in the caller's thread, since handing them over would take longer."""


class Served(cluster.Parcel):
    """What a call works from, so that an update in another thread cannot change it midway."""

    def __init__(self, method: "Method", graph: Graph, state: "State") -> None:
        super().__init__()
        self.method, self.graph, self.state = method, graph, state
        with threads.single_blas():
            self.scorer = method.scorer(graph, state)
        self._ready_to_list = False
        self._preparing: dict[int, threading.Lock] = {}
        self._barred: dict[int | None, Adjacency] = {}
        self._sides: dict[Side, Flags] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Served, (self.method, self.graph, self.state)

    def prepare_lists(self) -> None:
        if not self._ready_to_list:
            # A lock for each process, since a fork copies a held lock but not its holder.
            with self._preparing.setdefault(os.getpid(), threading.Lock()), threads.single_blas():
                if not self._ready_to_list:
                    self.scorer.prepare_lists()
                    self._ready_to_list = True

    def barred(self, relation: int | None) -> Adjacency:
        """The known links, or those of one relation, and the known non-links."""
        if relation not in self._barred:
            graph = self.graph
            lists = graph.of_relation(relation).adjacency("out")
            if len(graph.non_links):
                lists += graph.pair_lists(graph.non_links.source, graph.non_links.target)
            self._barred[relation] = lists
        return self._barred[relation]

    def on_side(self, side: Side) -> Flags:
        if side not in self._sides:
            self._sides[side] = _flagged(self.graph.n_nodes, self.graph.index.positions(side))
        return self._sides[side]


class View:
    """The scores for one relation and time, or for none in particular."""

    def __init__(self, served: Served, relation: int | None, time: float | None) -> None:
        self.served, self.relation, self.time = served, relation, time
        scorer = served.scorer.given(relation, time)
        if scorer is None:
            name, asked = served.method.name, "time" if relation is None else "relation"
            raise UnsupportedError(f"The scores of {name} do not depend on a {asked}.")
        self.scorer: Scorer = scorer

    @classmethod
    def of(cls, served: Served, relation: Any, time: Any) -> "View":
        """From the relation's label, and the time as the user gives it."""
        position = None if relation is None else served.graph.locate_relation(relation)
        return cls(served, position, None if time is None else moment(served.graph, time, "time"))

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.served, self.relation, self.time)

    def scores(self, sources: Nodes, targets: Nodes, spread: bool = False) -> Floats:
        """``spread`` lets a cluster that is in use take the chunks."""
        map_chunks = cluster.spread if spread else threads.map_chunks

        def run(name: str, chunks: Sequence[tuple[Array, ...]]) -> Iterator[Floats]:
            brief = len(sources) <= FEW_PAIRS
            return map_chunks(lambda c: getattr(self.scorer, name)(*c), chunks, "Scoring", brief)

        return self.scorer.many(sources, targets, run) if len(sources) else np.empty(0)


class Limits(NamedTuple):
    """What lists may hold, in positions."""

    side: Side = "left"
    sources: Nodes | None = None
    """The nodes to serve, if not the whole side."""
    excluded: tuple[Nodes, Nodes] | None = None
    among: Nodes | None = None
    least: float | None = None


class Listing(Lister):
    """Makes a model's lists. A worker of a cluster rebuilds it from the model that it keeps."""

    def __init__(self, view: View, limits: Limits) -> None:
        self.view, self.limits = view, limits
        served, other = view.served, opposite(limits.side)
        graph = served.graph
        barred = served.barred(view.relation)
        if limits.excluded is not None and limits.sources is not None:
            barred = _barred_for(limits.sources, barred, limits.excluded, graph.directed)
        elif limits.excluded is not None:
            barred += graph.pair_lists(*limits.excluded)
        if limits.among is None:
            allowed, n_targets = served.on_side(other), len(graph.index.side(other)[0])
        else:
            allowed, n_targets = _flagged(graph.n_nodes, limits.among), None
        mask = Mask(barred.indptr, barred.indices, allowed)
        super().__init__(view.scorer, mask, limits.least, n_targets)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.view.served, self.view.relation, self.view.time, self.limits)

    def sources(self, on_cluster: bool) -> Nodes:
        """The nodes to serve. One machine refuses lists that would score too many pairs."""
        sources, served = self.limits.sources, self.view.served
        if sources is None:
            sources = served.graph.index.positions(self.limits.side)
        if not on_cluster and (why := self.scorer.too_many(len(sources), self.n_targets)):
            raise UnsupportedError(
                f"For these lists {served.method.name} {why}. Name the nodes to serve (--for), "
                "or use auto or a cluster."
            )
        return sources


def _reopened(served: Served, relation: int | None, time: float | None, limits: Limits) -> Listing:
    served.prepare_lists()
    return Listing(View(served, relation, time), limits)


def _flagged(n: int, positions: Nodes) -> Flags:
    flags = np.zeros(n, np.bool_)
    flags[positions] = True
    return flags


def _barred_for(
    sources: Nodes, known: Adjacency, excluded: tuple[Nodes, Nodes], directed: bool
) -> Adjacency:
    """The known and the excluded pairs of some sources, without a pass over the others' links."""
    starts = known.indptr[sources]
    lengths = known.indptr[sources + 1] - starts
    parts = [pair_keys(np.repeat(sources, lengths), known.indices[stretches(starts, lengths)])]
    parts += [pair_keys(*excluded)] + [pair_keys(*excluded[::-1])] * (not directed)
    keys = np.unique(np.concatenate(parts))
    firsts = run_starts(keys >> 32)
    gaps = np.diff(np.r_[-1, keys[firsts] >> 32, known.n_rows])
    return Adjacency(np.repeat(np.r_[firsts, len(keys)], gaps), keys.astype(np.int32), known.n_rows)
