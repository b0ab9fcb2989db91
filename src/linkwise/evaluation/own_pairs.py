"""A user's own test links and negatives, from files or from memory."""

import dataclasses
import os
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from linkwise.arrays import Offsets
from linkwise.errors import InputError
from linkwise.graph import Graph, build
from linkwise.graph.columns import as_columns, assign_roles
from linkwise.graph.labels import MISSING, Labels, as_series
from linkwise.graph.nodes import NodeIndex, Side
from linkwise.graph.records import Links, Records, pair_keys
from linkwise.io.tables import read_table
from linkwise.sampling.negatives import Negatives
from linkwise.sampling.splits import Split
from linkwise.text import count

RIVAL_OF = ("for_source", "for_target")
"""The columns that name the test link with which a negative competes."""

Columns = dict[str, Any]
_ENDS: dict[str, Side] = {"source": "left", "target": "right"}
_SIDES = _ENDS | dict(zip(RIVAL_OF, _ENDS.values(), strict=True))


def own_trial(train: Graph, test: Any, negatives: Any = None) -> tuple[Split, Negatives | None]:
    """Nodes that only the test links or the negatives name join the graph without links."""
    asked = pair_table(test, train)
    others = None if negatives is None else _negative_table(negatives, train, asked)
    graph = _with_nodes(train, [asked] if others is None else [asked, others])
    pairs = _located(graph, asked)
    if len(pairs) and not (graph.adjacency().degree[np.r_[pairs.source, pairs.target]]).any():
        raise InputError(
            f"No test link has a node of the training links. The first is "
            f"{(asked['source'][0], asked['target'][0])!r}: are the nodes named alike in both?"
        )
    links = Links(pairs.sorted(graph.directed))
    known = graph.adjacency("out").contains(links.source, links.target)
    new = Records(links.source[~known], links.target[~known])

    words = f"Training on {count(graph.n_edges, 'link')}; {count(len(new), 'test link')} given."
    for number, what in (
        (int(known.sum()), "Left out as training links"),
        (len(pairs) - len(links), "Left out as repeats or loops"),
        (graph.n_nodes - train.n_nodes, "Nodes added without a training link"),
    ):
        words += f" {what}: {number:,}." if number else ""
    keys = pair_keys(new.source, new.target)
    open_again = {
        name: marked.take(~np.isin(pair_keys(marked.source, marked.target), keys))
        for name, marked in (("unknown", graph.unknown), ("non_links", graph.non_links))
    }
    split = Split(graph.replace(**open_again), new, words)
    return split, None if others is None else _negatives(split, others)


def own_negatives(split: Split, negatives: Any) -> Negatives:
    return _negatives(split, _negative_table(negatives, split.train, None))


def pair_table(data: Any, graph: Graph) -> Columns:
    """The columns of a file or of anything that holds pairs, with the ends as labels."""
    if isinstance(data, Graph):
        data = data.index.frame(data.links.source, data.links.target)
    typed = isinstance(data, str | os.PathLike)
    columns = read_table(os.fspath(data)).frame.to_dict() if typed else as_columns(data)
    roles = assign_roles([name for name in columns if name not in RIVAL_OF], {})
    ends = {end: columns.pop(roles[end]) for end in _ENDS}
    table = columns | ends
    for name in _SIDES.keys() & table.keys():
        labels = graph.index.side(_SIDES[name])[0]
        table[name] = _as_typed(table[name], labels) if typed else as_series(table[name])
    return table


def _as_typed(texts: pl.Series, labels: Labels) -> pl.Series:
    """Labels from a file, in the type of the graph's wherever they read back as written."""
    texts = texts.cast(pl.String)
    found = labels.from_text(texts)
    if (found != MISSING).all():
        return labels.take(found)
    whole = texts.cast(pl.Int64, strict=False)
    exact = whole.cast(pl.String).eq_missing(texts) & (labels.series.dtype == pl.Int64)
    known = labels.series.to_list()
    return as_series(
        known[position] if position != MISSING else number if is_number else text
        for position, number, is_number, text in zip(found, whole, exact, texts, strict=True)
    )


