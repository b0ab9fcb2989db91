"""Nodes and links as GML, GraphML and GEXF list them: by id, each with its attributes."""

from collections.abc import Collection

import numpy as np
import polars as pl

from linkwise.arrays import Array
from linkwise.graph.columns import by_key
from linkwise.graph.edge_table import Network
from linkwise.graph.labels import tidy
from linkwise.graph.values import Spelling
from linkwise.io.cells import as_attribute, as_labels
from linkwise.io.source import Source

MOST_DEPTH = 100

Fields = dict[str, str]
Parsed = tuple[Network, Array | list[int] | None]

# A layout is computed from the links, so as an attribute it would give hidden links away.
_DRAWING = ({"x", "y", "r", "g", "b"}, {"SUID", "selected"})
_WITH_DRAWING = {"z", "size", "shared name"}


class Listing:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.place: dict[str, int] = {}
        self.nodes: list[Fields] = []
        self.ends: list[str] = []
        self.links: list[Fields] = []
        self.arcs: list[bool | None] = []
        """Whether each link is directed, where it says so itself."""
        self.lines: list[int] = []

    def add_node(self, name: str | None, fields: Fields, line: int) -> None:
        if name is None:
            raise self.source.error("this node has no id.", line)
        if self.place.setdefault(name, len(self.nodes)) != len(self.nodes):
            raise self.source.error(f"two nodes have the id {name!r}. Give each its own.", line)
        self.nodes.append(fields)

    def add_link(
        self, source: str | None, target: str | None, arc: bool | None, fields: Fields, line: int
    ) -> None:
        if source is None or target is None:
            raise self.source.error("this edge needs a source and a target.", line)
        self.ends += source, target
        self.links.append(fields)
        self.arcs.append(arc)
        self.lines.append(line)

    def check_depth(self, depth: int, line: int) -> None:
        if depth > MOST_DEPTH:
            raise self.source.error(f"the nesting is deeper than the limit of {MOST_DEPTH}.", line)

    def parsed(self, directed: bool, texts: Collection[str] = ()) -> Parsed:
        """``directed`` is the file's default; ``texts`` are the attributes declared as text."""
        ends = np.array([self.place.get(end, -1) for end in self.ends], np.int64)
        if len(unknown := np.flatnonzero(ends < 0)):
            problem = f"no node has the id {self.ends[unknown[0]]!r}. Add it, or correct the edge."
            raise self.source.error(problem, self.lines[unknown[0] // 2])
        columns, values = _columns(self.nodes), _columns(self.links)
        for drawing in _DRAWING:
            if drawing <= columns.keys():
                columns = {k: v for k, v in columns.items() if k not in drawing | _WITH_DRAWING}
        labels = best_labels(self.source, pl.Series(list(self.place), dtype=pl.String), columns)
        attributes = {
            name: column if name in texts else as_attribute(column, Spelling("."))[0]
            for name, column in columns.items()
        }
        arcs = np.array([directed if arc is None else arc for arc in self.arcs], np.bool_)
        directed = bool(arcs.any()) if len(arcs) else directed
        mutual = ~arcs if directed else None
        network = Network(labels, ends[::2], ends[1::2], directed, attributes, values, mutual)
        return network, self.lines


def _columns(rows: list[Fields]) -> dict[str, pl.Series]:
    columns = {k: pl.Series(v, dtype=pl.String).replace("", None) for k, v in by_key(rows).items()}
    return {name: column for name, column in columns.items() if column.null_count() < len(column)}


def best_labels(
    source: Source, ids: pl.Series, columns: dict[str, pl.Series], sides: Array | None = None
) -> pl.Series:
    """The nodes' names, taken out of ``columns``, if their ids only count them; else the ids."""
    counting = ids.str.contains(r"^(n?\d+(\.0)?|(n\d+::)+n\d+)$").all()
    for name in sorted(k for k in columns if k.lower() in ("label", "name")):
        names = tidy(columns[name])
        keys = pl.DataFrame({"name": names} | ({} if sides is None else {"side": sides}))
        if names.eq_missing(ids).all():
            del columns[name]
            break
        if counting and not names.null_count() and not keys.is_duplicated().any():
            del columns[name]
            source.facts["labels"] = name
            return as_labels(names)[0]
        if counting and 2 * names.n_unique() > len(names):
            source.note(f"nodes go by their ids, since some lack a {name} of their own.")
    return as_labels(ids)[0]
