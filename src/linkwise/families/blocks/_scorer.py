"""Scores averaged over sampled partitions, and the exact best of them without trying every pair."""

import copy
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, Singles, i64, offsets, u64
from linkwise.compiling import inline, kernel
from linkwise.families.blocks._posterior import Basis, Posterior
from linkwise.families.blocks._settling import sample_at
from linkwise.graph.records import pair_keys
from linkwise.kernels.selection import Lists, Mask, offer, offerable, sort_list, worst_slot
from linkwise.predictor import Scorer, State

_SLACK = 1 + 1e-6
_SCORED = -np.inf
_FEW_TARGETS = 20


class Tables(NamedTuple):
    """A score is the mean over samples of rate[block, block] * (degree + g) * (degree + g)."""

    blocks: Array
    """By node and sample."""
    rates: Singles
    """By sample, block and block."""
    sent: Floats
    received: Floats
    g: Floats


class Reach(NamedTuple):
    """For each sample: each block's nodes by falling degree, and the blocks by falling promise."""

    bounds: Offsets
    members: Nodes
    peaks: Floats
    order: Array


class BlockScorer(Scorer):
    pairs_per_chunk = 1 << 15
    sources_per_chunk = 1 << 8

    def __init__(
        self, basis: Basis, state: State, groups: Callable[[], Any], *, by_relation: bool
    ) -> None:
        self._basis, self._state, self._by_relation = basis, state, by_relation
        self.memberships = functools.cache(groups)
        self._n_samples = len(state["blocks"])
        self._tables = self._tabulate(None)
        self._sorted: Reach | None = None
        self._sorting = threading.Lock()
        self._of_relation: dict[int, Self] = {}

    def posteriors(self) -> Iterator[Posterior]:
        return map(self._posterior, range(self._n_samples))

    def given(self, relation: int | None, time: float | None) -> Self | None:
        if time is not None or (relation is not None and not self._by_relation):
            return None
        if relation is None:
            return self
        scorer = self._of_relation.get(relation)
        if scorer is None:
            scorer = copy.copy(self)
            scorer._tables, scorer._sorted = self._tabulate(relation), None
            self._of_relation = {relation: scorer}
        return scorer

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        scores = np.empty(len(sources))
        _score_pairs(self._tables, sources, targets, scores)
        return scores

    def as_absent(self, sources: Nodes, targets: Nodes) -> Floats:
        """Weighs each sample by how much likelier the graph is under it without the link."""
        seen = self._basis.seen
        keys, wanted = pair_keys(seen.source, seen.target), pair_keys(sources, targets)
        rows = np.flatnonzero(np.isin(keys, wanted))

        def work(number: int) -> tuple[Floats, Floats]:
            return self._posterior(number).without(rows)

        total = weights = np.array(-np.inf)
        for scores, weight in threads.map_chunks(work, range(self._n_samples), "Auditing"):
            total = np.logaddexp(total, weight + np.log(scores))
            weights = np.logaddexp(weights, weight)
        return np.exp(total - weights)[np.searchsorted(np.unique(keys[rows]), wanted)]

    def prepare_lists(self) -> None:
        if self._basis.seen.n_relations == 1:
            self._reach()

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        if np.count_nonzero(mask.allowed) <= _FEW_TARGETS:
            return super().best(sources, k, mask)
        out, n = Lists.room(len(sources), k), len(mask.allowed)
        excess, met = np.zeros(n), np.empty(n + 1, np.int32)
        _best_targets(self._tables, self._reach(), sources, k, mask, excess, met, out)
        return out.trimmed()

    def _posterior(self, number: int) -> Posterior:
        return Posterior(self._basis, sample_at(self._state, number))

    def _tabulate(self, relation: int | None) -> Tables:
        basis, blocks = self._basis, self._state["blocks"]
        rates = np.zeros((len(blocks), *[int(blocks.max()) + 1] * 2), np.float32)

        def work(number: int) -> None:
            posterior = self._posterior(number)
            each = np.arange(posterior.n_blocks)
            table = posterior.between(each[:, None], each, relation)
            if basis.seen.bipartite:
                on_left = np.isin(each, posterior.block[: basis.seen.n_left])
                table = table * np.outer(on_left, ~on_left)
                table = table + table.T
            rates[number, : len(each), : len(each)] = table

        threads.run_chunks(work, range(len(blocks)), "Tabulating blocks")
        degrees = basis.degrees * basis.seen.counted
        if basis.seen.bipartite:
            degrees = degrees.sum(axis=0, keepdims=True)
        by_node = np.ascontiguousarray(blocks.T, np.uint16)
        g = self._state["degree_prior"].astype(np.float64)
        return Tables(by_node, rates, degrees[0], degrees[-1], g)

    def _reach(self) -> Reach:
        with self._sorting:
            self._sorted = self._sorted or self._sort()
        return self._sorted

    def _sort(self) -> Reach:
        tables, (n_samples, k, _) = self._tables, self._tables.rates.shape
        by_degree = np.argsort(-tables.received, kind="stable").astype(np.int32)
        reach = Reach(
            np.empty((n_samples, k + 1), np.int64),
            np.empty((n_samples, len(by_degree)), np.int32),
            np.empty((n_samples, k)),
            np.empty((n_samples, k, k), np.uint16),
        )

        def work(t: int) -> None:
            block = tables.blocks[by_degree, t]
            reach.bounds[t] = offsets(np.bincount(block, minlength=k))
            reach.members[t] = by_degree[np.argsort(block, kind="stable")]
            heads = reach.members[t].take(reach.bounds[t, :-1], mode="clip")
            reach.peaks[t] = tables.received[heads] + tables.g[t]
            reach.order[t] = np.argsort(-(tables.rates[t] * reach.peaks[t]), axis=1)

        threads.run_chunks(work, range(n_samples), "Sorting blocks")
        return reach


