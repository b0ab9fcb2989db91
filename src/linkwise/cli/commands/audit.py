import dataclasses
from pathlib import Path

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.errors import OptionError, UnsupportedError
from linkwise.text import count

_TOP = 100
_SHARE = click.FloatRange(0, 1, max_open=True)


@click.command("audit")
@click.option(
    "--top", type=click.IntRange(min=1), metavar="N", help=f"The N worst links.  [default: {_TOP}]"
)
@click.option(
    "--repair", is_flag=True, help="Write the repaired network to -o FILE, and list the changes."
)
@click.option(
    "--spurious",
    type=_SHARE,
    metavar="SHARE",
    help="With --repair: at most this share of the links is false.  [default: 0.1]",
)
@click.option(
    "--swaps", is_flag=True, help="With --repair: swap links while the network gains reliability."
)
@options.network_output_option
@options.method_options
@options.graph_options
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    top: int | None,
    repair: bool,
    spurious: float | None,
    swaps: bool,
    output: Path | None,
) -> None:
    """List the links of GRAPH that are likeliest to be false. Each is scored as if absent."""
    from linkwise.cli.output import emit
    from linkwise.evaluation import mending
    from linkwise.families.blocks._model import BlockModel

    if not repair:
        if swaps or spurious is not None:
            raise OptionError("--spurious and --swaps go with --repair.")
        network, fit = choice.open(graph)
        emit(fit().suspects(top or _TOP), output, network)
        progress.note("A low score means surprising, not false: check a link before you drop it.")
        return

    if output is None or top:
        raise OptionError("--repair needs -o FILE for the repaired network, and takes no --top.")
    given = {"spurious": spurious, "missing": choice.missing}
    shares = {name: _SHARE(share) for name, share in given.items() if share is not None}
    if swaps and shares:
        raise OptionError("--swaps keeps the number of links, so it takes no shares.")
    _, fit = dataclasses.replace(choice, missing=None).open(graph, "sbm" if swaps else "auto")
    model = fit()
    if not swaps:
        network, changes = mending.repair(model, **shares)
    elif isinstance(model, BlockModel):
        network, changes = model.reconstruct()
    else:
        raise UnsupportedError(f"{model.method.name} has no network reliability. Use sbm.")
    emit(network.to_frame(), output, network)
    emit(changes)
    added = int((changes["change"] == "added").sum())
    progress.note(f"Removed {count(changes.height - added, 'link')} and added {added:,}.")
