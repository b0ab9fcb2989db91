from typing import Any, Literal

import numpy as np
from scipy import sparse

from linkwise.arrays import Floats, Nodes
from linkwise.errors import OptionError, UnsupportedError
from linkwise.families._arcs import AlongArcs
from linkwise.families._row_scorer import check_dense
from linkwise.families._vector_scorer import VectorScorer
from linkwise.families.paths.katz import DEFAULT_SHARE, check_beta
from linkwise.graph import Graph
from linkwise.kernels.tally import round_scores
from linkwise.predictor import Scorer, State, option
from linkwise.streams import generator

_HIGHEST_DEFAULT_RANK = 64
_FEW_NODES = 500
_MOST_RESTARTS = 100
_MOST_NUMBERS = 2e8
_NOISE = 1e-12


class LowRank(AlongArcs):
    """A score read from the best approximation of the adjacency matrix at a low rank.

    With A_k that approximation: its entry, the inner product of two of its rows, or Katz's score
    on it (Liben-Nowell and Kleinberg 2007).
    """

    name = "low-rank"

    rank: int | None = option(
        default=None,
        help="The rank k. By default half the root of the number of nodes, and at most 64.",
        at_least=1,
    )
    form: Literal["entry", "inner-product", "katz"] = option(
        default="entry", help="Which score to read from the approximation."
    )
    beta: float | None = option(
        default=None,
        help="Katz's damping. By default a tenth of the largest that converges.",
        at_least=1e-100,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beta is not None and self.form != "katz":
            raise OptionError("beta is Katz's damping, so it needs form=katz.")

    def check(self, graph: Graph) -> None:
        super().check(graph)
        if graph.bipartite and self.form == "inner-product":
            raise UnsupportedError(
                "In low-rank, rows of different sides have no inner product. Use form=entry."
            )
        if graph.n_nodes * self._rank(graph) > _MOST_NUMBERS:
            raise UnsupportedError("low-rank would take too much memory. Choose a lower rank.")

    def learn(self, graph: Graph) -> State:
        u, sizes, v = self._factors(graph)
        if self.form == "entry":
            return {"left": u * sizes, "right": v}
        if self.form == "inner-product":
            return {"left": u * sizes, "right": u * sizes}
        # (I - beta U S V')^-1 - I = U (I - beta S V'U)^-1 beta S V'
        core, beta = sizes[:, None] * (v.T @ u), self.beta or DEFAULT_SHARE / sizes.max()
        check_beta(beta, np.abs(np.linalg.eigvals(core)).max())
        damped = np.linalg.solve(np.eye(len(sizes)) - beta * core, np.diag(beta * sizes))
        return {"left": u @ damped, "right": v}

    def carry_over(self, graph: Graph, state: State) -> State:
        return self.learn(graph)

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return _FactorScorer(graph, state["left"], state["right"])

    def _rank(self, graph: Graph) -> int:
        n = graph.n_nodes
        return min(self.rank or min(round(np.sqrt(n) / 2), _HIGHEST_DEFAULT_RANK), n)

    def _factors(self, graph: Graph) -> tuple[Floats, Floats, Floats]:
        """U, S and V of A_k = U S V', with S not negative."""
        matrix, rank, left = self.arcs(graph).to_scipy(np.float64), self._rank(graph), graph.n_left
        if not graph.bipartite:
            return self._largest(matrix, rank, not graph.directed)
        # Each singular value of the block is a pair of eigenvalues, which must not be parted.
        u, sizes, v = self._largest(matrix[:left, left:], rank, False)
        u, v = np.pad(u, ((0, len(v)), (0, 0))), np.pad(v, ((len(u), 0), (0, 0)))
        return np.hstack([u, v]), np.tile(sizes, 2), np.hstack([v, u])

    def _largest(self, matrix: Any, rank: int, symmetric: bool) -> tuple[Floats, Floats, Floats]:
        side = min(matrix.shape)
        if max(matrix.shape) <= _FEW_NODES or rank > side // 8:
            check_dense(
                "low-rank at this rank", int(np.sqrt(np.prod(matrix.shape))), "a lower rank"
            )
            found: Any = (np.linalg.eigh if symmetric else _thin_svd)(matrix.toarray())
        else:
            solve = sparse.linalg.eigsh if symmetric else sparse.linalg.svds
            start = generator(self.seed, "start").standard_normal(side)
            try:
                found = solve(matrix, rank, v0=start, tol=1e-9, maxiter=_MOST_RESTARTS)
            except sparse.linalg.ArpackError:
                raise UnsupportedError(
                    "The graph's largest eigenvalues lie too close together for low-rank, as in "
                    "a chain or a grid. Use katz."
                ) from None
        if symmetric:
            u, sizes, v = found[1], np.abs(found[0]), found[1] * np.sign(found[0])
        else:
            u, sizes, v = found[0], found[1], found[2].T
        kept = np.argsort(-sizes, kind="stable")[:rank]
        return np.ascontiguousarray(u[:, kept]), sizes[kept], np.ascontiguousarray(v[:, kept])


class _FactorScorer(VectorScorer):
    """Lists only positive scores. What rounding leaves of a zero, or of a tie, is removed."""

    def __init__(self, graph: Graph, left: Floats, right: Floats) -> None:
        super().__init__(graph, left, right, search="exact")
        self.floor = _NOISE * np.prod([np.linalg.norm(s, axis=1).max() for s in (left, right)])

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = super().pairs(sources, targets)
        scores[np.abs(scores) <= self.floor] = 0.0
        round_scores(scores, -np.inf)
        return scores


def _thin_svd(matrix: Floats) -> Any:
    return np.linalg.svd(matrix, full_matrices=False)
