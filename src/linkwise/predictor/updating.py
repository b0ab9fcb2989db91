"""Changing a model's graph without fitting it again."""

import dataclasses
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Flags, Nodes
from linkwise.errors import InputError, UnsupportedError
from linkwise.graph import Graph
from linkwise.graph.build import rows_by_position
from linkwise.graph.convert import edge_table
from linkwise.graph.labels import MISSING, Labels, as_text
from linkwise.graph.nodes import NodeIndex
from linkwise.graph.records import Records, among_keys, pair_keys
from linkwise.graph.roles import as_before
from linkwise.predictor.model import Model


def update(model: Model, new_links: Any = None, remove: Any = None) -> Model:
    """Take away the links in ``remove``, then add ``new_links``. A failure changes nothing."""
    graph = model.graph
    if remove is not None:
        graph = _without(graph, remove)
    if new_links is not None:
        graph = joined(graph, _read_like(graph, new_links))
    model.method.check(graph)
    state = model.method.carry_over(graph, model.state)
    if state is None:
        raise UnsupportedError(
            f"What {model.method.name} has learned does not carry over to a changed graph. "
            "Fit it again, or use auto or a neighbourhood or path score."
        )
    model.serve(graph, state)
    return model


def _read_like(graph: Graph, links: Any) -> Graph:
    columns = graph.index.columns
    if not isinstance(links, Graph):
        table = edge_table(links, {}, graph.bipartite, columns)
        if table.unnamed and (graph.weighted or graph.timed):
            raise InputError(
                "The new rows do not say which entry is a weight or a time. Name it, as in "
                "lw.Graph(rows, weight=3), or pass a frame."
            )
        directed = None if graph.bipartite else graph.directed
        return Graph(table, directed=directed, bipartite=graph.bipartite)
    theirs = links.index.columns
    alike = as_before(list(theirs.values()), columns)
    if (graph.directed or graph.bipartite) and alike.get("source", "") == theirs.get("target"):
        raise InputError(
            f"The model's links go from {columns['source']!r} to {columns['target']!r}, but the "
            "new ones the other way. Read them with that 'source' and 'target'."
        )
    return links


def _without(graph: Graph, pairs: Any) -> Graph:
    located = graph.index.locate_pairs(pairs.to_frame() if isinstance(pairs, Graph) else pairs)
    unwanted = Records(*located).sorted(graph.directed)
    absent = unwanted.take(~_among(unwanted, graph.records))
    if len(absent):
        pair = graph.index.frame(absent.source, absent.target).row(0)
        raise InputError(f"The pair {pair!r} is not a link, so it cannot be removed.")
    return graph.keep_records(~_among(graph.records, unwanted))


def _among(rows: Records, others: Records) -> Flags:
    """Whether each row's pair occurs in ``others``, which are sorted."""
    keys, known = (pair_keys(records.source, records.target) for records in (rows, others))
    return among_keys(keys, known)


def joined(old: Graph, new: Graph) -> Graph:
    """``old`` with the nodes and records of ``new``."""
    if (old.directed, old.bipartite) != (new.directed, new.bipartite):
        raise InputError(
            f"The model's graph has {old.describe()}, but the new links have {new.describe()}. "
            "Read them with the same 'directed' and 'bipartite'."
        )
    left, old_at, new_at = _union(old.index.left, new.index.left)
    right = None
    if old.index.right is not None and new.index.right is not None:
        right, old_right, new_right = _union(old.index.right, new.index.right)
        old_at = np.concatenate([old_at, old_right + len(left)])
        new_at = np.concatenate([new_at, new_right + len(left)])
    index = NodeIndex(left, right, columns=old.index.columns)

    relations, before, added = _same_columns(old, new)
    records = (_moved(before, old_at) + _moved(added, new_at)).sorted(old.directed)
    unlinked = {}
    for name in ("unknown", "non_links"):
        pairs = _moved(getattr(old, name), old_at).sorted(old.directed)
        unlinked[name] = pairs.take(~_among(pairs, records))
    return old.replace(
        index=index,
        records=records,
        relations=relations,
        attributes=_attributes(old, new, old_at, new_at, len(index)),
        features=_features(old, new, old_at, new_at, len(index)),
        n_rows=old.n_rows + new.n_rows,
        **unlinked,
    )


