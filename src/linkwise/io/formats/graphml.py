"""GraphML. networkx refuses mixed directions, expands entities, and names no lines."""

from linkwise.io.formats._listing import Fields, Parsed
from linkwise.io.formats._xml import XmlReader
from linkwise.io.source import Source


def read(source: Source) -> Parsed:
    reader = _GraphMl(source)
    reader.walk()
    source.skip(max(reader.graphs - 1, 0), "further graph")
    return reader.listing.parsed(reader.directed, reader.texts)


class _GraphMl(XmlReader):
    root = "graphml"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.names: Fields = {}
        self.key: Fields = {}
        self.field = ""
        self.graphs = 0
        self.directed = False

    def start(self, tag: str, given: Fields) -> None:
        if tag == "graph" and len(self.path) == 1:
            self.graphs += 1
            if self.graphs == 1:
                self.directed = given.get("edgedefault") == "directed"
        if self.graphs > 1:
            return
        if tag == "data":
            self.field = self.names.get(given.get("key", ""), given.get("key", ""))
        elif tag == "edge":
            arc = given["directed"] in ("true", "1") if "directed" in given else None
            ends = given.get("source"), given.get("target")
            self.listing.add_link(*ends, arc, self.owners[-1], self.line)
        elif tag == "node":
            self.listing.add_node(given.get("id"), self.owners[-1], self.line)
        elif tag == "key":
            self.key, key = given, given.get("id", "")
            self.field = self.names[key] = given.get("attr.name", key)
            if given.get("attr.type") == "string" and given.get("for") != "edge":
                self.texts.add(self.field)
        elif tag == "hyperedge":
            raise self.source.error("hyperedges are not read. List their pairs.", self.line)

    def end(self, tag: str, text: str) -> None:
        if tag == "data" and self.path[-1] in self.defaults and text:
            self.owners[-1][self.field] = text
        elif tag == "NodeLabel" and self.owners and text:  # where yEd keeps it
            self.owners[-1].setdefault("label", text)
        elif tag == "default" and self.path[-1] == "key":
            for kind, defaults in self.defaults.items():
                if self.key.get("for", "all") in (kind, "all"):
                    defaults[self.field] = text
