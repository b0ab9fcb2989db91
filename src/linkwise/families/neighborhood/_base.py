"""The options that neighbourhood scores share, and the two shapes that most of them take."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from linkwise.arrays import Floats
from linkwise.errors import OptionError
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families._weights import duration, positive_weights, recency
from linkwise.graph import Adjacency, Graph
from linkwise.graph.core import Direction
from linkwise.kernels import wedges
from linkwise.predictor import Method, Scorer, State, option

_DIRECTIONS: dict[str, tuple[Direction, Direction]] = {
    "both": ("both", "both"),
    "out": ("out", "out"),
    "in": ("in", "in"),
    "through": ("out", "in"),
}


class Ends(NamedTuple):
    """The neighbours of each node as a source and as a target; one object if they are alike."""

    sources: Adjacency
    targets: Adjacency


class Neighborhood(Method):
    tags = frozenset({"directed", "weights", "times"})

    neighbors: Literal["both", "in", "out", "through"] = option(
        default="both",
        help="Whose neighbours count in a directed graph; 'through' takes paths a > z > b.",
    )
    weighted: bool = option(
        default=False, help="Use the weights, or the multiplicities if there are none."
    )
    exponent: float = option(
        default=1.0, help="The power of the weights when weighted. Below 0 favours weak ties."
    )
    half_life: float | str | None = option(
        default=None,
        help="A link counts half after this long: in the unit of the times, or as in '30d'.",
        above=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.exponent != 1 and not self.weighted:
            raise OptionError("The exponent applies to weights, so it needs weighted=true.")
        if self.half_life is not None:
            duration(self.half_life)

    def ends(self, graph: Graph, *, faded: bool) -> Ends:
        """The neighbours, with weights if asked; ``faded`` also applies the half-life."""
        near, far = _DIRECTIONS[self.neighbors if graph.directed else "both"]
        if near == "both" and graph.directed and (self.weighted or self.half_life):
            graph = graph.replace(directed=False, records=graph.records.sorted(False))
        values = positive_weights(graph, self.exponent) if self.weighted else None
        if faded and self.half_life is not None:
            values = recency(graph, self.half_life) * (1.0 if values is None else values)
        sources = graph.adjacency(near, values)
        return Ends(sources, sources if near == far else graph.adjacency(far, values))

    def symmetric(self, graph: Graph) -> bool:
        return not graph.directed or self.neighbors == "both"


class NeighborSum(Neighborhood):
    """A sum over common neighbours z of a weight that depends on z alone.

    When weighted, each term is multiplied by w(u,z) + w(z,v), as in Lü and Zhou (2010). With
    only a half-life it is multiplied by the mean of the two links' factors.
    """

    def middle_weights(self, graph: Graph, state: State, size: Floats) -> Floats:
        """The weight of each node as a common neighbour, given its degree or strength."""
        raise NotImplementedError

    def scorer(self, graph: Graph, state: State) -> Scorer:
        ends = self.ends(graph, faded=True)
        plain = ends if self.half_life is None else self.ends(graph, faded=False)
        weights = self.middle_weights(graph, state, self._middle_sizes(graph, plain))
        return WedgeScorer(
            *ends,
            weights / 2 if self.half_life and not self.weighted else weights,
            combine=wedges.ONE if ends.sources.values is None else wedges.SUM,
            blind=not state and self.half_life is None,
            symmetric=self.symmetric(graph),
        )

    def _middle_sizes(self, graph: Graph, ends: Ends) -> Floats:
        """Counts the links by which a node can be a common neighbour."""
        if self.symmetric(graph):
            return ends.sources.strength()
        lists = ends if self.neighbors == "through" else ends[:1]
        sizes = [np.bincount(end.indices, end.values, graph.n_nodes) for end in lists]
        return np.sum(sizes, axis=0, dtype=np.float64)


class Overlap(Neighborhood):
    """The number of common neighbours, divided by a function of the two degrees.

    When weighted, a common neighbour counts with the lesser of its two weights and strengths
    replace degrees. A half-life fades the numerator only.
    """

    divisor: ClassVar[int]
    combine: ClassVar[int] = wedges.LESSER

    def scorer(self, graph: Graph, state: State) -> Scorer:
        ends = self.ends(graph, faded=True)
        plain = ends if self.half_life is None else self.ends(graph, faded=False)
        return WedgeScorer(
            *ends,
            np.ones(graph.n_nodes),
            combine=wedges.ONE if ends.sources.values is None else self.combine,
            divisor=self.divisor,
            sizes=(self._sizes(plain.sources), self._sizes(plain.targets)),
            symmetric=self.symmetric(graph),
        )

    def _sizes(self, lists: Adjacency) -> Floats:
        """A node's overlap with itself."""
        if self.combine == wedges.PRODUCT and lists.values is not None:
            lists = lists.with_values(lists.values**2)
        return lists.strength()
