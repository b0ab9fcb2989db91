from typing import Literal

import numpy as np

from linkwise import streams
from linkwise.arrays import Floats, Nodes
from linkwise.errors import UnsupportedError
from linkwise.families.mixed_membership import _gibbs
from linkwise.families.mixed_membership._base import (
    MixedMembership,
    RoleScorer,
    mean_tables,
)
from linkwise.families.mixed_membership._closure import Closure, ClosureScorer
from linkwise.families.mixed_membership._dirichlet import shares
from linkwise.families.mixed_membership._motifs import EVERY, Bag, bag_size, subsample
from linkwise.families.mixed_membership._seeds import community_seeds, first_gamma
from linkwise.families.mixed_membership._triples import Triangles, entries, first_tables, terms
from linkwise.families.mixed_membership._variational import Fit, Tables
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.lanes import Matrix
from linkwise.predictor import Scorer, State, option

_MOST_GIBBS_TERMS = 1e9
_MOST_GIBBS_ROLES = 200
_AFFINITY_WEIGHT = 0.2
_BETWEEN = 0.03
"""The share of the affinity that joins any two nodes, whatever their roles."""


class Triangular(MixedMembership):
    """Roles that explain which triples of nodes are wedges and which are triangles.

    The Parsimonious Triangular Model of Yin, Ho and Xing (2013). Its cost is linear in the links
    and in the roles. The link scores are this library's own. Weights are not used.
    """

    name = "triangular"

    inference: Literal["stochastic", "batch", "gibbs"] = option(
        default="stochastic",
        help="Variational on samples or on every motif, or the Gibbs sampler of the earlier MMTM.",
    )
    score: Literal["both", "closure", "roles"] = option(
        default="both",
        help="Closure of wedges plus links expected from roles, closure, or roles alone.",
    )
    delta: int | None = option(
        default=50, help="A node of higher degree centres only as many motifs as this.", at_least=2
    )
    draws: int = option(
        default=2, help="Motifs drawn per link and kind at each visit.", at_least=1, at_most=1000
    )
    alpha: float = option(
        default=0.1, help="Dirichlet prior of the memberships.", at_least=1e-3, at_most=1e3
    )
    smoothing: float = option(
        default=0.1, help="Dirichlet prior of the motif chances.", at_least=0.02, at_most=1e6
    )

    def check(self, graph: Graph) -> None:
        super().check(graph)
        lists, roles = graph.adjacency(), self.n_roles(graph)
        if self.inference == "batch":
            self.check_batch(graph, 3 * bag_size(lists, None), "motifs")
        if self.inference == "gibbs":
            motifs = bag_size(lists, self.delta)
            if roles > _MOST_GIBBS_ROLES or motifs * max(roles, 30) > _MOST_GIBBS_TERMS:
                raise UnsupportedError(
                    f"{motifs:,.0f} motifs and {roles:,} roles are too many for the Gibbs sampler "
                    "of triangular. Use inference=stochastic."
                )

    def learn(self, graph: Graph) -> State:
        lists, roles = graph.adjacency(), self.n_roles(graph)
        bag = Bag.of(
            graph, self.delta, EVERY if self.inference == "batch" else self.draws, self.seed
        )
        model = Triangles(lists, bag, np.full(roles, self.alpha), self.smoothing, self.seed)
        seeds = community_seeds(lists, roles, self.seed)
        schedule = self.schedule(self.inference == "stochastic")
        if self.inference == "gibbs":
            gamma, trace = _gibbs.sample(self._chain(lists, bag, seeds, roles), model, schedule)
            return self.state_of(gamma, model, trace)
        gamma = first_gamma(lists, seeds, model.alpha, bag.masses(lists), own=0.5, even=0.1)
        fit = Fit(model, gamma, seeds, schedule)
        fit.run()
        return self.state_of(fit.members.gamma, model, fit.trace)

    def _chain(self, lists: Adjacency, bag: Bag, seeds: Nodes, roles: int) -> _gibbs.Chain:
        rng = streams.generator(self.seed, "bag")
        motifs = subsample(lists, bag.kept, rng)
        seen = ~bag.hides(motifs.nodes) & bag.observes(motifs.nodes)
        motifs = type(motifs)(motifs.nodes[seen], motifs.closed[seen])
        # Each corner starts with the seed of any corner, so that nodes can find second roles.
        first = np.take_along_axis(seeds[motifs.nodes], rng.integers(3, size=motifs.nodes.shape), 1)
        shape = lists.n_rows, roles
        return _gibbs.Chain.of(motifs, first, shape, self.alpha, self.smoothing)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        lists, chances = graph.adjacency(), self._tables(graph, state)
        theta = shares(state["gamma"], state["alpha"])
        sizes, middles = (lists.degree + 1).astype(float), 1 / lists.degree.clip(1)
        weight = _AFFINITY_WEIGHT * (self.score == "both")
        role_weights, usual = (
            weight * (1 - _BETWEEN) / (sizes @ theta).clip(1),
            weight / sizes.sum(),
        )
        if self.score == "roles":
            sizes, middles, role_weights = np.ones_like(sizes), 0 * middles, chances[0][:, 1].copy()
        closure = Closure(
            lists.indptr, lists.indices, middles, Matrix.of(Adjacency.from_scipy(theta)),
            terms(entries(chances)), sizes, role_weights, _BETWEEN * usual, usual,
        )  # fmt: skip
        return RoleScorer(ClosureScorer(closure), state)

    def chances(self, graph: Graph, state: State) -> dict[str, Floats]:
        same, paired, _ = self._tables(graph, state)
        return {"closed": same[:, 1], "closed_with_outsider": paired[:, 2]}

    def _tables(self, graph: Graph, state: State) -> Tables:
        return mean_tables(graph, state, first_tables(len(state["alpha"])))
