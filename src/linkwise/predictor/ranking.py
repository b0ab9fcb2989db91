"""Lists over a whole graph, from a scorer's lists for one chunk of sources at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from linkwise import cluster, threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, offsets
from linkwise.graph.records import pair_keys
from linkwise.kernels.selection import Mask
from linkwise.predictor.scorer import Scorer

Result = TypeVar("Result")

_ENTRIES_PER_CHUNK = 1 << 20
_FEWEST_CHUNKS = 12
_FEWEST_SOURCES = 32
_BRIEF_SOURCES = 4
_FIRST_DEPTH = 8
_DEEPENING = 4


class Ranked(NamedTuple):
    """Pairs of positions; ``ranks`` count from 1 within each source."""

    sources: Nodes
    targets: Nodes
    ranks: Nodes
    scores: Floats

    def take(self, rows: Array) -> "Ranked":
        return Ranked._make(column[rows] for column in self)

    @classmethod
    def joined(cls, parts: "list[Ranked]") -> "Ranked":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Lister:
    """A scorer with what its lists may hold: no masked pair, and no score below ``least``.

    A depth ``k`` of ``None`` asks for every pair that reaches ``least``.
    """

    def __init__(
        self, scorer: Scorer, mask: Mask, least: float | None = None, n_targets: int | None = None
    ) -> None:
        self.scorer, self.mask, self.least = scorer, mask, least
        self.n_targets = int(np.count_nonzero(mask.allowed)) if n_targets is None else n_targets

    def depth(self, k: int | None) -> int:
        return max(1, min(k or _FIRST_DEPTH, self.n_targets))

    def chunk_size(self, n_sources: int, k: int | None) -> int:
        return chunk_size(self.scorer, n_sources, self.depth(k))

    def ranked(self, sources: Nodes, k: int | None) -> Ranked:
        """The lists of one chunk of sources."""
        if k is not None:
            return self._best(sources, self.depth(k))
        depth, parts, left = self.depth(k), [], sources
        while True:
            size = chunk_size(self.scorer, len(sources), depth)
            lists = Ranked.joined(
                [self._best(left[s], depth) for s in threads.spans(len(left), size)]
            )
            left = lists.sources[(lists.ranks == depth) & (depth < self.n_targets)]
            parts.append(lists.take(~np.isin(lists.sources, left)))
            if not len(left):
                break
            depth = self.depth(depth * _DEEPENING)
        lists, order = Ranked.joined(parts), np.argsort(sources)
        places = order[np.searchsorted(sources, lists.sources, sorter=order)]
        return lists.take(np.argsort(places, kind="stable"))

    def per_source(
        self, sources: Nodes, k: int | None, finish: Callable[[Ranked], Result], spread: bool = True
    ) -> Iterator[Result]:
        """``finish`` of each chunk's lists, in order; ``spread`` lets a cluster take the chunks."""
        spans = threads.spans(len(sources), self.chunk_size(len(sources), k))
        return (cluster.spread if spread else threads.map_chunks)(
            lambda chunk: finish(self.ranked(chunk, k)),
            [sources[span] for span in spans],
            "Ranking",
            len(sources) <= _BRIEF_SOURCES,
        )

    def _best(self, sources: Nodes, k: int) -> Ranked:
        threads.checkpoint()
        counts, targets, scores = self.scorer.best(sources, k, self.mask)
        ranks = np.arange(1, len(targets) + 1, dtype=np.int32)
        ranks -= np.repeat(offsets(counts)[:-1].astype(np.int32), counts)
        lists = Ranked(np.repeat(sources, counts), targets, ranks, scores)
        return lists if self.least is None else lists.take(scores >= self.least)


def chunk_size(scorer: Scorer, n_sources: int, k: int) -> int:
    """Sources for one chunk: it is short and small, and even a small job has several."""
    even = max(_FEWEST_SOURCES, -(-n_sources // _FEWEST_CHUNKS))
    return max(1, min(scorer.sources_per_chunk, _ENTRIES_PER_CHUNK // k, even))


def per_source(
    scorer: Scorer, sources: Nodes, k: int, mask: Mask, finish: Callable[[Ranked], Result]
) -> Iterator[Result]:
    """``finish`` of each chunk of the sources' best ``k`` targets, on this machine's threads."""
    return Lister(scorer, mask).per_source(sources, k, finish, spread=False)


def overall(lister: Lister, sources: Nodes, n: int | None, directed: bool) -> Ranked:
    """The best ``n`` pairs, or all that the lister allows, by score, then source, then rank.

    Every source gives a short list. One whose last entry is still among the best ``n`` may have
    more to give, and is asked for a longer list, until no such source is left.
    """
    if n is None:
        best = Ranked.joined(list(lister.per_source(sources, None, lambda pairs: pairs)))
        best = best.take(_in_order(best))
        return best.take(_first_of_each_pair(best, directed))

    def shortlist(pairs: Ranked) -> Ranked:
        # A pair may be listed from both of its ends, so 2n entries are sure to hold n pairs.
        enough = n if directed else 2 * n
        if len(pairs.scores) <= enough:
            return pairs
        pairs = pairs.take(pairs.scores >= np.partition(pairs.scores, -enough)[-enough])
        return pairs.take(_in_order(pairs)[:enough])

    k = _FIRST_DEPTH + 4 * n // max(len(sources), 1)
    best = Ranked._make([*np.empty((3, 0), np.int32), np.empty(0)])
    while len(sources):
        parts, held = [best.take(~np.isin(best.sources, sources))], 0
        for part in lister.per_source(sources, k, shortlist):
            parts.append(part)
            held += len(part.scores)
            if held > 4 * n:
                parts, held = [shortlist(Ranked.joined(parts))], 0
        best = Ranked.joined(parts)
        best = best.take(_in_order(best))
        firsts = _first_of_each_pair(best, directed)[:n]
        if len(firsts) == n:
            best = best.take(np.arange(firsts[-1] + 1))
        sources = np.sort(best.sources[best.ranks == k])
        k *= _DEEPENING
    return best.take(_first_of_each_pair(best, directed))


def _in_order(pairs: Ranked) -> Offsets:
    return np.lexsort((pairs.ranks, pairs.sources, -pairs.scores))


def _first_of_each_pair(pairs: Ranked, directed: bool) -> Offsets:
    if directed:
        return np.arange(len(pairs.scores))
    low, high = np.minimum(pairs.sources, pairs.targets), np.maximum(pairs.sources, pairs.targets)
    return np.sort(np.unique(pair_keys(low, high), return_index=True)[1])
