import numpy as np
from scipy.special import expit

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Singles
from linkwise.errors import InputError
from linkwise.families.learned._boosting import boost
from linkwise.families.learned._examples import Examples, mixture
from linkwise.families.learned._features import (
    GROUPS,
    MODEL_REASONS,
    NAMES,
    PAIRS_PER_CHUNK,
    Features,
    affinities_of,
)
from linkwise.families.learned._retrieval import retrieve
from linkwise.families.learned._trees import Trees, export
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Method, Scorer, State, option
from linkwise.sampling.training import MODELS, TrainingSet, fold_count, training_set
from linkwise.text import count

_FEWEST_LINKS = 60
"""Below this, trees would only learn noise."""
_CLEAR_LEAD = 3.0
"""The standard errors by which held-out predictions must beat chance to be called better."""
_UNIFORM = MODELS.index("uniform")


class Auto(Method):
    """Boosted trees over many cheap scores, trained on the graph's own links.

    A tenth of the links is hidden at a time, and the trees learn to tell them from non-links by
    common neighbours, short paths, walks, position in the network and the two ends' degrees. They
    refine a fitted blend of resource allocation, three-step walks and preferential attachment,
    which serves alone on a graph of fewer than 60 links. The score is the probability that the pair
    is a real link, if a share ``missing`` of the real links is unobserved at random. Weights, times
    and attributes are not used.
    """

    name = "auto"
    tags = frozenset({"directed", "bipartite", "probabilities"})

    missing: float = option(
        default=0.1, help="The share of real links that are unobserved.", at_least=1e-6, below=1
    )

    def learn(self, graph: Graph) -> State:
        folds = fold_count(graph)
        # Walks and their signatures get less room per node as the graph grows.
        budget = int(np.clip(1.2e8 / ((folds + 1) * graph.n_nodes), 1500, 20_000))
        width = int(np.clip(2e7 / graph.n_nodes, 32, 128))
        negatives = float(np.clip(20_000 / graph.n_edges, 7, 20))

        def describe(fold: int) -> tuple[TrainingSet, Singles]:
            pairs = training_set(graph, fold, self.seed, negatives)
            features = Features(pairs.graph, budget, width, self.seed)
            return pairs, features.of_many(pairs.sources, pairs.targets)

        # Many small folds share the threads out among them; a few large ones each use them all.
        small = folds > 3
        made = (
            threads.run_chunks(describe, range(folds), "Hiding links")
            if small
            else map(describe, range(folds))
        )
        sets, rows = zip(*made, strict=True)
        examples = Examples.of(sets, rows, self.missing)
        del made, rows

        weights = mixture(sets, examples)
        trees, lead = export([]), np.nan
        if graph.n_edges >= _FEWEST_LINKS and np.count_nonzero(~examples.labels) >= _FEWEST_LINKS:
            start = np.log(affinities_of(examples.rows) @ weights)
            boosters, held_out = boost(examples, start, self.seed)
            trees, lead = export(boosters), _lead_over_chance(graph, sets[0], examples, held_out)
        return trees | {
            "mixture": weights,
            "walk": np.array([budget, width]),
            # In the whole graph, only the missing links are left to be found.
            "shift": np.array([np.log1p(-examples.labelled)]),
            "lead": np.array([lead]),
        }

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return _Ranker(graph, state, self.seed)

    def carry_over(self, graph: Graph, state: State) -> State:
        return state

    def outlook(self, graph: Graph, state: State, scores: Floats) -> str:
        lead, listed = state["lead"][0], count(len(scores), "pair")
        if np.isnan(lead):
            return (
                "The graph is too small to learn from or to check against, so the ranking is a "
                "blend of simple scores and the probabilities are rough."
            )
        if lead < _CLEAR_LEAD:
            return (
                "On links that were held out, these predictions were not clearly better than "
                "chance. Do not rely on them."
            )
        absent = graph.n_edges * self.missing / (1 - self.missing)
        chance = min(1.0, absent / max(graph.n_pairs - graph.n_edges, 1))
        return (
            f"Expect about {_rounded(scores.sum())} of these {listed} to be real "
            f"({_rounded(100 * scores.mean())}%, {_rounded(scores.mean() / chance)} times chance), "
            f"if {100 * self.missing:g}% of the real links are missing (--missing)."
        )


def _lead_over_chance(
    graph: Graph, fold: TrainingSet, examples: Examples, held_out: Floats
) -> float:
    """By how many standard errors held-out labels are likelier than under equal odds for all."""
    checked = examples.take(~np.isnan(held_out))
    real = fold.hidden_share * graph.n_edges / examples.labelled
    even = np.log(real / max(graph.n_pairs - fold.graph.n_edges - real, 1))
    gains = checked.losses(np.array([even])) - checked.losses(held_out[~np.isnan(held_out)])
    return float(gains.sum() / np.sqrt(np.square(gains).sum() + 1e-12))


def _rounded(value: float) -> str:
    return (
        f"{value:,.0f}"
        if value >= 10
        else np.format_float_positional(value, 2, fractional=False, trim="-")
    )


class _Ranker(Scorer):
    """Retrieves candidates by a walk, and ranks them by the trees."""

    pairs_per_chunk = PAIRS_PER_CHUNK

    def __init__(self, graph: Graph, state: State, seed: int) -> None:
        self._trees = Trees(state, len(NAMES))
        self._mixture, self._shift = state["mixture"], float(state["shift"][0])
        self._budget, width = map(int, state["walk"])
        if not (0 < self._budget <= 1e6 and 0 < width <= 1e3 and self._mixture[_UNIFORM] > 0):
            raise InputError("The model's settings are damaged.")
        self._features = Features(graph, self._budget, width, seed)
        self._lists = graph.adjacency()
        self._popular = np.argsort(-self._lists.degree, kind="stable").astype(np.int32)
        pairs = np.clip(16 * graph.n_edges, 2.5e5, 3e6)
        self._candidates = int(max(pairs / graph.n_nodes, 40))
        self.sources_per_chunk = 1 + 2 * PAIRS_PER_CHUNK // self._candidates

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        rows = self._features.of(sources, targets)
        start = np.log(affinities_of(rows) @ self._mixture)
        return expit(self._shift + start + self._trees.predict(rows))

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        popular = self._popular[mask.allowed[self._popular]]
        room = min(max(self._candidates, 4 * k), len(popular))
        counts, targets, _ = retrieve(self._lists, popular, sources, room, 2 * self._budget, mask)
        rows, scores = np.repeat(sources, counts), np.empty(len(targets))
        for span in threads.spans(len(rows), 4 * PAIRS_PER_CHUNK):
            threads.checkpoint()
            scores[span] = self.pairs(rows[span], targets[span])
        return Lists(counts, targets, scores)

    def reasons(self, sources: Nodes, targets: Nodes) -> dict[str, Floats]:
        rows = self._features.of(sources, targets)
        base, moved = self._trees.contributions(rows)
        floor = np.log(self._mixture[_UNIFORM])
        parts = {"base": np.full(len(rows), base + floor + self._shift)}
        for reason, names in GROUPS.items():
            parts[reason] = moved[:, [NAMES.index(name) for name in names]].sum(axis=1)
        # The simple models share the blend's rise above the uniform one by their own odds.
        odds = np.delete(affinities_of(rows) * self._mixture, _UNIFORM, axis=1)
        total = odds.sum(axis=1)
        rise = np.log1p(total / self._mixture[_UNIFORM]) / np.where(total > 0, total, 1)
        for reason, own in zip(MODEL_REASONS, odds.T, strict=True):
            parts[reason] += own * rise
        return parts
