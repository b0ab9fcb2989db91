from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from scipy import optimize

from linkwise import progress, threads
from linkwise.arrays import Array, Floats, Nodes, Offsets
from linkwise.errors import InputError, OptionError, did_you_mean
from linkwise.families._arcs import reach
from linkwise.families._row_scorer import SourceModel, run_numbers
from linkwise.families._two_way import TwoWayScorer
from linkwise.families.learned._arc_features import arc_features
from linkwise.families.learned._ball_walks import (
    Balls,
    Walk,
    balls_around,
    loss_and_gradient,
    visits,
)
from linkwise.graph import Adjacency, Graph
from linkwise.kernels.selection import Lists
from linkwise.predictor import Method, Model, Scorer, State, option
from linkwise.sampling.splits import Split, random_split
from linkwise.sampling.temporal import temporal_split
from linkwise.streams import generator

Loss = Literal["wmw", "squared", "huber"]

_OWN_FEATURES = ("common neighbours of head and source", "constant")
_ARCS_PER_BATCH = 2e5
_MOST_TRAINING_ARCS = 4e6
_FEWEST_SOURCES = 20
_FARTHEST_DEVIATION = 10


class _Lesson(NamedTuple):
    balls: Balls
    roles: Array


class SupervisedRandomWalk(Method):
    """A rooted walk that learns which links to follow, so that it ends where new links appear.

    An arc's strength is a function of w . f, its features f under weights w for its kind. The
    weights minimise |w|^2 + fit * a loss for ranking a source's other candidates above those that
    it later links to (Backstrom and Leskovec 2011). The walk stays within ``hops`` of its source.
    """

    name = "supervised-random-walk"
    tags = frozenset({"directed", "bipartite", "weights", "times", "relations", "attributes"})

    restart: float = option(
        default=0.3, help="The chance of returning at each step.", at_least=0.01, below=1
    )
    hops: int | None = option(
        default=None,
        help="How far candidates lie. By default 2, or 3 if bipartite.",
        at_least=2,
        at_most=6,
    )
    features: tuple[str, ...] | None = option(
        default=None, help="The arc features to use, by the names in weights(). By default all."
    )
    strength: Literal["logistic", "exponential"] = option(
        default="logistic", help="How w . f becomes a strength."
    )
    edge_types: bool = option(
        default=True, help="Separate weights by the hops from the source to an arc's two ends."
    )
    loss: Loss = option(default="wmw", help="Wilcoxon-Mann-Whitney, squared hinge, or Huber.")
    width: float = option(
        default=0.1,
        help="The loss's width or margin b, where the mean candidate scores 1.",
        above=0,
    )
    fit_weight: float = option(
        default=1.0, help="Lambda: how much the loss counts against the size of w.", at_least=0
    )
    holdout: float = option(
        default=0.2,
        help="The share of links to learn from: the latest, if timed.",
        above=0,
        below=1,
    )
    sources: int = option(default=3000, help="The most sources to learn from.", at_least=1)
    iterations: int = option(default=100, help="The most steps of L-BFGS.", at_least=0)
    starts: int = option(
        default=1, help="Starts of the search: w = 0, then random ones.", at_least=1
    )

    def learn(self, graph: Graph) -> State:
        if graph.n_edges < 3:
            split, train = None, graph
        else:
            split = self._split(graph)
            train = split.train
        table = self.feature_table(train)[1]
        centre, spread = table.mean(axis=0), table.std(axis=0)
        spread[spread <= 1e-9 * np.abs(centre)] = np.inf
        levels = self.depth(graph) + 1
        shape = (levels, levels, table.shape[1] + len(_OWN_FEATURES))
        state = {"centre": centre, "scale": 1 / spread, "weights": np.zeros(shape)}
        lessons = self._lessons(split) if split else []
        if lessons and self.iterations:
            state["weights"] = self._minimise(lessons, self.walk(table, state))
        return state | {"sources": np.array([sum(len(one.balls.bounds) - 1 for one in lessons)])}

    def carry_over(self, graph: Graph, state: State) -> State | None:
        return state if len(self.feature_table(graph)[0]) == len(state["scale"]) else None

    def scorer(self, graph: Graph, state: State) -> Scorer:
        table, levels = self.feature_table(graph)[1], self.depth(graph) + 1
        expected = (levels, levels, table.shape[1] + len(_OWN_FEATURES))
        if state["weights"].shape != expected or state["scale"].shape != table.shape[1:]:
            raise InputError("The weights of supervised-random-walk do not match the graph.")
        return _Walker(graph, self.walk(table, state), levels - 1)

    def model(self, graph: Graph, state: State) -> Model:
        return WalkModel(self, graph, state)

    def outlook(self, graph: Graph, state: State, scores: Floats, time: float | None) -> str:
        learned = f"It learned from {state['sources'][0]:,} sources"
        if not state["sources"][0]:
            learned = "No held-out link was in reach to learn from, so this is a plain walk"
        return f"{super().outlook(graph, state, scores, time)} {learned}."

    def depth(self, graph: Graph) -> int:
        return max(self.hops or 2, 3 * graph.bipartite)

    def feature_table(self, graph: Graph) -> tuple[list[str], Floats]:
        columns = dict(arc_features(graph))
        for name in self.features or ():
            if name not in columns:
                raise OptionError(
                    f"This graph has no arc feature {name!r}.{did_you_mean(name, columns)} "
                    f"It has: {', '.join(columns)}."
                )
        names = list(dict.fromkeys(self.features or columns))
        return names, np.stack([columns[name] for name in names], axis=1, dtype=np.float64)

    def walk(self, table: Floats, state: State) -> Walk:
        standard = np.nan_to_num((table - state["centre"]) * state["scale"])
        features = standard.clip(-_FARTHEST_DEVIATION, _FARTHEST_DEVIATION).astype(np.float32)
        weights = np.ascontiguousarray(state["weights"], np.float64)
        return Walk(features, weights, self.strength == "logistic", self.restart)

    def _split(self, graph: Graph) -> Split:
        if graph.timed:
            try:
                return temporal_split(graph, self.holdout)
            except InputError:
                pass  # No link is new among the latest rows.
        return random_split(graph, min(self.holdout, 1 - 1 / graph.n_edges), self.seed)

    def _lessons(self, split: Split) -> list[_Lesson]:
        """The balls of sources, in random order, that have a destination and another candidate."""
        graph, hops = split.train, self.depth(split.train)
        arcs, later = graph.adjacency("out"), graph.pair_lists(split.test.source, split.test.target)
        order = generator(self.seed, "sources").permutation(np.flatnonzero(later.degree))
        room, lessons, sources, size = reach(arcs, hops), [], 0, 0

        def lesson(roots: Nodes) -> _Lesson:
            balls = balls_around(arcs, roots, hops, room)
            chosen = later.contains(roots[run_numbers(balls.bounds)], balls.nodes)
            open_to = balls.levels >= 2
            if graph.bipartite:
                open_to &= balls.levels % 2 == 1
            return _Lesson(balls, (open_to * (2 * chosen - 1)).astype(np.int8))

        for roots in _batches(order.astype(np.int32), reach(arcs, hops + 1, len(arcs.indices))):
            balls, roles = lesson(roots)
            extremes = (f.reduceat(roles, balls.bounds[:-1]) for f in (np.maximum, np.minimum))
            roots = roots[np.multiply(*extremes) < 0][: self.sources - sources]
            if len(roots):
                lessons.append(lesson(roots))
                sources, size = sources + len(roots), size + len(lessons[-1].balls.heads)
            if sources >= self.sources or (
                size > _MOST_TRAINING_ARCS and sources >= _FEWEST_SOURCES
            ):
                break
        return lessons

    def _minimise(self, lessons: list[_Lesson], walk: Walk) -> Floats:
        shape, loss = walk.weights.shape, get_args(Loss).index(self.loss)
        free = shape if self.edge_types else shape[-1:]

        def spread(flat: Floats) -> Floats:
            return np.broadcast_to(flat.reshape(free), shape).copy()

        def objective(flat: Floats) -> tuple[float, Floats]:
            trial = walk._replace(weights=spread(flat))
            parts = threads.run_chunks(
                lambda one: loss_and_gradient(one.balls, trial, one.roles, loss, self.width),
                lessons,
                "Learning",
            )
            total, slope = (
                self.fit_weight * np.sum(part, axis=0) for part in zip(*parts, strict=True)
            )
            return flat @ flat + total, 2 * flat + slope.reshape(-1, len(flat)).sum(axis=0)

        rng, size, results = generator(self.seed, "starts"), int(np.prod(free)), []
        with progress.track("Learning", self.starts * self.iterations) as advance:
            for start in range(self.starts):
                results.append(
                    optimize.minimize(
                        objective,
                        rng.standard_normal(size) / 2 if start else np.zeros(size),
                        jac=True,
                        method="L-BFGS-B",
                        callback=lambda _: advance(1),
                        options={"maxiter": self.iterations, "ftol": 1e-5},
                    )
                )
        return spread(min(results, key=lambda result: result.fun).x)


