"""A file's bytes, unpacked within limits, and the account of how they were read."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl
from bs4.dammit import UnicodeDammit

from linkwise import progress
from linkwise.errors import InputError, OptionError, did_you_mean
from linkwise.text import count, shortened

STANDARD_INPUT = "-"
MODEL_MEMBER = "linkwise.json"
PART = re.compile(r"part-\d+\.parquet")
"""The name of a file in a folder of results."""
FREE_BYTES = 128 << 20
MOST_RATIO = 100
"""A file may unpack to ``FREE_BYTES``, or to this many times its own size if that is more."""
DAMAGE = (
    *(OSError, EOFError, RuntimeError, UnicodeError, OverflowError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)
"""What the libraries for packed files raise."""

FilePath = str | PathLike[str]

_HEAD = 400
_PIECE = 1 << 22
_MOST_LAYERS = 3
_STREAMS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gz": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
_ZIP_KINDS = {"xl/workbook.xml": "xlsx", MODEL_MEMBER: "model", "mimetype": "ods"}
_BYSTANDER = re.compile(r"(^|/)(__macosx/|\.[^./]|readme|licen[cs]e|meta\.)", re.IGNORECASE)
_LIKELY = {
    "links": r"edge|link|^out\.|\.(mtx|gml|graphml|gexf|net|paj|sif)$",
    "nodes": r"node|vertex|vertices",
    "model": r"\.lw$",
}


@dataclass(frozen=True)
class FileOptions:
    """What a user may say about a file. ``None`` leaves it to the reader."""

    header: bool | None = None
    format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise OptionError(f"There is no encoding {self.encoding!r}.") from None

    def beside(self, path: FilePath, holds: str = "links") -> "Source":
        """Another file, whose letters, numbers and dates are spelled like this one's."""
        options = FileOptions(
            encoding=self.encoding, decimal=self.decimal, day_first=self.day_first
        )
        return Source(path, options, holds, beside=True)


