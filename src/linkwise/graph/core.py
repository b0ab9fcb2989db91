"""The graph."""

from functools import cached_property
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from linkwise import progress
from linkwise.arrays import Array, Flags, Nodes, Offsets, offsets, run_starts
from linkwise.errors import InputError, OptionError
from linkwise.graph import build, export
from linkwise.graph.adjacency import Adjacency
from linkwise.graph.columns import under_header
from linkwise.graph.convert import edge_table
from linkwise.graph.ends import doubt_about_sides
from linkwise.graph.labels import MISSING, Labels, as_series
from linkwise.graph.node_table import node_table, with_side
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Links, Records
from linkwise.graph.roles import Column, remembered
from linkwise.text import count

Direction = Literal["both", "out", "in"]


class Graph:
    """A network with the user's labels. It never changes once built.

    Args:
        data: Pairs, a data frame, an array of two columns or two rows, an adjacency matrix, or a
            networkx or igraph graph.
        directed: Whether a row is an arc from source to target. A table is undirected unless
            told, and a matrix is directed unless it is symmetric.
        bipartite: Whether sources and targets are two kinds of node, with separate labels.
        source, target, weight, time, relation: Columns, by name or by number from 1. Columns
            with these names, and their usual synonyms, are found without being named; ``False``
            leaves such a column out.
        header: Whether the first of plain rows names the columns. A frame has its own names.
        nodes: Labels, or a frame of labels and attributes. It may add nodes without links.
        features: A matrix with a row per node, in the order of ``nodes``, else in the order in
            which ``data`` lists its nodes, else in that of ``labels``.
        unknown: Pairs that were never observed.
        non_links: Pairs that are known to be absent. They are never offered.

    >>> graph = Graph([("a", "b"), ("b", "a"), ("b", "c")])
    >>> graph.labels, graph.n_edges
    (['a', 'b', 'c'], 2)
    """

    index: NodeIndex
    directed: bool
    records: Records
    """Every row, sorted. Without direction, the end with the lower position comes first."""
    relations: Labels | None
    dated: bool
    """Whether the times were dates."""
    attributes: pl.DataFrame | None
    """A row per node."""
    features: Any
    """``None``, or a dense or CSR matrix of float32 with a row per node."""
    unknown: Records
    non_links: Records
    n_rows: int
    """How many rows were given, before any were recognised as the same link listed backwards."""

    def __init__(
        self,
        data: Any,
        *,
        directed: bool | None = None,
        bipartite: bool = False,
        source: Column | None = None,
        target: Column | None = None,
        weight: Column | None = None,
        time: Column | None = None,
        relation: Column | None = None,
        header: bool | None = None,
        nodes: Any = None,
        features: Any = None,
        unknown: Any = None,
        non_links: Any = None,
    ) -> None:
        asked = {"source": source, "target": target}
        asked |= {"weight": weight, "time": time, "relation": relation}
        table = edge_table(under_header(data) if header else data, asked, bipartite)
        bipartite = bipartite or table.bipartite
        if bipartite and directed:
            raise OptionError("A bipartite link always joins left to right: drop 'directed'.")
        untold = table is not data and directed is None  # A file's reader speaks for itself.
        if untold and (doubt := doubt_about_sides(table, bipartite, directed)):
            progress.note(doubt)
        self.directed = not bipartite and bool(table.directed if directed is None else directed)
        if nodes is None and features is not None and table.numbered:
            nodes = range(np.shape(features)[0])
        listings = [] if table.nodes is None else [table.nodes]
        listings += [] if nodes is None else [with_side(node_table(nodes, table), table, bipartite)]

        index, sources, targets, listed = build.index_nodes(table, listings, bipartite)
        self.index = NodeIndex(index.left, index.right, columns=remembered(table.names))
        records, self.relations = build.make_records(table, sources, targets)
        if self.directed and table.mutual is not None:
            records = records.with_reversed(table.mutual)
        self.n_rows = len(records)
        self.records = (records if self.directed else records.one_way()).sorted(self.directed)
        self.dated = "time" in table.columns and table.columns["time"].dtype.is_temporal()
        self.attributes = build.merge_attributes(listings, listed, self.index)
        self.features = build.align_features(features, listed[-1] if listed else None, self.n_nodes)
        self._index_links()
        self.unknown = self.unlinked_pairs(unknown, "unknown")
        self.non_links = self.unlinked_pairs(non_links, "non_links")

    @classmethod
    def from_parts(cls, **parts: Any) -> Self:
        """A graph from the attributes annotated on this class, which must already be valid."""
        graph = cls.__new__(cls)
        for name in cls.__annotations__:
            setattr(graph, name, parts[name])
        graph._index_links()
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_parts, ({name: getattr(self, name) for name in Graph.__annotations__},)

    def replace(self, **parts: Any) -> Self:
        """A graph with some of the parts of :meth:`from_parts` changed."""
        return self.from_parts(**vars(self) | parts)

    def keep_records(self, keep: Flags) -> Self:
        """The same nodes with only the flagged records."""
        return self.replace(records=self.records.take(keep), n_rows=int(keep.sum()))

    def of_relation(self, relation: int | None) -> Self:
        """The same nodes with only one relation's records; with all of them for ``None``."""
        return self if relation is None else self.keep_records(self.records.in_relation(relation))

    def locate_relation(self, label: Any) -> int:
        if self.relations is None:
            raise OptionError("The graph has no relations. Name their column when reading it.")
        position = int(self.relations.find(as_series([label]))[0])
        if position == MISSING:
            raise InputError(f"There is no relation {label!r}.{self.relations.hint(label)}")
        return position

    def without_links(self, links: Array) -> Self:
        """The same nodes without any record of these links, given by number or by flag."""
        dropped = np.zeros(self.n_edges + 1, np.bool_)  # the last entry serves loops
        dropped[:-1][links] = True
        return self.keep_records(~dropped[self.links.of_records()])

    @property
    def n_nodes(self) -> int:
        return len(self.index)

    @property
    def n_edges(self) -> int:
        """Distinct links, without loops."""
        return len(self.links)

    @property
    def n_loops(self) -> int:
        """Rows that join a node to itself."""
        return int(self.loops.sum())

    @property
    def n_repeats(self) -> int:
        """Rows that repeat or reverse another row's link, in the same relation."""
        rows, distinct = self.records, self.n_edges
        if rows.relation is not None:
            firsts = run_starts(rows.source, rows.target, rows.relation)
            distinct = int((rows.source[firsts] != rows.target[firsts]).sum())
        return self.n_rows - self.n_loops - distinct

    @property
    def n_pairs(self) -> int:
        """How many links the graph could hold."""
        if self.bipartite:
            return self.n_left * (self.n_nodes - self.n_left)
        return self.n_nodes * (self.n_nodes - 1) // (1 if self.directed else 2)

    @property
    def n_left(self) -> int:
        """Nodes on the left side, which come first; all of them unless the graph is bipartite."""
        return len(self.index.left)

    @property
    def bipartite(self) -> bool:
        return self.index.right is not None

    @property
    def weighted(self) -> bool:
        return self.records.weight is not None

    @property
    def timed(self) -> bool:
        return self.records.time is not None

    @cached_property
    def labels(self) -> list[Any]:
        """Every node's label, sorted; in a bipartite graph the left side and then the right."""
        return self.index.to_list()

    @cached_property
    def loops(self) -> Offsets:
        """How many loops each node has."""
        looped = self.records.source[self.records.source == self.records.target]
        return np.bincount(looped, minlength=self.n_nodes)

    def adjacency(self, direction: Direction = "both", values: Array | None = None) -> Adjacency:
        """Each node's neighbours, without loops or repeats.

        Args:
            direction: Which arcs to follow. It makes no difference to an undirected graph.
            values: One positive value per link, to carry on the entries. With ``"both"``, the
                values of two opposite arcs add up.
        """
        direction = direction if self.directed else "both"
        if values is None and direction in self._lists:
            return self._lists[direction]
        lists = self.forward_lists().with_values(values)
        if direction != "out":
            lists = lists.transpose() if direction == "in" else lists + lists.transpose()
        if values is None:
            self._lists[direction] = lists
        return lists

    def forward_lists(self) -> Adjacency:
        """Each link once, under its source."""
        indptr = offsets(np.bincount(self.links.source, minlength=self.n_nodes))
        return Adjacency(indptr, self.links.target, self.n_nodes)

    def pair_lists(self, sources: Array, targets: Array) -> Adjacency:
        """Any pairs as adjacency lists, listed both ways unless the graph is directed."""
        lists = Adjacency.from_pairs(sources, targets, (self.n_nodes, self.n_nodes))
        return lists if self.directed else lists + lists.transpose()

    def to_frame(self) -> pl.DataFrame:
        """Every record under its labels: source, target, and any weight, time and relation."""
        return export.to_frame(self, self.records)

    def to_networkx(self, multigraph: bool = False) -> Any:
        """A networkx graph with the attributes, loops and isolated nodes.

        An edge has its records' summed weight and earliest time, unless ``multigraph`` keeps each
        record. Sides are the attribute ``bipartite``; if they share a label, every node is a
        tuple of its side and its label.
        """
        return export.to_networkx(self, multigraph)

    def to_scipy(self, biadjacency: bool = False) -> Any:
        """A CSR array of summed weights, or of ones, in the order of ``labels``.

        ``biadjacency`` gives only the left side's rows and the right side's columns.
        """
        return export.to_scipy(self, biadjacency)

    def __repr__(self) -> str:
        return f"<Graph: {self.describe()}>"

    def describe(self) -> str:
        """Size and kind, in a few words."""
        kind = "bipartite" if self.bipartite else "directed" if self.directed else "undirected"
        extras = {"weighted": self.weighted, "timed": self.timed}
        if self.relations is not None:
            extras[count(len(self.relations), "relation")] = True
        parts = [count(self.n_nodes, "node"), count(self.n_edges, "link"), kind]
        return ", ".join(parts + [name for name, present in extras.items() if present])

    def _index_links(self) -> None:
        self.links = Links(self.records)
        self._lists: dict[Direction, Adjacency] = {}
        self.adjacency("both")

    def unlinked_pairs(self, pairs: Any, name: str) -> Records:
        """Pairs of labels as the part ``name``, which may hold no link."""
        none: Nodes = np.empty(0, np.int32)
        if pairs is None:
            return Records(none, none)
        distinct = Links(Records(*self.index.locate_pairs(pairs)).sorted(self.directed))
        linked = self.adjacency("out").contains(distinct.source, distinct.target)
        if linked.any():
            pair = self.index.frame(distinct.source[linked], distinct.target[linked]).row(0)
            raise InputError(f"The pair {pair!r} is a link, so it cannot also be in {name}.")
        return Records(distinct.source, distinct.target)


def _from_parts(parts: dict[str, Any]) -> Graph:
    return Graph.from_parts(**parts)


def as_graph(data: Any) -> Graph:
    """A graph from a path or from anything that ``Graph`` takes."""
    if isinstance(data, str | PathLike):
        from linkwise.io.reading import read

        return read(data)
    return data if isinstance(data, Graph) else Graph(data)