def _batches(sources: Nodes, arcs: Offsets) -> list[Nodes]:
    """Runs of sources whose balls hold a bounded number of arcs."""
    batch = np.cumsum(arcs[sources]) // _ARCS_PER_BATCH
    return np.split(sources, np.flatnonzero(np.diff(batch)) + 1)


class _Walker(TwoWayScorer):
    """p_u(v) times u's degree, under which a plain walk scores the same both ways."""

    roots_per_chunk = sources_per_chunk = 256

    def __init__(self, graph: Graph, walk: Walk, hops: int) -> None:
        self.arcs: Adjacency = graph.adjacency("out")
        self._room, self._walk, self._hops = reach(self.arcs, hops), walk, hops
        self._costs = reach(self.arcs, hops + 1, len(self.arcs.indices))
        super().__init__(graph, self._room)

    def one_way(self, sources: Nodes) -> Lists:
        parts = [self._batch(roots) for roots in _batches(sources, self._costs)]
        return Lists(*map(np.concatenate, zip(*parts, strict=True)))

    def _batch(self, roots: Nodes) -> Lists:
        threads.checkpoint()
        balls = balls_around(self.arcs, roots, self._hops, self._room)
        counts, ball = visits(balls, self._walk)[0], run_numbers(balls.bounds)
        scale = self.arcs.degree[roots] / np.bincount(ball, counts, len(roots))
        return Lists(np.diff(balls.bounds), balls.nodes, counts * scale[ball])


