"""Reading a graph, and files of pairs or nodes that refer to one."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from linkwise.arrays import Flags
from linkwise.errors import InputError, OptionError, UnknownNodeError
from linkwise.graph import Graph
from linkwise.graph.edge_table import EdgeTable
from linkwise.graph.ends import SAMPLE, doubt_about_sides
from linkwise.graph.labels import MISSING, Labels, as_text
from linkwise.graph.node_table import with_side
from linkwise.graph.nodes import NodeIndex, Side, opposite
from linkwise.graph.roles import Asked, Column, as_before, plain
from linkwise.graph.values import RowError, Spelling
from linkwise.io import edge_lists, matrices, node_lists
from linkwise.io.cells import as_labels, doubt_about, without_points
from linkwise.io.formats import gexf, gml, graphml, matrix_market, pajek, sif
from linkwise.io.layout import Expected
from linkwise.io.recognising import find_format
from linkwise.io.source import FileOptions, FilePath, Source
from linkwise.io.tables import Table, read_cells, read_table, with_names
from linkwise.text import count

if TYPE_CHECKING:
    from linkwise.predictor import Model

_GRAPH_FORMATS = {
    "pajek": ("Pajek", pajek.read),
    "gml": ("GML", gml.read),
    "graphml": ("GraphML", graphml.read),
    "gexf": ("GEXF", gexf.read),
    "mtx": ("Matrix Market", matrix_market.read),
    "sif": ("SIF", sif.read),
}


@dataclass(frozen=True)
class Reading:
    graph: Graph
    facts: dict[str, str]
    """How the file was read."""
    model: "Model | None" = None
    """If the file is a saved model."""


def read(
    path: FilePath,
    *,
    directed: bool | None = None,
    bipartite: bool = False,
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    time: Column | None = None,
    relation: Column | None = None,
    nodes: Any = None,
    features: Any = None,
    unknown: Any = None,
    non_links: Any = None,
    header: bool | None = None,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
) -> Graph:
    """Read a table of links, a matrix, a graph file or a saved model's graph; ``-`` is stdin.

    It takes the arguments of :class:`Graph`, where ``nodes``, ``unknown`` and ``non_links`` may
    also be files. The others overrule what the reader works out for itself.

    Args:
        header: Whether the first row names the columns.
        format: table, matrix, konect, pajek, gml, graphml, gexf, mtx or sif.
        separator: One character, ``"tab"`` or ``"space"``.
        encoding: For text that is neither Unicode nor Windows-1252.
        decimal: ``"."`` or ``","``.
        day_first: Whether 01/02/2024 is in February.
        sheet: The sheet of a workbook, file of an archive or network of a Pajek project.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"read opens a file. Give a {type(path).__name__} to linkwise.Graph.")
    return read_described(**locals()).graph


def refuse_reading_options(names: Iterable[str]) -> None:
    """For a call that takes a graph, but not the keywords that describe one."""
    for name in inspect.signature(read).parameters.keys() & names:
        raise OptionError(
            f"{name!r} describes the graph. Give it to linkwise.read or linkwise.Graph, and pass "
            "on the graph that they make."
        )


