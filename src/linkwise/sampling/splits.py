"""Ways to hide links. A link is hidden whole: with all its repeats, and in both directions unless
the graph is directed. The training graph keeps every node, at the same position."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Array, Flags
from linkwise.errors import InputError, OptionError, UnsupportedError
from linkwise.graph import Graph
from linkwise.graph.records import Records
from linkwise.sampling.pair_space import PairSpace
from linkwise.streams import generator
from linkwise.text import count

SHARE = 0.1
_MOST_HELD_OUT = 20_000_000


@dataclass(frozen=True, eq=False)
class Split:
    """A graph to learn from, and the links to find."""

    train: Graph
    test: Records
    """Positions of distinct links that ``train`` lacks."""
    description: str
    eligible: Flags | None = None
    """The nodes whose pairs are ranked, if not all."""
    excluded: Records | None = None
    """Further pairs that are not ranked."""
    pool: Records | None = None
    """The only non-links that are ranked, if the split itself holds them out."""

    def __post_init__(self) -> None:
        if not len(self.test):
            raise InputError(f"The test set is empty. {self.description}")
        if not self.train.n_edges:
            raise InputError(f"No link is left to learn from. {self.description}")

    @cached_property
    def barred(self) -> list[Records]:
        """The pairs that are never ranked."""
        train = self.train
        known = [Records(train.links.source, train.links.target), train.non_links, train.unknown]
        return known if self.excluded is None else [*known, self.excluded]

    @cached_property
    def non_links(self) -> PairSpace:
        """The pairs that the test links are ranked against, unless there is a ``pool``."""
        return PairSpace(self.train, [*self.barred, self.test], self.eligible)

    @property
    def n_non_links(self) -> int:
        return len(self.non_links if self.pool is None else self.pool)

    def frame(self, pairs: Records | None = None) -> pl.DataFrame:
        """The test links, or other pairs, under the user's labels."""
        pairs, relations = self.test if pairs is None else pairs, self.train.relations
        frame = self.train.index.frame(pairs.source, pairs.target)
        if pairs.relation is None or relations is None:
            return frame
        return frame.with_columns(relation=relations.take(pairs.relation))


def random_split(graph: Graph, share: float = SHARE, seed: int = 0, repeat: int = 0) -> Split:
    """Hide a share of the links, drawn uniformly."""
    size = _size(share, graph.n_edges)
    hidden = generator(seed, "split", repeat).choice(graph.n_edges, size, replace=False)
    return _hiding(graph, hidden, "drawn uniformly")


def connected_split(graph: Graph, share: float = SHARE, seed: int = 0, repeat: int = 0) -> Split:
    """Hide links from outside a random spanning forest, so that no component falls apart."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    rng, links, n = generator(seed, "split", repeat), graph.links, graph.n_nodes
    size, order = _size(share, graph.n_edges), rng.permutation(graph.n_edges) + 1.0
    costs = sparse.csr_array((order, (links.source, links.target)), shape=(n, n))
    spare = np.flatnonzero(~np.isin(order, minimum_spanning_tree(costs).data))
    if size > len(spare):
        raise InputError(
            f"Cannot hide {count(size, 'link')} and keep the graph connected: only "
            f"{len(spare):,} can go. Hide a smaller share, or use a random split."
        )
    hidden = rng.choice(spare, size, replace=False)
    return _hiding(graph, hidden, "drawn from outside a random spanning forest")


def k_fold(graph: Graph, folds: int = 10, seed: int = 0) -> Iterator[Split]:
    """Hide each link in exactly one of the splits."""
    if not 2 <= folds <= graph.n_edges:
        raise OptionError(
            f"The folds must number from 2 to the {count(graph.n_edges, 'link')}, not {folds}."
        )
    parts = np.array_split(generator(seed, "folds").permutation(graph.n_edges), folds)
    return (_hiding(graph, part, f"each in one of {folds} folds") for part in parts)


def pair_split(graph: Graph, share: float = 0.2, seed: int = 0, repeat: int = 0) -> Split:
    """Hold out a share of the observed pairs, linked or not, and mark them unknown in training.

    If the graph lists its non-links, only those and the links count as observed. With several
    relations a pair is held out in all of them, and each is asked about.
    """
    rng, links = generator(seed, "split", repeat), Records(graph.links.source, graph.links.target)
    kinds = len(graph.relations or ())
    if len(graph.non_links):
        observed = joined(links, graph.non_links).sorted(graph.directed)
        held = observed.take(np.sort(rng.permutation(len(observed))[: _size(share, len(observed))]))
    else:
        space = PairSpace(graph, [graph.unknown])
        size = _size(share, len(space))
        if size * max(kinds, 1) > _MOST_HELD_OUT:
            raise UnsupportedError(
                f"Holding out {count(size, 'pair')} takes too much memory. Hold out a smaller "
                "share, or use a random split."
            )
        held = space.sample(size, rng)

    def among_held(pairs: Records) -> Flags:
        return np.isin(_cell_keys(graph, pairs), _cell_keys(graph, held))

    train = graph.keep_records(~among_held(graph.records)).replace(
        unknown=joined(graph.unknown, held).sorted(graph.directed),
        non_links=graph.non_links.take(~among_held(graph.non_links)),
    )
    cells = held
    if kinds:
        relation = np.tile(np.arange(kinds, dtype=np.int32), len(held))
        cells = Records(held.source.repeat(kinds), held.target.repeat(kinds), relation)
    linked = np.isin(_cell_keys(graph, cells, kinds), _cell_keys(graph, graph.records, kinds))
    asked = f", in each of {count(kinds, 'relation')}" if kinds else ""
    words = f"{count(len(held), 'pair')}, linked or not, held out as unobserved{asked}."
    return Split(train, cells.take(linked), words, pool=cells.take(~linked))


def joined(*parts: Records) -> Records:
    """The rows of all the parts in turn, with the columns that they all have."""
    tables = [part.columns() for part in parts]
    shared = (name for name in tables[0] if all(name in table for table in tables))
    return Records(**{name: np.concatenate([table[name] for table in tables]) for name in shared})


def checked_share(share: float) -> float:
    if not 0 < share < 1:
        raise OptionError(f"The test share must be above 0 and below 1, such as 0.1, not {share}.")
    return share


def _size(share: float, total: int) -> int:
    return min(total, max(1, round(checked_share(share) * total)))


def _cell_keys(graph: Graph, pairs: Records, kinds: int = 0) -> Array:
    keys = pairs.source.astype(np.int64) * graph.n_nodes + pairs.target
    return keys * kinds + pairs.relation if kinds and pairs.relation is not None else keys


def _hiding(graph: Graph, hidden: Array, how: str) -> Split:
    hidden = np.sort(hidden)
    test = Records(graph.links.source[hidden], graph.links.target[hidden])
    words = f"{len(hidden):,} of {count(graph.n_edges, 'link')} hidden, {how}."
    return Split(graph.without_links(hidden), test, words)
