"""Node attributes, turned into numbers, categories, and spaces in which nodes are near or far.

Nothing here depends on the links, so all folds share it.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from linkwise import progress
from linkwise.arrays import Array, Floats, Nodes, Singles
from linkwise.errors import InputError
from linkwise.families import _node_columns
from linkwise.families._axes import leading_axes
from linkwise.families._sparse_rows import tf_idf
from linkwise.families.learned._features.blocks import ranks, unit_rows
from linkwise.families.learned._features.nearest import nearest
from linkwise.graph import Graph

# How a column, or the feature matrix, is read. They add up.
_NUMBER, _CATEGORY, _WORDS, _PLACE, _VECTOR = 1, 2, 4, 8, 16

_MOST_NUMBERS, _MOST_CATEGORIES = 12, 8
"""Columns beyond these count only together with the others."""
_MOST_CODES = 50
_MOST_WORDS = 1 << 16
_MOST_SUMMED = 20_000_000
_LATITUDES, _LONGITUDES = ("lat", "latitude"), ("lon", "lng", "long", "longitude")
_AXES = ("x", "y", "z")
_NETWORK_MEASURE = re.compile(
    "centrality|betweenness|closeness|closness|pagerank|modularity|louvain|leiden|eccentricity"
    "|radiality|coreness|componentnumber|strongcompnum|shortestpath|neighborhoodconnectivity"
    "|(clustering|topological)coefficient|numberof(un)?directededges|^clustering$|^triangles$"
    "|^(weighted)?(in|out)degree$|^weighteddegree$"
)
"""Columns that Gephi, Cytoscape and their like add. A plain "degree" may be an academic one."""
_FEWEST_TO_COMPARE, _SAME_RANKS = 20, 0.03


class Space(NamedTuple):
    name: str
    vectors: Singles
    by_angle: bool
    """Whether the vectors have length 1 or 0, and are compared by cosine, not by distance."""
    exact: Any
    """Any sparse vectors, of which ``vectors`` are the leading axes."""
    light: bool
    """Whether these still fit in memory when they are summed over each node's neighbours."""
    alike: Any
    """A sparse matrix that joins each node and its nearest."""
    reach: Singles
    """Each node's mean cosine or distance to its nearest."""


class Traits(NamedTuple):
    numbers: dict[str, tuple[Floats, Floats]]
    """In standard deviations, and as ranks between 0 and 1; NaN where unknown."""
    categories: dict[str, Nodes]
    """Codes from 0, or -1 where unknown."""
    spaces: list[Space]


def readings(graph: Graph) -> Array:
    """How to read each attribute, and then the feature matrix."""
    columns = [] if graph.attributes is None else graph.attributes.get_columns()
    names = {column.name.strip().lower() for column in columns}
    on_earth = bool(names & {*_LATITUDES}) and bool(names & {*_LONGITUDES})
    places = _LATITUDES + _LONGITUDES if on_earth else _AXES if {"x", "y"} <= names else ()
    found = [_reading(column, column.name.strip().lower() in places) for column in columns]
    for i, column in enumerate(columns):
        if found[i] and _from_the_links(column, bool(found[i] & _NUMBER), graph):
            progress.aside(f"auto leaves out {column.name!r}, which seems computed from the links.")
            found[i] = 0
    return np.array([*found, _matrix_reading(graph.features)])


def _from_the_links(column: pl.Series, numeric: bool, graph: Graph) -> bool:
    """Such a column knows of the links that training hides, and of no missing one."""
    if _NETWORK_MEASURE.search(re.sub(r"[\W_]", "", column.name.lower())):
        return True
    if not numeric or graph.n_nodes < _FEWEST_TO_COMPARE:
        return False
    order = ranks(np.nan_to_num(_node_columns.numbers(column)))
    degrees = (ranks(graph.adjacency(way).degree) for way in ("both", "out", "in"))
    return any(np.mean(np.abs(own - order)) < _SAME_RANKS * graph.n_nodes for own in degrees)


def _reading(column: pl.Series, place: bool) -> int:
    kind = column.dtype
    if isinstance(kind, pl.List) and (kind.inner == pl.String or kind.inner.is_integer()):
        return _WORDS
    if kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Null):
        return 0
    known = column.drop_nulls()
    distinct = known.n_unique()
    repeats = 2 * distinct <= len(known)
    if distinct < 2:
        return 0
    if _node_columns.is_number(column):
        coded = repeats and (distinct <= _MOST_CODES or kind.is_integer())
        return _NUMBER + (_PLACE if place else _CATEGORY * coded)
    phrases = known.cast(pl.String).str.contains(r"\w\W+\w").any()
    return _CATEGORY * repeats + _WORDS * (not repeats or (phrases and distinct > _MOST_CODES))


def _matrix_reading(features: Any) -> int:
    if features is None or not features.shape[1]:
        return 0
    if sparse.issparse(features):
        return _WORDS
    if features.shape[1] <= _MOST_NUMBERS:
        return _NUMBER + _PLACE * (features.shape[1] <= len(_AXES))
    return _WORDS if np.mean(features == 0) > 0.5 and not (features < 0).any() else _VECTOR


