"""Vectors in word2vec's text format: a line with the two sizes, then a word and its numbers."""

from os import PathLike
from pathlib import Path
from typing import IO

import polars as pl

from linkwise import progress, threads
from linkwise.arrays import Array
from linkwise.errors import InputError
from linkwise.graph import Graph
from linkwise.io import WORD2VEC_ENDINGS
from linkwise.io.writing import check_destination, label_texts, replacing
from linkwise.text import count, shortened

_NUMBERS_PER_WRITE = 1 << 21


def write_word2vec(graph: Graph, vectors: Array, path: str | PathLike[str]) -> None:
    """Write a vector for each entry of ``graph.labels``.

    The format has no quoting, so spaces and control characters in a label become underscores. On a
    bipartite graph whose sides share a label, every word starts with ``left:`` or ``right:``.
    """
    check_destination(path := Path(path).expanduser(), [], WORD2VEC_ENDINGS)
    with replacing(path) as draft, draft.open("wb") as out:
        write_vectors(graph, vectors, out)


def write_vectors(graph: Graph, vectors: Array, out: IO[bytes]) -> None:
    if vectors.ndim != 2 or len(vectors) != graph.n_nodes:
        raise InputError(f"There must be a row for each of {count(graph.n_nodes, 'node')}.")
    words = _words(graph)
    out.write(f"{len(vectors)} {vectors.shape[1]}\n".encode())
    for span in threads.spans(len(vectors), 1 + _NUMBERS_PER_WRITE // vectors.shape[1]):
        part = pl.DataFrame(vectors[span], orient="row").insert_column(0, words[span])
        out.write(part.write_csv(include_header=False, separator=" ", quote_style="never").encode())


def _words(graph: Graph) -> pl.Series:
    labels = label_texts(graph.index.left.series)
    if graph.index.right is not None:
        right = label_texts(graph.index.right.series)
        if labels.is_in(right.implode()).any():
            labels, right = "left:" + labels, "right:" + right
        labels = pl.concat([labels.alias("word"), right.alias("word")])
    words = labels.str.replace_all(r"[\s\p{Cc}]|^$", "_").alias("word")
    if (alike := words.is_duplicated()).any():
        one, other = labels.filter(words == words.filter(alike)[0])[:2]
        raise InputError(
            f"The labels {shortened(one)} and {shortened(other)} would be one word, since the "
            "word2vec format has no room for spaces. Rename one, or write .csv or .parquet."
        )
    if changed := int((words != labels).sum()):
        progress.note(f"Wrote underscores for the spaces in {count(changed, 'label')}.")
    return words
