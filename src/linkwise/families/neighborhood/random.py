import numpy as np

from linkwise.arrays import Floats, Nodes
from linkwise.compiling import kernel
from linkwise.graph import Graph
from linkwise.kernels.selection import Lists, Mask, offerable
from linkwise.predictor import Method, Scorer, State
from linkwise.streams import generator, stream_key, uniform


class Random(Method):
    """A random number between 0 and 1 for each pair: the baseline that knows nothing.

    Scores come from a shuffled Latin square, so that a node's best targets can be read off
    without drawing every pair's score. Each score is uniform and each node's targets come in a
    uniformly random order, but the scores are not all independent.
    """

    name = "random"
    tags = frozenset({"directed", "bipartite"})

    def scorer(self, graph: Graph, state: State) -> Scorer:
        return _LatinSquare(graph, self.seed)


class _LatinSquare(Scorer):
    """score(u, v) = (level[(row[u] + column[v]) mod n] + noise(u, v)) / n."""

    sources_per_chunk = 1 << 14

    def __init__(self, graph: Graph, seed: int) -> None:
        rng, n = generator(seed, "square"), graph.n_nodes
        self._row, self._level, column = (rng.permutation(n).astype(np.int32) for _ in range(3))
        self._column = column if graph.directed else self._row
        self._key = stream_key(seed, "noise")
        self._sums = np.argsort(-self._level).astype(np.int32)
        self._nodes = np.argsort(self._column).astype(np.int32)

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = np.empty(len(sources))
        _score(self._row, self._column, self._level, self._key, sources, targets, scores)
        return scores

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        allowed = np.count_nonzero(mask.allowed)
        if allowed**2 < k * len(mask.allowed):  # so few that they are slow to come by
            return super().candidates(sources, k, mask)
        out = Lists.room(len(sources), k)
        _highest(self._row, self._sums, self._nodes, sources, k, mask, out)
        counts, targets, _ = out.trimmed()
        return Lists(counts, targets, self.pairs(np.repeat(sources, counts), targets))


@kernel
def _score(
    row: Nodes, column: Nodes, level: Nodes, key: int, sources: Nodes, targets: Nodes, out: Floats
) -> None:
    n = len(row)
    for i in range(len(sources)):
        u, v = sources[i], targets[i]
        noise = uniform(key, np.int64(min(u, v)) * n + max(u, v))
        out[i] = (level[(row[u] + column[v]) % n] + noise) / n


@kernel
def _highest(
    row: Nodes, sums: Nodes, nodes: Nodes, sources: Nodes, k: int, mask: Mask, out: Lists
) -> None:
    used = 0
    for i in range(len(sources)):
        for total in sums:
            target = nodes[(total - row[sources[i]]) % len(nodes)]
            if offerable(mask, sources[i], target):
                out.targets[used] = target
                used += 1
                out.counts[i] += 1
                if out.counts[i] == k:
                    break