@inline
def _score(tables: Tables, source: int, target: int) -> float:
    one, other = tables.blocks[u64(source)], tables.blocks[u64(target)]
    sent, received, total = tables.sent[source], tables.received[target], 0.0
    for t in range(u64(len(one))):
        total += tables.rates[t, one[t], other[t]] * (
            (sent + tables.g[t]) * (received + tables.g[t])
        )
    return total / len(one)


@kernel
def _score_pairs(tables: Tables, sources: Nodes, targets: Nodes, scores: Floats) -> None:
    for j in range(len(sources)):
        scores[j] = _score(tables, sources[j], targets[j])


@kernel
def _best_targets(
    tables: Tables, reach: Reach, sources: Nodes, k: int, mask: Mask, excess: Floats, met: Nodes,
    out: Lists,
) -> None:  # fmt: skip
    """A score is at most any level plus the mean excess of its terms over that level.

    So only the terms above half of the k-th best score are read, and only the targets whose bound
    reaches that score are scored. The first sample alone gives a k-th best score to start from.
    """
    first, n_samples = 0, len(tables.g)
    for i in range(len(sources)):
        source, size, bar, n_met = i64(sources[i]), i64(0), 0.0, 0
        for t in range(n_samples):
            r, level = tables.blocks[source, t], bar / 2
            for s in reach.order[t, r]:
                factor = tables.rates[t, r, s] * (tables.sent[source] + tables.g[t])
                if factor * reach.peaks[t, s] <= level:
                    break
                for target in reach.members[t, reach.bounds[t, s] : reach.bounds[t, s + 1]]:
                    term = factor * (tables.received[u64(target)] + tables.g[t])
                    if term <= level:
                        break
                    met[u64(n_met)] = target
                    n_met += excess[u64(target)] == 0
                    excess[u64(target)] += term - level if t else _SCORED
                    if not t and offerable(mask, source, target):
                        size = offer(
                            out, first, size, k, i64(target), _score(tables, source, target)
                        )
                        bar = out.scores[worst_slot(first, k)] if size == k else 0.0
                        level = bar / 2
            if size < k:
                break  # every target has been scored
        level = bar / 2
        for target in met[:n_met]:
            bound, excess[target] = (level + excess[target] / n_samples) * _SLACK, 0.0
            if bound >= bar and offerable(mask, source, target):
                size = offer(out, first, size, k, i64(target), _score(tables, source, target))
                bar = out.scores[worst_slot(first, k)] if size == k else 0.0
        sort_list(out, first, size, k)
        out.counts[i] = size
        first += size
