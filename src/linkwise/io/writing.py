"""Results to files, whole or not at all, with labels that stay text."""

import functools
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from linkwise import interrupts, progress, threads
from linkwise.errors import InputError, OptionError
from linkwise.graph.columns import as_columns
from linkwise.graph.edge_table import as_values
from linkwise.graph.labels import as_text
from linkwise.graph.nodes import Side
from linkwise.io import NETWORK_ENDINGS, TABLE_ENDINGS
from linkwise.io.cells import guarded
from linkwise.io.source import PART
from linkwise.text import shortened

if TYPE_CHECKING:
    from linkwise.graph import Graph

_LABELS = ("source", "target", "node", "relation")
_ROWS_PER_WRITE = 1 << 18
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1 << 20, 1 << 14, 32_767


def check_destination(path: Path, inputs: Sequence[str], endings: Collection[str] = ()) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if endings and path.suffix.lower() not in endings:
        raise OptionError(f"Cannot write {path}: its name must end in {', '.join(endings)}.")
    check_parent(path)
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file.")
    for name in inputs if path.exists() else ():
        read = Path("/dev/stdin" if name == "-" else name).expanduser()
        if read.exists() and path.samefile(read):
            raise InputError(f"{path} is an input, and would be lost. Write to another file.")


def is_folder(path: str | PathLike[str]) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or Path(path).expanduser().is_dir()


def check_folder(path: Path, inputs: Sequence[str] = ()) -> None:
    """Refuse a folder that cannot be made, or that holds anything but an earlier result."""
    target = path.resolve()
    check_parent(path)
    if not target.exists():
        return
    if not target.is_dir() or target == Path.cwd() or target.is_mount():
        raise InputError(f"Cannot replace {path} by a folder of results. Name a new folder.")
    if not all(PART.fullmatch(file.name) and file.is_file() for file in target.iterdir()):
        raise InputError(f"The folder {path} holds other files. Name a new folder, or a file.")
    if any(Path(name).expanduser().resolve().is_relative_to(target) for name in inputs):
        raise InputError(f"{path} holds an input, which would be lost. Name a new folder.")


