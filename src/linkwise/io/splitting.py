"""From delimited text to cells.

:meth:`Splitter.rows` defines the meaning. Polars reads the blocks that are regular enough for it
to give the same cells.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from linkwise import threads
from linkwise.io.cells import tidied, unguarded
from linkwise.io.source import Source

SPACES = " "
"""Any run of spaces and tabs."""
NONE = "\n"
"""A line is one cell."""
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "pipes", SPACES: "spaces"}
COMMENT = r"[ \t]*(?:(?:[#%]+|//)(?:[ \t].*)?|```\w*|(?:[|:+][|: +]*)?---[-|: +]*)$"
"""A line that is never data: a remark, or a fence or rule from Markdown."""

MOST_COLUMNS = 50_000

_BLOCK = 1 << 22
_CELLS_PER_BYTE = 4
_LONGEST_CELL_LINES = 200
_IRREGULAR = (b'"', b"#", b"%", b"```", b"//", b"---")
_comment = re.compile(COMMENT).match
_WORD = re.compile(r'"((?:[^"]|"")*+)"(?![^ \t])|([^ \t]+)')


_Part = tuple[pl.DataFrame, pl.Series, int]
"""Cells, the line of each row, and the number of comments."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    text: str


class OpenQuoteError(Exception):
    """Holds the line on which a quote opens and is never closed."""