class Source:
    """One input. ``holds`` says whether to look for links or nodes in an archive or workbook.

    A file that is read ``beside`` a graph may be UTF-8 though the graph is not, as results are.
    """

    def __init__(
        self, path: FilePath, options: FileOptions, holds: str = "links", *, beside: bool = False
    ) -> None:
        self.path = fspath(path)
        self.name = "standard input" if self.path == STANDARD_INPUT else self.path
        self.options = options
        self.holds = holds
        self._beside = beside
        self.filename = Path(self.path).name.lower()
        """Of the innermost file."""
        self.container: str | None = None
        """The format, if it is not text: xlsx, ods, parquet or model."""
        self.facts: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self._decoded = False
        try:
            piped = self.path == STANDARD_INPUT
            self.data = sys.stdin.buffer.read() if piped else _content(Path(path).expanduser())
        except FileNotFoundError:
            raise InputError(f"There is no file {path}. Check the name and the folder.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
        self._size = len(self.data)
        try:
            if all(self._unpack() for _ in range(_MOST_LAYERS + 1)):
                raise self.error(f"it is packed more than {_MOST_LAYERS} times over. Unpack it.")
        except (*DAMAGE, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise self.error(f"it is damaged or cut short ({error}). Get a whole copy.") from None
        if self.data.startswith(b"PAR1\x15") or self.suffix == ".parquet":
            self.container = "parquet"

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.filename).suffix

    def text(self) -> bytes:
        """The content as UTF-8, every line ending in a line feed."""
        if self.data and not self._decoded:
            given = [self.options.encoding] if self.options.encoding else []
            first, usual = [] if self._beside else given, ["utf-8", *given, "windows-1252"]
            decoded = UnicodeDammit(self.data, first, user_encodings=usual)
            text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
            binary = 4 * text.count("\0", 0, _HEAD) > min(len(text), _HEAD)
            if decoded.contains_replacement_characters or binary:
                raise self.error("it is not text in a usual encoding. Name one with --encoding.")
            self.facts["encoding"] = encoding
            if not encoding.startswith("utf") and [encoding] != given:
                self.note(f"read as {encoding}. If names look wrong, give --encoding.")
            unchanged = encoding == "utf-8"  # A copy of a large file takes long.
            self.data = self.data.removeprefix(codecs.BOM_UTF8) if unchanged else text.encode()
            self._decoded = True
            if b"\r" in self.data:
                self.data = self.data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return self.data

    def lines(self) -> pl.DataFrame:
        """line, text"""
        lines = pl.Series("text", [self.text()]).cast(pl.String).str.strip_suffix("\n")
        return lines.str.split("\n").explode().to_frame().with_row_index("line", 1)

    def error(self, problem: str, line: int | None = None, text: str | None = None) -> InputError:
        """The error for a fault of the file, or of one line, which it quotes."""
        if line is None:
            return InputError(f"{self.name}: {problem}")
        if text is None:
            found = next(itertools.islice(io.BytesIO(self.text()), max(line - 1, 0), None), b"")
            text = found.decode().strip()
        return InputError(f"{self.name}, line {line}, {shortened(text)}: {problem}")

    def note(self, message: str) -> None:
        progress.note(f"{self.name}: {message}")

    def skip(self, number: int, what: str, *, say: bool = True) -> None:
        """Count rows that are left out. ``say`` those that somebody might have meant as data."""
        if number:
            self.skipped[what] += number
            if say:
                self.note(f"skipped {count(number, what)}.")

    def choose(self, names: list[str], kind: str) -> str | None:
        """The part that ``sheet`` names or numbers, else the only one whose name is apt."""
        wanted = self.options.sheet
        if wanted is None:
            apt = [n for n in names if re.search(_LIKELY[self.holds], n.rpartition("/")[2].lower())]
            return names[0] if len(names) == 1 else apt[0] if len(apt) == 1 else None
        for name in names:
            if str(wanted).casefold() in (name.casefold(), name.rpartition("/")[2].casefold()):
                return name
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise self.error(
            f"there is no {kind} {wanted!r} among {shortened(names)}.{did_you_mean(wanted, names)}"
        )

    def check_unpacked(self, size: int, packed: int | None = None) -> None:
        if size > max(FREE_BYTES, MOST_RATIO * min(packed or self._size, self._size)):
            raise self.error(
                f"it unpacks to over {FREE_BYTES >> 20} MB and over {MOST_RATIO} times its size, "
                "which is the limit. If you trust it, unpack it or save it as plain text first."
            )

    def _unpack(self) -> bool:
        """Takes off one layer of packing, if there is one."""
        packed = io.BytesIO(self.data)
        stream = next((k for k, (magic, _) in _STREAMS.items() if re.match(magic, self.data)), None)
        if stream:
            self.data = self._drain(_STREAMS[stream][1](packed), packed)
            self.filename = self.filename.removesuffix(f".{stream}")
        elif self.data.startswith((b"PK\3\4", b"PK\5\6")):
            archive = zipfile.ZipFile(packed)
            names = archive.namelist()
            self.container = next((kind for k, kind in _ZIP_KINDS.items() if k in names), None)
            if self.container:
                self.check_unpacked(sum(member.file_size for member in archive.infolist()))
                return False
            if self.holds == "model" and len(names) > 1:
                return False
            name = self._member([name for name in names if not name.endswith("/")])
            if archive.getinfo(name).flag_bits & 1:
                raise self.error("it is protected by a password. Unpack it first.")
            self.check_unpacked(archive.getinfo(name).file_size)
            self.data = self._drain(archive.open(name), packed)
        elif self.data[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=packed, mode="r:") as tar:
                files = {member.name: member for member in tar if member.isfile()}
                self.data = self._drain(tar.extractfile(files[self._member(list(files))]), packed)
        else:
            return False
        return True

    def _drain(self, stream: Any, packed: io.BytesIO) -> bytes:
        unpacked = io.BytesIO()
        while piece := stream.read(_PIECE):
            unpacked.write(piece)
            self.check_unpacked(unpacked.tell(), packed.tell())
        return unpacked.getvalue()

    def _member(self, names: list[str]) -> str:
        names = [name for name in names if not _BYSTANDER.search(name)]
        name = self.choose(names, "file")
        if name is None:
            raise self.error(f"it holds the files {shortened(names)}. Choose one with --part.")
        self.filename, self.facts["part"] = PurePosixPath(name).name.lower(), name
        return name


def _content(path: Path) -> bytes:
    """A file's bytes, or a folder of results as one Parquet file."""
    files = sorted(path.iterdir()) if path.is_dir() else []
    if not files or not all(PART.fullmatch(file.name) for file in files):
        return path.read_bytes()
    whole = io.BytesIO()
    try:
        pl.scan_parquet(files, glob=False, hive_partitioning=False).sink_parquet(whole)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: its parts are not one whole table ({error}).") from None
    return whole.getvalue()
