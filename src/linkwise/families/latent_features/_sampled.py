"""Running the chains of LFRM, DLFRM and DRIFT, and keeping their samples."""

from typing import Literal

import numpy as np

from linkwise import progress, threads
from linkwise.errors import UnsupportedError
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.families.latent_features._base import FEW_PAIRS, LatentFeatures, Layers
from linkwise.families.latent_features._calibration import CALIBRATION_PAIRS, logistic_shift, platt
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

_BUDGETS = {
    0: (60, 2),
    50_000: (100, 16),
    FEW_PAIRS: (100, 4),
    5_000_000: (30, 4),
    np.inf: (30, 2),
}
"""The usual sweeps and chains, up to each number of training pairs. Very few links count as 0."""
_FEW_LINKS = 300
_MOST_EXACT_PAIRS = 5_000_000
_MOST_EXACT_FEATURES = 150
_SAMPLES = 64
_ROUNDS = 20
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
        f"up to {FEW_PAIRS:,} training pairs.",
    )
    step: float = option(
        default=2.0,
        help="The first Langevin step, in units of inverse curvature.",
        above=0,
        at_most=4,
    )
    sweeps: int | None = option(
        default=None,
        help="Sweeps of each chain, of which the first half is discarded. By default 30 to 100.",
        at_least=2,
    )
    chains: int | None = option(
        default=None, help="Independent chains. By default 2 to 16.", at_least=1, at_most=256
    )

    def pair_loss(self) -> Loss:
        return Loss(False, 1.0, 1.0)

    def exact(self, graph: Graph) -> bool:
        small = self.n_pairs(graph) <= FEW_PAIRS and self.n_features(graph) <= _MOST_EXACT_FEATURES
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
        usual = next(budget for most, budget in _BUDGETS.items() if size <= most)
        sweeps, n_chains = self.sweeps or usual[0], self.chains or usual[1]
        kept = set(np.linspace(sweeps - 1, sweeps // 2, -(-_SAMPLES // n_chains)).astype(int))
        counts = np.zeros((n_chains, sweeps), np.int32)
        samples: list[list[State]] = [[] for _ in range(n_chains)]

        def begin(c: int) -> Chain:
            rng = generator(self.seed, "latent features", number, c)
            pairs = training_pairs(graph, links, self.per_link(graph), attributes, rng)
            step = draw_weights if self.exact(graph) else Langevin(pairs, self.step)
            # Users read the last chain. The others keep the weak features that help to predict.
            read = c == n_chains - 1 and self.exact(graph)
            chain = self.chain(graph, pairs, step, rng, self.start == "auto" and not read)
            if read and "times" not in self.tags:
                grow_and_merge(chain)
            for _ in range(_WEIGHT_STEPS_FIRST):
                chain.draw_weights()
            return chain

        def advance(job: tuple[int, slice]) -> None:
            c, span = job
            for sweep in range(span.start, span.stop):
                chains[c].sweep()
                counts[c, sweep] = chains[c].n_features()
                if sweep in kept:
                    samples[c].append(_sample(chains[c]))

        with progress.track("Sampling", sweeps) as done:
            chains = threads.run_chunks(begin, range(n_chains), "Starting")
            for span in threads.spans(sweeps, -(-sweeps // _ROUNDS)):
                threads.run_chunks(advance, [(c, span) for c in range(n_chains)], "Sampling")
                done(span.stop - span.start)
        state = stacked([sample for own in samples for sample in own])
        state |= {"feature_counts": counts, "hinge": np.array([chains[0].loss.hinge])}
        return state | _calibration(chains[0], state)

    def read_part(self, graph: Graph, part: State, n_attributes: int) -> Samples:
        return Samples(part, graph.n_nodes, n_attributes)


def _sample(chain: Chain) -> State:
    weights = {"weights": chain.weights.matrix.astype(np.float32)}
    return (
        weights
        | {"features": packed(chain.z), "linear": chain.weights.linear.copy()}
        | chain.extras()
    )


def _calibration(chain: Chain, state: State) -> State:
    slope, shift = 1.0, logistic_shift(chain.pairs, chain.loss)
    if chain.loss.hinge:
        batch, stands_for = Batches(chain.pairs, CALIBRATION_PAIRS).draw(chain.rng)
        pool = Samples(state, batch.n_nodes, batch.attributes.shape[1]).pooled
        scores = [
            pool(batch.source[span], batch.target[span], batch.attributes[span], relation)
            for relation, span in enumerate(batch.spans())
        ]
        slope, shift = platt(np.concatenate(scores), batch.linked, stands_for, batch.kept)
    return {"slope": np.array([slope]), "shift": shift}
