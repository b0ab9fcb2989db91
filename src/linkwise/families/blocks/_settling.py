"""Independent chains, run side by side until their pooled predictions settle."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from linkwise import cluster, progress
from linkwise.arrays import Floats, Nodes
from linkwise.graph import Graph
from linkwise.predictor import Method, State, option
from linkwise.streams import generator
from linkwise.text import count

_FIRST_SWEEPS = 64
_PROBES = 3000
_MIXED = 1.1
_SIZES = ((50_000, 8, 1024), (500_000, 4, 256), (math.inf, 2, 256))
"""Up to this many links: the chains, and the sweeps after which they stop in any case."""


class MarkovChain(Protocol):
    def advance(self, sweeps: int) -> None: ...

    def sample(self) -> State:
        """Arrays of the same shapes each time, among them the number ``log_evidence``."""


class Diagnostics(NamedTuple):
    """How the chains of a fit behaved. Predictions are compared by their logs, on probe pairs."""

    chains: int
    sweeps: int
    """Of each chain. The samples come from the second half."""
    samples: int
    settled: bool
    change: float
    """How far the pooled predictions moved as the run last doubled, beyond what the choice of
    samples explains, as a share of their spread."""
    agreement: float
    """The correlation of the predictions of one half of the chains with the other half's."""
    r_hat: float
    """Gelman and Rubin's split statistic of the log evidence. Near 1 the chains explore the same
    states; above about 1.1 each keeps to its own, which pooling them makes up for in part."""

    def __str__(self) -> str:
        return " ".join(self.sentences())

    def sentences(self) -> list[str]:
        """On the scores, and then on the chains: the first can settle long before the second."""
        run = f"{count(self.sweeps, 'sweep')} of {count(self.chains, 'chain')}"
        known = {"last change": self.change, "agreement": self.agreement}
        figures = ", ".join(f"{name} {x:.2f}" for name, x in known.items() if not math.isnan(x))
        scores = f"Link scores settled in {run} ({figures})."
        if not self.settled:
            scores = (
                f"Link scores had not settled after {run} ({figures}). Raise sweeps or samples."
            )
        if math.isnan(self.r_hat):
            return [scores]
        if self.r_hat <= _MIXED:
            return [scores, f"The chains have mixed (R-hat {self.r_hat:.2f})."]
        unmixed = f"As usual the chains have not mixed (R-hat {self.r_hat:.2f})"
        return [scores, f"{unmixed}: groups may vary with the seed."]

    @classmethod
    def of(cls, state: State) -> "Diagnostics":
        chains, sweeps, settled, change, agreement = state["run"].tolist()
        evidence = state["log_evidence"]
        r_hat = _split_r_hat(evidence.reshape(int(chains), -1))
        return cls(int(chains), int(sweeps), len(evidence), bool(settled), change, agreement, r_hat)