def _negative_table(negatives: Any, graph: Graph, test: Columns | None) -> Columns:
    if not isinstance(negatives, np.ndarray) or negatives.ndim != 3:
        return pair_table(negatives, graph)
    if test is None or len(negatives) != len(test["source"]):
        raise InputError("Negatives in three dimensions need your own test links, and a row each.")
    owners = np.arange(len(negatives)).repeat(negatives.shape[1])
    table = pair_table(negatives.reshape(-1, negatives.shape[2]), graph)
    return table | {
        name: test[end].gather(owners) for name, end in zip(RIVAL_OF, _ENDS, strict=True)
    }


def _negatives(split: Split, table: Columns) -> Negatives:
    graph, pairs = split.train, _located(split.train, table)
    keep = split.non_links.numbers(pairs.source, pairs.target) >= 0
    keep |= find_pairs(graph, graph.non_links, pairs) != MISSING
    owners, each = None, ""
    if set(RIVAL_OF) <= table.keys():
        owners = find_pairs(graph, split.test, _located(graph, table, RIVAL_OF))
        # Published benchmarks let one test link be another's rival, so such a row stays.
        rivals = find_pairs(graph, split.test, pairs)
        contested = (rivals != MISSING) & (rivals != owners)
        keep = (keep | contested) & (owners != MISSING)
        owners, each = owners[keep], ", each for one test link"
        if others := int(contested[keep].sum()):
            each += f" ({others:,} of them are other test links)"
        if bare := len(split.test) - len(np.unique(owners)):
            raise InputError(f"There are no negatives for {count(bare, 'test link')}. Add some.")
    if not keep.any():
        raise InputError("None of the negatives is a non-link. List pairs that are not linked.")
    words = f"{count(int(keep.sum()), 'non-link')} given{each}."
    if not keep.all():
        words += f" Left out as links, loops or pairs outside the test: {int((~keep).sum()):,}."
    return Negatives(pairs.take(keep), words, owners)


def find_pairs(graph: Graph, listed: Records, wanted: Records) -> Offsets:
    """A row of ``listed`` that holds each wanted pair, or ``MISSING``."""

    def keys(pairs: Records) -> pl.Series:
        ends = np.array([pairs.source, pairs.target])
        source, target = ends if graph.directed else np.sort(ends, axis=0)
        cells = source.astype(np.int64) * graph.n_nodes + target
        if listed.relation is not None and pairs.relation is not None:
            cells = cells * len(graph.relations or ()) + pairs.relation
        return pl.Series(cells)

    distinct, rows = np.unique(keys(listed).to_numpy(), return_index=True)
    return np.append(rows, MISSING)[Labels(pl.Series(distinct)).find(keys(wanted))]


def _located(graph: Graph, table: Columns, ends: tuple[str, str] = ("source", "target")) -> Records:
    index = graph.index
    return Records(index.locate(table[ends[0]], "left"), index.locate(table[ends[1]], "right"))


def _with_nodes(graph: Graph, tables: list[Columns]) -> Graph:
    sources, targets = ([table[end] for table in tables] for end in _ENDS)
    old = graph.index
    if old.right is None:
        labels, (moved, *_) = Labels.factorize([old.left.series, *sources, *targets])
        index = NodeIndex(labels)
    else:
        left, at_left = Labels.factorize([old.left.series, *sources])
        right, at_right = Labels.factorize([old.right.series, *targets])
        index, moved = NodeIndex(left, right), np.r_[at_left[0], at_right[0] + len(left)]
    if len(index) == graph.n_nodes:
        return graph

    def renumbered(rows: Records) -> Records:
        return dataclasses.replace(rows, source=moved[rows.source], target=moved[rows.target])

    parts: dict[str, Any] = {
        name: renumbered(getattr(graph, name)) for name in ("records", "unknown", "non_links")
    }
    if graph.attributes is not None:
        numbered = graph.attributes.with_row_index("")
        parts["attributes"] = build.align_attributes(numbered, moved, len(index))
    if graph.features is not None:
        spread = sparse.eye_array(len(index), dtype=np.float32, format="csc")[:, moved]
        parts["features"] = spread.tocsr() @ graph.features
    return graph.replace(index=index, **parts)