def read_described(path: FilePath | Source, **keywords: Any) -> Reading:
    """:func:`read`, with the account of how it went."""
    fields = [field.name for field in dataclasses.fields(FileOptions)]
    options = FileOptions(**{name: keywords.pop(name, None) for name in fields})
    source = path if isinstance(path, Source) else Source(path, options)
    if source.container == "model":
        return _saved(source, keywords)
    roles = ("source", "target", "weight", "time", "relation")
    asked = {role: keywords.pop(role, None) for role in roles}
    edges = _edges(source, asked, bool(keywords.get("bipartite")))
    source.data = b""
    if edges.names:
        source.facts["columns"] = ", ".join(f"{k} = {name}" for k, name in edges.names.items())

    listed = None
    if isinstance(keywords.get("nodes"), str | PathLike):
        listed = _node_file(keywords["nodes"], edges, source)
        listed = with_side(listed, edges, bool(keywords.get("bipartite")))
    if edges.nodes is None and source.container != "parquet":
        labels = without_points(edges.columns["source"], edges.columns["target"])
        labels = as_labels(*labels, *([] if listed is None else [as_text(listed.to_series(0))]))
        edges.columns |= {"source": labels[0], "target": labels[1]}
        if "relation" in edges.columns:
            edges.columns["relation"] = as_labels(edges.columns["relation"])[0]
    if listed is not None:
        keywords["nodes"] = _typed_alike(listed, edges)

    files = {k: v for k, v in keywords.items() if isinstance(v, str | PathLike)}
    graph = Graph(edges, **{k: v for k, v in keywords.items() if k not in files})
    if files.keys() - {"unknown", "non_links"}:
        raise OptionError("Only nodes, unknown and non_links may be files.")
    for name, file in files.items():
        pairs = read_pairs(source.options.beside(file), graph)
        graph = graph.replace(**{name: graph.unlinked_pairs(pairs, name)})
    for side in (graph.index.left, graph.index.right):
        if side is not None and (doubt := doubt_about(side.series)):
            source.note(f"{doubt} They are separate nodes.")
    if sides := doubt_about_sides(edges, graph.bipartite, keywords.get("directed")):
        source.note(sides)
    if source.skipped:
        source.facts["skipped"] = ", ".join(count(n, what) for what, n in source.skipped.items())
    return Reading(graph, {"format": source.facts["format"]} | source.facts)


def read_pairs(path: FilePath | Source, graph: Graph, relations: bool = False) -> pl.DataFrame:
    """The pairs in a file, as labels of ``graph``: source, target.

    ``relations`` adds the file's column of relations as text, if it has one.
    """
    table, roles = read_pair_table(path, graph)
    columns = _ends(table, roles, graph)
    if relations and "relation" in roles:
        columns["relation"] = as_text(table.column(roles["relation"], "relation"))
    return pl.DataFrame(columns)


def read_pair_attributes(path: FilePath | Source, graph: Graph) -> pl.DataFrame:
    """The pairs in a file, as :func:`read_pairs` gives them, and its other columns as numbers."""
    table, roles = read_pair_table(path, graph)
    names = [name for name in table.frame.columns if name not in (roles["source"], roles["target"])]
    if not names or table.frame.is_empty():
        raise table.source.error("pair attributes need two columns of nodes, then some of numbers.")
    numbers = {name: table.column(name, "attribute") for name in names}
    return pl.DataFrame(_ends(table, roles, graph) | numbers)


def read_pair_table(
    path: FilePath | Source, graph: Graph, ends: Asked | None = None
) -> tuple[Table, dict[str, str]]:
    """The cells of a file of pairs, and the column for each role.

    The graph's labels tell a header from data. Columns that are named as in the graph's table play
    the same roles; failing that, those of ``ends`` that the file can have.
    """
    sides = [side for side in (graph.index.left, graph.index.right) if side is not None]
    expected, before = Expected(known=_among(sides)), graph.index.columns
    if not expected.count_known(list(before.values())):
        expected = dataclasses.replace(expected, asked=before)
    table = read_table(path, expected)
    names, given = table.frame.columns, {k: str(v) for k, v in (ends or {}).items() if v}
    numbers = {end: column for end, column in given.items() if column.isdecimal()}
    asked = numbers | as_before(names, given) | as_before(names, before)
    roles = edge_lists.link_roles(table, asked)
    if all(side.series.dtype == pl.Int64 for side in sides):
        bare = without_points(table.frame[roles["source"]], table.frame[roles["target"]])
        table = dataclasses.replace(table, frame=table.frame.with_columns(bare))
    return table, roles


def read_nodes(path: FilePath | Source, graph: Graph, side: Side) -> pl.Series:
    """The nodes in a file, as labels of ``graph``, but for any that it places on the other side."""
    expected = Expected(nodes=True, known=_among([graph.index.side(side)[0]]))
    table = node_lists.one_a_row(read_table(path, expected), expected)
    if graph.bipartite and table.frame.schema.get("side") == pl.String:
        elsewhere = table.frame["side"].str.to_lowercase().eq_missing(opposite(side))
        table = table.without(elsewhere, f"{opposite(side)}-side node")
    return _located(table, node_lists.label_column(table, expected), graph.index, side)


