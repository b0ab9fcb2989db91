from pathlib import Path

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import InputError
from linkwise.io import PICTURE_ENDINGS


@click.command("explain")
@options.output_to(*PICTURE_ENDINGS, help=f"Draw the pair: {' '.join(PICTURE_ENDINGS)}")
@options.occasion_options
@options.method_options
@options.graph_options
@click.argument("a")
@click.argument("b")
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    occasion: options.Occasion,
    a: str,
    b: str,
    output: Path | None,
) -> None:
    """Say why the nodes A and B of GRAPH score as they do."""
    network, fit = choice.open(graph, check=occasion.check)
    keywords = occasion.keywords(network)
    pair = network.index.from_text([a], "left")[0], network.index.from_text([b], "right")[0]
    if a == b and not network.bipartite:
        raise InputError(f"The node {pair[0]!r} cannot be scored with itself. Name two nodes.")
    explanation = fit().explain(*pair, **keywords)
    click.echo(explanation)
    if output is not None:
        explanation.save(output)
        progress.note(f"Wrote the drawing to {output}.")