class Sampled(Method):
    """A method that averages over the states of Markov chains."""

    chains: int | None = option(
        default=None,
        help="Independent chains. By default 8, and 4 or 2 on large graphs.",
        at_least=1,
        at_most=256,
    )
    sweeps: int | None = option(
        default=None,
        help="Sweeps of each chain. By default the run doubles until the predictions settle.",
        at_least=8,
    )
    samples: int | None = option(
        default=None,
        help="States to keep from all chains. By default 128, or as many as 400 MB hold.",
        at_least=4,
    )
    tolerance: float = option(
        default=0.18,
        help="Predictions have settled when their logs move by this share of their spread.",
        above=0,
    )

    def run_chains(
        self,
        graph: Graph,
        start: Callable[[np.random.Generator], MarkovChain],
        predict: Callable[[State, Nodes, Nodes], Floats],
        bytes_per_sample: float,
    ) -> State:
        """The chains' samples, stacked, and the figures of the run."""
        _, n_chains, most = next(size for size in _SIZES if graph.n_edges <= size[0])
        n_chains = self.chains or n_chains
        each = max(1, (self.samples or int(min(128, 4e8 / bytes_per_sample))) // n_chains)
        probes = _probes(graph, generator(self.seed, "probes"))

        def begin(number: int) -> MarkovChain:
            chain = start(generator(self.seed, "chain", number))
            chain.advance(done)
            return chain

        def double(chain: MarkovChain) -> tuple[MarkovChain, list[State], Floats]:
            kept = []
            for gap in np.diff(np.linspace(done, total, min(each, total - done) + 1).astype(int)):
                chain.advance(int(gap))
                kept.append(chain.sample())
            return chain, kept, np.array([predict(sample, *probes) for sample in kept])

        last = self.sweeps or _FIRST_SWEEPS
        done, total, before = last // 4, last // 2, None
        chains = list(cluster.spread(begin, range(n_chains), "Starting chains"))
        while True:
            runs = list(cluster.spread(double, chains, f"Sampling, up to sweep {total:,}"))
            chains = [chain for chain, _, _ in runs]
            predictions = np.array([prediction for _, _, prediction in runs])
            pooled = _pooled(predictions)
            if before is not None:
                change = _drift(before, pooled)
                if self.sweeps or change <= self.tolerance or total >= most:
                    break
            done, total, before = total, self.sweeps or 2 * total, pooled

        samples = [sample for _, kept, _ in runs for sample in kept]
        state = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
        figures = [n_chains, total, change <= self.tolerance, change, _agreement(predictions)]
        state["run"] = np.array(figures, np.float64)
        found = Diagnostics.of(state)
        (progress.aside if found.settled else progress.note)(f"{self.name}: {found}")
        return state


def sample_at(state: State, number: int) -> State:
    return {name: values[number] for name, values in state.items() if name != "run"}


def _probes(graph: Graph, rng: np.random.Generator) -> Sequence[Nodes]:
    """Pairs of all kinds: links, the ends of short walks, and random pairs."""
    lists, links = graph.adjacency(), rng.integers(graph.n_edges, size=_PROBES)
    sources, targets = graph.links.source[links], graph.links.target[links]
    walking, anywhere = slice(_PROBES // 3), slice(2 * _PROBES // 3, None)
    for _ in range(2):
        at = targets[walking]
        targets[walking] = lists.indices[rng.integers(lists.indptr[at], lists.indptr[at + 1])]
    targets[anywhere] = rng.choice(graph.index.positions("right"), len(targets[anywhere]))
    return sources[sources != targets], targets[sources != targets]


def _logs(predictions: Floats) -> Floats:
    """The logs of the mean over chains and samples. Chances too small to matter count alike."""
    mean = predictions.mean(axis=(0, 1))
    return np.log(mean + 1e-5 * mean.mean())


def _pooled(predictions: Floats) -> tuple[Floats, float]:
    """The logs, and their variance from keeping only so many samples, which no sweep lowers."""
    if predictions.shape[1] < 2:
        return _logs(predictions), 0.0
    gap = _logs(predictions[:, ::2]) - _logs(predictions[:, 1::2])
    return _logs(predictions), float(np.square(gap).mean() / 4)


def _drift(before: tuple[Floats, float], after: tuple[Floats, float]) -> float:
    moved = np.square(after[0] - before[0]).mean() - before[1] - after[1]
    return math.sqrt(max(moved, 0)) / max(float(after[0].std()), 1)


def _agreement(predictions: Floats) -> float:
    if len(predictions) < 2:
        return math.nan
    one, other = _logs(predictions[::2]), _logs(predictions[1::2])
    return float(np.corrcoef(one, other)[0, 1]) if min(one.std(), other.std()) > 1e-9 else 1.0


def _split_r_hat(traces: Floats) -> float:
    half = traces.shape[1] // 2
    if half < 2:
        return math.nan
    halves = np.vstack([traces[:, :half], traces[:, -half:]])
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    return math.sqrt(((half - 1) / half * within + between + 1e-12) / (within + 1e-12))
