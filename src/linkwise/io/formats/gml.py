"""GML. networkx refuses files with repeated edges, without labels, or with accents."""

import html
import re

from linkwise.io.formats._listing import Fields, Listing, Parsed
from linkwise.io.source import Source

_TOKEN = re.compile(
    r"""\s*+(?:\#.*|(?P<close>\])|(?P<key>[^\W\d][\w.:-]*+)\s*+(?:
        (?P<open>\[)
        | "(?P<text>(?:[^"]|(?<=\\)"(?![ \t]*[\n\]]))*+)"
        | (?P<word>[^\s\[\]"]++)
    )|(?P<bad>\S)|\Z)""",
    re.VERBOSE,
)
_ENTITY = re.compile(r"&#?\w{1,10};")


def read(source: Source) -> Parsed:
    text, listing = source.text().decode(), Listing(source)
    stack: list[tuple[str, Fields, int]] = [("", {}, 1)]
    graphs: list[Fields] = []
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        if kind == "word":
            stack[-1][1][token["key"]] = token["word"]
        elif kind == "text":
            value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), token["text"])
            stack[-1][1][token["key"]] = value.replace('\\"', '"')
        elif kind == "open":
            line, counted = line + text.count("\n", counted, token.start("key")), token.start("key")
            stack.append((token["key"].lower(), {}, line))
            listing.check_depth(len(stack), line)
        elif kind == "close" and len(stack) > 1:
            key, fields, opened = stack.pop()
            if len(stack) == 1 and key == "graph":
                graphs.append(fields)
            elif len(stack) == 2 and stack[1][0] == "graph" and not graphs:
                _add(listing, key, fields, opened)
        elif kind is not None:
            problem = 'expected a key and its value, as in: label "Oslo".'
            raise source.error(problem, text.count("\n", 0, token.end()) + 1)
    if len(stack) > 1:
        raise source.error("this bracket is never closed; the file may be cut short.", stack[-1][2])
    if not graphs:
        raise source.error("it has no 'graph [ ... ]', so it is not GML.")
    source.skip(len(graphs) - 1, "further graph")
    network, lines = listing.parsed(graphs[0].get("directed") == "1")
    given = network.values.get("value")  # the weight, as Newman and Gephi call it
    if given is not None and given.cast(float, strict=False).null_count() == given.null_count():
        network.values.setdefault("weight", given)
    return network, lines


def _add(listing: Listing, key: str, fields: Fields, line: int) -> None:
    if key == "node":
        fields.pop("root_index", None)
        listing.add_node(fields.pop("id", None), fields, line)
    elif key == "edge":
        arc = fields.pop("directed") == "1" if "directed" in fields else None
        listing.add_link(fields.pop("source", None), fields.pop("target", None), arc, fields, line)
