from typing import Literal

import numpy as np

from linkwise import threads
from linkwise.arrays import Singles
from linkwise.errors import OptionError
from linkwise.families._arcs import inverse
from linkwise.families._vector_scorer import VectorScorer
from linkwise.families._weights import positive_weights
from linkwise.families.latent_space._base import Embedder
from linkwise.families.latent_space._skip_gram import SkipGram
from linkwise.families.latent_space._walks import Bias
from linkwise.graph import Graph
from linkwise.predictor import Scorer, State, option

_DEGREE_POWER = 0.5
_LARGEST_ENTRY = 100.0
_ROWS = 1 << 14


class DeepWalk(Embedder):
    """Vectors that predict which nodes appear near each other on random walks.

    Skip-gram on walks (Perozzi, Al-Rfou and Skiena 2014), trained by negative sampling. A node has
    a vector w as a word, which is its embedding, and c as a context. w_u . c_v + log(negatives)
    estimates the pointwise mutual information of u and v; the default score adds half the logs of
    their degrees to it.
    """

    name = "deepwalk"
    tags = frozenset({"directed", "bipartite", "weights"})

    walks: int = option(default=10, help="Walks from each node.", at_least=1)
    length: int = option(default=80, help="Nodes on a walk.", at_least=2, at_most=10_000)
    window: int = option(
        default=10, help="The most steps between a node and its context.", at_least=1, at_most=100
    )
    negatives: int = option(default=5, help="Noise nodes for each pair.", at_least=1, at_most=100)
    rate: float = option(default=0.025, help="The first learning rate.", above=0, at_most=1)
    weighted: bool = option(default=True, help="Follow links by their weights, if there are any.")
    score: Literal["context", "cosine", "dot"] = option(
        default="context", help="Words against contexts, or the cosine or product of two words."
    )

    def bias(self) -> Bias:
        return Bias()

    def learn(self, graph: Graph) -> State:
        weights = positive_weights(graph) if self.weighted and graph.weighted else None
        sizes = self.dim, self.length, self.window, self.negatives
        trainer = SkipGram(graph.adjacency("out", weights), self.bias(), *sizes, self.seed)
        words, contexts = trainer.fit(self.walks, self.rate)
        del trainer
        if not all(
            -_LARGEST_ENTRY < t.min() <= t.max() < _LARGEST_ENTRY for t in (words, contexts)
        ):
            raise OptionError(f"The vectors of {self.name} diverged. Choose a lower rate.")
        state = {"vectors": np.ascontiguousarray(words)}
        return state | symmetric_factors(words, contexts) if self.score == "context" else state

    def scorer(self, graph: Graph, state: State) -> Scorer:
        left = right = vectors = self.checked(state, vectors=(graph.n_nodes, None))["vectors"]
        if self.score == "context":
            left, right = self._context_sides(graph, state)
        elif self.score == "cosine":
            scale = inverse(np.linalg.norm(vectors, axis=1)).astype(np.float32)
            left = right = vectors * scale[:, None]
        return VectorScorer(graph, left, right, floor=0.0, search=self.search, vectors=vectors)

    def _context_sides(self, graph: Graph, state: State) -> tuple[Singles, Singles]:
        """A node that no walk met scores 0 with every other: no more than by chance."""
        self.checked(state, factors=state["vectors"].shape, signs=state["vectors"].shape[1:])
        met = state["vectors"].any(axis=1)
        out, into = (_DEGREE_POWER * np.log1p(graph.adjacency(d).degree) for d in ("out", "in"))
        ends = [(out + np.log(self.negatives)) * met, met], [met, into * met]
        left, right = (
            np.hstack([state["factors"], np.transpose(e)], dtype=np.float32) for e in ends
        )
        left[:, :-2] *= state["signs"]
        return left, right


def symmetric_factors(words: Singles, contexts: Singles) -> State:
    """Z and signs S for which Z S Z' is nearest to (W C' + C W') / 2, with Z as wide as W.

    W C' is nearly symmetric already, so little is lost, and lists take half the work.
    """
    (n, dim), spans = words.shape, threads.spans(len(words), _ROWS)

    def both(span: slice) -> Singles:
        return np.hstack([words[span], contexts[span]], dtype=np.float64)

    variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in map(both, spans)))
    roots = np.sqrt(np.maximum(variances, 1e-12 * variances[-1]))
    half = (axes[:dim] * roots).T @ (axes[dim:] * roots)
    values, turn = np.linalg.eigh((half + half.T) / 2)
    kept = np.argsort(-np.abs(values), kind="stable")[:dim]
    mix = axes / roots @ turn[:, kept] * np.sqrt(np.abs(values[kept]))
    factors = np.empty((n, dim), np.float32)
    for span in spans:
        factors[span] = both(span) @ mix
    return {"factors": factors, "signs": np.sign(values[kept]).astype(np.float32)}
