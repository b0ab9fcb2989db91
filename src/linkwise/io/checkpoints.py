"""The finished parts of a long result, kept beside its destination until it is whole."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from linkwise import progress
from linkwise.errors import InputError
from linkwise.predictor.streaming import Totals


class Receipt(NamedTuple):
    """What a part held when it was written."""

    number: int
    checksum: int
    totals: Totals


class Checkpoints(NamedTuple):
    """The parts lie in a folder named by ``key``, which stands for all that decides their content.

    A part counts only if the journal lists it and its checksum still holds.
    """

    root: Path
    key: str
    ending: str

    @property
    def folder(self) -> Path:
        return self.root / self.key

    def path(self, number: int) -> Path:
        return self.folder / f"part-{number:06}{self.ending}"

    def put(self, number: int, content: bytes) -> None:
        """Any thread or worker may call this."""
        draft = self.root / f"draft-{os.urandom(8).hex()}"
        draft.write_bytes(content)
        draft.replace(self.path(number))

    def record(self, receipt: Receipt) -> None:
        with self._journal.open("a", encoding="ascii") as journal:
            journal.write(f"\n{json.dumps(receipt)}")

    def finished(self) -> dict[int, Totals]:
        found = {}
        for line in self._journal.read_bytes().splitlines() if self._journal.exists() else ():
            with suppress(OSError, ValueError, TypeError):  # cut short by a crash
                number, checksum, totals = json.loads(line)
                if zlib.crc32(self.path(number).read_bytes()) == checksum:
                    found[number] = Totals(*totals)
        return found

    @property
    def _journal(self) -> Path:
        return self.root / f"{self.key}.journal"


@contextmanager
def checkpoints(target: Path, key: str, ending: str, private: bool) -> Iterator[Checkpoints]:
    """They are removed if all goes well, or if no part was finished."""
    kept = Checkpoints(target.with_name(f".{target.name}.unfinished"), key, ending)
    kept.root.mkdir(0o700 if private else 0o777, exist_ok=True)
    if kept.root.is_symlink() or kept.root.stat().st_uid != _owner(kept):
        raise InputError(f"{kept.root} is not yours. Remove it, or write elsewhere.")
    lock = filelock.FileLock(kept.root / "lock", timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another run is writing {target}. Wait, or write elsewhere.") from None
    done = False
    try:
        for other in kept.root.iterdir():
            if other.is_dir() and other != kept.folder:
                progress.note("An unfinished run had other input or settings; starting afresh.")
                shutil.rmtree(other, ignore_errors=True)
        kept.folder.mkdir(exist_ok=True)
        yield kept
        done = True
    finally:
        if done or not any(kept.folder.glob("part-*")):
            shutil.rmtree(kept.root, ignore_errors=True)
        lock.release()
        if done:  # Where an open file cannot be removed, the lock was left.
            shutil.rmtree(kept.root, ignore_errors=True)


def _owner(kept: Checkpoints) -> int:
    """Who owns the files that we create here; on some file systems it is not our own id."""
    with tempfile.TemporaryFile(dir=kept.root) as file:
        return os.fstat(file.fileno()).st_uid
