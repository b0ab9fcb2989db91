"""Wording for messages, and users' text made safe to show."""

import re

# C0 and C1 controls, line and paragraph separators, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """``text`` with every character that could steer a terminal written as an escape."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def count(number: int, noun: str) -> str:
    """``1 link``, ``2,048 links``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shortened(value: object, most: int = 160) -> str:
    """``repr(value)``, cut to a length that suits a message."""
    text = repr(value[: most + 1] if isinstance(value, str | list) else value)
    return text if len(text) <= most else f"{text[:most]}..."
