"""A walk through an XML graph file, within limits."""

from typing import NoReturn
from xml.parsers import expat

from linkwise.errors import InputError
from linkwise.io.formats._listing import Fields, Listing
from linkwise.io.source import Source


class XmlReader:
    """A subclass handles the elements, under their names without a prefix."""

    root: str

    def __init__(self, source: Source) -> None:
        self.source = source
        self.listing = Listing(source)
        self.path: list[str] = []
        self.owners: list[Fields] = []
        """The attributes of the nodes and edges that are open."""
        self.texts: set[str] = set()
        """The node attributes that are declared as text."""
        self.defaults: dict[str, Fields] = {"node": {}, "edge": {}}
        self._text: list[str] = []
        self._parser = expat.ParserCreate(source.options.encoding)

    @property
    def line(self) -> int:
        return self._parser.CurrentLineNumber

    def start(self, tag: str, given: Fields) -> None:
        raise NotImplementedError

    def end(self, tag: str, text: str) -> None:
        raise NotImplementedError

    def walk(self) -> None:
        parser = self._parser
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.EntityDeclHandler = self._refuse_entity
        try:
            parser.Parse(self.source.data, True)
        except InputError:
            raise
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise self.source.error(f"this is not well-formed XML ({error}).", self.line) from None

    def _start(self, tag: str, given: Fields) -> None:
        tag = tag.rpartition(":")[2]
        if not self.path and tag != self.root:
            raise self.source.error(f"expected <{self.root}>, but found <{tag}>.", self.line)
        self.listing.check_depth(len(self.path), self.line)
        self._text.clear()
        if tag in self.defaults:
            self.owners.append(self.defaults[tag].copy())
        self.start(tag, given)
        self.path.append(tag)

    def _end(self, _: str) -> None:
        tag = self.path.pop()
        self.end(tag, "".join(self._text).strip())
        self._text.clear()
        if tag in self.defaults:
            self.owners.pop()

    def _refuse_entity(self, *_: object) -> NoReturn:
        problem = "XML entities are not read, as they can expand without end. Write their text out."
        raise self.source.error(problem, self.line)
