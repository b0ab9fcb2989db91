from pathlib import Path
from typing import Literal

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import OptionError


@click.command("distance")
@click.option("--confidence", default=0.95, show_default=True, help="That an interval holds.")
@click.option(
    "--limits",
    type=click.Choice(["exact", "printed"]),
    default="exact",
    help="Exact binomial limits, or the paper's looser ones.",
)
@click.option("--hops", default=2, show_default=True, help="The longest paths to use.")
@options.output_option
@options.method_options
@options.graph_options
@click.argument("pairs", type=options.InputFile())
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    pairs: str,
    confidence: float,
    limits: Literal["exact", "printed"],
    hops: int,
    output: Path | None,
) -> None:
    """How far apart the pairs in the file PAIRS lie in a hidden space."""
    from linkwise.cli.output import emit
    from linkwise.families.geometry._latent import LatentModel
    from linkwise.io.reading import read_pairs

    network, fit = choice.open(
        graph, "radius-neighbors", suits=lambda model: isinstance(model, LatentModel)
    )
    asked, model = read_pairs(graph.options.beside(pairs), network), fit()
    if not isinstance(model, LatentModel):
        raise OptionError(f"{model.method.name} has no distances. Use radius-neighbors or sweep.")
    intervals = model.distances(asked, confidence, limits=limits, hops=hops)
    progress.note(f"Distances in a space of dimension {model.dimension:g} and volume 1.")
    emit(intervals, output)
