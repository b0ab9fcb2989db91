"""The fit and the score of mmsb, ammsb and hdpr."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from linkwise.arrays import Floats, Nodes, Singles
from linkwise.families._vector_scorer import SEARCH_HELP, Search, VectorScorer
from linkwise.families.mixed_membership._base import MixedMembership, RoleScorer, mean_tables
from linkwise.families.mixed_membership._dirichlet import mean
from linkwise.families.mixed_membership._model import RoleModel
from linkwise.families.mixed_membership._motifs import EVERY
from linkwise.families.mixed_membership._pairs import LINK, Blocks, Pairs, hold_out
from linkwise.families.mixed_membership._seeds import community_seeds, first_gamma
from linkwise.families.mixed_membership._variational import Fit
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option

_LAST_PASSES = 4
_FEW_ROLES = 8


class Start(NamedTuple):
    seeds: Nodes
    assortative: bool
    """Whether neighbours tend to have the same seed."""
    idle: bool = False
    """Whether the last role is kept for linking to nothing, which is how these models fit uneven
    degrees. Left to itself, a fit is slow to find such a role."""

    def begin(self, model: Pairs) -> Singles:
        """Set the model's first tables, and give the first gamma."""
        lists, alpha = model.graph.adjacency(), model.alpha
        if not self.assortative:
            return first_gamma(lists, self.seeds, alpha, model.masses, own=0.9, even=0.1)
        active = np.ones(lists.n_rows)
        if self.idle:
            active = np.minimum((lists.degree + 1) / np.quantile(lists.degree + 1, 0.99), 1)
        gamma = first_gamma(lists, self.seeds, alpha, active * model.masses, own=0.3, even=0.2)
        gamma[:, -1] += (1 - active) * model.masses
        inside = np.full(len(alpha), 0.8 * len(alpha) / active.mean() ** 2)
        if self.idle:
            inside[-1] = 0.02
        model.guess_tables(inside, 0.2)
        return gamma


class PairModel(RoleModel):
    method: "PairMethod"

    def block_matrix(self) -> pl.DataFrame:
        """The chance of a link between each two roles: source_group, target_group, chance."""
        matrix = self.method.block_matrix(self.graph, self.state)
        g, h = np.indices(matrix.shape).reshape(2, -1) + 1
        return pl.DataFrame({"source_group": g, "target_group": h, "chance": matrix.ravel()})


class PairMethod(MixedMembership):
    tags = frozenset({"probabilities"})

    inference: Literal["stochastic", "batch"] = option(
        default="stochastic", help="Variational inference on stratified samples, or on every pair."
    )
    forgetting: float = option(
        default=0.2, help="How fast the steps shrink.", at_least=0, at_most=1
    )
    draws: int = option(
        default=16, help="Non-links drawn per stratum at each visit.", at_least=1, at_most=100_000
    )
    alpha: float = option(
        default=0.5, help="Dirichlet prior of the memberships.", at_least=1e-3, at_most=1e3
    )
    search: Search = option(default="auto", help=SEARCH_HELP)

    def blocks(self, graph: Graph) -> Blocks:
        raise NotImplementedError

    def likelihood(self) -> Callable[..., Pairs]:
        return Pairs

    def starts(self, graph: Graph) -> list[Start]:
        """Seedings to fit from. The fit that the held-out pairs like best is kept."""
        idle = self.roles is None and self.n_roles(graph) > _FEW_ROLES
        seeds = community_seeds(graph.adjacency(), self.n_roles(graph) - idle, self.seed)
        return [Start(seeds, assortative=True, idle=idle)]

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if self.inference == "batch":
            self.check_batch(graph, 2 * graph.n_pairs, "pairs")

    def learn(self, graph: Graph) -> State:
        stochastic = self.inference == "stochastic"
        training, *watched = hold_out(graph, self.seed)

        def fitted(start: Start) -> tuple[Pairs, Fit]:
            alpha = np.full(self.n_roles(graph), self.alpha)
            draws = self.draws if stochastic else EVERY
            model = self.likelihood()(training, watched, self.blocks(graph), alpha, draws)
            gamma = start.begin(model)
            model.stratify(gamma)
            fit = Fit(model, gamma, start.seeds, self.schedule(stochastic))
            fit.run()
            return model, fit

        model, fit = max(map(fitted, self.starts(training)), key=lambda p: p[1].trace.held_out[-1])
        if training is not graph:
            model.observe(graph)
            for _ in range(_LAST_PASSES):
                fit.make_pass()
        return self.state_of(fit.members.gamma, model, fit.trace)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        factor, theta = self.factor(graph, state), mean(state["gamma"])
        blocks, usual = self.blocks(graph), theta.mean(axis=0, keepdims=True)
        # Nodes of low degree put most of theta in a role that hardly links, which names no group.
        activity = (blocks.times(usual, factor) + blocks.times(usual, factor.T)).ravel()
        chances = VectorScorer(graph, blocks.times(theta, factor), theta, search=self.search)
        return RoleScorer(chances, state, activity)

    def model(self, graph: Graph, state: State) -> PairModel:
        return PairModel(self, graph, state)

    def chances(self, graph: Graph, state: State) -> dict[str, Floats]:
        return {"density": self.block_matrix(graph, state).diagonal()}

    def block_matrix(self, graph: Graph, state: State) -> Floats:
        return self.blocks(graph).times(np.eye(len(state["alpha"])), self.factor(graph, state))

    def factor(self, graph: Graph, state: State) -> Floats:
        blocks, roles = self.blocks(graph), len(state["alpha"])
        like = blocks.tables(roles, np.ones(2), np.ones(2))
        return blocks.factor(mean_tables(graph, state, like), LINK, roles)