def traits(graph: Graph, how: Array, seed: int) -> Traits:
    """``how`` comes from :func:`readings`, perhaps of the graph before it was updated."""
    columns = [] if graph.attributes is None else graph.attributes.get_columns()
    if how.shape != (len(columns) + 1,) or (how[-1] and graph.features is None):
        raise InputError("The model's attributes are damaged.")
    n, features = graph.n_nodes, graph.features

    def read_as(reading: int) -> list[pl.Series]:
        return [column for column, own in zip(columns, how, strict=False) if own & reading]

    values = {f"attribute {c.name!r}": _node_columns.numbers(c) for c in read_as(_NUMBER)}
    places = {c.name.strip().lower(): _node_columns.numbers(c) for c in read_as(_PLACE)}
    if how[-1] & _NUMBER:
        values |= {f"feature {j + 1}": _finite(own) for j, own in enumerate(features.T)}
    codes = {f"attribute {c.name!r}": _node_columns.codes(c) for c in read_as(_CATEGORY)}

    spaces = []
    if places:
        spaces.append(_space(graph, "location", _coordinates(places), False, seed))
    if how[-1] & _PLACE:
        spaces.append(_space(graph, "features", _centred(features), False, seed))
    elif len(values) > len(places):
        table = np.column_stack([_standard(own) for own in values.values()])
        spaces.append(_space(graph, "numeric attributes", np.nan_to_num(table), False, seed))
    if words := [_word_counts(column) for column in read_as(_WORDS)]:
        spaces.append(_space(graph, "words", _shared_words(sparse.hstack(words)), True, seed))
    if codes:
        flags = sparse.hstack([indicators(own) for own in codes.values()])
        spaces.append(_space(graph, "categories", _shared_words(flags), True, seed))
    if how[-1] & (_WORDS | _VECTOR):
        rows = _shared_words(features) if how[-1] & _WORDS else unit_rows(_centred(features))
        spaces.append(_space(graph, "features", rows, True, seed))
    numbers = {
        name: (_standard(own), ranks(own) / n) for name, own in list(values.items())[:_MOST_NUMBERS]
    }
    return Traits(numbers, dict(list(codes.items())[:_MOST_CATEGORIES]), spaces)


def indicators(codes: Array) -> Any:
    """A sparse matrix with a row per node and a 1 in the column of its code, if it has one."""
    known = np.flatnonzero(codes >= 0)
    cells = np.ones(len(known), np.float32), (known, codes[known])
    return sparse.csr_array(cells, shape=(len(codes), codes.max(initial=0) + 1))


def _finite(values: Array) -> Floats:
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64)


def _centred(table: Array) -> Floats:
    """Less each column's mean, which also stands in for what is unknown; the largest size is 1."""
    known = np.isfinite(table)
    table = np.where(known, table, 0) / max(np.abs(table[known]).max(initial=0), 1e-300)
    table = known * (table - table.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return table / max(np.abs(table).max(initial=0), 1e-300)


def _standard(values: Floats) -> Floats:
    """Numbers that span orders of magnitude count by their logarithm."""
    known = values[~np.isnan(values)]
    if len(known) and known.min() >= 0 and 0 < 30 * np.median(known) < known.max():
        values = np.arcsinh(values / np.median(known))
    centred = _centred(values)
    return np.where(np.isnan(values), np.nan, centred / (centred.std() or 1))


def _coordinates(places: dict[str, Floats]) -> Floats:
    """Latitude and longitude become a point on a sphere, so that the date line is no edge."""
    north, east = ([places[n] for n in names if n in places] for names in (_LATITUDES, _LONGITUDES))
    if not (north and east):
        return _centred(np.column_stack(list(places.values())))
    up, around = np.radians(north[0]), np.radians(east[0])
    axes = np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)
    return _centred(np.column_stack(axes))


def _word_counts(column: pl.Series) -> Any:
    if isinstance(column.dtype, pl.List):
        words = column.cast(pl.List(pl.String))
    else:
        words = column.cast(pl.String).str.to_lowercase().str.extract_all(r"\w+")
    uses = pl.DataFrame({"word": words}).with_row_index("node").explode("word").drop_nulls()
    codes = _node_columns.codes(uses["word"])
    cells = np.ones(len(uses), np.float32), (uses["node"].to_numpy(), codes)
    return sparse.csr_array(cells, shape=(len(column), codes.max(initial=0) + 1))


def _shared_words(counts: Any) -> Any:
    """TF-IDF rows of damped counts, in the columns that two or more nodes share."""
    rows = sparse.csr_array(counts, dtype=np.float32, copy=True)
    rows.sum_duplicates()
    rows.data = np.arcsinh(np.nan_to_num(rows.data, posinf=0, neginf=0))
    rows.eliminate_zeros()
    users = np.bincount(rows.indices, minlength=rows.shape[1])
    shared = np.argsort(-users, kind="stable")[: np.clip((users > 1).sum(), 1, _MOST_WORDS)]
    return tf_idf(rows[:, shared])


def _space(graph: Graph, name: str, rows: Any, by_angle: bool, seed: int) -> Space:
    exact, vectors = rows if sparse.issparse(rows) else None, rows
    light = exact is not None and graph.adjacency().degree @ np.diff(rows.indptr) < _MOST_SUMMED
    axes = int(np.clip(3e7 / graph.n_nodes, 16, 192))
    if rows.shape[1] > axes:
        basis = leading_axes(lambda x: rows.T @ (rows @ x), rows.shape[1], axes, seed)[1]
        vectors = rows @ basis.astype(np.float32)
    vectors = vectors.toarray() if sparse.issparse(vectors) else vectors
    vectors = unit_rows(vectors) if by_angle else np.ascontiguousarray(vectors, np.float32)
    return Space(
        name, vectors, by_angle, exact, bool(light), *nearest(graph, vectors, by_angle, seed)
    )
