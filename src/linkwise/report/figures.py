"""Matplotlib figures in one style, in which users' text stays text. Pyplot is never involved."""

import io
import re
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linkwise import progress
from linkwise.io.writing import check_destination, replacing
from linkwise.text import printable

INK, MUTED, FAINT = "#1c2430", "#66707f", "#dfe3e9"
COLORS = ("#0b62d6", "#e07b00", "#14937a", "#c2408a", "#7a5cd0", "#8a6d3b", "#4fb3e8", "#7f8896")
"""The first is the accent."""
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Pass this with users' text, or Matplotlib reads ``$x$`` as a formula."""

_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not"
_UNDATED: dict[str, dict[str, None]] = {
    ".svg": dict.fromkeys(("Date", "Creator", "Format", "Type")),
    ".png": {},
    ".pdf": {"CreationDate": None},
}


class Picture(Figure):
    """A figure that a notebook can show as it is."""

    def _repr_svg_(self) -> str:
        return svg(self)


def new_axes(width: float = 5.0, height: float = 3.8) -> tuple[Figure, Axes]:
    figure = Picture(figsize=(width, height), layout="constrained", facecolor="white")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(FAINT)
    axes.tick_params(color=FAINT, labelcolor=MUTED, labelsize=10)
    axes.set_axisbelow(True)
    return figure, axes


def shortened(label: object, most: int = 26) -> str:
    text = printable(label)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def svg(figure: Figure) -> str:
    """An ``<svg>`` element, ready to stand in a page."""
    buffer = io.StringIO()
    _render(figure, buffer, ".svg")
    text = buffer.getvalue()
    return text[text.index("<svg") :]


def save(figure: Figure, path: str | PathLike[str]) -> None:
    path = Path(path).expanduser()
    check_destination(path, [], _UNDATED)
    with replacing(path) as draft:
        _render(figure, draft, path.suffix.lower())


def _render(figure: Figure, target: Any, suffix: str) -> None:
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "linkwise"}
    with matplotlib.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _NO_GLYPH)
        figure.savefig(target, format=suffix[1:], dpi=160, metadata=_UNDATED[suffix])
    boxes = any(re.match(_NO_GLYPH, str(warning.message)) for warning in caught)
    if boxes and suffix != ".svg":  # In SVG the viewer's fonts draw the text.
        progress.note("The font lacks some letters of the names. An .svg file shows them all.")