def _union(old: Labels, new: Labels) -> tuple[Labels, Nodes, Nodes]:
    """All labels, and where the old and the new ones stand among them."""
    added = new.series
    if old.series.dtype == pl.String and added.dtype == pl.Int64:
        added = as_text(added)  # A file whose few names happen to be digits.
    elif old.series.dtype != added.dtype == pl.String:
        twins = (old.from_text(added) != MISSING) & (old.find(added) == MISSING)
        if twins.any():
            raise InputError(
                f"The new links give {added[int(twins.argmax())]!r} as text, but the graph's node "
                "of that name is not text. Pass labels of the graph's type."
            )
    labels, (old_at, new_at) = Labels.factorize([old.series, added])
    return labels, old_at, new_at


def _moved(records: Records, positions: Nodes) -> Records:
    source, target = positions[records.source], positions[records.target]
    return dataclasses.replace(records, source=source, target=target)


def _same_columns(old: Graph, new: Graph) -> tuple[Labels | None, Records, Records]:
    """A missing weight is 1 and a missing time the latest. Other new columns are not used."""
    before, given = old.records.columns(), new.records.columns()
    added = {end: given[end] for end in ("source", "target")}
    relations = old.relations
    if old.weighted or new.weighted:
        before.setdefault("weight", np.ones(len(old.records)))
        added["weight"] = given.get("weight", np.ones(len(new.records)))
    if old.timed:
        if new.timed and old.dated != new.dated:
            kind = "dates" if old.dated else "numbers"
            raise InputError(f"The graph's times are {kind}, so those of new links must be too.")
        latest = before["time"].max() if len(old.records) else 0.0
        added["time"] = given.get("time", np.full(len(new.records), latest))
    if relations is not None and new.relations is not None:
        relations, old_at, new_at = _union(relations, new.relations)
        before["relation"], added["relation"] = (
            old_at[before["relation"]],
            new_at[given["relation"]],
        )
    elif relations is not None:
        if len(new.records):
            raise InputError("The graph has relations, so new links need a column 'relation'.")
        added["relation"] = added["source"]
    return relations, Records(**before), Records(**added)


def _attributes(old: Graph, new: Graph, old_at: Nodes, new_at: Nodes, n: int) -> Any:
    """The graph's attributes. A value that comes with the new links replaces the old one."""
    if old.attributes is None:
        return None
    columns = old.attributes.select(pl.all().gather(rows_by_position(old_at, n))).to_dict()
    for given in () if new.attributes is None else new.attributes:
        if given.name in columns:
            known = columns[given.name]
            if given.dtype.is_float() and known.dtype.is_integer():
                known = known.cast(pl.Float64)
            try:
                aligned = given.cast(known.dtype).gather(rows_by_position(new_at, n))
            except pl.exceptions.PolarsError:
                raise InputError(f"The attribute {given.name!r} must be {known.dtype}.") from None
            columns[known.name] = aligned.fill_null(known)
    return pl.DataFrame(columns)


def _features(old: Graph, new: Graph, old_at: Nodes, new_at: Nodes, n: int) -> Any:
    """The graph's features. A new node has the row that comes with it, or else zeros."""
    if old.features is None:
        return None
    width = old.features.shape[1]
    rows = np.full(n, old.n_nodes)
    parts: list[Any] = [old.features, np.zeros((1, width), np.float32)]
    if new.features is not None:
        if new.features.shape[1] != width:
            raise InputError(f"The graph has {width:,} features, so new nodes need as many.")
        rows[new_at] = old.n_nodes + 1 + np.arange(new.n_nodes)
        parts.append(new.features)
    rows[old_at] = np.arange(old.n_nodes)
    if sparse.issparse(old.features):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")[rows]
    return np.vstack([part.toarray() if sparse.issparse(part) else part for part in parts])[rows]
