"""What the geometric methods share: radii, the choice of dimension, and distance intervals."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from linkwise import threads
from linkwise.arrays import Floats, Nodes, Offsets
from linkwise.errors import InputError, OptionError, did_you_mean
from linkwise.families._row_scorer import SourceModel, SourceScorer, run_numbers
from linkwise.families._wedge_scorer import WedgeScorer
from linkwise.families.geometry._long_paths import path_bound, simple_paths
from linkwise.families.geometry._space import Limits, Space
from linkwise.graph import Graph
from linkwise.kernels import balls
from linkwise.kernels.selection import Lists, Mask
from linkwise.predictor import Method, Model, Scorer, State, option, ranking
from linkwise.sampling.splits import random_split
from linkwise.streams import generator

_DIMENSIONS = (2, 1, 3, 4, 6, 10, 20)
"""In order of preference when they do equally well."""
_MOST_DIMENSIONS = 64
_FEWEST_LINKS = 50
_TRIAL_SOURCES, _TRIAL_DEPTH = 2000, 20
_MOST_HOPS = 6
_CHANCE_SPREAD = 1.5
"""Degrees whose variance is below this many means are taken to come from equal radii."""
_WEDGES_PER_CHUNK = 2e5


class Latent(Method):
    tags = frozenset({"directed", "attributes"})

    dimension: float | None = option(
        default=None,
        help="Of the hidden space. By default the one that best finds held-out links.",
        at_least=1,
        at_most=_MOST_DIMENSIONS,
    )
    radius: float | str = option(
        default="degree",
        help="'degree' for each node's own, 'equal' for one from the mean degree, a known "
        "number, or the node attribute that holds them.",
        at_least=1e-9,
        at_most=10,
    )

    sharpness: float | None = option(
        default=None,
        help="Alpha, if links fade with distance by a logistic curve. By default a step.",
        at_least=0.01,
    )

    def learn(self, graph: Graph) -> State:
        return {"dimension": np.array([self.dimension or self._best_dimension(graph)], np.float64)}

    def carry_over(self, graph: Graph, state: State) -> State:
        return state

    def model(self, graph: Graph, state: State) -> Model:
        if not 1 <= state["dimension"][0] <= _MOST_DIMENSIONS:
            raise InputError(f"The dimension of {self.name} is out of range.")
        return LatentModel(self, graph, state)

    def radii(self, graph: Graph, dimension: float) -> Floats:
        """A ball of volume V holds (N - 1) V other nodes on average."""
        if not isinstance(self.radius, str):
            return np.full(graph.n_nodes, self.radius)
        if self.radius in ("degree", "equal"):
            degree = graph.adjacency("in").strength()
            held = degree if self.radius == "degree" else np.full(len(degree), degree.mean())
            return balls.radius_of(held / (graph.n_nodes - 1), dimension)
        table = pl.DataFrame() if graph.attributes is None else graph.attributes
        if self.radius not in table.columns:
            raise OptionError(
                f"The radius is degree, equal, a number or a node attribute, not {self.radius!r}."
                + did_you_mean(self.radius, ["degree", "equal", *table.columns])
            )
        radii = table[self.radius].cast(pl.Float64, strict=False).to_numpy()
        if not ((radii >= 1e-9) & (radii <= 10)).all():
            raise InputError(
                f"The attribute {self.radius!r} needs a radius from 1e-9 to 10 for every node."
            )
        return radii

    def space(self, graph: Graph, state: State) -> Space:
        dimension = float(state["dimension"][0])
        return Space(
            graph.adjacency("out"), self.radii(graph, dimension), dimension, self.sharpness
        )

    def inverse_radii(self, graph: Graph, dimension: float) -> Scorer:
        """The sum over common neighbours of 1 / r, in units that make it k ** (-1 / D)."""
        radii, arcs = self.radii(graph, dimension), graph.adjacency("out")
        unit = balls.radius_of(1 / (graph.n_nodes - 1), dimension)
        weights = unit / np.where(radii > 0, radii, unit)
        return WedgeScorer(arcs, arcs, weights, symmetric=not graph.directed)

    def _best_dimension(self, graph: Graph) -> float:
        """Under which :meth:`inverse_radii` ranks a hidden tenth of the links highest."""
        if graph.n_edges < _FEWEST_LINKS or self.radius != "degree":
            return _DIMENSIONS[0]
        split = random_split(graph, 0.1, self.seed)
        hidden = graph.pair_lists(split.test.source, split.test.target)
        sources = generator(self.seed, "trial").permutation(np.flatnonzero(hidden.degree))
        sources = np.sort(sources[:_TRIAL_SOURCES]).astype(np.int32)
        known = split.train.adjacency("out")
        mask = Mask(known.indptr, known.indices, np.ones(graph.n_nodes, np.bool_))

        def gain(part: ranking.Ranked) -> float:
            return float(
                (1 / np.log2(1 + part.ranks[hidden.contains(part.sources, part.targets)])).sum()
            )

        def quality(dimension: float) -> float:
            scorer = self.inverse_radii(split.train, dimension)
            scorer.prepare_lists()
            return sum(ranking.per_source(scorer, sources, _TRIAL_DEPTH, mask, gain))

        return max(_DIMENSIONS, key=quality)


class DistanceScorer(SourceScorer):
    """Minus a distance that is worked out from a pair's counts. It needs a common neighbour."""

    def __init__(self, space: Space, distance: Callable[[Nodes], Floats]) -> None:
        super().__init__(space.n, True)
        self._space, self._distance, self.floor = space, distance, -1.5 * space.farthest
        self._arcs = space.arcs.to_scipy()
        self._back = self._arcs.T.tocsr()
        per_source = 1 + np.square(np.diff(self._back.indptr), dtype=np.float64).mean()
        self.sources_per_chunk = 1 + int(_WEDGES_PER_CHUNK / min(per_source, space.n))

    def runs(self, roots: Nodes, bounds: Offsets, targets: Nodes) -> Floats:
        sources, scores = roots[run_numbers(bounds)], np.empty(len(targets))
        for span in threads.spans(len(targets), int(_WEDGES_PER_CHUNK)):
            counts = self._space.counts(sources[span], targets[span])
            near = counts.any(axis=1)
            scores[span] = self.floor
            scores[span][near] = np.maximum(0.0 - self._distance(counts[near]), self.floor)
        return scores

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        near = self._arcs[sources] @ self._back
        return self.scored(
            sources, np.diff(near.indptr).astype(np.int64), near.indices.astype(np.int32)
        )


