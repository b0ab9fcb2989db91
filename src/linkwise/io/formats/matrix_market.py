"""Matrix Market, read by SciPy once the head of the file is put in order."""

import io
import re

import numpy as np
from scipy import sparse

from linkwise.errors import InputError
from linkwise.graph.edge_table import Network, check_declared
from linkwise.io.formats._listing import Parsed
from linkwise.io.source import Source

_HEAD = re.compile(rb"((?:[ \t]*(?:%.*)?\n)*+)[ \t]*(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d+))?\s")


def read(source: Source, bipartite: bool = False) -> Parsed:
    from scipy.io import mmread

    text = source.text()
    head = _HEAD.match(text + b"\n" * (not text.endswith(b"\n")))
    words = text[:200].partition(b"\n")[0].lower().decode(errors="replace").split()
    if head is None or not words or not words[0].startswith("%") or len(words) < 5:
        raise source.error(
            "a Matrix Market file starts with '%%MatrixMarket matrix coordinate real general' or "
            "the like, and a line with its sizes.",
            1,
        )
    _, _, form, field, symmetry = words[:5]
    height, width, size_line = int(head[2]), int(head[3]), head[1].count(b"\n") + 1
    rows = text.count(b"\n") + 1 - size_line
    entries = int(head[4] or 0) if form == "coordinate" else height * (width - 1) // 2
    try:
        check_declared(height + width * (height != width), rows)
    except InputError as error:
        raise source.error(str(error), size_line) from None
    if entries > rows:
        raise source.error("the file has fewer entries than this; it may be cut short.", size_line)
    if field == "complex" or (symmetry != "general" and height != width) or not height * width:
        raise source.error("only real matrices of a possible shape are read.", size_line)

    # Network Repository starts with one '%', and may call fractions integers.
    banner = f"%%MatrixMarket matrix {form} {field.replace('integer', 'real')} {symmetry}\n"
    comments = b"%\n" * (size_line - 2)
    body = text[head.end(1) :].replace(b"\0", b"?")
    try:
        matrix = mmread(io.BytesIO(banner.encode() + comments + body + b"\n"))
    except (ValueError, OverflowError) as error:
        found = re.match(r"Line (\d+): (.*)", str(error))
        problem = (found[2] if found else str(error)).rstrip(".")
        cure = f" Rows count from 1 to {height:,}, columns to {width:,}." * ("bounds" in problem)
        raise source.error(f"{problem}.{cure}", int(found[1]) if found else size_line) from None
    if sparse.issparse(matrix):
        listed = matrix.row >= matrix.col if symmetry != "general" else slice(None)
        source.skip(int(np.count_nonzero(matrix.data[listed] == 0)), "zero weight")
    try:
        return Network.from_matrix(matrix, bipartite or height != width, first=1), None
    except InputError as error:
        raise source.error(str(error)) from None