def _edges(source: Source, asked: Asked, bipartite: bool) -> EdgeTable:
    kind, lines = find_format(source), None
    if kind == "konect":
        return edge_lists.read_konect(source, asked)
    if kind in _GRAPH_FORMATS:
        source.facts["format"], reader = _GRAPH_FORMATS[kind]
        network, lines = matrix_market.read(source, bipartite) if kind == "mtx" else reader(source)
    else:
        expected = Expected(asked=asked)
        table = read_cells(source, expected)
        matrix = table if kind == "matrix" else None
        if kind is None and not any(asked.values()):
            matrix = matrices.as_matrix(table, bipartite)
        if matrix is None:
            return edge_lists.edge_list(with_names(table, expected), asked, bipartite)
        network = matrices.read_matrix(matrix, bipartite)
    try:
        spelling = Spelling(source.options.decimal, source.options.day_first)
        return network.edge_table(asked, bipartite, spelling)
    except RowError as error:
        row, problem = error.args
        raise source.error(problem, None if lines is None else int(lines[row])) from None


def _saved(source: Source, keywords: dict[str, Any]) -> Reading:
    from linkwise.io.model_file import load

    model = load(source)
    for name, value in keywords.items():
        unsaid = value is None or (name == "bipartite" and not value)
        agrees = name in ("directed", "bipartite") and value == getattr(model.graph, name)
        if not unsaid and not agrees:
            raise OptionError(f"{source.name} is a model, which holds its graph. Drop '{name}'.")
    return Reading(model.graph, {"format": "model", "method": repr(model.method)}, model)


def _among(sides: Sequence[Labels]) -> Callable[[pl.Series], Flags]:
    return lambda texts: np.logical_or.reduce([side.from_text(texts) != MISSING for side in sides])


def _ends(table: Table, roles: dict[str, str], graph: Graph) -> dict[str, pl.Series]:
    source, target = roles["source"], roles["target"]
    if graph.index.right is not None and table.frame.height:
        # Lists that served the right side start there. Labels that fit as given prove nothing.
        sides, head = (graph.index.left, graph.index.right), table.keep(lambda part: part[:SAMPLE])
        first = [as_text(head.column(name, "node")) for name in (source, target)]
        fits = [[_among([side])(texts).any() for side in sides] for texts in first]
        if fits == [[False, True], [True, False]]:
            source, target = target, source
    return {
        "source": _located(table, source, graph.index, "left"),
        "target": _located(table, target, graph.index, "right"),
    }


def _located(table: Table, name: str, index: NodeIndex, side: Side) -> pl.Series:
    texts = as_text(table.column(name, "node"))
    try:
        return index.from_text(texts, side)
    except UnknownNodeError as error:
        row = int(index.side(side)[0].from_text(texts).argmin())
        raise UnknownNodeError(str(table.error(row, str(error)))) from None


def _node_file(path: FilePath, edges: EdgeTable, main: Source) -> pl.DataFrame:
    columns = [edges.columns["source"], edges.columns["target"]]
    columns = columns if edges.nodes is None else [edges.nodes.to_series(0)]
    known = _among([Labels.factorize(columns)[0]])
    expected = Expected(nodes=True, known=known, adds_nodes=True)
    source = main.options.beside(path, "nodes")
    frame = node_lists.node_frame(read_table(source, expected), expected)
    main.skipped.update({f"node file's {what}": n for what, n in source.skipped.items()})
    return frame


def _typed_alike(listed: pl.DataFrame, edges: EdgeTable) -> pl.DataFrame:
    """The node table with integer labels if the links have them; else both get text."""
    labels = as_text(listed.to_series(0))
    if edges.columns["source"].dtype == edges.columns["target"].dtype == pl.Int64:
        labels = as_labels(labels)[0]
    if labels.dtype == pl.String:
        edges.columns |= {end: as_text(edges.columns[end]) for end in ("source", "target")}
        if edges.nodes is not None:
            edges.nodes = edges.nodes.with_columns(as_text(edges.nodes.to_series(0)))
    # Under the first of the usual names, so that no attribute is taken for the labels.
    others = [
        c.alias(f"{c.name} (attribute)") if plain(c.name) == "id" else c for c in listed[:, 1:]
    ]
    return pl.DataFrame([labels.alias("id"), *others])
