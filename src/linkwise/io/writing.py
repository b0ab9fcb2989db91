"""Results to files, whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from linkwise.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_destination(path: Path, inputs: list[str]) -> None:
    """Refuse, before any work is done, a file that cannot or must not be written."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write into.")
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise InputError(f"{path} is an input, and would be lost. Write to another file.")


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    if path.suffix not in _SEPARATORS:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(_SEPARATORS)}.")
    with replacing(path) as draft:
        frame.write_csv(draft, separator=_SEPARATORS[path.suffix])


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of ``path`` only if all goes well."""
    with tempfile.TemporaryDirectory(prefix=".linkwise-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)
