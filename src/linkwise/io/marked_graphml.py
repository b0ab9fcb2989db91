"""A network and its predicted links as GraphML, for Gephi and Cytoscape."""

from typing import IO

import numpy as np
import polars as pl

from linkwise.graph import Graph
from linkwise.graph.edge_table import unused_name
from linkwise.graph.export import merged, record_values
from linkwise.graph.nodes import Side, opposite
from linkwise.graph.records import pair_keys
from linkwise.io.writing import label_texts, without_objects

_ROWS_PER_WRITE = 1 << 16
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_ESCAPES |= {chr(code): f"\\x{code:02x}" for code in range(32)}  # XML cannot hold these
_ESCAPES |= {mark: f"&#{ord(mark)};" for mark in "\t\n\r"}
_ESCAPES |= {"\ufffe": "\\ufffe", "\uffff": "\\uffff"}


def write_graphml(out: IO[bytes], graph: Graph, pairs: pl.DataFrame, side: Side) -> None:
    """Pairs that are no links yet get ``predicted``; all get the frame's other columns."""
    ids, nodes = _nodes(graph)
    edges = _edges(graph, pairs, side)
    ends = {end: ids.gather(edges[end]) for end in ("source", "target")}
    edges = edges.drop("source", "target")
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    lines.append('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">')
    for kind, frame in (("node", nodes), ("edge", edges)):
        names = pl.select(_escaped(pl.lit(pl.Series(frame.columns)))).to_series()
        for at, (name, dtype) in enumerate(zip(names, frame.dtypes, strict=True)):
            lines.append(
                f'<key id="{_key(kind, at, frame)}" for="{kind}" attr.name="{name}" '
                f'attr.type="{_type(dtype)}"/>'
            )
    lines.append(f'<graph edgedefault="{"directed" if graph.directed else "undirected"}">\n')
    out.write("\n".join(lines).encode())
    _write_elements(out, "node", {"id": ids}, nodes)
    _write_elements(out, "edge", ends, edges)
    out.write(b"</graph>\n</graphml>\n")


def _nodes(graph: Graph) -> tuple[pl.Series, pl.DataFrame]:
    sides = [side.series for side in (graph.index.left, graph.index.right) if side is not None]
    ids = labels = pl.concat([label_texts(side) for side in sides])
    columns = {"label": labels}
    if graph.bipartite:
        columns["side"] = pl.Series(np.where(np.arange(len(ids)) < graph.n_left, "left", "right"))
        if ids.is_duplicated().any():
            ids = columns["side"] + ":" + labels
    for column in () if graph.attributes is None else graph.attributes:
        columns[unused_name(column.name, columns)] = column
    return ids, pl.DataFrame(columns)


def _edges(graph: Graph, pairs: pl.DataFrame, side: Side) -> pl.DataFrame:
    links = merged(graph.records)
    known = pl.DataFrame({"pair": pair_keys(links.source, links.target), "predicted": False})
    known = known.with_columns(**record_values(graph, links))
    sources = graph.index.locate(pairs["source"], side)
    targets = graph.index.locate(pairs["target"], opposite(side))
    if not graph.directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    others = [name for name in pairs.columns if name not in ("source", "target", *known.columns)]
    given = without_objects(
        pairs.with_columns(pair=pair_keys(sources, targets)).select("pair", *others)
    )
    given = given.unique("pair", keep="first", maintain_order=True)
    edges = known.join(given, "pair", "full", coalesce=True, maintain_order="left_right")
    ends = {"source": pl.col("pair") // (1 << 32), "target": pl.col("pair") % (1 << 32)}
    return edges.with_columns(pl.col("predicted").fill_null(True), **ends).drop("pair")


def _key(kind: str, at: int, frame: pl.DataFrame) -> str:
    name = frame.columns[at]  # Gephi knows these two by their ids.
    return name if (kind, name) in (("node", "label"), ("edge", "weight")) else f"{kind[0]}{at}"


def _type(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "long" if dtype.is_integer() else "double"
    return "boolean" if dtype == pl.Boolean else "string"


def _escaped(values: pl.Expr) -> pl.Expr:
    return values.cast(pl.String).str.replace_many(_ESCAPES)


def _write_elements(
    out: IO[bytes], kind: str, marks: dict[str, pl.Series], data: pl.DataFrame
) -> None:
    data = data.with_columns(pl.col(pl.Duration).dt.total_seconds())
    for start in range(0, data.height, _ROWS_PER_WRITE):
        rows = slice(start, start + _ROWS_PER_WRITE)
        parts = [pl.lit(f"<{kind}")]
        parts += [f' {name}="' + _escaped(pl.lit(ids[rows])) + '"' for name, ids in marks.items()]
        parts.append(pl.lit(">"))
        for at in range(data.width):
            parts.append(f'<data key="{_key(kind, at, data)}">' + _escaped(pl.nth(at)) + "</data>")
        line = pl.concat_str([*parts, pl.lit(f"</{kind}>\n")], ignore_nulls=True)
        out.write(data[rows].select(line.str.join("")).item().encode())
