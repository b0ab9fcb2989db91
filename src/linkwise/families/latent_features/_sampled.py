"""Running the chains of LFRM, DLFRM and DRIFT, and keeping their samples."""

import threading
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from linkwise import cluster, progress, threads
from linkwise.arrays import Floats
from linkwise.errors import UnsupportedError
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.families.latent_features._base import FEW_PAIRS, LatentFeatures, Layers
from linkwise.families.latent_features._calibration import (
    CALIBRATION_PAIRS,
    hinge_calibration,
    logistic_calibration,
)
from linkwise.families.latent_features._chain import Chain, WeightStep
from linkwise.families.latent_features._gibbs import draw_weights
from linkwise.families.latent_features._langevin import Langevin
from linkwise.families.latent_features._losses import Loss
from linkwise.families.latent_features._merging import grow_and_merge
from linkwise.families.latent_features._pairs import Batches, Pairs, training_pairs
from linkwise.families.latent_features._samples import Samples, packed, stacked
from linkwise.families.latent_features._start import start
from linkwise.graph import Graph
from linkwise.predictor import State, option
from linkwise.streams import generator

_EXACT_BUDGETS = {0: (60, 2), 50_000: (60, 12), np.inf: (40, 4)}
_LANGEVIN_BUDGETS = {0: (60, 2), FEW_PAIRS: (30, 8), 5_000_000: (30, 4), np.inf: (30, 2)}
"""The usual sweeps and chains, up to each number of training pairs. Very few links count as 0."""
_FEW_LINKS = 300
_MOST_EXACT_PAIRS = 5_000_000
_MOST_EXACT_FEATURES = 150
_USUAL_SAMPLES, _SAMPLES_PER_CHAIN = 64, 12
_MOST_KEPT_ROWS = 25_000_000
_WEIGHT_STEPS_FIRST = 5