class LatentModel(SourceModel):
    method: Latent

    @property
    def dimension(self) -> float:
        return float(self.state["dimension"][0])

    def distances(
        self, pairs: Any, confidence: float = 0.95, *, limits: Limits = "exact", hops: int = 2
    ) -> pl.DataFrame:
        """How far apart each pair is, in a space of volume 1, if the graph follows the model.

        Gives source, target, common (neighbours), estimate (the likeliest distance), lower and
        upper. A null stands where the graph tells nothing.

        Args:
            confidence: The least chance that the interval holds the distance.
            limits: Exact binomial limits, or the looser ones that the paper prints.
            hops: Above 2, simple paths of up to this many hops also give upper bounds.
        """
        if not 0 < confidence < 1:
            raise OptionError(
                f"The confidence lies between 0 and 1, such as 0.95, not {confidence}."
            )
        if limits not in ("exact", "printed"):
            raise OptionError(f"The limits are 'exact' or 'printed', not {limits!r}.")
        if hops not in range(2, _MOST_HOPS + 1):
            raise OptionError(f"hops is a whole number from 2 to {_MOST_HOPS}, not {hops!r}.")
        graph, method, degree = self.graph, self.method, self.graph.adjacency("in").degree
        if method.sharpness and (limits == "printed" or hops > 2):
            raise OptionError("Printed limits and longer paths hold only without a sharpness.")
        if method.radius == "degree" and degree.var() < _CHANCE_SPREAD * degree.mean():
            method = dataclasses.replace(method, radius="equal")
        space = method.space(graph, self.state)
        sources, targets = graph.index.locate_pairs(pairs)
        if (sources == targets).any():
            label = graph.index.take(sources[sources == targets][:1])[0]
            raise InputError(f"The node {label!r} has no distance from itself.")
        risk, lists = (1 - confidence) / 2, graph.adjacency()
        if method.radius == "degree":
            space.allow_for_degrees(risk)

        def work(span: slice) -> pl.DataFrame:
            ends = sources[span], targets[span]
            counts = space.counts(*ends)
            upper = space.upper(counts, risk / (hops - 1), limits)
            for length in range(3, int(hops) + 1):
                paths, widest = simple_paths(lists, *ends, length), float(space.most[-1])
                bound = path_bound(
                    lists, paths, length, widest, space.dimension, risk / (hops - 1), limits
                )
                upper = np.minimum(upper, bound)
            return graph.index.frame(
                *ends,
                common=counts.sum(axis=1),
                estimate=np.where(counts.any(axis=1), space.likeliest(counts), np.nan),
                lower=space.lower(counts, risk, limits),
                upper=np.where(upper < np.inf, upper, np.nan),
            ).with_columns(pl.col("estimate", "upper").fill_nan(None))

        chunks = threads.spans(len(sources), 1 << (14 if hops == 2 else 8))
        return pl.concat(threads.map_chunks(work, chunks, "Measuring"))
