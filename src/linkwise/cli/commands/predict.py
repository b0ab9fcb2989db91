from pathlib import Path
from typing import TYPE_CHECKING

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import OptionError

if TYPE_CHECKING:
    import polars as pl

    from linkwise.graph.nodes import Side
    from linkwise.predictor import Model

_TOP, _PER_NODE = 100, 10
_COUNT = click.IntRange(min=1)


@click.command("predict")
@click.option("--top", type=_COUNT, metavar="N", help=f"The N best pairs.  [default: {_TOP}]")
@click.option("--per-node", type=_COUNT, metavar="K", help="The K best for each node instead.")
@click.option(
    "--min-probability",
    type=float,
    metavar="P",
    help="Only pairs at least this likely; alone, all of them.",
)
@click.option("--for", "served", metavar="NODE", multiple=True, help="Only this node; repeatable.")
@click.option("--exclude", type=options.InputFile(), help="A file of pairs never to offer.")
@click.option("--among", type=options.InputFile(), help="A file of the only targets to offer.")
@click.option(
    "--side", type=click.Choice(["left", "right"]), default="left", help="The side to serve."
)
@click.option("--explain", is_flag=True, help="Add a short reason to each row.")
@options.network_output_option
@options.occasion_options
@options.method_options
@options.graph_options
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    occasion: options.Occasion,
    top: int | None,
    per_node: int | None,
    min_probability: float | None,
    served: tuple[str, ...],
    exclude: str | None,
    among: str | None,
    side: "Side",
    explain: bool,
    output: Path | None,
) -> None:
    """List the links that are most likely to be missing from GRAPH."""
    from linkwise.graph.nodes import opposite
    from linkwise.io.reading import read_nodes, read_pairs
    from linkwise.predictor.explaining import with_reasons
    from linkwise.predictor.model import least_probability

    if top and per_node:
        raise OptionError("Choose one of --top and --per-node.")
    # Everything that names nodes is checked before the fit, which may take long.
    network, fit = choice.open(graph, check=lambda m: least_probability(m, min_probability))
    nodes = network.index.from_text(served, side) if served else None
    barred = read_pairs(exclude, network) if exclude else None
    allowed = read_nodes(among, network, opposite(side)) if among else None

    model, limits = fit(), occasion.keywords(network)
    limits |= {"exclude": barred, "among": allowed, "side": side}
    limits["min_probability"] = min_probability
    if per_node or served:
        k = per_node or top or (None if min_probability else _PER_NODE)
        links = model.recommend(k, nodes, **limits)
    else:
        links = model.top(top or (None if min_probability else _TOP), **limits)
    report(
        model, with_reasons(model, links, side) if explain else links, output, side, min_probability
    )


def report(
    model: "Model",
    links: "pl.DataFrame",
    output: Path | None = None,
    side: "Side" = "left",
    least: float | None = None,
) -> None:
    """Give the list, and say how far it can be trusted."""
    from linkwise.cli.output import emit

    emit(links, output, model.graph, side)
    if least and links.is_empty():
        progress.note(f"No pair reaches a probability of {least:g}. Lower --min-probability.")
    else:
        progress.note(model.outlook(links))
