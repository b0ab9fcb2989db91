import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import OptionError
from linkwise.io import TABLE_ENDINGS, WORD2VEC_ENDINGS
from linkwise.text import count

if TYPE_CHECKING:
    import polars as pl

    from linkwise.arrays import Array
    from linkwise.graph import Graph


@click.command("embed")
@options.output_to(
    *TABLE_ENDINGS,
    *WORD2VEC_ENDINGS,
    help=f"A table ({' '.join(TABLE_ENDINGS)}) or word2vec text ({' '.join(WORD2VEC_ENDINGS)}).",
)
@click.option("--word2vec", is_flag=True, help="Word2vec text on standard output.")
@options.plot_option("the nodes in two dimensions")
@click.option("--color", metavar="ATTRIBUTE", help="Colour the plot by a column of --nodes.")
@options.method_options
@options.graph_options
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    output: Path | None,
    word2vec: bool,
    plot: Path | None,
    color: str | None,
) -> None:
    """One vector per node, by default from deepwalk."""
    from linkwise.cli.output import emit
    from linkwise.io.word2vec import write_vectors, write_word2vec

    as_words = word2vec if output is None else output.suffix.lower() in WORD2VEC_ENDINGS
    if word2vec and not as_words:
        raise OptionError(f"A word2vec file's name must end in {', '.join(WORD2VEC_ENDINGS)}.")
    if plot is None and color is not None:
        raise OptionError("--color colours a plot. Add --plot FILE.")
    network, fit = choice.open(
        graph, "deepwalk", suits=lambda model: model.scorer.embedding() is not None
    )
    if plot is not None:
        from linkwise.report.embedding import coloring, plot_embedding

        coloring(network, color)  # so that a slip does not wait for the fit
    vectors = fit().embedding()

    if as_words and output is not None:
        write_word2vec(network, vectors, output)
        progress.note(f"Wrote {count(len(vectors), 'vector')} to {output}.")
    elif as_words:
        write_vectors(network, vectors, sys.stdout.buffer)
    elif output is None and sys.stdout.isatty() and vectors.shape[1] > 8:
        emit(_table(network, vectors[:, :6]))
        progress.note(f"These are 6 of {vectors.shape[1]} dimensions; use -o or a pipe for all.")
    else:
        emit(_table(network, vectors), output)
    if plot is not None:
        plot_embedding(network, vectors, plot, color)
        progress.note(f"Wrote {plot}.")


def _table(graph: "Graph", vectors: "Array") -> "pl.DataFrame":
    import polars as pl

    from linkwise.io.writing import label_texts

    nodes = pl.DataFrame({"node": graph.index.left.series})
    if graph.index.right is not None:
        sides = [graph.index.left.series, graph.index.right.series]
        if sides[0].dtype != sides[1].dtype:
            sides = [label_texts(labels) for labels in sides]
        nodes = pl.concat(
            pl.DataFrame({"node": labels}).with_columns(side=pl.lit(side))
            for labels, side in zip(sides, ("left", "right"), strict=True)
        )
    names = [f"x{number}" for number in range(1, vectors.shape[1] + 1)]
    return nodes.hstack(pl.DataFrame(vectors, names, orient="row"))
