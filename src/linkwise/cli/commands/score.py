from pathlib import Path

import click

from linkwise.cli import options


@click.command("score")
@options.network_output_option
@options.occasion_options
@options.method_options
@options.graph_options
@click.argument("pairs", type=options.InputFile())
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    occasion: options.Occasion,
    pairs: str,
    output: Path | None,
) -> None:
    """Score the pairs that the file PAIRS lists, in its order."""
    from linkwise.cli.output import emit
    from linkwise.io.reading import read_pairs

    network, fit = choice.open(graph, check=occasion.check)
    asked = read_pairs(pairs, network)
    scores = fit().score(asked, **occasion.keywords(network))
    emit(asked.with_columns(score=scores), output, network)
