"""The training pairs: every link, and all or a sample of the observed non-links."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linkwise.arrays import Array, Flags, Floats, Nodes, Offsets, Singles, offsets
from linkwise.families.latent_features._attributes import PairAttributes
from linkwise.graph import Graph
from linkwise.graph.records import Links, Records
from linkwise.sampling.pair_space import PairSpace


class Pairs(NamedTuple):
    """Sorted by relation, and within a relation the links first."""

    source: Nodes
    target: Nodes
    relation: Nodes
    linked: Flags
    attributes: Singles
    """x_ij, a row per pair."""
    kept: Floats
    """For each relation, the share of its observed non-links that are here."""
    n_nodes: int
    symmetric: bool

    @property
    def size(self) -> int:
        return len(self.source)

    def spans(self) -> list[slice]:
        """The pairs of each relation."""
        bounds = np.searchsorted(self.relation, np.arange(len(self.kept) + 1, dtype=np.int32))
        return list(map(slice, bounds[:-1], bounds[1:]))

    def take(self, rows: Array) -> "Pairs":
        return Pairs._make([*(column[rows] for column in self[:5]), *self[5:]])

    def attribute_term(self, linear: Floats) -> Floats:
        """beta' x_ij, where a row of ``linear`` holds a relation's offset and then its beta."""
        term = np.zeros(self.size)
        for column, beta in zip(self.attributes.T, linear.T[1:], strict=True):
            term += column * beta[self.relation]
        return term


class Batches:
    """Draws links and non-links in equal numbers, each with the count of pairs it stands for."""

    def __init__(self, pairs: Pairs, size: int) -> None:
        self._pairs = pairs
        self._kinds = [np.flatnonzero(flags) for flags in (pairs.linked, ~pairs.linked)]
        self._half = size // 2
        self.heaviest = [max(len(kind) / self._half, 1.0) for kind in self._kinds]

    def draw(self, rng: np.random.Generator) -> tuple[Pairs, Floats]:
        drawn = [
            kind[rng.integers(len(kind), size=self._half)] if len(kind) > self._half else kind
            for kind in self._kinds
        ]
        batch = self._pairs.take(np.sort(np.concatenate(drawn)))
        return batch, np.where(batch.linked, *self.heaviest)


def layers(graph: Graph, labels: Array | None, count: int) -> list[Records]:
    """The distinct links among the records with each label from 0 to ``count``."""
    if labels is None:
        return [Records(graph.links.source, graph.links.target)]
    order, bounds = np.argsort(labels, kind="stable"), offsets(np.bincount(labels, None, count))
    ends = Records(graph.records.source, graph.records.target)
    found = (Links(ends.take(rows)) for rows in np.split(order, bounds[1:-1]))
    return [Records(links.source, links.target) for links in found]


def training_pairs(
    graph: Graph,
    links: Sequence[Sequence[Records | None]],
    per_link: float,
    attributes: PairAttributes,
    rng: np.random.Generator,
) -> Pairs:
    """The pairs of ``links[relation][period]``; a period that is ``None`` is unobserved.

    Node i of period t becomes node ``i * periods + t``. Pairs known to be absent are always kept.
    """
    parts: list[tuple[Records, int, int, bool]] = []
    kept, n_periods = np.ones(len(links)), len(links[0])
    for relation, periods in enumerate(links):
        seen = {t: layer for t, layer in enumerate(periods) if layer is not None}
        n_links = sum(map(len, seen.values()))
        unlinked = len(seen) * (graph.n_pairs - len(graph.unknown)) - n_links
        share = min(1.0, per_link * max(n_links, 1) / max(unlinked, 1))
        parts += [(layer, relation, t, True) for t, layer in seen.items()]
        drawn = 0
        for t, layer in seen.items():
            space = PairSpace(graph, [layer, graph.unknown, graph.non_links])
            sample = space.sample(int(np.ceil(share * len(space))), rng) + graph.non_links
            parts.append((sample, relation, t, False))
            drawn += len(sample)
        kept[relation] = max(drawn, 1) / max(unlinked, 1)

    records, relations, times, linked = zip(*parts, strict=True)
    sizes: Offsets = np.array([len(part) for part in records])
    source = np.concatenate([part.source for part in records])
    target = np.concatenate([part.target for part in records])
    values = attributes.of(source, target)
    if n_periods > 1:
        period = np.repeat(np.array(times, np.int32), sizes)
        source, target = source * n_periods + period, target * n_periods + period
    return Pairs(
        source, target, np.repeat(np.array(relations, np.int32), sizes), np.repeat(linked, sizes),
        values, kept, graph.n_nodes * n_periods, not (graph.directed or graph.bipartite),
    )  # fmt: skip