class WalkModel(SourceModel):
    method: SupervisedRandomWalk
    scorer: _Walker

    def weights(self) -> pl.DataFrame:
        """What was learned: from_hop, to_hop, feature, weight; the largest first.

        A weight is per standard deviation of its feature. The hops run from the source to the
        arc's tail and head, and are null without ``edge_types``.
        """
        names, weights = (
            [*self.method.feature_table(self.graph)[0], *_OWN_FEATURES],
            self.state["weights"],
        )
        typed = self.method.edge_types
        tail, head, feature = np.nonzero(weights if typed else weights[:1, :1])
        table = pl.DataFrame(
            {
                "from_hop": tail,
                "to_hop": head,
                "feature": pl.Series(names).gather(feature),
                "weight": weights[tail, head, feature],
            }
        )
        if not typed:
            table = table.with_columns(from_hop=None, to_hop=None)
        return table.sort(pl.col("weight").abs(), descending=True, maintain_order=True)

    def walk(self, pairs: Any) -> Floats:
        """The paper's score, which has a direction: the source's walk's time at the target."""
        sources, targets = self.graph.index.locate_pairs(pairs)
        degree = np.maximum(self.scorer.arcs.degree[sources], 1)
        return self.scorer.one_way_pairs(sources, targets) / degree
