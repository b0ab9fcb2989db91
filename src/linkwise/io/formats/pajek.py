"""Pajek networks and projects. networkx misreads lists, mixed sections and two-mode matrices."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from linkwise.errors import InputError
from linkwise.graph.edge_table import Network, check_declared, unused_name
from linkwise.graph.labels import Labels
from linkwise.graph.values import Spelling, first_row
from linkwise.io.cells import as_attribute
from linkwise.io.formats._listing import Parsed, best_labels
from linkwise.io.source import Source

_WORD = r'(?:"[^"]*"|[^\s"]\S*)'
_VERTEX = r'^(\S+)(?:\s+(?:"([^"]*)"|([^\s"]\S*)))?(?:\s|$)'
_LINK = (
    rf"^(?:(?<relation>\d+):\s*)?(?<source>{_WORD})\s+(?<target>{_WORD})"
    r"(?:\s+(?<weight>[-+.\d]\S*)|\s|$)(?:.*\[(?<time>\d+)[-,*\d ]*\])?"
)
_LINK_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_OBJECTS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")


class _Section(NamedTuple):
    kind: str
    title: str
    line: int
    rows: pl.DataFrame
    """line, text"""


def read(source: Source) -> Parsed:
    objects = _objects(source)
    networks = [sections for sections in objects if sections[0].kind == "network"]
    if not networks:
        raise source.error("it has no network. A Pajek network starts with '*Vertices N'.")
    titles = [sections[0].title or str(at) for at, sections in enumerate(networks, 1)]
    title = titles[0] if source.options.sheet is None else source.choose(titles, "network")
    if len(networks) > 1:
        source.facts["part"] = str(title)
        if source.options.sheet is None:
            source.note(f"read {title!r}, the first of {len(titles)} networks; see --part.")
    sections = networks[titles.index(str(title))][1:]
    reader = _Reader(source, sections)
    links = [reader.links(section) for section in sections if section.kind in _LINK_SECTIONS]
    return reader.network(links, [found for found in objects if found[0].kind in _OBJECTS[1:3]])


def _objects(source: Source) -> list[list[_Section]]:
    """The sections of each network, partition and so on, led by the one that names it."""
    rows = source.lines().with_columns(pl.col("text").str.strip_chars(" \t\x1a"))
    source.skip(int((rows["text"] == "").sum()), "empty row", say=False)
    remarks = rows["text"].str.contains("^[%#]")
    source.skip(int(remarks.sum()), "comment line", say=False)
    rows = rows.filter(~remarks & (rows["text"] != ""))
    starts = rows["text"].str.starts_with("*").arg_true().to_list()
    if rows.height and starts[:1] != [0]:
        raise source.error("expected '*Vertices N' or another section.", rows["line"][0])
    objects: list[list[_Section]] = []
    for start, end in zip(starts, [*starts[1:], rows.height], strict=False):
        line, text = rows.row(start)
        kind, title = re.findall(r"\*\s*([A-Za-z]*)\s*(.*)", text)[0]
        section = _Section(kind.lower(), title, line, rows[start + 1 : end])
        if section.kind in _OBJECTS:
            objects.append([section])
        elif section.kind in ("vertices", *_LINK_SECTIONS):
            again = section.kind == "vertices" and objects and objects[-1][1:]
            if not objects or again:
                objects.append([section._replace(kind="network", title="")])
            objects[-1].append(section)
        elif section.kind != "description":
            raise source.error(f"the section *{kind} is not one of a Pajek network.", line)
    return objects


class _Reader:
    def __init__(self, source: Source, sections: list[_Section]) -> None:
        self.source = source
        vertices = sections[0] if sections and sections[0].kind == "vertices" else None
        sizes = re.match(r"(\d{1,18})(?:\s+(\d{1,18}))?", vertices.title) if vertices else None
        if vertices is None or sizes is None or int(sizes[2] or 0) > int(sizes[1]):
            line = sections[0].line if sections else None
            raise source.error("a network starts with '*Vertices N', or '*Vertices N LEFT'.", line)
        self.n, self.n_left = int(sizes[1]), int(sizes[2] or 0) % max(int(sizes[1]), 1)
        try:
            check_declared(self.n, sum(section.rows.height for section in sections))
        except InputError as error:
            raise source.error(str(error), vertices.line) from None
        self.ids = pl.int_range(1, self.n + 1, eager=True).cast(pl.String)
        self.names = self.ids
        self.relations: dict[str, str] = {}

        lines = vertices.rows["line"]
        parts = vertices.rows["text"].str.extract_groups(_VERTEX).struct.unnest()
        self._check(parts[:, 0].is_null(), lines, 'expected a number and a label, as in: 1 "Oslo".')
        places = self._places(parts[:, 0], lines)
        self._check(~places.is_first_distinct(), lines, "this vertex is listed twice.")
        if len(places):
            names = parts[:, 1].fill_null(parts[:, 2]).replace("", None).fill_null(parts[:, 0])
            order = places.arg_sort()
            self.names = self.ids.clone().scatter(places.gather(order), names.gather(order))

    def _check(self, bad: pl.Series, lines: pl.Series, problem: str) -> None:
        if (row := first_row(bad)) is not None:
            raise self.source.error(problem, lines[row])

    def _places(self, words: pl.Series, lines: pl.Series) -> pl.Series:
        """Positions from 0, for vertices given by number or, as some programs write, by label."""
        places = words.cast(pl.Int64, strict=False) - 1
        if places.null_count() and self.names.n_unique() == self.n:
            places = places.fill_null(
                pl.Series(Labels(self.names).find(words.str.strip_chars('"')))
            )
        inside = places.is_between(0, self.n - 1).fill_null(False)
        self._check(~inside, lines, f"vertices are numbered from 1 to {self.n:,}.")
        return places

    def links(self, section: _Section) -> pl.DataFrame:
        """line, source, target, arc, and any of weight, time and relation."""
        rows = section.rows
        if section.kind == "matrix":
            links = self._matrix(section)
        else:
            if section.kind.endswith("list"):
                words = pl.col("text").str.replace_all(r"(^|\s)-", " ").str.extract_all(_WORD).list
                links = rows.select("line", source=words.first(), target=words.slice(1))
                links = links.filter(pl.col("target").list.len() > 0).explode("target")
            else:
                links = rows["text"].str.extract_groups(_LINK).struct.unnest()
                links = links.with_columns(rows["line"])
                self._check(links["source"].is_null(), rows["line"], "expected two vertices.")
            ends = {end: self._places(links[end], links["line"]) for end in ("source", "target")}
            links = links.with_columns(**ends, arc=section.kind.startswith("arcs"))
        if relation := re.match(r':\s*(\d+)\s*(?:"([^"]*)"|(.*))', section.title):
            self.relations[relation[1]] = relation[2] or relation[3] or relation[1]
            own = pl.col("relation") if "relation" in links.columns else pl.lit(None, pl.String)
            links = links.with_columns(relation=own.fill_null(relation[1]))
        return links

    def _matrix(self, section: _Section) -> pl.DataFrame:
        height, width = (self.n_left, self.n - self.n_left) if self.n_left else (self.n, self.n)
        cells = section.rows.select("line", weight=pl.col("text").str.extract_all(r"\S+"))
        if cells.height == height:
            odd = cells["weight"].list.len() != width
            self._check(odd, cells["line"], f"expected a row of {width:,} numbers.")
        cells = cells.explode("weight")
        if cells.height != height * width:
            problem = f"expected {height:,} rows of {width:,} numbers below this line."
            raise self.source.error(problem, section.line)
        numbers = cells["weight"].cast(pl.Float64, strict=False)
        self._check(numbers.is_null(), cells["line"], "a matrix holds only numbers.")
        matrix = numbers.to_numpy().reshape(height, width)
        arcs = not self.n_left and not np.array_equal(matrix, matrix.T)
        sources, targets = np.nonzero(matrix if arcs or self.n_left else np.triu(matrix))
        links = cells[sources * width + targets]
        if np.isin(matrix, (0, 1)).all():
            links = links.drop("weight")
        return links.with_columns(source=sources, target=targets + self.n_left, arc=arcs)

    def network(self, parts: list[pl.DataFrame], extras: list[list[_Section]]) -> Parsed:
        schema = {"line": pl.UInt32, "source": pl.Int64, "target": pl.Int64, "arc": pl.Boolean}
        links = pl.concat([pl.DataFrame(schema=schema), *parts], how="diagonal_relaxed")
        values = {
            column.name: column
            for column in links.drop(*schema)
            if column.null_count() < len(column)
        }
        if "relation" in values:
            values["relation"] = values["relation"].replace(self.relations)
        on_right = np.arange(self.n) >= self.n_left if self.n_left else None
        attributes = {"label": self.names}
        labels = best_labels(self.source, self.ids, attributes, on_right)
        for head, *body in extras:
            if body and body[0].rows.height == self.n:
                name = unused_name(head.title or head.kind, attributes)
                column = body[0].rows["text"]
                numbers = as_attribute(column, Spelling("."))[0]
                attributes[name] = numbers if head.kind == "vector" else column
        arcs = links["arc"].to_numpy()
        ends = links["source"].to_numpy(), links["target"].to_numpy()
        mutual = ~arcs if arcs.any() else None
        network = Network(labels, *ends, bool(arcs.any()), attributes, values, mutual, on_right)
        return network, links["line"].to_numpy()
