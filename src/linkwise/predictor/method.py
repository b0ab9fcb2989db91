"""The contract of a method: options, what it supports, a fit, and a scorer."""

import dataclasses
import inspect
from typing import Any, ClassVar, Literal, dataclass_transform, get_args

from linkwise import threads
from linkwise.arrays import Array, Floats
from linkwise.errors import InputError, UnsupportedError
from linkwise.graph import Graph, as_graph
from linkwise.predictor.model import Model
from linkwise.predictor.options import option, options_of
from linkwise.predictor.scorer import Scorer

State = dict[str, Array]
"""What a fit learned, as named arrays of numbers."""

Tag = Literal[
    "directed", "bipartite", "weights", "times", "relations", "attributes", "probabilities"
]
"""``directed`` and ``bipartite``: it serves such graphs. ``probabilities``: its scores are
chances. The others: it can use that information."""
TAGS: tuple[Tag, ...] = get_args(Tag)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(option,))
class _Options:
    """Makes each subclass a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)


class Method(_Options):
    """A way to score pairs, with its options. :meth:`fit` turns it into a :class:`Model`.

    A subclass sets ``name`` and ``tags``, declares its options with :func:`option`, and
    implements :meth:`scorer` and, if it learns anything, :meth:`learn`. The first line of its
    docstring is its entry in the table of methods.
    """

    name: ClassVar[str]
    tags: ClassVar[frozenset[Tag]] = frozenset()

    seed: int = option(default=0, help="Seed of every random choice.", at_least=0)

    def __post_init__(self) -> None:
        for name, spec in options_of(type(self)).items():
            object.__setattr__(self, name, spec.checked(getattr(self, name)))

    @classmethod
    def summary(cls) -> str:
        return (inspect.getdoc(cls) or "").partition("\n")[0]

    def fit(self, graph: Any) -> Model:
        """Fit to a :class:`Graph`, a file, or anything that ``Graph`` takes."""
        graph = as_graph(graph)
        self.check(graph)
        with threads.single_blas():
            return self.model(graph, self.learn(graph))

    def check(self, graph: Graph) -> None:
        """Refuse at once a graph whose kind or size the method cannot serve."""
        if not graph.n_edges:
            raise InputError("The graph has no links between different nodes to predict from.")
        for kind in ("directed", "bipartite"):
            if getattr(graph, kind) and kind not in self.tags:
                raise UnsupportedError(f"{self.name} does not serve {kind} graphs. Use auto.")

    def learn(self, graph: Graph) -> State:
        return {}

    def scorer(self, graph: Graph, state: State) -> Scorer:
        """The state may come from a file: check any of it that a kernel uses as an index."""
        raise NotImplementedError

    def model(self, graph: Graph, state: State) -> Model:
        """The fitted object. A method that has more to tell returns a subclass."""
        return Model(self, graph, state)

    def carry_over(self, graph: Graph, state: State) -> State | None:
        """The state for a graph with changed links or nodes; ``None`` if it takes a new fit."""
        return None if state else state

    def for_audit(self, model: Model) -> Model:
        """The model that judges existing links: this one, unless it only forecasts new ones."""
        return model

    def outlook(self, graph: Graph, state: State, scores: Floats, time: float | None) -> str:
        """In words, how far to trust a list with these scores.

        A list that was streamed keeps only their number and their sum. ``time`` is the moment
        that it was asked for, if any.
        """
        if "probabilities" in self.tags:
            return f"The scores of {self.name} are probabilities under its model."
        return f"The scores of {self.name} rank the pairs, but are not probabilities."
