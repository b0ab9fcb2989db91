"""Ranking the test links against every non-link, in memory that follows the links.

A small graph has all its pairs scored. On a large one each node lists its best targets, as it
would for a user, and a uniform sample stands for the pairs below the lists. That is still exact
for a score that gives most pairs no evidence at all, as the neighbourhood scores do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkwise import progress, threads
from linkwise.arrays import Flags, Floats, Nodes, Offsets, stretches
from linkwise.errors import UnsupportedError
from linkwise.evaluation.entrants import Fitted
from linkwise.graph.records import Records, pair_keys
from linkwise.kernels.selection import Lists, Mask
from linkwise.metrics import Standing, Tally
from linkwise.predictor import Scorer
from linkwise.predictor.ranking import chunk_size
from linkwise.sampling.splits import Split, joined
from linkwise.streams import generator

SAMPLE = 1 << 18
ALWAYS_EXACT = 1 << 21
"""Up to this many non-links, no figure is an estimate."""
_PAIRS_PER_CHUNK = 1 << 20
_SPARSE_SHARE = 0.3
_SPARSE_PAIRS_PER_LINK = 20
_AMPLE_LIST = 32
_DEEPENING = 6


@dataclass(frozen=True, eq=False)
class Ranking:
    overall: Standing
    by_node: Standing
    """Each test link on the list of its source, and then of its target if it is on both."""
    best_non_links: Floats
    """The highest scores of non-links, as many as there are test links, best first."""
    exact: bool = True


def rank_all(fitted: Fitted, split: Split, positives: Floats, k: int, exact: bool) -> Ranking:
    """``k`` is the depth to which each node's list must be exact."""
    space, n = split.non_links, len(positives)
    if fitted.model is None or split.pool is not None or len(space) <= SAMPLE:
        return rank_scored(split, positives, scored_non_links(fitted, split))

    if not exact and (why := fitted.model.scorer.too_many(len(space.sources), len(space.targets))):
        raise UnsupportedError(
            f"To rank all non-links it {why}. Use --negatives uniform --no-lists."
        )
    sample = space.sample(SAMPLE, generator(0, "below the lists"))
    scores, scorer = fitted.score(sample), fitted.model.scorer
    share = np.mean(scores > scorer.floor)
    affordable = 2 * ALWAYS_EXACT + _SPARSE_PAIRS_PER_LINK * split.train.n_edges
    sparse = share <= _SPARSE_SHARE and (exact or share * len(space) <= affordable)
    exact = exact or len(space) <= max(ALWAYS_EXACT, 20 * n)
    if sparse or not exact:
        # The bar is low enough that the n best pairs are all but sure to be above it.
        place = 5 + 10 * n * SAMPLE // len(space)
        bar = scorer.floor if sparse else max(scorer.floor, np.partition(scores, -place)[-place])
        lists = _ByLists(fitted.model.listing()[0], split, positives, sample, scores, bar, k)
        ranking = lists.rank()
        if ranking.exact or not exact:
            return ranking
    return rank_scored(split, positives, scored_non_links(fitted, split))


def scored_non_links(fitted: Fitted, split: Split) -> Iterator[tuple[Records, Floats]]:
    spans = threads.spans(split.n_non_links, _PAIRS_PER_CHUNK)
    source = split.non_links if split.pool is None else split.pool
    with progress.track("Scoring all non-links", len(spans)) as advance:
        for span in spans:
            pairs = source.take(np.r_[span])
            yield pairs, fitted.score(pairs)
            advance(1)


def rank_scored(
    split: Split, positives: Floats, chunks: Iterator[tuple[Records, Floats]]
) -> Ranking:
    space = split.non_links
    ends = 1 + space.two_way
    overall, by_node = Tally(positives), Tally(np.tile(positives, ends), space.listers(split.test))
    asked = np.bincount(by_node.lists, minlength=split.train.n_nodes) > 0
    best = np.empty(0)
    counts, node_counts = overall.count(best), by_node.count(best)
    for pairs, scores in chunks:
        counts += overall.count(scores)
        for nodes in (pairs.source, pairs.target)[:ends]:
            node_counts += by_node.count(scores[asked[nodes]], nodes[asked[nodes]])
        best = _highest(np.r_[best, scores], len(positives))
    return Ranking(
        Standing(overall.lists, positives, *overall.totals(counts)),
        Standing(by_node.lists, np.tile(positives, ends), *by_node.totals(node_counts)),
        np.sort(best)[::-1],
    )


