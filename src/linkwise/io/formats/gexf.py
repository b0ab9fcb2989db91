"""GEXF 1.0 to 1.3, under any of its namespaces. networkx cannot open Gephi's own samples."""

from linkwise.io.formats._listing import Fields, Parsed
from linkwise.io.formats._xml import XmlReader
from linkwise.io.source import Source

_ARC = {"directed": True, "dir": True, "undirected": False, "sim": False}
_BOTH_WAYS = ("mutual", "dou", "double")
_STARTS = ("start", "startopen", "timestamp", "datefrom")


def read(source: Source) -> Parsed:
    reader = _Gexf(source)
    reader.walk()
    return reader.listing.parsed(
        reader.kind in _BOTH_WAYS or _ARC.get(reader.kind, False), reader.texts
    )


class _Gexf(XmlReader):
    root = "gexf"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.titles: dict[str, Fields] = {"node": {}, "edge": {}}
        self.declaring = "node"
        self.title = ""
        self.kind = "undirected"

    def start(self, tag: str, given: Fields) -> None:
        if tag == "attvalue" and self.owners:
            key = given.get("for") or given.get("id", "")
            titles = self.titles["edge" if "edge" in self.path else "node"]
            self.owners[-1][titles.get(key, key)] = given.get("value", "")
        elif tag == "edge":
            self._edge(given, self.owners[-1])
        elif tag == "node":
            if "label" in given:
                self.owners[-1]["label"] = given["label"]
            self.listing.add_node(given.get("id"), self.owners[-1], self.line)
        elif tag in ("spell", "slice") and "edge" in self.path:
            _note_start(given, self.owners[-1])
        elif tag == "attributes":
            self.declaring = "edge" if given.get("class") == "edge" else "node"
        elif tag == "attribute":
            key = given.get("id", "")
            self.title = self.titles[self.declaring][key] = given.get("title", key)
            if self.declaring == "node" and given.get("type") == "string":
                self.texts.add(self.title)
        elif tag == "graph":
            self.kind = given.get("defaultedgetype", self.kind).lower()

    def end(self, tag: str, text: str) -> None:
        if tag == "default" and self.path[-1] == "attribute":
            self.defaults[self.declaring][self.title] = text

    def _edge(self, given: Fields, fields: Fields) -> None:
        for name, role in (("cardinal", "weight"), ("weight", "weight"), ("kind", "relation")):
            if name in given:
                fields[role] = given[name]
        _note_start(given, fields)
        kind = given.get("type", self.kind).lower()
        source, target = given.get("source"), given.get("target")
        self.listing.add_link(
            source, target, kind in _BOTH_WAYS or _ARC.get(kind), fields, self.line
        )
        if kind in _BOTH_WAYS and source != target:
            self.listing.add_link(target, source, True, fields, self.line)


def _note_start(given: Fields, fields: Fields) -> None:
    """A link's time is the first at which it is said to begin."""
    starts = [given[name] for name in _STARTS if name in given]
    starts += given.get("timestamps", given.get("intervals", "")).strip("<[(]> ").split(",")[:1]
    if starts[0]:
        fields.setdefault("time", starts[0].strip("]> "))
