"""The part of a model that works on positions."""

from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np

from linkwise import threads
from linkwise.arrays import Array, Floats, Nodes, offsets
from linkwise.kernels.selection import Lists, Mask, best_of_runs

_MOST_SCANNED = 1e11

Runner = Callable[[str, Sequence[tuple[Array, ...]]], Iterator[Floats]]
"""Calls the scorer's method of this name with each chunk's arguments, wherever chunks run."""


class Scorer:
    """Scores one chunk of valid positions at a time. Many threads call it at once.

    A pair's score must be finite, the same in any chunk, and on an undirected graph the same in
    either order.
    """

    pairs_per_chunk = 1 << 17
    sources_per_chunk = 1 << 10
    """Sized so that a chunk takes well under a second."""
    most_scanned_pairs = np.inf
    """If lists score every allowed target: the most pairs that one call may cover."""
    floor = -np.inf
    """A score at or below this means no evidence, and keeps the pair off every list."""

    def prepare_lists(self) -> None:
        """Build what only :meth:`best` needs. Called once, before the first list."""

    def too_many(self, n_sources: int, n_targets: int) -> str | None:
        """Why one machine should not make lists for so many nodes, if it should not."""
        own = type(self).best is not Scorer.best or type(self).candidates is not Scorer.candidates
        most = self.most_scanned_pairs if own else min(self.most_scanned_pairs, _MOST_SCANNED)
        if n_sources * n_targets <= most:
            return None
        return f"would score all {n_sources * n_targets:,} pairs, and its limit is {most:,.0f}"

    def given(self, relation: int | None, time: float | None) -> Self | None:
        """The scorer for one relation or time, if the method's scores depend on them."""
        return self if relation is None and time is None else None

    def pairs(self, sources: Nodes, targets: Nodes) -> Floats:
        raise NotImplementedError

    def many(self, sources: Nodes, targets: Nodes, run: Runner) -> Floats:
        """:meth:`pairs` for any number of them, which it cuts into chunks."""
        scores, spans = np.empty(len(sources)), threads.spans(len(sources), self.pairs_per_chunk)
        chunks = [(sources[span], targets[span]) for span in spans]
        for span, own in zip(spans, run("pairs", chunks), strict=True):
            scores[span] = own
        return scores

    def as_absent(self, sources: Nodes, targets: Nodes) -> Floats | None:
        """The score of each existing link as if it alone were absent, if there is a direct way."""
        return None

    def reasons(self, sources: Nodes, targets: Nodes) -> dict[str, Floats] | None:
        """Named parts that add up to each pair's log-odds, if the scorer has such parts.

        The first is the base that all pairs share; the other names are plain words.
        """
        return None

    def embedding(self) -> Array | None:
        """A vector per node, if the method has them."""
        return None

    def candidates(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        """Scored targets, in any order, among which each source's best ``k`` are.

        By default these are all the allowed nodes, which takes quadratic time.
        """
        allowed = np.flatnonzero(mask.allowed).astype(np.int32)
        rows, targets = np.repeat(sources, len(allowed)), np.tile(allowed, len(sources))
        distinct = rows != targets
        targets = targets[distinct]
        return Lists(
            len(allowed) - mask.allowed[sources].astype(np.int64),
            targets,
            self.pairs(rows[distinct], targets),
        )

    def best(self, sources: Nodes, k: int, mask: Mask) -> Lists:
        """Each source's best ``k`` targets outside the mask, with ties in a fixed order."""
        counts, targets, scores = self.candidates(sources, k, mask)
        out = Lists.room(len(sources), min(k, int(counts.max(initial=0))))
        best_of_runs(sources, offsets(counts), targets, scores, self.floor, mask, k, out)
        return out.trimmed()