def _highest(scores: Floats, n: int) -> Floats:
    return scores if len(scores) <= n else np.partition(scores, -n)[-n:]


class _Probes(NamedTuple):
    """Pairs to look for on the lists, once from each end that lists them, sorted."""

    keys: Offsets
    rows: Offsets
    """The place of each among the ends: sources first, then targets."""

    @classmethod
    def of(cls, pairs: Records, two_way: bool) -> "_Probes":
        ends = joined(pairs, Records(pairs.target, pairs.source)) if two_way else pairs
        keys = pair_keys(ends.source, ends.target)
        rows = np.argsort(keys)
        return cls(keys[rows], rows)

    def of_nodes(self, nodes: Nodes) -> "_Probes":
        first, last = (np.searchsorted(self.keys, pair_keys(x, 0 * x)) for x in (nodes, nodes + 1))
        taken = stretches(first, last - first)
        return _Probes(self.keys[taken], self.rows[taken])

    def among(self, keys: Offsets) -> tuple[Flags, Offsets]:
        """Which of these keys are probes, and the places of those probes."""
        places = np.searchsorted(self.keys, keys)
        found = np.append(self.keys, -1)[places] == keys
        return found, places[found]


class _ByLists:
    """Counts every listed pair above ``bar``, and takes the sample's word for the rest.

    A link that the method fails to list ranks below its node's list, whatever it scores.
    """

    def __init__(
        self, scorer: Scorer, split: Split, positives: Floats, sample: Records, scores: Floats,
        bar: float, k: int,
    ) -> None:  # fmt: skip
        space, graph = split.non_links, split.train
        self.scorer, self.space, self.bar, self.k = scorer, space, bar, k
        self.ends = 1 + space.two_way
        barred = joined(*split.barred)
        lists = graph.pair_lists(barred.source, barred.target)
        allowed = np.bincount(space.targets, minlength=graph.n_nodes) > 0
        self.mask = Mask(lists.indptr, lists.indices, allowed)
        self.lengths = space.list_lengths()
        self.positives, self.sample, self.sorted_sample = positives, scores, np.sort(scores)
        self.links, self.drawn = (_Probes.of(p, space.two_way) for p in (split.test, sample))
        self.nodes = space.listers(split.test).astype(np.int64)
        # What is not listed cannot be above the bar; a link is tallied for either outcome.
        self.cap = bar if bar > scorer.floor else np.inf
        self.tally = Tally(np.r_[positives, np.minimum(positives, self.cap)])
        # Chunks fill these in, each its own entries.
        self.link_seen = np.zeros(len(self.nodes), np.bool_)
        self.drawn_seen = np.zeros(len(self.drawn.rows), np.bool_)
        self.by_node = np.empty((3, len(self.nodes)))

    def rank(self) -> Ranking:
        n, best = len(self.positives), np.empty(0)
        counts = self.tally.count(best)
        for scores in self._listed_scores():
            counts += self.tally.count(scores)
            best = _highest(np.r_[best, scores], self.ends * n)
        counts /= self.ends

        below = np.minimum(np.tile(self.sample, self.ends)[~self.drawn_seen], self.cap)
        rest = len(self.space) - counts.sum()
        counts += self.tally.count(below) * rest / max(len(below), 1)
        seen = self.link_seen.reshape(self.ends, n).any(axis=0)
        rows = np.arange(n) + n * ~seen
        scores = np.where(seen, self.positives, np.minimum(self.positives, self.cap))
        floor, (own, above, tied) = self.scorer.floor, self.by_node
        best = np.r_[np.sort(best)[:: -self.ends], np.full(n, self.bar)][:n]
        return Ranking(
            Standing(self.tally.lists[rows], scores, *(x[rows] for x in self.tally.totals(counts))),
            Standing(self.nodes, own, above, tied, self.lengths[self.nodes].astype(np.float64)),
            best,
            bool(self.bar == floor and (below == floor).all() and (scores[~seen] == floor).all()),
        )

    def _listed_scores(self) -> Iterator[Floats]:
        """Ask for short lists, and for longer ones from the nodes that have more to tell."""
        sources, longest = self.space.sources, len(self.space.targets)
        usual = np.mean(self.sample > self.bar) * longest
        # Lists past k sharpen MRR, and are asked for as far as they come cheap.
        ample = min(_AMPLE_LIST, _PAIRS_PER_CHUNK // len(sources))
        depth = max(self.k, ample, int(usual * (3 if self.bar == self.scorer.floor else 1)))
        while len(sources):
            depth = min(depth, longest + 1)
            size = chunk_size(self.scorer, len(sources), depth)
            chunks = [sources[span] for span in threads.spans(len(sources), size)]
            unfinished = []
            for again, scores in threads.map_chunks(self._reader(depth), chunks, "Ranking"):
                unfinished.append(again)
                yield scores
            sources, depth = np.concatenate(unfinished), depth * _DEEPENING

    def _reader(self, depth: int) -> Callable[[Nodes], tuple[Nodes, Floats]]:
        def read(sources: Nodes) -> tuple[Nodes, Floats]:
            counts, targets, scores = self.scorer.best(sources, depth, self.mask)
            full, stops = counts == depth, np.cumsum(counts)
            last = np.full(len(sources), self.scorer.floor)
            last[full] = scores[stops[full] - 1]
            # A tie that holds a link and begins within the first k must be seen whole.
            links = self.links.of_nodes(sources)
            owner = np.searchsorted(sources, self.nodes[links.rows])
            level = owner[self.positives[links.rows % len(self.positives)] == last[owner]]
            level = level[full[level]]
            again = full & (last > self.bar)
            again[level[scores[stops[level] - depth + min(self.k, depth) - 1] == last[level]]] = (
                True
            )
            kept = np.repeat(~again, counts)
            done = Lists(counts[~again], targets[kept], scores[kept])
            return sources[again], self._settle(sources[~again], done, last[~again])

        return read

    def _settle(self, sources: Nodes, lists: Lists, last: Floats) -> Floats:
        """Record what finished lists tell, and give the scores of their non-links above the bar."""
        nodes, scores = np.repeat(sources, lists.counts), lists.scores
        keys, high = pair_keys(nodes, lists.targets), scores > self.bar
        drawn, links = self.drawn.of_nodes(sources), self.links.of_nodes(sources)
        self.drawn_seen[drawn.rows[drawn.among(keys[high])[1]]] = True
        is_link, places = links.among(keys)
        self.link_seen[links.rows[places]] = high[is_link]
        if len(links.rows):
            owner = np.searchsorted(sources, self.nodes[links.rows])
            own, last = self.positives[links.rows % len(self.positives)], last[owner]
            own = np.where(own > last, np.nextafter(last, -np.inf), own).clip(min=self.scorer.floor)
            own[places] = scores[is_link]
            rivals = ~is_link & np.repeat(np.bincount(owner, None, len(sources)) > 0, lists.counts)
            standing = Standing.of(own, scores[rivals], (sources[owner], nodes[rivals]))
            unlisted = self.lengths[sources[owner]] - standing.negatives
            above, tied = self._shares_of_unlisted(own, last)
            totals = standing.above + unlisted * above, standing.tied + unlisted * tied
            self.by_node[:, links.rows] = own, *totals
        return scores[high & ~is_link]

    def _shares_of_unlisted(self, own: Floats, last: Floats) -> tuple[Floats, Floats]:
        """Of the pairs below a list that ends at ``last``, those above and level with ``own``."""
        reach = np.searchsorted(self.sorted_sample, last, "right")
        lower, upper = (
            np.searchsorted(self.sorted_sample, own, side) for side in ("left", "right")
        )
        beyond, whole = own < last, np.maximum(reach, 1)
        above, tied = beyond * (reach - upper) / whole, beyond * (upper - lower) / whole
        return above, np.where((last == self.scorer.floor) & (own == last), 1.0, tied)
