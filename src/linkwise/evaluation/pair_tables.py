"""Pairs that a user gives, in a file or in memory. They may name nodes that the graph lacks."""

import os
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from linkwise.arrays import Offsets
from linkwise.errors import InputError
from linkwise.graph import Graph
from linkwise.graph.columns import as_columns
from linkwise.graph.labels import MISSING, Labels, as_series, as_text
from linkwise.graph.nodes import Side
from linkwise.graph.records import Records
from linkwise.graph.roles import Asked, as_before, assign_roles, plain
from linkwise.graph.values import parsed
from linkwise.io.reading import read_pair_table
from linkwise.io.source import FileOptions, Source

ENDS = ("source", "target")
RIVAL_OF = ("for_source", "for_target")
"""The columns that name the test link with which a negative competes."""
_SIDES: tuple[Side, Side] = ("left", "right")
_SCORE_NAMES = ("score", "probability", "prediction")

Columns = dict[str, pl.Series]


class PairFile(NamedTuple):
    """A file that is laid out like the graph's own."""

    path: str
    options: FileOptions
    ends: Asked


def pair_table(data: Any, graph: Graph, scored: bool = False) -> Columns:
    """``ENDS`` and any ``RIVAL_OF`` as labels; if ``scored``, the score and any relation too."""
    if isinstance(data, Graph):
        data = data.to_frame()
    if isinstance(data, str | os.PathLike):
        data = PairFile(os.fspath(data), FileOptions(), {})
    if isinstance(data, PairFile):
        source = Source(data.path, data.options, beside=True)
        file, roles = read_pair_table(source, graph, data.ends)
        names = file.frame.columns
    else:
        file, columns = None, as_columns(data)
        names = list(columns)
        roles = assign_roles(names, as_before(names, graph.index.columns))

    def labels(name: str, known: Labels) -> pl.Series:
        if file is None:
            return as_series(columns[name])
        return _as_typed(as_text(file.column(name, "node")), known)

    by_plain = {plain(name): name for name in names}
    roles |= {role: by_plain[plain(role)] for role in RIVAL_OF if plain(role) in by_plain}
    table = {
        role: labels(roles[role], graph.index.side(side)[0])
        for role, side in zip(ENDS + RIVAL_OF, _SIDES * 2, strict=True)
        if role in roles
    }
    if scored:
        if "relation" in roles and graph.relations is not None:
            table["relation"] = labels(roles["relation"], graph.relations)
        spare = [name for name in names if name not in (roles.get(r) for r in (*ENDS, "relation"))]
        found = [by_plain[name] for name in _SCORE_NAMES if name in by_plain][:1] or spare
        if len(found) != 1:
            problem = "it needs the columns source, target and score."
            raise (
                InputError(f"A table of scores: {problem}")
                if file is None
                else file.source.error(problem)
            )
        name = found[0]
        table["score"] = (
            parsed(pl.Series(columns[name]), "score")
            if file is None
            else file.column(name, "score")
        )
    return table


def located(graph: Graph, table: Columns, ends: tuple[str, str] = ENDS) -> Records:
    index = graph.index
    return Records(index.locate(table[ends[0]], "left"), index.locate(table[ends[1]], "right"))


def find_pairs(graph: Graph, listed: Records, wanted: Records) -> Offsets:
    """A row of ``listed`` that holds each wanted pair, or ``MISSING``."""

    def keys(pairs: Records) -> Offsets:
        low, high = pairs.source, pairs.target
        if not graph.directed:
            low, high = np.minimum(low, high), np.maximum(low, high)
        cells: Offsets = low.astype(np.int64) * graph.n_nodes + high
        if listed.relation is not None and pairs.relation is not None:
            cells = cells * len(graph.relations or ()) + pairs.relation
        return cells

    (distinct, rows), asked = np.unique(keys(listed), return_index=True), keys(wanted)
    places = np.searchsorted(distinct, asked)
    return np.where(np.append(distinct, -1)[places] == asked, np.append(rows, 0)[places], MISSING)


def _as_typed(texts: pl.Series, labels: Labels) -> pl.Series:
    """Labels from a file, in the type of the graph's wherever they read back as written."""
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
