"""Lists over a whole graph, from a scorer's lists for one chunk of sources at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, Offsets, offsets
from linkwise.graph.records import pair_keys
from linkwise.kernels.selection import Mask
from linkwise.predictor.scorer import Scorer

Result = TypeVar("Result")

_ENTRIES_PER_CHUNK = 1 << 21
_FEWEST_CHUNKS = 12
_FEWEST_SOURCES = 32
_FIRST_DEPTH = 8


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


def per_source(
    scorer: Scorer, sources: Nodes, k: int, mask: Mask, finish: Callable[[Ranked], Result]
) -> Iterator[Result]:
    """``finish`` of each chunk of the sources' best ``k`` targets, in the order of the sources."""
    k = max(1, min(k, int(np.count_nonzero(mask.allowed))))
    even = max(_FEWEST_SOURCES, -(-len(sources) // _FEWEST_CHUNKS))
    size = max(1, min(scorer.sources_per_chunk, _ENTRIES_PER_CHUNK // k, even))

    def work(span: slice) -> Result:
        counts, targets, scores = scorer.best(sources[span], k, mask)
        ranks = np.arange(1, len(targets) + 1, dtype=np.int32)
        ranks -= np.repeat(offsets(counts)[:-1].astype(np.int32), counts)
        return finish(Ranked(np.repeat(sources[span], counts), targets, ranks, scores))

    return threads.map_chunks(work, threads.spans(len(sources), size), "Ranking")


def overall(scorer: Scorer, sources: Nodes, n: int, mask: Mask, directed: bool) -> Ranked:
    """The best ``n`` pairs, by score, then source, then rank.

    Every source gives a short list. One whose last entry is still among the best ``n`` may have
    more to give, and is asked for a longer list, until no such source is left.
    """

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
        for part in per_source(scorer, sources, k, mask, shortlist):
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
        k *= 4
    return best.take(_first_of_each_pair(best, directed))


def _in_order(pairs: Ranked) -> Offsets:
    return np.lexsort((pairs.ranks, pairs.sources, -pairs.scores))


def _first_of_each_pair(pairs: Ranked, directed: bool) -> Offsets:
    if directed:
        return np.arange(len(pairs.scores))
    low, high = np.minimum(pairs.sources, pairs.targets), np.maximum(pairs.sources, pairs.targets)
    return np.sort(np.unique(pair_keys(low, high), return_index=True)[1])
