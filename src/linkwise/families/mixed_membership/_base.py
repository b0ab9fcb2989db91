"""The options, the saved state and the scorer's wrapping that the family's methods share."""

import math
from typing import ClassVar

import numpy as np
from scipy import sparse

from linkwise import progress
from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.errors import InputError, UnsupportedError
from linkwise.families.mixed_membership._dirichlet import mean, shares
from linkwise.families.mixed_membership._model import RoleModel
from linkwise.families.mixed_membership._variational import Likelihood, Schedule, Tables, Trace
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Method, Scorer, State, option

_MOST_ENTRIES = 1e9
_MOST_BATCH_TERMS = 2e10


class MixedMembership(Method):
    spare_roles: ClassVar[int] = 1
    """Multiplies the default number of roles."""

    roles: int | None = option(
        default=None,
        help="Number of roles, capped at the nodes; by default it grows with the links.",
        at_least=1,
        at_most=1000,
    )
    batch: float = option(
        default=0.1, help="Share of the nodes in each stochastic step.", at_least=0.001, at_most=1
    )
    delay: float = option(
        default=1.0, help="The step at pass t is (delay + t) ** -forgetting.", at_least=0
    )
    forgetting: float = option(
        default=0.5, help="How fast the steps shrink.", at_least=0, at_most=1
    )
    passes: int = option(default=100, help="Most passes over the nodes.", at_least=1)
    tolerance: float = option(
        default=1e-3, help="Stop when a pass adds less to the held-out log chance.", at_least=0
    )

    def n_roles(self, graph: Graph) -> int:
        usual = min(max(round(math.sqrt(graph.n_edges) / 4), 2), 100) * self.spare_roles
        return min(self.roles or usual, graph.n_nodes)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if (entries := graph.n_nodes * self.n_roles(graph)) > _MOST_ENTRIES:
            raise UnsupportedError(
                f"{self.name} would need {8 * entries / 1e9:,.0f} GB for {self.n_roles(graph):,} "
                f"roles on {graph.n_nodes:,} nodes. Use fewer roles, or auto."
            )

    def check_batch(self, graph: Graph, items: float, what: str) -> None:
        if items * max(self.n_roles(graph), 100) > _MOST_BATCH_TERMS:
            raise UnsupportedError(
                f"Batch inference in {self.name} would read {items:,.0f} {what} in every pass. "
                "Use inference=stochastic."
            )

    def schedule(self, stochastic: bool) -> Schedule:
        batch = self.batch if stochastic else None
        return Schedule(batch, self.delay, self.forgetting, self.passes, self.tolerance, self.seed)

    def state_of(self, gamma: Singles, model: Likelihood, trace: Trace) -> State:
        if not trace.settled:
            progress.note(
                f"{self.name} had not converged by pass {self.passes}. "
                "The option passes allows more."
            )
        return {
            "gamma": gamma,
            "alpha": model.alpha,
            **{f"eta{number}": table for number, table in enumerate(model.eta)},
            "held_out": np.array(trace.held_out),
            "roles": np.array(trace.roles),
            "bound": np.array(trace.bound),
            "converged": np.array([trace.settled]),
        }

    def chances(self, graph: Graph, state: State) -> dict[str, Floats]:
        """The columns that :meth:`RoleModel.roles` adds."""
        raise NotImplementedError

    def model(self, graph: Graph, state: State) -> RoleModel:
        return RoleModel(self, graph, state)


def mean_tables(graph: Graph, state: State, like: Tables) -> Tables:
    """The posterior means of the tables, once the state is seen to have the right shapes."""
    tables = [state[f"eta{number}"] for number in range(len(like))]
    shapes = [(graph.n_nodes, len(state["alpha"])), *(table.shape for table in like)]
    for array, shape in zip([state["gamma"], *tables], shapes, strict=True):
        if array.shape != shape or not 0 < array.min() <= array.max() < np.inf:
            raise InputError("The model's roles do not fit its graph.")
    return [mean(table) for table in tables]


class RoleScorer(Scorer):
    """Another scorer, with the memberships behind it."""

    def __init__(self, inner: Scorer, state: State, scale: Floats | float = 1.0) -> None:
        self._inner, self._state, self._scale = inner, state, scale
        self.floor, self.pairs_per_chunk = inner.floor, inner.pairs_per_chunk

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        return self._inner.pairs(sources, targets)

    def prepare_lists(self) -> None:
        self._inner.prepare_lists()
        self.sources_per_chunk = self._inner.sources_per_chunk

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        return self._inner.best(sources, k, mask)

    def memberships(self) -> sparse.csr_array:
        return shares(self._state["gamma"], self._state["alpha"], self._scale)

    def embedding(self) -> Array:
        return mean(self._state["gamma"])
