"""The features of ``supervised``: other methods' scores, and measures of each end."""

from collections.abc import Callable, Sequence

import numpy as np

from linkwise.arrays import Floats, Nodes, Singles
from linkwise.errors import UnsupportedError
from linkwise.families._arcs import inverse, scaled
from linkwise.families._series import row_sums
from linkwise.families._specs import inner, method_of, nested
from linkwise.graph import Graph
from linkwise.graph.core import Direction
from linkwise.predictor import Method, State

_DAMPING = 0.85
_LARGEST = 1e30


def _strength(graph: Graph, direction: Direction) -> Floats:
    links, total = graph.links, np.zeros(graph.n_nodes)
    for ends in {"out": [links.source], "in": [links.target]}.get(
        direction, [links.source, links.target]
    ):
        total += np.bincount(ends, links.weight, graph.n_nodes)
    return total


def _pagerank(graph: Graph, direction: Direction) -> Floats:
    """As a multiple of the mean. Its 'in' form follows arcs, so it rewards those coming in."""
    arcs = graph.adjacency("in" if direction == "out" else "out")
    visits = row_sums(scaled(arcs, _DAMPING * inverse(arcs.degree)).transpose(), 1e-6)[0]
    return visits / visits.mean()


NODE_MEASURES: dict[str, Callable[[Graph, Direction], Floats]] = {
    "degree": lambda graph, direction: graph.adjacency(direction).strength(),
    "strength": _strength,
    "pagerank": _pagerank,
}


def methods_among(features: Sequence[str], seed: int) -> dict[str, Method]:
    return {spec: method_of(spec, seed) for spec in features if spec not in NODE_MEASURES}


def learn_features(graph: Graph, features: Sequence[str], seed: int) -> State:
    state: State = {}
    for number, method in enumerate(methods_among(features, seed).values()):
        try:
            method.check(graph)
        except UnsupportedError as error:
            raise UnsupportedError(f"A feature of supervised cannot serve: {error}") from None
        state |= nested(f"feature{number}", method.learn(graph))
    return state


class MethodScores:
    """Describes pairs by one graph. ``state`` comes from :func:`learn_features`."""

    def __init__(self, graph: Graph, features: Sequence[str], seed: int, state: State) -> None:
        methods = methods_among(features, seed)
        self.models = [
            method.model(graph, inner(f"feature{number}", state))
            for number, method in enumerate(methods.values())
        ]
        directions: tuple[Direction, ...] = ("out", "in") if graph.directed else ("both",)
        self._measures = {
            name if direction == "both" else f"{direction}-{name}": NODE_MEASURES[name](
                graph, direction
            )
            for name in features
            if name in NODE_MEASURES
            for direction in directions
        }
        self._graph, self._ordered = graph, graph.directed or graph.bipartite
        ends = ("{} of source", "{} of target") if self._ordered else ("lower {}", "higher {}")
        self.names = [*methods, *(end.format(name) for name in self._measures for end in ends)]

    def rows(self, sources: Nodes, targets: Nodes) -> Singles:
        if self._graph.bipartite:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        columns = [model.score_positions(sources, targets) for model in self.models]
        for measure in self._measures.values():
            ends = measure[sources], measure[targets]
            columns += ends if self._ordered else (np.minimum(*ends), np.maximum(*ends))
        return np.column_stack(columns).clip(-_LARGEST, _LARGEST).astype(np.float32)
