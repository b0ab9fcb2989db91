"""Errors that a user can cause and cure. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class LinkwiseError(ValueError):
    """A request that cannot be served. The message names the cause and the cure."""


class InputError(LinkwiseError):
    """A file or object is not what it should be."""


class UnknownNodeError(InputError):
    """A label names no node of the graph."""


class OptionError(LinkwiseError):
    """A method, an option or an option's value is unknown or out of range."""


class UnsupportedError(LinkwiseError):
    """The method cannot serve this kind or size of graph."""


class ClusterError(LinkwiseError):
    """The cluster cannot be reached, or cannot do the work."""


def did_you_mean(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest of ``known``, led by a space; empty if none is close."""
    by_text = {str(item).casefold(): item for item in known}
    close = difflib.get_close_matches(str(name).casefold(), by_text, n=1, cutoff=0.5)
    return f" Did you mean {by_text[close[0]]!r}?" if close else ""
