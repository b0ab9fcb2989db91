from pathlib import Path

import click

from linkwise import progress
from linkwise.cli import options
from linkwise.text import count


@click.command("groups")
@click.option("--likeliest", is_flag=True, help="Only the likeliest group of each node.")
@options.plot_option("the block matrix or dendrogram")
@options.output_option
@options.method_options
@options.graph_options
@options.cluster_option
@options.run_options
def command(
    graph: options.GraphSource,
    choice: options.MethodChoice,
    likeliest: bool,
    plot: Path | None,
    output: Path | None,
) -> None:
    """List the groups of each node of GRAPH, with their weights. The default method is dcsbm."""
    from linkwise.cli.output import emit
    from linkwise.predictor.grouping import Grouping

    _, fit = choice.open(graph, "dcsbm", suits=lambda model: isinstance(model.scorer, Grouping))
    model = fit()
    members = model.memberships()
    heaviest = members.unique(
        [name for name in ("node", "side") if name in members], keep="first", maintain_order=True
    )
    emit(heaviest if likeliest else members, output)
    progress.note(f"The nodes fall into {count(heaviest['group'].n_unique(), 'group')}.")
    if plot is not None:
        from linkwise.report import figures, groups

        figures.save(groups.figure(model), plot)
        progress.note(f"Wrote the drawing to {plot}.")
