"""Which character separates the cells of a text."""

import re
from collections import Counter
from collections.abc import Callable

from linkwise.graph.values import looks_like_value
from linkwise.io.splitting import SEPARATORS, SPACES, Splitter

Rows = list[list[str]]

_QUOTED = re.compile(r'(?<![^ \t,;|])"(?:[^"]|"")*+"(?![^ \t,;|])')


def find_separator(lines: list[str], is_header: Callable[[list[str]], bool]) -> str:
    """The separator under which the first line is a header, else the one that splits evenly."""
    masked = [_QUOTED.sub("x", line) for line in lines]
    split = {mark: [Splitter(mark).cells(line) for line in masked] for mark in SEPARATORS}
    evenness = {mark: _evenness(rows) for mark, rows in split.items()}
    spaced = evenness.pop(SPACES) == len(lines)
    best = max(evenness, key=evenness.__getitem__)
    for mark in (best, *evenness):
        if len(split[mark][0]) > 1 and is_header(Splitter(mark).cells(lines[0])):
            return mark
    if not evenness[best]:
        return SPACES
    if best == "," and evenness["|"] == evenness[best] and _commas_in_cells(masked):
        return "|"
    return SPACES if spaced and _spaces_fit_better(best, split[best], split[SPACES]) else best


def _evenness(rows: Rows) -> int:
    """How many rows have the commonest width, if most have more than one cell."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.values(), default=0) if 2 * widths.total() >= len(rows) else 0


def _commas_in_cells(lines: list[str]) -> bool:
    """Whether every comma may belong to a name, as in 'Doe, Jane', or to a number."""
    return not any(re.search(r"(?<!\d),(?! )|(?<=\d),(?![\d ])", line) for line in lines)


def _spaces_fit_better(mark: str, rows: Rows, words: Rows) -> bool:
    """``words`` are the same lines split at spaces, which gives them all one width."""
    if mark == "\t":  # typed with tabs here and spaces there
        if all(looks_like_value(word) for row in words[1:] for word in row):
            return any(len(a) != len(b) for a, b in zip(rows, words, strict=True))
        return _evenness(rows) < len(rows) and all(
            len(cells) == 1 or [cell.strip() for cell in cells if cell] == row
            for cells, row in zip(rows, words, strict=True)
        )
    if mark == "|":  # as in the identifier sp|P04637|P53_HUMAN
        return all("|" in word.strip("|") for row in words for word in row[:2])
    # Two names, and then numbers with decimal commas or the attributes of networkx.
    return all(
        len(row) > 2
        and mark not in row[0] + row[1]
        and (row[2].startswith("{") or all(map(looks_like_value, row[2:])))
        for row in words[1:] or words
    )
