"""What the methods of this family share: options, limits, and the fitted model."""

from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from linkwise.arrays import Array
from linkwise.errors import InputError, UnsupportedError
from linkwise.families._pair_table import PairInformed, given_attributes
from linkwise.families._row_scorer import TableScorer
from linkwise.families._vector_scorer import SEARCH_HELP, Search
from linkwise.families.latent_space._attributes import Attributes
from linkwise.families.latent_space._descent import Form, Objective, descend
from linkwise.families.latent_space._listed import Listed
from linkwise.graph import Graph
from linkwise.predictor import Method, Model, State, option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERS, _MOST_DRAWN = 1e9, 5e8
_USUALLY_SAMPLED, _MOST_SAMPLED = 500, 3000
_MOST_SAMPLED_WORK = 2e10


class SpaceModel(Model):
    def plot(self, path: str | PathLike[str] | None = None, color: str | None = None) -> "Figure":
        """The nodes in two dimensions, coloured by an attribute; saved if given a path."""
        from linkwise.report.embedding import plot_embedding

        return plot_embedding(self.graph, self.embedding(), path, color)

    def coefficients(self) -> pl.DataFrame:
        """The weight of each pair attribute in the predictor: attribute, coefficient."""
        if not isinstance(self.method, Fitted):
            raise UnsupportedError(f"{self.method.name} uses no attributes. Use latent-distance.")
        names = self.method.side_information(self.graph, self.state).names
        return pl.DataFrame({"attribute": names, "coefficient": self.state["coefficients"]})


class Embedder(Method):
    """A method that gives each node a vector."""

    dim: int = option(default=128, help="The length of a node's vector.", at_least=1, at_most=4096)
    search: Search = option(default="auto", help=SEARCH_HELP)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if graph.n_nodes * self.dim > _MOST_NUMBERS:
            raise UnsupportedError(f"{self.name} would take too much memory. Choose a lower dim.")

    def model(self, graph: Graph, state: State) -> Model:
        return SpaceModel(self, graph, state)

    def checked(self, state: State, **shapes: tuple[int | None, ...]) -> State:
        """The state, if these arrays have these shapes; ``None`` stands for any length."""
        for name, shape in shapes.items():
            found = state[name].shape if name in state else ()
            if len(found) != len(shape) or any(
                s not in (None, f) for s, f in zip(shape, found, strict=True)
            ):
                raise InputError(f"The {name} of {self.name} do not match the graph.")
        return state


class Fitted(Embedder, PairInformed):
    """A method that fits the links themselves, with side information."""

    attributes: bool = option(default=True, help="Use the nodes' attributes and features.")
    negatives: int = option(
        default=5, help="Non-links drawn per link at each step.", at_least=1, at_most=1000
    )
    steps: int = option(default=150, help="Steps of the stochastic fit.", at_least=1)
    rate: float = option(default=0.1, help="The size of the first steps.", above=0, at_most=10)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if graph.n_edges * self.negatives > _MOST_DRAWN:
            raise UnsupportedError(f"{self.name} would take too much memory. Draw fewer negatives.")

    def learn(self, graph: Graph, pair_attributes: Any = None) -> State:
        given = given_attributes(graph, pair_attributes)
        known = Attributes.of(graph, self.attributes, given)
        state = self.estimate(graph, known) | known.kept | given
        return state | {"coefficients": known.in_given_units(state["coefficients"])}

    def estimate(self, graph: Graph, known: Attributes) -> State:
        raise NotImplementedError

    def descend(self, form: Form, known: Attributes, objective: Objective, start: State) -> State:
        return descend(Listed(form, known), objective, start, self.steps, self.rate, self.seed)

    def side_information(self, graph: Graph, state: State) -> Attributes:
        known = Attributes.of(graph, self.attributes, state)
        self.checked(state, coefficients=(len(known.names),))
        return known


class Hoff(Fitted):
    """A model whose posterior is sampled if the graph is small."""

    inference: Literal["auto", "sampling", "stochastic"] = option(
        default="auto", help="By default the posterior is sampled on graphs of up to 500 nodes."
    )
    sweeps: int = option(
        default=1000, help="Sweeps of the sampler. The first quarter is burn-in.", at_least=1
    )

    def samples(self, graph: Graph) -> bool:
        small = graph.n_nodes <= _USUALLY_SAMPLED
        return self.inference == "sampling" or (self.inference == "auto" and small)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        n = graph.n_nodes
        if self.samples(graph) and (
            n > _MOST_SAMPLED or (n * min(self.dim, n)) ** 2 > _MOST_SAMPLED_WORK
        ):
            raise UnsupportedError(
                f"Each sweep of {self.name} visits all pairs, which is too much for {n:,} nodes in "
                f"{self.dim} dimensions; it takes {_MOST_SAMPLED:,} nodes at most. "
                "Use inference=stochastic."
            )

    def table_scorer(self, graph: Graph, state: State, vectors: str) -> TableScorer:
        n = graph.n_nodes
        shapes: dict[str, Any] = {"chances": (n, n), vectors: (n, None)}
        return _PosteriorScorer(self.checked(state, **shapes)["chances"], state[vectors])


class _PosteriorScorer(TableScorer):
    def __init__(self, chances: Array, vectors: Array) -> None:
        super().__init__(np.ascontiguousarray(chances, np.float64))
        self._vectors = vectors

    def embedding(self) -> Array:
        return self._vectors
