"""Each node's list, a stretch of nodes at a time."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from linkwise import cluster, threads
from linkwise.arrays import Floats, Nodes
from linkwise.graph.nodes import opposite
from linkwise.predictor.ranking import Ranked
from linkwise.predictor.serving import Listing

_USUAL_PARTS = 256
_ROWS_PER_PART = 1 << 20


class Totals(NamedTuple):
    """What is remembered of lists that were passed on."""

    rows: int = 0
    score: float = 0.0

    @classmethod
    def of(cls, links: pl.DataFrame) -> "Totals":
        return cls(links.height, float(links["score"].to_numpy().sum()))

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.rows + other.rows, self.score + other.score)

    def as_scores(self) -> Floats:
        """As many scores, with the same sum, in no memory."""
        return np.broadcast_to(self.score / max(self.rows, 1), self.rows)


class Stream:
    """The rows of ``recommend``, made only as they are asked for. Iterate, or :meth:`write`."""

    def __init__(
        self, listing: Listing, k: int | None, explain: bool = False, client: Any = None
    ) -> None:
        self.listing, self.k, self.explain, self.client = listing, k, explain, client
        self.sources = listing.sources(client is not None or cluster.in_use())
        self.chunk_size = listing.chunk_size(len(self.sources), k)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Frames of about a million rows at most. There is always one."""
        with cluster.connection(self.client) as client:
            with cluster.using(client):  # only for this call: the reader's own work stays here
                frames = cluster.spread(self.maker(), self.parts(), "Ranking")
            yield from frames

    def write(self, path: str | PathLike[str]) -> Totals:
        """Write a file, or a folder of Parquet files if ``path`` ends in a slash.

        A run that was interrupted resumes from the parts that it had finished.
        """
        from linkwise.io.streamed import write_stream

        return write_stream(self, path)

    def collect(self) -> pl.DataFrame:
        # Polars' concat would use its thread pool, which hangs in a forked process.
        frames = self.listing.per_source(self.sources, self.k, self._labeller())
        whole = next(frames)
        for frame in frames:
            whole.vstack(frame, in_place=True)
        return whole

    def parts(self) -> list[Nodes]:
        """The sources in runs of whole chunks, each worth a file of its own."""
        chunks = -(-len(self.sources) // self.chunk_size)
        fitting = _ROWS_PER_PART // (self.chunk_size * self.listing.depth(self.k))
        size = self.chunk_size * max(1, min(-(-chunks // _USUAL_PARTS), fitting))
        return [self.sources[span] for span in threads.spans(len(self.sources), size)]

    def maker(self) -> Callable[[Nodes], pl.DataFrame]:
        """The function that turns one of the :meth:`parts` into its frame."""
        listing, k, size, labelled = self.listing, self.k, self.chunk_size, self._labeller()

        def make(part: Nodes) -> pl.DataFrame:
            spans = threads.spans(len(part), size)
            chunks = threads.run_chunks(lambda span: listing.ranked(part[span], k), spans, "")
            return labelled(Ranked.joined(chunks))

        return make

    def _labeller(self) -> Callable[[Ranked], pl.DataFrame]:
        view, side, explain = self.listing.view, self.listing.limits.side, self.explain
        graph = view.served.graph

        def labelled(part: Ranked) -> pl.DataFrame:
            source = graph.index.take(part.sources, side)
            target = graph.index.take(part.targets, opposite(side))
            columns = {"source": source, "target": target, "rank": part.ranks, "score": part.scores}
            if not explain:
                return pl.DataFrame(columns)
            from linkwise.predictor.explaining import with_reasons

            return with_reasons(graph, view.scorer, pl.DataFrame(columns), side)

        return labelled
