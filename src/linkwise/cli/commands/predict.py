from pathlib import Path
from typing import TYPE_CHECKING

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import OptionError
from linkwise.io import NETWORK_ENDINGS

if TYPE_CHECKING:
    from linkwise.graph.nodes import Side
    from linkwise.predictor import Method

_TOP, _PER_NODE = 100, 10
_COUNT = click.IntRange(min=1)


@click.command("predict")
@click.option("--top", type=_COUNT, metavar="N", help=f"The N best pairs.  [default: {_TOP}]")
@click.option(
    "-k", "--per-node", type=_COUNT, metavar="K", help="The K best for each node instead."
)
@click.option(
    "--min-probability",
    type=float,
    metavar="P",
    help="Only pairs at least this likely; alone, all of them.",
)
@click.option("--for", "served", metavar="NODE", multiple=True, help="Only this node; repeatable.")
@click.option("--for-each", type=options.InputFile(), help="A file of the only nodes to serve.")
@click.option("--exclude", type=options.InputFile(), help="A file of pairs never to offer.")
@click.option("--among", type=options.InputFile(), help="A file of the only targets to offer.")
@click.option(
    "--side", type=click.Choice(["left", "right"]), default="left", help="The side to serve."
)
@click.option("--explain", is_flag=True, help="Add a short reason to each row.")
@options.output_to(*NETWORK_ENDINGS, folders=True)
@options.occasion_options
@options.method_options
@options.graph_options
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    occasion: options.Occasion,
    top: int | None,
    per_node: int | None,
    min_probability: float | None,
    served: tuple[str, ...],
    for_each: str | None,
    exclude: str | None,
    among: str | None,
    side: "Side",
    explain: bool,
    output: Path | None,
    folder: Path | None,
) -> None:
    """List the likeliest missing links of GRAPH."""
    from linkwise.cli.output import emit, emit_stream
    from linkwise.graph.nodes import opposite
    from linkwise.io.reading import read_nodes, read_pairs
    from linkwise.predictor.explaining import with_reasons
    from linkwise.predictor.model import least_probability
    from linkwise.predictor.streaming import Totals

    if top and per_node:
        raise OptionError("Choose one of --top and --per-node.")
    if served and for_each:
        raise OptionError("Choose one of --for and --for-each.")
    lists = bool(per_node or served or for_each)
    if folder and not lists:
        raise OptionError("A folder takes each node's list. Add --per-node K, or name a file.")

    def check(method: "Method") -> None:
        occasion.check(method)
        least_probability(method, min_probability)

    # Everything that names nodes is checked before the fit, which may take long.
    network, fit = choice.open(graph, check=check)
    network.index.check_side(side)
    nodes = network.index.from_text(served, side) if served else None
    beside = graph.options.beside
    nodes = read_nodes(beside(for_each, "nodes"), network, side) if for_each else nodes
    barred = read_pairs(beside(exclude), network) if exclude else None
    allowed = read_nodes(beside(among, "nodes"), network, opposite(side)) if among else None

    limits = occasion.keywords(network)
    model = fit()
    limits |= {"exclude": barred, "among": allowed, "side": side}
    limits["min_probability"] = min_probability
    if lists:
        k = per_node or top or (None if min_probability else _PER_NODE)
        stream = model.stream(k, nodes, explain=explain, **limits)
        totals = emit_stream(stream, output if folder is None else f"{folder}/")
    else:
        links = model.top(top, **limits)
        totals = Totals.of(links)
        if explain:
            links = with_reasons(network, model.listing(**limits)[0], links, side)
        emit(links, output, network, side)
    if min_probability and not totals.rows:
        progress.note(f"No pair reaches a probability of {min_probability:g}.")
    else:
        progress.note(model.outlook(totals, time=limits["time"]))