class Sampled(LatentFeatures):
    """A latent feature model whose score is the mean over the states of Markov chains."""

    weights: Literal["full", "diagonal"] = option(
        default="full", help="'diagonal' lets a feature act only on pairs that both own it."
    )
    weight_scale: float | None = option(
        default=None,
        help="The prior's standard deviation of a weight. By default two are learned, one for "
        "the diagonal and one for the rest.",
        at_least=1e-3,
        at_most=100,
    )
    sampler: Literal["auto", "gibbs", "langevin"] = option(
        default="auto",
        help="Exact draws of the weights, or stochastic gradient Langevin steps. 'auto' is exact "
        f"on a graph of up to {FEW_PAIRS:,} pairs.",
    )
    step: float = option(
        default=2.0,
        help="The first Langevin step, in units of inverse curvature.",
        above=0,
        at_most=4,
    )
    sweeps: int | None = option(
        default=None,
        help="Sweeps of each chain, of which the first half is discarded. By default 30 to 60.",
        at_least=2,
    )
    chains: int | None = option(
        default=None, help="Independent chains. By default 2 to 12.", at_least=1, at_most=256
    )

    def pair_loss(self) -> Loss:
        return Loss(False, 1.0, 1.0)

    def exact(self, graph: Graph) -> bool:
        small = self.small(graph) and self.n_features(graph) <= _MOST_EXACT_FEATURES
        return self.sampler == "gibbs" or (self.sampler == "auto" and small)

    def check(self, graph: Graph) -> None:
        super().check(graph)
        size, k = self.n_pairs(graph), self.n_features(graph)
        if self.exact(graph) and (size > _MOST_EXACT_PAIRS or k > _MOST_EXACT_FEATURES):
            raise UnsupportedError(
                f"Exact {self.name} would train {k} features on {size:,} pairs; its limits are "
                f"{_MOST_EXACT_FEATURES} and {_MOST_EXACT_PAIRS:,}. Use sampler=langevin."
            )

    def chain(
        self, graph: Graph, pairs: Pairs, step: WeightStep, rng: np.random.Generator, codes: bool
    ) -> Chain:
        k, loss, periods = self.n_features(graph), self.pair_loss(), self.n_periods(graph)
        z, weights = start(
            pairs, k, loss, rng, codes=codes, diagonal=self.weights == "diagonal",
            scale=self.weight_scale or 1, periods=periods,
        )  # fmt: skip
        learn = not self.weight_scale
        return Chain(pairs, loss, z, weights, step, rng, 2 * k + 32, self.alpha, learn)

    def learn_part(
        self, graph: Graph, links: Layers, attributes: PairAttributes, number: int
    ) -> State:
        size = 0 if self.n_links(graph) <= _FEW_LINKS else self.n_pairs(graph)
        budgets = _EXACT_BUDGETS if self.exact(graph) else _LANGEVIN_BUDGETS
        usual = next(budget for most, budget in budgets.items() if size <= most)
        sweeps, n_chains = self.sweeps or usual[0], self.chains or usual[1]
        each = max(_SAMPLES_PER_CHAIN, -(-_USUAL_SAMPLES // n_chains))
        each = min(each, 1 + _MOST_KEPT_ROWS // (n_chains * graph.n_nodes * len(links[0])))
        kept = set(np.linspace(sweeps - 1, sweeps // 2, each).astype(int))

        def draw(number_of_chain: int) -> tuple[Pairs, np.random.Generator]:
            rng = generator(self.seed, "latent features", number, number_of_chain)
            return training_pairs(graph, links, self.per_link(graph), attributes, rng), rng

        def run(c: int, tick: Callable[[], None]) -> _Run:
            chain, counts, samples = self._warm_chain(graph, *draw(c), c, n_chains), [], []
            for sweep in range(sweeps):
                chain.sweep()
                counts.append(chain.n_features())
                if sweep in kept:
                    samples.append(_sample(chain))
                tick()
            return _Run(counts, samples, chain.pairs.kept)

        runs, loss = _run_chains(run, n_chains, sweeps), self.pair_loss()
        state = stacked([sample for own in runs for sample in own.samples])
        counts = np.array([own.counts for own in runs], np.int32)
        state |= {"feature_counts": counts, "hinge": np.array([loss.hinge])}
        state |= logistic_calibration(runs[0].kept, loss)
        return state | _on_fresh_pairs(state, *draw(n_chains)) if loss.hinge else state

    def _warm_chain(
        self, graph: Graph, pairs: Pairs, rng: np.random.Generator, number: int, count: int
    ) -> Chain:
        """Users read the last chain, so it gets a plain start if two others are left to predict."""
        exact, last = self.exact(graph), number == count - 1
        step = draw_weights if exact else Langevin(pairs, self.step)
        codes = self.start == "auto" and not (last and count > 2)
        chain = self.chain(graph, pairs, step, rng, codes)
        if last and exact and "times" not in self.tags:
            grow_and_merge(chain)
        for _ in range(_WEIGHT_STEPS_FIRST):
            chain.draw_weights()
        return chain

    def read_part(self, graph: Graph, part: State, n_attributes: int) -> Samples:
        return Samples(part, graph.n_nodes, n_attributes)


class _Run(NamedTuple):
    counts: list[int]
    """Of features, after each sweep."""
    samples: list[State]
    kept: Floats


def _run_chains(
    run: Callable[[int, Callable[[], None]], _Run], count: int, sweeps: int
) -> list[_Run]:
    """Progress counts sweeps on one machine, and whole chains on a cluster."""
    if cluster.in_use():
        return list(cluster.spread(lambda c: run(c, threads.checkpoint), range(count), "Sampling"))
    with progress.track("Sampling", count * sweeps) as done:
        lock = threading.Lock()

        def tick() -> None:
            threads.checkpoint()
            with lock:
                done(1)

        return threads.run_chunks(lambda c: run(c, tick), range(count), "Sampling")


def _sample(chain: Chain) -> State:
    weights = {"weights": chain.weights.matrix.astype(np.float32)}
    return (
        weights
        | {"features": packed(chain.z), "linear": chain.weights.linear.copy()}
        | chain.extras()
    )


def _on_fresh_pairs(state: State, pairs: Pairs, rng: np.random.Generator) -> State:
    """Calibrate a hinge. If non-links are sampled, no chain has seen these."""
    batch, stands_for = Batches(pairs, CALIBRATION_PAIRS).draw(rng)
    pool = Samples(state, batch.n_nodes, batch.attributes.shape[1]).pooled
    scores = [
        pool(batch.source[span], batch.target[span], batch.attributes[span], relation)
        for relation, span in enumerate(batch.spans())
    ]
    return hinge_calibration(np.concatenate(scores), batch, stands_for)