def check_parent(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"There is no folder {path.parent} to write into.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission is denied.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of ``path`` only if all goes well."""
    check_destination(path, [])
    target = path.resolve()
    with (
        interrupts.raising(),
        tempfile.TemporaryDirectory(prefix=".linkwise-", dir=target.parent) as folder,
    ):
        draft = Path(folder) / path.name
        yield draft
        threads.run_chunks(flush_to_disk, [draft], "Writing")
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write(
    frame: Any,
    path: str | PathLike[str],
    graph: "Graph | None" = None,
    side: Side = "left",
) -> None:
    """Write results as CSV, TSV, Parquet, JSON or xlsx, by the ending of ``path``.

    Given the ``graph``, a ``.graphml`` file holds the network with the frame's pairs marked as
    predicted. ``side`` is the side that the frame's sources are on.
    """
    path = Path(path).expanduser()
    if not isinstance(frame, pl.DataFrame):
        frame = pl.DataFrame({name: as_values(cells) for name, cells in as_columns(frame).items()})
    if graph is None and path.suffix.lower() == ".graphml":
        raise OptionError("GraphML holds the whole network. Pass the graph after the path.")
    check_destination(path, [], TABLE_ENDINGS if graph is None else NETWORK_ENDINGS)
    ending = path.suffix.lower()
    with replacing(path) as draft:
        if ending == ".graphml" and graph is not None:
            from linkwise.io.marked_graphml import write_graphml

            with draft.open("wb") as out:
                write_graphml(out, graph, frame, side)
        elif ending == ".xlsx":
            content = io.BytesIO()  # The library disguises the error of a full disk.
            _write_workbook(without_objects(frame), content, draft.parent)
            draft.write_bytes(content.getbuffer())
        else:
            frame = without_objects(frame)
            _write_table(frame.lazy(), [frame], draft, like_comments(frame.to_series(0)))


def join_files(files: Sequence[Path], path: Path, quoted: bool) -> None:
    """:func:`write` for the rows of some Arrow files, in bounded memory."""
    whole = pl.scan_ipc(list(files), glob=False, hive_partitioning=False)
    with replacing(path) as draft:
        _write_table(whole, (pl.read_ipc(file.read_bytes()) for file in files), draft, quoted)


def flush_to_disk(path: Path) -> None:
    with path.open("rb+") as written:
        os.fsync(written.fileno())


def _write_table(
    whole: pl.LazyFrame, frames: Iterable[pl.DataFrame], path: Path, quoted: bool
) -> None:
    """``frames`` holds the rows of ``whole``."""
    ending = path.suffix.lower()
    if ending == ".parquet":
        try:  # On the pool, so that this thread is free to hear Ctrl-C.
            sink = functools.partial(whole.sink_parquet, row_group_size=_ROWS_PER_WRITE)
            threads.run_chunks(sink, [path], "Writing")
        except pl.exceptions.ComputeError as error:
            raise OSError(
                f"Cannot write {path.name}: {str(error).rpartition('error: ')[2]}"
            ) from None
        return
    with path.open("wb") as out:
        if ending == ".json":
            out.write(b"[")
            for number, part in enumerate(filter(len, _slices(frames))):
                out.write(b"," * bool(number) + part.write_json().encode()[1:-1])
            out.write(b"]")
        else:
            write_texts(frames, out, "," if ending == ".csv" else "\t", quoted)


def _slices(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    return (frame[span] for frame in frames for span in threads.spans(len(frame), _ROWS_PER_WRITE))


def without_objects(frame: pl.DataFrame) -> pl.DataFrame:
    """With labels that are Python objects as the text that a command line or a file gives them."""
    return frame.with_columns(label_texts(column) for column in frame if column.dtype == pl.Object)


def label_texts(labels: pl.Series) -> pl.Series:
    texts = as_text(labels)
    if labels.dtype == pl.Object:
        seen: dict[str, object] = {}
        for text, label in zip(texts, labels.to_list(), strict=True):
            if seen.setdefault(text, label) != label:
                raise InputError(
                    f"The labels {seen[text]!r} and {label!r} would be written alike. Rename one."
                )
    return texts


def like_comments(first: pl.Series) -> bool:
    """Whether a row that begins with one of these would pass for a comment unless quoted."""
    if first.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Object):
        return False
    return bool(as_text(first).str.contains(r"^\s*([#%]|//|`|---)").any())


def write_text(frame: pl.DataFrame, out: IO[bytes]) -> None:
    write_texts([without_objects(frame)], out, ",", like_comments(frame.to_series(0)))


def write_texts(
    frames: Iterable[pl.DataFrame], out: IO[bytes], separator: str, quoted: bool
) -> None:
    """CSV that a spreadsheet will not run, and that reads back as it was."""
    for number, part in enumerate(_slices(frames)):
        part = without_objects(part).with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String))
        names = pl.DataFrame({"name": part.columns}).select(guarded(pl.col("name"))).to_series()
        part = part.with_columns(guarded(pl.col(pl.String)))
        part.columns = names.to_list()
        text = part.write_csv(
            include_header=not number,
            separator=separator,
            quote_style="non_numeric" if quoted else "necessary",
        )
        out.write(text.encode())


def _write_workbook(frame: pl.DataFrame, out: IO[bytes], scratch: Path) -> None:
    import xlsxwriter

    if frame.height >= _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise InputError(
            f"A worksheet holds {_SHEET_ROWS - 1:,} rows and {_SHEET_COLUMNS:,} columns, but the "
            f"result has {frame.height:,} and {frame.width:,}. Write .csv or .parquet instead."
        )
    frame = frame.with_columns(as_text(column) for column in frame if column.name in _LABELS)
    settings = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    book = xlsxwriter.Workbook(
        out, settings | {"tmpdir": str(scratch), "default_date_format": "yyyy-mm-dd hh:mm"}
    )
    sheet = book.add_worksheet("results")
    sheet.add_write_handler(str, _write_string)
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, frame.width - 1, 18)
    try:
        with progress.track("Writing", frame.height) as advance:
            for number, row in enumerate(itertools.chain([frame.columns], frame.iter_rows())):
                sheet.write_row(number, 0, row)
                advance(1)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _write_string(sheet: Any, row: int, column: int, text: str, *_: object) -> int:
    if len(text) > _CELL_CHARACTERS:
        raise InputError(f"{shortened(text)} is too long for a cell. Write .csv instead.")
    if text.startswith("<r>") and text.endswith("</r>"):  # The library would take it for markup.
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)
