"""Each node's list, written as it is made, and resumed if it was interrupted."""

import hashlib
import io
import os
import time
import zlib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from linkwise import cluster, interrupts, progress
from linkwise.arrays import Nodes
from linkwise.errors import ClusterError, InputError
from linkwise.io import NETWORK_ENDINGS, model_file, writing
from linkwise.io.checkpoints import Checkpoints, Receipt, checkpoints
from linkwise.predictor.streaming import Stream, Totals
from linkwise.text import count

_STREAMED = (".csv", ".tsv", ".json", ".parquet")
_SECONDS_BEFORE_NOTE = 5.0


def write_stream(stream: Stream, destination: str | PathLike[str]) -> Totals:
    path, partitioned = Path(destination).expanduser(), writing.is_folder(destination)
    ending, graph = path.suffix.lower(), stream.listing.view.served.graph
    if partitioned:
        writing.check_folder(path)
    else:
        writing.check_destination(path, [], NETWORK_ENDINGS)
    if not partitioned and ending not in _STREAMED:
        with cluster.using(stream.client):
            links = stream.collect()
        writing.write(links, path, graph, stream.listing.limits.side)
        return Totals.of(links)

    quoted, parts = _needs_quotes(stream), stream.parts()
    kind, target = ".parquet" if partitioned else ".arrow", path.resolve()
    with checkpoints(target, _key(stream, parts, kind), kind, private=not partitioned) as kept:
        with cluster.using(stream.client):
            totals = _make_parts(stream, parts, kept, partitioned)
        files = [kept.path(number) for number in range(len(parts))]
        if partitioned:
            _move_into_place(kept, files, path)
        else:
            writing.join_files(files, path, quoted)
    return totals


def print_stream(stream: Stream, out: IO[bytes]) -> Totals:
    """CSV, as it comes."""
    totals = Totals()

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal totals
        for frame in stream:
            totals = totals.plus(Totals.of(frame))
            yield frame
            out.flush()

    writing.write_texts(frames(), out, ",", _needs_quotes(stream))
    return totals


def _needs_quotes(stream: Stream) -> bool:
    """What a writer would ask of the whole result, asked of the labels before there is one."""
    index, side = stream.listing.view.served.graph.index, stream.listing.limits.side
    for labels in (index.left, index.right):
        if labels is not None and labels.series.dtype == pl.Object:
            writing.label_texts(labels.series)
    return writing.like_comments(index.take(stream.sources, side))


def _make_parts(stream: Stream, parts: list[Nodes], kept: Checkpoints, direct: bool) -> Totals:
    """``direct`` has each part written where it is made; otherwise it comes here first."""
    make, finished = stream.maker(), kept.finished()
    if finished:
        progress.note(f"Resuming: {len(finished):,} of {count(len(parts), 'part')} are finished.")

    def work(part: tuple[int, Nodes]) -> tuple[Receipt, bytes | None]:
        number, out = part[0], io.BytesIO()
        frame = writing.without_objects(make(part[1])).rechunk()
        (frame.write_parquet if direct else frame.write_ipc)(out)
        content = out.getvalue()
        if direct:
            if not kept.folder.is_dir():
                raise _unshared(kept)
            kept.put(number, content)
        return Receipt(number, zlib.crc32(content), Totals.of(frame)), None if direct else content

    left = [part for part in enumerate(parts) if part[0] not in finished]
    due = time.monotonic() + _SECONDS_BEFORE_NOTE
    for receipt, content in cluster.spread(work, left, "Ranking"):
        if content is not None:
            kept.put(receipt.number, content)
        kept.record(receipt)
        finished[receipt.number] = receipt.totals
        if time.monotonic() > due:
            progress.note(f"If this is stopped, the same run resumes from {kept.root}.")
            due = np.inf
    totals = Totals()
    for number in range(len(parts)):
        totals = totals.plus(finished[number])
    return totals


def _unshared(kept: Checkpoints) -> ClusterError:
    return ClusterError(
        f"The folder {kept.root} is not there for every worker. A folder of results must be on "
        "a file system that they all share; otherwise write one file."
    )


def _move_into_place(kept: Checkpoints, files: list[Path], path: Path) -> None:
    for file in files:
        writing.flush_to_disk(file)
    writing.check_folder(path)
    target, old = path.resolve(), kept.root / "replaced"
    with interrupts.raising():
        try:
            if target.exists():
                kept.folder.chmod(target.stat().st_mode)
                target.rename(old)
            kept.folder.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def _key(stream: Stream, parts: list[Nodes], kind: str) -> str:
    """Stands for the model, its graph, the request and the software."""
    listing = stream.listing
    view, limits = listing.view, listing.limits
    unique = os.urandom(16).hex()
    if len(parts) == 1:
        return unique
    try:
        digest = hashlib.sha256(model_file.digest(view.served).encode())
        software = [version(name) for name in ("linkwise", "numba", "numpy", "polars", "scipy")]
    except (InputError, PackageNotFoundError):  # The user's own code, whose changes we cannot see.
        return unique
    asked = stream.k, stream.explain, view.relation, view.time, limits.side, limits.least
    digest.update(repr((asked, kind, stream.chunk_size, len(parts[0]), software)).encode())
    for array in (stream.sources, *listing.mask):
        digest.update(hashlib.sha256(np.ascontiguousarray(array).data).digest())
    return digest.hexdigest()[:32]