@dataclass(frozen=True)
class Splitter:
    separator: str
    width: int = 0
    numeric: bool = False
    """Whether rows start with numbers, so that ``#1 2`` is a row put out of use."""
    short_rows: bool = False
    """Whether rows that are separated by spaces may lack their last cells."""

    def cells(self, line: str) -> list[str]:
        """The cells of one line alone."""
        if self.separator == SPACES:
            if line.endswith("}") and " {" in line:  # the attributes that networkx writes
                ends, _, attributes = line.partition(" {")
                return [*self.cells(ends), "{" + attributes]
            if '"' in line:
                cells = [bare or text.replace('""', '"') for text, bare in _WORD.findall(line)]
            else:
                cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
            return cells[: cells.index("#", 2)] if "#" in cells[2:] else cells
        if '"' in line:
            try:
                return self._quoted(line + "\n", 0)[0]
            except OpenQuoteError:
                pass
        return line.split(self.separator)

    def rows(self, text: str, number: int = 1) -> Iterator[Row]:
        """Every row of text that ends in a line feed. A comment has no cells."""
        start = 0
        while start < len(text):
            end = text.index("\n", start)
            line = text[start:end]
            if self._is_comment(line):
                cells: list[str] = []
            elif '"' in line and self.separator != SPACES:
                try:
                    cells, end = self._quoted(text, start)
                except OpenQuoteError:
                    raise OpenQuoteError(number) from None
                line = text[start:end]
            else:
                cells = self.cells(line) or [""]
            yield Row(number, cells, line)
            start, number = end + 1, number + 1 + line.count("\n")

    def _is_comment(self, line: str) -> bool:
        if _comment(line):
            return True
        # A name may start with '#', so such a line is data if it has the shape of data.
        marked = line.lstrip(" \t").startswith(("#", "%"))
        return marked and (self.numeric or 0 < self.width != len(self.cells(line)))

    def _quoted(self, text: str, at: int) -> tuple[list[str], int]:
        """The cells of the row that starts at ``at``, and where it ends."""
        cells: list[str] = []
        while match := self._field.match(text, at):
            quoted, bare, end = match.groups()
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            at = match.end()
            if end == "\n":
                return cells, at - 1
        raise OpenQuoteError

    @cached_property
    def _field(self) -> re.Pattern[str]:
        ends = re.escape(self.separator) + r"\n"
        return re.compile(rf'(?: *"((?:[^"]|"")*+)" *|((?! *"[^"\n]*\n)[^{ends}]*+))([{ends}])')

    def frame(self, source: Source, start: int, line: int) -> tuple[pl.DataFrame, pl.Series]:
        """The cells from byte ``start`` on, in columns named from 1, and each row's line."""
        text, blocks = source.text(), []
        while start < len(text):
            end = _block_end(text, start)
            blocks.append((start, end, line))
            start, line = end, line + text.count(b"\n", start, end)

        if self.width > MOST_COLUMNS or self.width * line > _CELLS_PER_BYTE * len(text) + _BLOCK:
            raise source.error(
                f"its first row has {self.width:,} fields. The limit is {MOST_COLUMNS:,}, and most "
                "rows must have about as many.",
                blocks[0][2],
            )

        def work(block: tuple[int, int, int]) -> _Part:
            return self._block(source, text[block[0] : block[1]], block[2])

        parts = threads.run_chunks(work, blocks, "Reading") if blocks[1:] else [work(blocks[0])]
        frames, lines, comments = zip(*parts, strict=True)
        source.skip(sum(comments), "comment line")
        return pl.concat(frames, rechunk=False), pl.concat(lines, rechunk=False)

    def _block(self, source: Source, block: bytes, line: int) -> _Part:
        block = block if block.endswith(b"\n") else block + b"\n"
        frame, comments = self.regular(block), 0
        if frame is None:
            frame, lines, comments = self._row_by_row(source, block.decode(), line)
        else:
            lines = pl.int_range(line, line + frame.height, dtype=pl.UInt32, eager=True)
        padding = b' \t"\0\x1a'.translate(None, b" \t" if self.separator == SPACES else b"")
        padding = padding.replace(self.separator.encode(), b"")
        if not block.isascii() or any(byte in block for byte in padding):
            frame = tidied(frame)
        if b"'" in block:
            frame = frame.select(unguarded(pl.all()))
        return frame, lines, comments

    def regular(self, block: bytes) -> pl.DataFrame | None:
        """A row per line, if the block has no comment, no odd quote and no line too long."""
        if self.separator == NONE or not self.separator.isascii():
            return None
        if self.separator == SPACES:
            if b"{" in block or (b'"' in block and b"\t" in block):
                return None
            block = block if b'"' in block else block.replace(b"\t", b" ").replace(b" \n", b"\n")
        # The search for one byte is by far the quicker.
        if any(mark[0] in block and mark in block for mark in _IRREGULAR):
            mark = f"\\x{ord(self.separator):02x}"
            cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
            odd = f"(?m)^{COMMENT}|^[ \t]*[#%]| #( |$)"
            whole = pl.Series([block]).cast(pl.String).str
            if whole.contains(odd)[0] or not whole.contains(rf"^(?:{cell}[{mark}\n])*$")[0]:
                return None
        header = self.separator.join(self._names).encode() + b"\n"
        try:
            frame = pl.read_csv(header + block, separator=self.separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            return None
        if self.separator == SPACES and any(column.null_count() for column in frame):
            return None
        return frame

    @cached_property
    def _names(self) -> list[str]:
        return [str(number) for number in range(1, self.width + 1)]

    def _row_by_row(self, source: Source, text: str, line: int) -> _Part:
        table: list[str] = []
        lines, comments, width = [], 0, self.width
        may_be_short = self.separator != SPACES or self.short_rows
        try:
            for number, cells, _ in self.rows(text, line):
                if not cells:
                    comments += 1
                    continue
                if len(cells) != width:
                    extra = "".join(cells[width:]).strip()
                    short = len(cells) < width and not may_be_short and cells != [""]
                    if short or extra:
                        raise source.error(self.misfit(len(cells)), number)
                    cells = (cells + [""] * width)[:width]
                table += cells
                lines.append(number)
        except OpenQuoteError as error:
            problem = "a quote opens here and is not closed. Close it, or remove it."
            raise source.error(problem, error.args[0]) from None
        flat = pl.Series(table, dtype=pl.String).replace("", None)
        columns = {name: flat.gather_every(width, at) for at, name in enumerate(self._names)}
        return pl.DataFrame(columns), pl.Series(lines, dtype=pl.UInt32), comments

    def misfit(self, found: int) -> str:
        name = SEPARATORS.get(self.separator, repr(self.separator))
        if self.width == 1:
            return "most rows have one field, but a link needs two. Check the file or --separator."
        return (
            f"expected {self.width} fields separated by {name}, but found {found}. Complete the "
            f"row, put names that hold {name} in double quotes, or give --separator."
        )


def _block_end(text: bytes, start: int) -> int:
    """The end of a line about a block further on, outside any quoted cell."""
    end = first = text.find(b"\n", start + _BLOCK) + 1 or len(text)
    quotes = text.count(b'"', start, end) if text.find(b'"', start, end) >= 0 else 0
    for _ in range(_LONGEST_CELL_LINES):
        if quotes % 2 == 0:
            return end
        start, end = end, text.find(b"\n", end) + 1 or len(text)
        quotes += text.count(b'"', start, end)
    return first  # The odd quote is a mere character, as in 12".
